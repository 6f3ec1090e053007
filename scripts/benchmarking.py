"""What the benchmarks share: long recordings made of short ones, and a measured command."""

import itertools
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from birdseg.audio import Audio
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


def measured(*arguments: object, status: int = 0) -> tuple[float, float]:
    """Runs birdseg. Returns the seconds that it took, and the peak MB of its largest process."""
    # A child's peak starts from its parent's, so a small process goes between.
    between = "import os, subprocess as s, sys; _, e, u = os.wait4(s.Popen(sys.argv[1:]).pid, 0)"
    report = "print('\\n', os.waitstatus_to_exitcode(e), u.ru_maxrss)"
    command = [sys.executable, "-c", f"{between}; {report}", BIRDSEG, *map(str, arguments)]
    start = time.perf_counter()
    output = subprocess.run(command, capture_output=True, text=True)
    seconds, (ended, peak) = time.perf_counter() - start, map(int, output.stdout.split()[-2:])
    if ended != status:
        sys.exit(output.stderr)
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)
