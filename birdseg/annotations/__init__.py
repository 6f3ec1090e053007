"""What a person said about a recording, in seconds and Hz. Readers know nothing of models."""

import math
from dataclasses import dataclass, field

import numpy as np

from birdseg.grid import Grid

# Labels that are not species.
UNKNOWN = "unknown"  # a bird whose species isn't known
NOT_BIRD = "not a bird"  # insects, rain, people: background worth learning from
IGNORED = "ignored"  # no evidence, and no loss: the paper's label n + 1
ANNOTATED = "annotated"  # a stretch that someone went through
NOT_SPECIES = frozenset({UNKNOWN, NOT_BIRD, IGNORED, ANNOTATED})


@dataclass(frozen=True)
class Outline:
    """A sound's pixels on `grid`, as runs of (row, first frame, frame after the last)."""

    grid: Grid
    runs: tuple[tuple[int, int, int], ...]

    def on(self, grid: Grid, frames: range) -> np.ndarray:
        """(frequency, time): whether each pixel of these frames of another grid is in it."""
        columns = self.grid.frame_at(grid.times(len(frames)) + frames.start * grid.frame_s)
        rows = self.grid.row_at(grid.frequencies())
        inside = np.zeros((grid.bins, len(frames)), bool)
        for row, first, stop in self.runs:
            inside[
                slice(*rows.searchsorted([row, row + 1])),
                slice(*columns.searchsorted([first, stop])),
            ] = True
        return inside


@dataclass(frozen=True)
class Event:
    """A box, or an interval if it has no frequencies. A reviewed syllable has its outline too."""

    start_s: float
    end_s: float
    label: str
    low_hz: float = 0.0
    high_hz: float = math.inf
    outline: Outline | None = field(default=None, repr=False)

    @property
    def has_band(self) -> bool:
        return self.low_hz > 0 or self.high_hz < math.inf


@dataclass(frozen=True, eq=False)
class Mask:
    """`pixels` is (frequency, time) on `grid`: 0 is background, and i is `labels[i - 1]`."""

    pixels: np.ndarray
    labels: tuple[str, ...]
    grid: Grid

    def painted_labels(self) -> list[str]:
        values = np.flatnonzero(np.bincount(self.pixels.ravel())[1:])
        return list(dict.fromkeys(self.labels[value] for value in values))
