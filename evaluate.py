"""The same as `zoo evaluate`."""

from zoo.cli.main import script

if __name__ == "__main__":
    script("evaluate")
