"""Time each command on a small input and on one ten times its size. See docs/speed.md."""

import itertools
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from benchmarking import RATE, endless, measured, run_parts, write

NAMED = "--species", "all"
CHORUS_VOICES = 6


def start_up(model: Path, audio: Path, scratch: Path) -> None:
    """The median of five runs."""
    path = write(scratch / "short.wav", endless(audio), 10)
    runs = [measured("predict", path, "--model", model, "--out", scratch / n) for n in "abcde"]
    _show("predict, one file of 10 s", sorted(runs)[2])
    _show("--help", sorted(measured("--help") for _ in range(5))[2])


def recordings(model: Path, audio: Path, scratch: Path) -> None:
    """One file at 48 kHz. The chorus is six stretches of the audio at once."""
    api = "import birdseg, sys; birdseg.load(sys.argv[1]).segment(sys.argv[2], maps_s=(0, 60))"
    for minutes in 6, 60:
        for name in "song.wav", "song.flac", "song.mp3", "chorus.wav":
            sound = _chorus(audio) if name == "chorus.wav" else endless(audio)
            path, out = write(scratch / name, sound, 60 * minutes), scratch / f"{minutes}{name}"
            title, predict = f"{minutes} min of {name}", ("predict", path, "--model", model, *NAMED)
            _show(f"predict, {title}", measured(*predict, "--out", out))
            if name != "song.flac":
                _show(f"report, {title}", measured("report", out))
            if name == "song.wav":
                _show(f"fp32, {title}", measured(*predict, "--out", f"{out}2", "--engine=fp32"))
                _show(f"Python, {title}", measured("-c", api, model, path, program=sys.executable))


def training(model: Path, audio: Path, scratch: Path) -> None:
    """A folder of ten-minute files at 48 kHz, each with a box every five seconds."""
    for hours in 1, 10:
        data, run = _survey(scratch / f"in{hours}", endless(audio), hours), scratch / f"run{hours}"
        _show(f"inspect, {hours} h", measured("inspect", scratch / f"in{hours}"))
        steps = "trainer.max_steps=200", f"model.start_from={model}"
        _show(f"train 200 steps, {hours} h", measured("train", *data, *steps, f"run_dir={run}"))
        scored = f"checkpoint={run}/model.pt", f"run_dir={run}/eval", "split=train"
        _show(f"eval of its training part, {hours} h", measured("eval", *scored))


def baselines(model: Path, audio: Path, scratch: Path) -> None:
    """Forests of 40 trees, trained on synthetic scenes of 4 s. They predict the audio."""
    for scenes, minutes in (10, 1), (100, 10):
        path = write(scratch / "song.wav", endless(audio), 60 * minutes)
        data = f"data.train={scenes}", f"data.validation={scenes // 10}", "data.test=1"
        for name in "energy", "neal", "shs", "mlr":
            run, trees = scratch / f"{name}{scenes}", ["model.forest.trees=40"] * (name != "energy")
            train = "train", f"model={name}", *data, *trees, f"run_dir={run}"
            _show(f"{name}: train, {scenes} scenes", measured(*train))
            predict = "predict", path, "--model", run / "model.pt", "--out", run / "out"
            _show(f"{name}: predict, {minutes} min", measured(*predict))


def _survey(folder: Path, sound: Iterator[np.ndarray], hours: int) -> tuple[str, str]:
    """Files of ten minutes, with a box every five seconds. Returns the settings that name it."""
    folder.mkdir()
    for number in range(6 * hours):
        start = datetime(2024, 5, 1) + timedelta(hours=12 * number)
        write(folder / f"{start:%Y%m%d_%H%M%S}.wav", sound, 600)
    boxes = itertools.product(sorted(folder.iterdir()), range(0, 600, 5))
    rows = (f"{path.name},{at},{at + 0.5},2000,8000,bird {at % 7}\n" for path, at in boxes)
    (folder / "boxes.csv").write_text("file,start,end,low,high,species\n" + "".join(rows))
    return "data=folder", f"data.root={folder}"


def _chorus(audio: Path) -> Iterator[np.ndarray]:
    sound = endless(audio)
    while True:
        voices, length = [], 10 * RATE
        for _ in range(CHORUS_VOICES):
            blocks: list[np.ndarray] = []
            while sum(map(len, blocks)) < length:
                blocks.append(next(sound))
            voice = np.concatenate(blocks)[:length]
            voices.append(voice / np.abs(voice).max())
        yield np.mean(voices, axis=0)


def _show(title: str, cost: tuple[float, float]) -> None:
    print(f"{title}: {cost[0]:.2f} s, {cost[1]:.0f} MB", flush=True)


if __name__ == "__main__":
    run_parts(__doc__, start_up, recordings, training, baselines)
