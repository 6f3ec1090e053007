"""Stretches of recordings as pictures and sounds, and syllables as outlines over them."""

from dataclasses import dataclass
from pathlib import Path

import contourpy
import numpy as np
import soundfile
from PIL import Image

from birdseg.audio import Audio, Tape
from birdseg.errors import BirdsegError
from birdseg.files import replacing
from birdseg.grid import Grid
from birdseg.prediction.inputs import stamp_of
from birdseg.prediction.results import Recording, Results
from birdseg.report.sampling import recording_key
from birdseg.syllables import Syllable

NOISE_S = 6.0  # the least that a picture's noise is estimated from
WHITE_DB, BLACK_DB = 1.0, 28.0  # over the noise
LEVELS = 2**10  # of a sound, each way: plenty for the ear, and half the bytes


@dataclass(frozen=True)
class Excerpt:
    """Some frames of a recording. Its files are `name`.jpg and `name`.flac."""

    results: Results
    recording: Recording
    frames: range

    @property
    def grid(self) -> Grid:
        return self.results.front_end.grid

    @property
    def name(self) -> str:
        key = recording_key(self.results, self.recording)
        return f"{key}-{self.frames.start}-{self.frames.stop}"

    @property
    def start_s(self) -> float:
        return self.grid.edge_s(self.frames.start)

    @property
    def end_s(self) -> float:
        return self.grid.edge_s(self.frames.stop)

    @property
    def rows(self) -> int:
        return self.grid.row_span(0, self.recording.stored.outcome.sample_rate / 2)[1]

    @property
    def top_khz(self) -> float:
        return self.grid.edge_hz(self.rows) / 1000

    def write(self, folder: Path) -> bool:
        """False if the recording can't be read. Files from an earlier report are kept."""
        picture, sound = (folder / f"{self.name}.{suffix}" for suffix in ("jpg", "flac"))
        if picture.exists() and sound.exists():
            return True
        grid, item = self.grid, self.recording.stored.item
        if stamp_of(item.source)[0] != item.stamp:
            return False
        margin = max(0, round(NOISE_S / grid.frame_s) - len(self.frames))
        first = max(0, self.frames.start - margin // 2)
        try:
            audio = Audio(item.source, self.results.analysis["channel"])
            tape = Tape(audio, grid.sample_rate, first * grid.hop)
            samples = tape.read(first * grid.hop, grid.samples_for(len(self.frames) + margin))
        except BirdsegError:
            return False
        shown = slice(self.frames.start - first, self.frames.stop - first)
        power = self.results.front_end.power_over_noise(samples)[: self.rows, shown]
        if not power.size:
            return False
        ink = (10 * np.log10(power + 1e-3) - WHITE_DB) / (BLACK_DB - WHITE_DB)
        with replacing(picture) as draft:
            grey = (255 * (1 - ink.clip(0, 1))).astype(np.uint8)
            Image.fromarray(grey[::-1]).save(draft, "JPEG", quality=65)
        heard = samples[(grid.fft_size - grid.hop) // 2 :][shown.start * grid.hop :]
        heard = heard[: len(self.frames) * grid.hop]
        # Field recordings are faint, so each is turned up.
        levels = np.rint(heard * LEVELS / max(np.abs(heard).max(initial=0), 1e-9))
        with replacing(sound) as draft, draft.open("wb") as file:
            soundfile.write(file, (levels * 16).astype(np.int16), grid.sample_rate, format="FLAC")
        return True

    def outline(self, syllable: Syllable) -> str:
        """An SVG path, in the picture's pixels."""
        low, first, _ = syllable.runs.min(axis=0)
        high, _, stop = syllable.runs.max(axis=0)
        mask = np.zeros((high + 2, stop - first + 2))
        syllable.paint(mask, 1, first - 1)
        mask = np.pad(mask[low:], ((1, 0), (0, 0)))
        corner = np.array([first - self.frames.start - 0.5, self.rows - low + 0.5])
        loops = []
        for line in contourpy.contour_generator(z=mask).lines(0.5):
            points = np.asarray(line) * [1, -1] + corner
            steps = np.diff(points, axis=0)
            turns = np.r_[True, (steps[1:] != steps[:-1]).any(axis=1), False]
            loops.append("M" + " ".join(f"{x:g},{y:g}" for x, y in points[turns].tolist()) + "z")
        return "".join(loops)


def excerpt(results: Results, recording: Recording, start_s: float, end_s: float) -> Excerpt:
    """As much of that as the recording has."""
    grid = results.front_end.grid
    first, stop = grid.frame_span(start_s, end_s)
    frames = grid.frames_lasting(recording.stored.outcome.duration_s)
    return Excerpt(results, recording, range(min(first, frames - 1), min(stop, frames)))
