"""The `birdseg` command. Each part imports what it needs only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from birdseg import __version__, bundled
from birdseg.errors import BirdsegError, plain_messages
from birdseg.hardware import ENGINES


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
        if options.command == "report" and not rest:
            from birdseg.report.predictions import report

            return report(options.out, options.recording, options.review, options.precision)
        if options.command == "export" and not rest:
            from birdseg.models.export import export

            return export(options.model, options.out)
        return _results(_parser().parse_args(arguments))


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
    add("--channel", metavar="N", type=int, help="from 1 (default: the mean of the channels)")
    add("--workers", metavar="N", type=int, help="cores to use (default: all)")
    add(
        "--engine",
        choices=ENGINES,
        default="auto",
        help="cpu is its fastest way, in 8 bits; fp32 is exact (default: gpu if any, else cpu)",
    )
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster, by address or JSON file")
    export = commands.add_parser("export", help="write a model as ONNX, to run without birdseg")
    export.add_argument("out", metavar="FILE", type=Path, help="such as birds.onnx")
    for command in predict, export:
        command.add_argument(
            "--model",
            metavar="FILE",
            type=Path,
            default=bundled.PATH,
            help="a model.pt (default: the bundled one)",
        )
    tables = commands.add_parser("tables", help="write the tables again, with other choices")
    tables.add_argument("out", metavar="DIR", type=Path, help="a folder that predict has filled")
    report = commands.add_parser("report", help="write pages to see, hear and correct the results")
    add = report.add_argument
    add("out", metavar="DIR", type=Path, help="a folder that predict has filled")
    add("--recording", metavar="NAME", action="append", default=[], help="draw all of this one")
    add("--review", metavar="FILE", type=Path, action="append", default=[], help="a saved review")
    add("--precision", metavar="P", type=float, default=0.9, help="to find thresholds for (0.9)")
    for command in predict, tables:
        add = command.add_argument_group("choices, which the folder remembers").add_argument
        add("--species", metavar="all|FILE", help="a list of the species that may be named")
        add("--threshold", metavar="P", type=float, help="the least score that names a species")
        add(
            "--precision",
            metavar="P",
            type=float,
            help="or the share of names that should be right",
        )
        add("--min-bird-score", metavar="P", type=float, help="drop less bird-like syllables")
        add("--bout-gap", metavar="SECONDS", type=float, help="the longest gap within a bout")
        add(
            "--utc-offset",
            metavar="[FOLDER=]UTC+H",
            action="append",
            help="the time zone of files that don't state one; may be repeated",
        )
        add(
            "--format",
            metavar="LIST",
            action="extend",
            type=lambda text: text.lower().replace(",", " ").split(),
            help="also write any of parquet,raven,audacity,masks,sounds",
        )
    return parser


def _results(options: argparse.Namespace) -> int:
    from birdseg.prediction.choices import Request
    from birdseg.prediction.inputs import find_inputs
    from birdseg.prediction.messages import Order
    from birdseg.prediction.predict import predict, rewrite_tables

    choices = options.species, options.threshold, options.min_bird_score, options.bout_gap
    request = Request(*choices, options.utc_offset, options.format or (), options.precision)
    if options.command == "tables":
        return rewrite_tables(options.out, request)
    for flag in "workers", "channel":
        if (value := getattr(options, flag)) is not None and value < 1:
            raise BirdsegError(f"--{flag} must be 1 or more, not {value}")
    if options.workers and options.scheduler:
        raise BirdsegError("--workers is for this machine; a cluster's size is set as it starts")
    inputs = find_inputs(options.paths)
    order = Order(bundled.model_path(options.model), options.channel, options.engine)
    return predict(inputs, options.out, order, request, options.workers, options.scheduler)
