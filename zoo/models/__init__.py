"""A file an architecture, and a registry that lists them without importing JAX."""
