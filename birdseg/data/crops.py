"""Batches of augmented crops. A batch depends on the seed and the step, and on nothing else."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from birdseg.data.dataset import Recording
from birdseg.data.examples import Examples
from birdseg.data.targets import IGNORE, Target
from birdseg.errors import BirdsegError
from birdseg.spectrogram import STRIDE


@dataclass(frozen=True)
class CropSettings:
    """The defaults are plain random crops, with no augmentation."""

    batch_size: int
    frames: int
    on_annotation: float = 0.0  # share of crops placed on an annotation, not just anywhere
    balance: float = 0.0  # 0 draws species as they occur, and 1 draws them equally
    mix: float = 0.0  # share of crops that have a second one mixed in
    time_stretch: float = 0.0  # the largest change, as a fraction
    pitch_stretch: float = 0.0
    fade_db: float = 0.0  # how much further into the noise a crop may be pushed
    low_pass: float = 0.0  # share of crops that lose their top, as at a lower sample rate

    def __post_init__(self) -> None:
        if self.batch_size < 1 or self.frames < 2 * STRIDE:
            raise BirdsegError(f"crops need a batch_size from 1, and frames from {2 * STRIDE}")
        for key in "on_annotation", "balance", "mix", "time_stretch", "pitch_stretch", "low_pass":
            if not 0 <= getattr(self, key) <= 1:
                raise BirdsegError(f"model.crops.{key} must be from 0 to 1")
        if self.fade_db < 0:
            raise BirdsegError("model.crops.fade_db can't be negative")


class Crops:
    """`crops[step]` is features, bird and species, each (batch, frequency, time)."""

    def __init__(
        self, recordings: Sequence[Recording], examples: Examples, settings: CropSettings, seed: int
    ) -> None:
        self.recordings, self.examples = recordings, examples
        self.settings, self.seed = settings, seed
        spans: dict[tuple[Recording, str], list[tuple[float, float]]] = defaultdict(list)
        for recording in recordings:
            for label, start_s, end_s in _annotated_spans(recording):
                spans[recording, label].append((start_s, end_s))
        self._annotated = list(spans.items())
        recordings_with = Counter(label for _, label in spans)
        self._annotated_odds = np.cumsum(
            [recordings_with[label] ** -settings.balance for _, label in spans]
        )
        self._recording_odds = np.cumsum([recording.duration_s for recording in recordings])

    def __getitem__(self, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        random = np.random.default_rng([self.seed, step])
        powers, targets = zip(
            *(self._augmented(random) for _ in range(self.settings.batch_size)), strict=True
        )
        return (
            self.examples.front_end.compress(np.stack(powers)),
            np.stack([target.bird for target in targets]),
            np.stack([target.species for target in targets]),
        )

    def _augmented(self, random: np.random.Generator) -> tuple[np.ndarray, Target]:
        settings = self.settings
        power, target = self._crop(random)
        if random.random() < settings.mix:
            other_power, other_target = self._crop(random)
            power = blend(power, other_power, random.uniform(0.25, 0.75), random)
            target = overlay(target, other_target)
        elif settings.fade_db:
            noise = random.standard_exponential(power.shape, np.float32)
            power = blend(power, noise, 10 ** (-random.uniform(0, settings.fade_db) / 10), random)
        if random.random() < settings.low_pass:
            top = random.integers(len(power) // 3, len(power))
            power[top:], target.bird[top:], target.species[top:] = 0, 0, IGNORE
        return power, target

    def _crop(self, random: np.random.Generator) -> tuple[np.ndarray, Target]:
        settings, grid = self.settings, self.examples.front_end.grid
        recording, time_s = self._place(random)
        frame = max(0, int(grid.frame_at(time_s)))
        example = self.examples.at(recording, frame)
        span = example.window.span
        # Stretching picks the nearest pixels: interpolating would smooth the noise.
        pace = 1 + random.uniform(-1, 1) * settings.time_stretch
        pitch = 1 + random.uniform(-1, 1) * settings.pitch_stretch
        length = settings.frames * pace
        start = frame - span.start - random.uniform(0.1, 0.9) * length
        start = min(max(start, 0), max(len(span) - length, 0))
        columns = (start + np.arange(settings.frames) * pace).astype(int) % len(span)
        rows = np.rint(np.arange(grid.bins) * pitch).astype(int).clip(max=grid.bins - 1)
        power, bird, species = (
            image.take(columns, axis=1).take(rows, axis=0)
            for image in (example.power_over_noise, example.target.bird, example.target.species)
        )
        return power, Target(bird, species)

    def _place(self, random: np.random.Generator) -> tuple[Recording, float]:
        if self._annotated and random.random() < self.settings.on_annotation:
            (recording, _), spans = self._annotated[_draw(self._annotated_odds, random)]
            return recording, random.uniform(*spans[random.integers(len(spans))])
        recording = self.recordings[_draw(self._recording_odds, random)]
        return recording, random.uniform(0, recording.duration_s)


def blend(
    first: np.ndarray, second: np.ndarray, share: float, random: np.random.Generator
) -> np.ndarray:
    """The power of two sounds added at random phases. Noise stays noise of the same level."""
    a, b = first * np.float32(share), second * np.float32(1 - share)
    phase = random.random(a.shape, np.float32) * np.float32(np.pi)
    return np.abs(a + b + 2 * np.sqrt(a * b) * np.cos(phase))


def overlay(first: Target, second: Target) -> Target:
    """A bird in either is a bird. Where two species meet, it is an unknown one."""
    in_first, in_second = first.bird == 1, second.bird == 1
    bird = np.minimum(first.bird, second.bird)
    bird[in_first | in_second] = 1
    species = np.maximum(first.species, second.species)
    species[in_first & in_second & (first.species != second.species)] = IGNORE
    return Target(bird, species)


def _annotated_spans(recording: Recording) -> Iterator[tuple[str, float, float]]:
    for event in recording.events or ():
        yield event.label, event.start_s, event.end_s
    if (mask := recording.mask) is not None:
        for value, label in enumerate(mask.labels, 1):
            for _, frames in ndimage.find_objects(ndimage.label(mask.pixels == value)[0]):
                yield label, mask.grid.edge_s(frames.start), mask.grid.edge_s(frames.stop)


def _draw(cumulative_odds: np.ndarray, random: np.random.Generator) -> int:
    return int(cumulative_odds.searchsorted(random.random() * cumulative_odds[-1]))
