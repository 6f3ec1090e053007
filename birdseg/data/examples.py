"""Windows of spectrogram with their targets, read when they are first needed."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from birdseg.data.dataset import Recording
from birdseg.data.targets import IGNORE, TAGGED, Target, window_target
from birdseg.spectrogram import FrontEnd, Window

CACHE_PIXELS = 160_000_000  # 10 bytes each, with the samples


@dataclass(frozen=True)
class Example:
    window: Window
    power_over_noise: np.ndarray
    target: Target

    @cached_property
    def is_nameless(self) -> bool:
        return bool((self.target.species == IGNORE).all())

    @cached_property
    def tagged_columns(self) -> np.ndarray:
        return np.flatnonzero((self.target.species == TAGGED).any(axis=0))


class Examples:
    """Training sees the very windows that prediction would. Recent ones stay in memory."""

    def __init__(self, front_end: FrontEnd, classes: Sequence[str]) -> None:
        self.front_end, self.classes = front_end, classes
        self._cache: OrderedDict[tuple[Recording, int], Example] = OrderedDict()
        self._pixels = 0

    def can_hold(self, recordings: Sequence[Recording]) -> bool:
        grid = self.front_end.grid
        return grid.bins * sum(grid.frames_lasting(r.duration_s) for r in recordings) < CACHE_PIXELS

    def of(self, recording: Recording) -> Iterator[Example]:
        for window in self.front_end.windows(recording.audio()):
            yield self.of_window(recording, window)

    def at(self, recording: Recording, frame: int) -> Example:
        """The window that answers for `frame`, or the last one if the recording ends sooner."""
        # The resampled length may be a sample off, so the last frame might not exist.
        last_sure = max(0, self.front_end.grid.frames_lasting(recording.duration_s) - 2)
        number = min(frame, last_sure) // self.front_end.window_frames
        key = recording, number
        if key not in self._cache:
            window = next(self.front_end.windows(recording.audio(), first=number))
            self._cache[key] = self.of_window(recording, window)
            self._pixels += self._cache[key].power_over_noise.size
            while self._pixels > CACHE_PIXELS and len(self._cache) > 1:
                self._pixels -= self._cache.popitem(last=False)[1].power_over_noise.size
        self._cache.move_to_end(key)
        return self._cache[key]

    def of_window(self, recording: Recording, window: Window) -> Example:
        power = self.front_end.power_over_noise(window.samples)
        target = window_target(recording, self.classes, self.front_end.grid, window.span, power)
        return Example(window, power, target)
