"""The same as `zoo train`."""

from zoo.cli.main import script

if __name__ == "__main__":
    script("train")
