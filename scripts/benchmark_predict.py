"""Time `birdseg predict` beside BirdNET on the same 48 kHz audio and cores, start-up included."""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from benchmarking import BIRDSEG, endless, write

from birdseg.errors import plain_messages
from birdseg.hardware import physical_cores

FILE_S = 600
TRIAL_S = 240


@plain_messages()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="bundled")
    parser.add_argument("--audio", type=Path, required=True, help="recordings to join and repeat")
    parser.add_argument("--birdnet-python", required=True, help="see run_birdnet.py")
    parser.add_argument("--hours", type=float, default=4)
    parser.add_argument("--runs", type=int, default=3, help="of each in turn; the medians count")
    options = parser.parse_args()
    cores = physical_cores()

    with tempfile.TemporaryDirectory() as scratch:
        folder, sound = Path(scratch), endless(options.audio)
        # A multiple of the cores, so that BirdNET's processes get equal shares.
        count = cores * int(np.ceil(options.hours * 3600 / FILE_S / cores))
        files = [write(folder / f"{n}.wav", sound, FILE_S) for n in range(count)]
        trial = [write(folder / f"trial{n}.wav", sound, TRIAL_S) for n in range(cores)]

        def birdnet(paths: list[str], processes: int, batch: int) -> float:
            script = str(Path(__file__).with_name("run_birdnet.py"))
            command = [options.birdnet_python, script, f"--threads={cores // processes}"]
            return seconds(
                [[*command, f"--batch={batch}", *paths[n::processes]] for n in range(processes)]
            )

        trials = {}
        for setup in itertools.product(sorted({1, cores}), (1, 4)):
            trials[setup] = birdnet(trial, *setup)
            print(f"BirdNET trial, {setup[0]} processes, batch {setup[1]}: {trials[setup]:.1f} s")
        best = min(trials, key=trials.__getitem__)
        predict = [BIRDSEG, "predict", *files, "--species", "all"]
        runs = []
        for out in (str(folder / f"out{n}") for n in range(options.runs)):
            ours = seconds([[*predict, "--model", options.model, "--out", out]])
            runs.append((ours, birdnet(files, *best)))
            print("birdseg {:.1f} s, BirdNET {:.1f} s".format(*runs[-1]))
        ours, theirs = np.median(runs, axis=0)

    audio_s = count * FILE_S
    print(f"{audio_s / 3600:g} h of audio on {cores} cores")
    for name, taken in (
        ("birdseg", ours),
        (f"BirdNET, {best[0]} processes, batch {best[1]}", theirs),
    ):
        print(f"{name}: {taken:.1f} s, {audio_s / taken:.0f} times real time")
    print(f"birdseg is {theirs / ours:.2f} times as fast")


def seconds(commands: Sequence[Sequence[str]]) -> float:
    """From starting them all together until the last one ends."""
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        processes = [subprocess.Popen(command, stdout=log, stderr=log) for command in commands]
        failures = sum(process.wait() != 0 for process in processes)
        if failures:
            log.seek(0)
            sys.exit(log.read().decode(errors="replace"))
        return time.perf_counter() - start


if __name__ == "__main__":
    main()
