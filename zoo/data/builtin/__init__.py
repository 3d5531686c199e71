"""The datasets that are known by name, a file a format."""
