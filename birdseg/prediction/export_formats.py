"""One recording's results as Raven tables, Audacity labels, pixel masks and sounds."""

import colorsys
import csv
import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

from birdseg.annotations import Event
from birdseg.annotations.audacity import write_audacity
from birdseg.annotations.raven import write_raven
from birdseg.audio import Audio, Tape
from birdseg.errors import BirdsegError
from birdseg.prediction.inputs import stamp_of
from birdseg.prediction.results import Recording, Results
from birdseg.prediction.table_files import FORMULA_STARTS
from birdseg.spectrogram import FrontEnd
from birdseg.syllables import Syllable

# What follows the recording's own name in a file's path, and what writes the file.
File = tuple[str, Callable[[Path], None]]
MASK_S = 300  # many programs can't open a wider picture


def raven_table(results: Results, recording: Recording) -> Iterator[File]:
    def write(path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            write_raven(file, _events(results, recording), results.analysis["channel"] or 1)

    yield ".Table.1.selections.txt", write


def audacity_labels(results: Results, recording: Recording) -> Iterator[File]:
    def write(path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            write_audacity(file, (event for event, _ in _events(results, recording)))

    yield ".txt", write


def palette(results: Results) -> Iterator[File]:
    def write(path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            rows = [(as_label(n), f"#{bytes(c).hex()}") for n, c in _colours(results).items()]
            csv.writer(file).writerows([("label", "colour"), *rows])

    yield "palette.csv", write


def masks(results: Results, recording: Recording) -> Iterator[File]:
    """On the model's grid, with 0 Hz at the bottom."""
    grid, colours = results.front_end.grid, _colours(results)
    frames = grid.frames_lasting(recording.stored.outcome.duration_s)
    width = math.ceil(MASK_S / grid.frame_s)
    syllables, held = _syllables(results, recording), list[Syllable]()
    for first in range(0, frames, width):
        picture = np.zeros((grid.bins, min(width, frames - first), 3), np.uint8)
        held = [syllable for syllable in held if syllable.end_s > grid.edge_s(first)]
        for syllable in syllables:
            held.append(syllable)
            if syllable.start_s > grid.edge_s(first + width):
                break
        for syllable in held:
            syllable.paint(picture, colours[syllable.species], first)
        ending = f".frame{first:09d}.png" if frames > width else ".png"
        yield ending, partial(Image.fromarray(picture[::-1]).save, format="PNG", compress_level=1)


def sounds(results: Results, recording: Recording) -> Iterator[File]:
    """At the model's sample rate. Each is named by its syllable's id."""
    item, front_end = recording.stored.item, results.front_end
    tape = None
    for syllable in _syllables(results, recording):
        if tape is None:
            if stamp_of(item.source)[0] != item.stamp:
                raise BirdsegError("it has changed or moved since; run predict on it again")
            tape = Tape(Audio(item.source, results.analysis["channel"]), front_end.sample_rate)
        sound = cut_out(syllable, tape, front_end)
        layout = {"samplerate": front_end.sample_rate, "subtype": "PCM_24", "format": "WAV"}
        yield f"/{syllable.id:06d}.wav", partial(soundfile.write, data=sound.clip(-1, 1), **layout)


def cut_out(syllable: Syllable, tape: Tape, front_end: FrontEnd) -> np.ndarray:
    """The sound of its pixels alone, from the first sample of its first frame."""
    grid, taper = front_end.grid, front_end.taper
    first, stop = int(syllable.runs[:, 1].min()), int(syllable.runs[:, 2].max())
    mask = np.zeros((grid.bins + 1, stop - first), bool)
    syllable.paint(mask, True, first)
    at = np.arange(stop - first)[:, None] * grid.hop + np.arange(grid.fft_size)
    samples = tape.read(first * grid.hop, at[-1, -1] + 1).take(at, mode="clip")
    frames = np.fft.irfft(np.fft.rfft(samples * taper) * mask.T) * taper
    # Overlap and add, divided by what the tapers of an endless row of frames would sum to.
    gain = np.bincount(np.arange(grid.fft_size) % grid.hop, taper**2).clip(min=1e-3)
    return np.bincount(at.ravel(), (frames / gain[at % grid.hop]).ravel())


def _syllables(
    results: Results, recording: Recording, with_runs: bool = True
) -> Iterator[Syllable]:
    for minute in results.minutes(recording, with_runs):
        yield from results.naming.syllables(minute)


def _events(results: Results, recording: Recording) -> Iterator[tuple[Event, float]]:
    for s in _syllables(results, recording, with_runs=False):
        yield Event(s.start_s, s.end_s, as_label(s.species), s.low_hz, s.high_hz), s.confidence


def as_label(label: str) -> str:
    """A space keeps it from being a formula in a spreadsheet, and birdseg reads past it."""
    return " " * label.startswith(FORMULA_STARTS) + label


def _colours(results: Results) -> dict[str, tuple[int, ...]]:
    """Neighbours in the list lie far apart in hue. No two are the same, and unknown is white."""
    colours: dict[tuple[int, ...], None] = {}
    step = 0
    while len(colours) < len(results.naming.classes):
        shades = colorsys.hsv_to_rgb(step * 0.618034 % 1, 1 - step * 0.41421 % 1 / 2, 1)
        colours[tuple(round(255 * shade) for shade in shades)] = None
        step += 1
    return dict(zip(results.naming.labels, [*colours, (255, 255, 255)], strict=True))
