"""Time and memory at a season's sizes. docs/speed.md has the figures."""

import csv
import os
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import soundfile
from benchmarking import endless, measured, run_parts, write
from playwright.sync_api import sync_playwright

from birdseg.clock import Clock
from birdseg.prediction.inputs import find_inputs
from birdseg.prediction.store import Outcome, Packed, open_store

RATE = 44100
CALL_S = 0.2
NAMED = "--species", "all"


def long_files(model: Path, audio: Path, scratch: Path) -> None:
    """One hour and ten, each with a call at a known time near its end."""
    for hours in 1, 10:
        path = write(scratch / "long.wav", endless(audio, RATE), hours * 3600, RATE)
        with soundfile.SoundFile(path, "r+") as file:
            file.seek(-40 * RATE, os.SEEK_END)
            file.write(_call_in_noise(40, at_s=38))
        out = scratch / f"out{hours}"
        seconds, megabytes = measured("predict", path, "--model", model, "--out", out, *NAMED)
        true_s = hours * 3600 - 2
        near = (r for r in _rows(out / "syllables.csv") if abs(float(r["start_s"]) - true_s) < 1)
        call = max(near, key=lambda row: float(row["snr_db"]))
        start, end = float(call["start_s"]) - true_s, float(call["end_s"]) - true_s - CALL_S
        middle = (float(call["time_5_s"]) + float(call["time_95_s"]) - CALL_S) / 2 - true_s
        print(
            f"{hours} h: {seconds:.1f} s, {megabytes:.0f} MB. The last call's start is off by "
            f"{start * 1e3:+.1f} ms, its end by {end * 1e3:+.1f} "
            f"and its middle by {middle * 1e3:+.1f}"
        )


def many_files(model: Path, audio: Path, scratch: Path) -> None:
    """10,000 files of two seconds. Every hundredth is empty, junk, cut off or never closed."""
    sound, folder, out = endless(audio, RATE), scratch / "in", scratch / "out"
    for number in range(10_000):
        (path := folder / f"site{number // 500}/{number}.wav").parent.mkdir(
            exist_ok=True, parents=True
        )
        write(path, sound, 2, RATE)
        if number % 100 == 0:
            data = path.read_bytes()
            bad = b"", b"junk" * 99, data[: len(data) // 2], data[:40] + bytes(4) + data[44:]
            path.write_bytes(bad[number // 100 % 4])
    for title in "First run", "Repeated":
        seconds, megabytes = measured("predict", folder, "--model", model, "--out", out, status=1)
        statuses = Counter(row["status"] for row in _rows(out / "recordings.csv"))
        print(f"{title}: {seconds:.1f} s, {megabytes:.0f} MB, {dict(statuses)}")


def bookkeeping(model: Path, audio: Path, scratch: Path) -> None:
    """250,000 files and 20 million syllables: copies of one real minute's, not analysed again."""
    folder, out, files, each = scratch / "in", scratch / "out", 250_000, 80
    seed = write(scratch / "seed.wav", endless(audio, RATE), 60, RATE)
    measured("predict", seed, "--model", model, "--out", out)
    for number in range(files):
        (path := folder / f"site{number // 5000}/{number}.wav").parent.mkdir(
            exist_ok=True, parents=True
        )
        path.write_bytes(b"%d" % number)
    inputs, start = find_inputs([folder]), time.perf_counter()
    with open_store(out) as store:
        (first,) = store.recordings()
        (minute,) = store.minutes(first.id, with_runs=True)
        packed = Packed.of(minute.where(np.arange(len(minute.measures)) < each))
        store.discard(first.id)
        for number, item in enumerate(inputs):
            clock = Clock(datetime(2024, 4, 1) + timedelta(minutes=10 * (number % 5000)), "name")
            store.add(recording := store.begin(), packed)
            store.finish(recording, item, Outcome("ok", "", 60, 60, RATE, 1, "", clock))
    gigabytes = (out / "results.sqlite").stat().st_size / 1e9
    print(f"Stored in {time.perf_counter() - start:.0f} s, as {gigabytes:.1f} GB")
    seconds, megabytes = measured("predict", folder, "--model", model, "--out", out)
    with (out / "syllables.csv").open("rb") as file:
        rows = sum(1 for _ in file) - 1
    print(f"Resumed, and {rows:,} syllables written, in {seconds:.0f} s and {megabytes:.0f} MB")


def _report(hours: int, model: Path, audio: Path, scratch: Path) -> None:
    folder, out, each = scratch / "in", scratch / "out", 84
    seed = write(scratch / "seed.wav", endless(audio, RATE), 3600, RATE)
    measured("predict", seed, "--model", model, "--out", out, *NAMED)
    for number in range(hours):
        (path := folder / f"site{number % 4}/{number}.wav").parent.mkdir(
            exist_ok=True, parents=True
        )
        os.link(seed, path)
    random = np.random.default_rng(0)
    with open_store(out) as store:
        (first,) = store.recordings()
        minutes = store.minutes(first.id, with_runs=True)
        packed = [Packed.of(m.where(random.permutation(len(m.measures)) < each)) for m in minutes]
        store.discard(first.id)
        for number, item in enumerate(find_inputs([folder])):
            clock = Clock(datetime(2024, 4, 1) + timedelta(hours=number), "name")
            recording = store.begin()
            for minute in packed:
                store.add(recording, minute)
            store.finish(recording, item, first.outcome._replace(clock=clock))
    seconds, megabytes = measured("report", out)
    size = sum(path.stat().st_size for path in (out / "report").rglob("*")) / 1e6
    syllables = hours * sum(len(minute.minute().measures) for minute in packed)
    print(f"{syllables:,} syllables: {seconds:.0f} s, {megabytes:.0f} MB, {size:.0f} MB of files")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for kind in "index", "recording", "species", "review":
            largest = max(out.glob(f"report/{kind}*.html"), key=lambda path: path.stat().st_size)
            start = time.perf_counter()
            page.goto(largest.as_uri())
            print(f"The largest {kind} page opens in {time.perf_counter() - start:.2f} s")


def report(model: Path, audio: Path, scratch: Path) -> None:
    """100 hours: copies of one real hour's results, thinned to 84 syllables a minute."""
    _report(100, model, audio, scratch)


def season_report(model: Path, audio: Path, scratch: Path) -> None:
    """4,000 such hours."""
    _report(4000, model, audio, scratch)


def _call_in_noise(duration_s: int, at_s: int) -> np.ndarray:
    samples = 0.003 * np.random.default_rng(0).standard_normal(duration_s * RATE)
    time_s = np.arange(round(CALL_S * RATE)) / RATE
    ramp = np.minimum(np.minimum(time_s, CALL_S - time_s) / 0.003, 1)
    call = 0.01 * ramp * np.sin(2 * np.pi * (5000 - 4000 * time_s) * time_s)
    samples[at_s * RATE :][: len(call)] += call
    return samples


def _rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


if __name__ == "__main__":
    run_parts(__doc__, long_files, many_files, bookkeeping, report, season_report)
