"""Sources, preprocessing, augmentation and batching."""
