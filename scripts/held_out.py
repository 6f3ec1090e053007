"""The command line of a script that tries a model on NIPS4Bplus's test fold."""

import argparse
from pathlib import Path

import birdseg
from birdseg.data.catalogue import load_dataset
from birdseg.data.dataset import Recording
from birdseg.hydra_programs import composed
from birdseg.models.model import Model


def model_and_test_fold(description: str) -> tuple[Model, list[Recording]]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", required=True)
    parser.add_argument("--data", type=Path, required=True, help="the nips4bplus folder")
    parser.add_argument("settings", nargs="*", help="more of train.py's arguments")
    options = parser.parse_args()
    model = birdseg.load(options.model)
    config = composed(["data=nips4bplus", f"data.root={options.data}", *options.settings])
    test = load_dataset(config.data).split.test
    if not model.seen.isdisjoint(recording.fingerprint for recording in test):
        raise birdseg.BirdsegError(f"{options.model} has heard the test fold")
    return model, test
