"""What the benchmarks share: long recordings made of short ones, and measured commands."""

import argparse
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from birdseg.audio import Audio
from birdseg.errors import plain_messages
from birdseg.prediction.inputs import find_inputs

RATE = 48000
BIRDSEG = str(Path(sys.executable).with_name("birdseg"))


def endless(folder: Path, rate: int = RATE) -> Iterator[np.ndarray]:
    blocks = (b for item in find_inputs([folder]) for b in Audio(item.source).stream(rate))
    return itertools.cycle(blocks)


def write(path: Path, sound: Iterator[np.ndarray], duration_s: int, rate: int = RATE) -> str:
    with soundfile.SoundFile(path, "w", rate, 1) as file:
        while (missing := duration_s * rate - file.frames) > 0:
            file.write(next(sound)[:missing].clip(-1, 1))
    return str(path)


def measured(*arguments: object, status: int = 0, program: str = BIRDSEG) -> tuple[float, float]:
    """Returns the seconds that the program took, and the peak MB of its largest process."""
    # A child's peak starts from its parent's, so a small process goes between.
    between = "import os, subprocess as s, sys, time; start = time.perf_counter()"
    between += "; _, e, u = os.wait4(s.Popen(sys.argv[1:]).pid, 0)"
    report = "print('\\n', time.perf_counter() - start, os.waitstatus_to_exitcode(e), u.ru_maxrss)"
    command = [sys.executable, "-c", f"{between}; {report}", program, *map(str, arguments)]
    output = subprocess.run(command, capture_output=True, text=True)
    seconds, ended, peak = map(float, output.stdout.split()[-3:])
    if ended != status:
        sys.exit(output.stderr)
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


@plain_messages()
def run_parts(description: str, *functions: Callable[[Path, Path, Path], None]) -> None:
    """Those that the command line names. Each takes the model, the audio and an empty folder."""
    parts = {part.__name__: part for part in functions}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--model", type=Path, default="bundled")
    parser.add_argument("--audio", type=Path, required=True, help="recordings to join and repeat")
    options = parser.parse_args()
    for name in options.parts:
        print(parts[name].__doc__)
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](options.model, options.audio, Path(scratch))
        sys.stdout.flush()
