"""What the baselines learn from: spectrograms with their birds and their rain."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from birdseg.annotations import NOT_BIRD
from birdseg.data.dataset import Recording
from birdseg.data.examples import Examples
from birdseg.data.synthetic import soundscape
from birdseg.spectrogram import FrontEnd


@dataclass(frozen=True, eq=False)
class Painted:
    """One window with its context. All three are (frequency, time)."""

    recording: str
    spectrogram: np.ndarray
    bird: np.ndarray  # 1, 0 or IGNORE
    rain: np.ndarray  # painted as not a bird
    core: slice  # the columns that no other window answers for


def painted_windows(front_end: FrontEnd, recordings: Iterable[Recording]) -> Iterator[Painted]:
    examples = Examples(front_end, ())
    for recording in filter(lambda recording: recording.has_pixel_targets, recordings):
        for example in examples.of(recording):
            bird, mask = example.target.bird, recording.mask
            rain = np.zeros(bird.shape, bool)
            if mask is not None:
                is_rain = np.array([False, *(label == NOT_BIRD for label in mask.labels)])
                rain = is_rain[mask.grid.resample(mask.pixels, front_end.grid, example.window.span)]
            spectrogram = front_end.compress(example.power_over_noise)
            yield Painted(recording.name, spectrogram, bird, rain, example.window.core_columns)


def synthetic_rain(front_end: FrontEnd) -> list[Painted]:
    """For data in which nobody painted any."""
    scenes = [soundscape("rain", 5, np.random.default_rng(seed), rain=True) for seed in range(3)]
    return list(painted_windows(front_end, scenes))
