"""The same as `zoo evaluate`."""

import sys

from zoo.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
