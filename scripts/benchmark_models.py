"""Speed and peak memory of `birdseg predict` with each model, on a short and a long recording."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmark_predict import endless, write

from birdseg.errors import plain_messages


@plain_messages()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--audio", type=Path, required=True, help="recordings to join and repeat")
    parser.add_argument("--minutes", type=int, nargs="+", default=[2, 20])
    options = parser.parse_args()
    birdseg = str(Path(sys.executable).with_name("birdseg"))
    with tempfile.TemporaryDirectory() as scratch:
        for minutes in options.minutes:
            path = write(Path(scratch, "recording.wav"), endless(options.audio), 60 * minutes)
            for model in options.models:
                command = [birdseg, "predict", path, "--model", model]
                start = time.perf_counter()
                process = subprocess.Popen(
                    [*command, "--out", tempfile.mkdtemp(dir=scratch)], stdout=subprocess.DEVNULL
                )
                _, status, usage = os.wait4(process.pid, 0)
                if status:
                    sys.exit(f"{model}: predict failed")
                speed = 60 * minutes / (time.perf_counter() - start)
                megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
                print(f"{model}, {minutes} min: {speed:.1f} times real time, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
