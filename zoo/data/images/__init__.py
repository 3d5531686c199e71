"""Image files: decoding, checking and fitting them to a model."""
