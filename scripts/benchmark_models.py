"""Speed and peak memory of `birdseg predict` with each model, on a short and a long recording."""

import argparse
import tempfile
from pathlib import Path

from benchmarking import endless, measured, write

from birdseg.errors import plain_messages


@plain_messages()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--audio", type=Path, required=True, help="recordings to join and repeat")
    parser.add_argument("--minutes", type=int, nargs="+", default=[2, 20])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for minutes in options.minutes:
            path = write(Path(scratch, "recording.wav"), endless(options.audio), 60 * minutes)
            for model in options.models:
                out = tempfile.mkdtemp(dir=scratch)
                seconds, megabytes = measured("predict", path, "--model", model, "--out", out)
                speed = 60 * minutes / seconds
                print(f"{model}, {minutes} min: {speed:.1f} times real time, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
