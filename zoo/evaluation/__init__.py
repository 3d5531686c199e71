"""The one harness: classification, zero-shot, retrieval and probes."""
