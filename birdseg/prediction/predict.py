"""Run a model over many recordings, window by window."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

from tqdm import tqdm

from birdseg.audio import Audio
from birdseg.errors import BirdsegError
from birdseg.models.model import Model, WindowResult
from birdseg.models.model_file import load_model
from birdseg.parallel import ordered_map
from birdseg.prediction.inputs import Input, as_text
from birdseg.prediction.store import FILE_NAME, Store, open_store
from birdseg.prediction.tables import TABLE_NAMES, write_tables
from birdseg.spectrogram import Window


@dataclass(eq=False)
class _Reading:
    """One file on its way through. Its outcome is known once its last window has been read."""

    item: Input
    expected_s: float = 0.0
    duration_s: float = 0.0
    status: str = "failed"
    message: str = ""


def predict(
    inputs: Sequence[Input], out: Path, model_path: Path, workers: int | None = None
) -> Counter[str]:
    """Fills `out` with the store and its tables. Returns how many inputs have each status."""
    model = load_model(model_path)
    if not (out / FILE_NAME).exists():
        for name in TABLE_NAMES:
            if (out / name).exists():
                raise BirdsegError(f"{out / name} would be overwritten; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    description = {
        "identity": model.identity,
        "path": as_text(os.path.abspath(model_path)),
        "segmenter": model.segmenter.name,
        "classes": model.classes,
        "front_end": asdict(model.front_end),
        "thresholds": asdict(model.thresholds),
    }

    def analyse(task: tuple[_Reading, Window | None]) -> tuple[_Reading, WindowResult | None]:
        reading, window = task
        return reading, model.analyse(window) if window else None

    with open_store(out, description) as store:
        waiting = [item for item in inputs if not store.holds(item)]
        statuses = Counter(ok=len(inputs) - len(waiting))
        # One stream of windows over all files keeps the cores busy on short ones and long ones.
        results = ordered_map(analyse, _windows(model, waiting), workers)
        layout = "{percentage:3.0f}%|{bar}| {n:.0f}/{total} files [{elapsed}<{remaining}]"
        with tqdm(total=len(waiting), bar_format=layout, disable=None) as progress:
            for reading, own in groupby(results, key=lambda result: result[0]):
                _record(model, store, reading, (result for _, result in own if result), progress)
                statuses[reading.status] += 1
        write_tables(store, out)
    return statuses


def _windows(model: Model, inputs: Iterable[Input]) -> Iterator[tuple[_Reading, Window | None]]:
    for item in inputs:
        reading = _Reading(item)
        try:
            audio = Audio(item.path)
            reading.expected_s = audio.length / audio.sample_rate
            for window in model.front_end.windows(audio):
                yield reading, window
            reading.status, reading.message = (
                "partial" if audio.damage else "ok",
                audio.damage or "",
            )
            reading.duration_s = audio.seconds_read
        except BirdsegError as error:
            reading.message = as_text(str(error).removeprefix(f"{item.path}: "))
        yield reading, None


def _record(
    model: Model, store: Store, reading: _Reading, results: Iterable[WindowResult], progress: tqdm
) -> None:
    recording, stream = store.begin_recording(reading.item), model.syllable_stream()
    files_before = progress.n
    for result in results:
        store.add_syllables(recording, stream.add(result.frames, result.regions))
        reached_s = model.front_end.grid.edge_s(result.frames.stop)
        progress.update(files_before + reached_s / max(reading.expected_s, reached_s) - progress.n)
    store.add_syllables(recording, stream.finish())
    scores = list(stream.scores.values())
    store.finish_recording(
        recording, reading.status, reading.duration_s, stream.species, reading.message, scores
    )
    progress.n = round(files_before) + 1
    if reading.message:
        progress.write(f"{reading.item.name}: {reading.status}: {reading.message}")
