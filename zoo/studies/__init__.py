"""Published experiments. Each is a module with `Settings` and `run`, listed in the catalog."""
