"""The mapping between pixels and seconds or Hz."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

Position = TypeVar("Position", float, np.ndarray)


@dataclass(frozen=True)
class Grid:
    """Maps are (frequency, time) with row 0 at 0 Hz. Frame i starts at sample i * hop."""

    sample_rate: int
    fft_size: int
    hop: int

    @property
    def bins(self) -> int:
        return self.fft_size // 2

    @property
    def frame_s(self) -> float:
        return self.hop / self.sample_rate

    @property
    def bin_hz(self) -> float:
        return self.sample_rate / self.fft_size

    def frames_in(self, samples: int) -> int:
        """As in the papers, a frame must end before the last sample. There is always one."""
        return max(1, -((self.fft_size - samples) // self.hop))

    def frames_lasting(self, duration_s: float) -> int:
        return self.frames_in(round(duration_s * self.sample_rate))

    def samples_for(self, frames: int) -> int:
        """The fewest samples that hold this many frames."""
        return (frames - 1) * self.hop + self.fft_size + 1

    def times(self, frames: int) -> np.ndarray:
        return (np.arange(frames) * self.hop + self.fft_size / 2) / self.sample_rate

    def frequencies(self) -> np.ndarray:
        return np.arange(self.bins) * self.bin_hz

    def edge_s(self, frame: Position) -> Position:
        """Where the pixel of `frame` begins: half a hop before its centre."""
        return (frame * self.hop + (self.fft_size - self.hop) / 2) / self.sample_rate

    def edge_hz(self, row: Position) -> Position:
        return (row - 0.5) * self.bin_hz * (row >= 0.5) + 0.0

    def frame_at(self, time_s: np.ndarray | float) -> np.ndarray:
        return np.floor((time_s - self.edge_s(0)) / self.frame_s + 1e-6).astype(np.int64)

    def row_at(self, hz: np.ndarray | float) -> np.ndarray:
        return np.floor(hz / self.bin_hz + 0.5).astype(np.int64)

    def frame_span(self, start_s: float, end_s: float) -> tuple[int, int]:
        """The frames [first, stop) whose pixels the interval touches: at least one."""
        first = max(0, int(self.frame_at(start_s)))
        return first, max(first + 1, int(self.frame_at(end_s - 1e-6)) + 1)

    def row_span(self, low_hz: float, high_hz: float) -> tuple[int, int]:
        """The rows [first, stop) whose pixels the band touches: none if it is above the grid."""
        stop = int(self.row_at(min(high_hz, self.sample_rate) - 1e-3)) + 1
        return min(self.bins, max(0, int(self.row_at(low_hz)))), min(self.bins, stop)

    def resample(
        self, image: np.ndarray, onto: "Grid", frames: range, fill: float = 0
    ) -> np.ndarray:
        """Nearest pixels of `image` for these `frames` of another grid; `fill` above its top."""
        times = onto.times(len(frames)) + frames.start * onto.frame_s
        columns = self.frame_at(times).clip(0, image.shape[1] - 1)
        rows = self.row_at(onto.frequencies())
        result = image.take(columns, axis=1).take(rows.clip(max=self.bins - 1), axis=0)
        result[onto.frequencies() >= self.sample_rate / 2] = fill
        return result
