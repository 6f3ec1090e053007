"""The `birdseg` command. Each part imports what it needs only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from birdseg import __version__
from birdseg.errors import BirdsegError, plain_messages


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    with plain_messages():
        if arguments[:1] in (["train"], ["eval"]):
            from birdseg.hydra_programs import run

            run(arguments[0], arguments[1:])
            return 0
        options, rest = _parser().parse_known_args(arguments)
        if options.command == "inspect" and not any(word.startswith("-") for word in rest):
            from birdseg.inspection import inspect

            return inspect(options.folder, options.settings + rest, options.json, options.draw)
        return _predict(_parser().parse_args(arguments))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "birdseg", description="Find and name every bird syllable in field recordings."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("train", help="train a model; the same as train.py")
    commands.add_parser("eval", help="score a model; the same as eval.py")
    inspect = commands.add_parser("inspect", help="show what training would read from a folder")
    add = inspect.add_argument
    add("folder", metavar="DIR", type=Path, help="recordings with their annotations")
    add("settings", metavar="KEY=VALUE", nargs="*", help="settings, as for train")
    add("--json", action="store_true", help="print one JSON object")
    add("--draw", metavar="DIR", type=Path, help="draw annotations beside their targets here")
    predict = commands.add_parser("predict", help="write tables of syllables, species and scores")
    add = predict.add_argument
    add("paths", metavar="PATH", type=Path, nargs="+", help="recordings, or folders to search")
    add("--out", metavar="DIR", type=Path, required=True, help="the folder for the results")
    add("--model", metavar="FILE", type=Path, required=True, help="a model.pt from training")
    add("--workers", metavar="N", type=int, help="cores to use (default: all)")
    return parser


def _predict(options: argparse.Namespace) -> int:
    from birdseg.prediction.inputs import find_inputs

    if options.workers is not None and options.workers < 1:
        raise BirdsegError(f"--workers must be 1 or more, not {options.workers}")
    inputs = find_inputs(options.paths)

    from birdseg.prediction.predict import predict

    statuses = predict(inputs, options.out, options.model, options.workers)
    counts = ", ".join(f"{statuses[status]} {status}" for status in ("ok", "partial", "failed"))
    print(f"{counts}. The tables are in {options.out}")
    return 1 if statuses["failed"] else 0
