"""Score a model. configs/eval.yaml lists the settings."""

import sys

from birdseg.cli import main

if __name__ == "__main__":
    sys.exit(main(["eval", *sys.argv[1:]]))
