"""Train a model. configs/train.yaml lists the settings."""

import sys

from birdseg.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
