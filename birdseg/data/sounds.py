"""Which pixels hold sound. Boxes, intervals and tags say where to look, but not that."""

from functools import cached_property

import numpy as np
from scipy import ndimage

from birdseg.regions import without_specks

FAINT_DB = 2.5  # over the noise
LOUD_DB = 4.0
BELOW_PEAK_DB = 18.0
SPECK_PIXELS = 16  # noise alone makes loud patches smaller than this
PEAK_FRAMES = 33  # how far a sound's echo is compared with its peak
# Someone saw a sound reach each side of a box, so fainter evidence will do there.
BOX_LOUD_DB = 2.0
BOX_BELOW_PEAK_DB = 25.0
BOX_MARGIN_PIXELS = 3
BOX_SIGMA = 2


class Sounds:
    """Maps are (frequency, time). Below `lowest_row` there is wind, unless a box says otherwise."""

    def __init__(self, power_over_noise: np.ndarray, lowest_row: int) -> None:
        self.shape = power_over_noise.shape
        self._power = power_over_noise
        self._level_db = _smoothed_db(power_over_noise, 1.2)
        self._level_db[:lowest_row] = -np.inf
        self.faint = self._level_db > FAINT_DB

    @cached_property
    def audible(self) -> np.ndarray:
        """Every sound that is more than a speck, out to its faint edges."""
        labels, count = ndimage.label(self.faint)
        solid = np.zeros(count + 1, bool)
        solid[labels[self._solid]] = True
        return solid.take(labels)

    @cached_property
    def prominent(self) -> np.ndarray:
        """The sounds' cores, less what a louder sound at the same time overshadows."""
        peak_db = ndimage.maximum_filter1d(self._level_db.max(axis=0), PEAK_FRAMES)
        return self._solid & (self._level_db > peak_db - BELOW_PEAK_DB)

    def in_interval(self, area: tuple[slice, slice]) -> tuple[np.ndarray, np.ndarray]:
        """The area's pixels that are surely the marked sound, and those that may be."""
        return _loudest(self._level_db[area], LOUD_DB, BELOW_PEAK_DB), self.faint[area]

    def in_box(self, area: tuple[slice, slice]) -> tuple[np.ndarray, np.ndarray]:
        """As `in_interval`."""
        sure = _loudest(self._box_level_db(area), BOX_LOUD_DB, BOX_BELOW_PEAK_DB)
        if not sure.any():  # too faint to find, but it is somewhere in there
            return sure, ~sure
        return sure, ndimage.maximum_filter(sure, 2 * BOX_MARGIN_PIXELS + 1)

    @cached_property
    def _solid(self) -> np.ndarray:
        return without_specks(self._level_db > LOUD_DB, SPECK_PIXELS)

    def _box_level_db(self, area: tuple[slice, slice]) -> np.ndarray:
        """Only the box is smoothed, with as much around it as the filter reaches."""
        reach = 4 * BOX_SIGMA
        around = tuple(slice(max(0, side.start - reach), side.stop + reach) for side in area)
        pairs = zip(area, around, strict=True)
        inside = tuple(slice(a.start - b.start, a.stop - b.start) for a, b in pairs)
        return _smoothed_db(self._power[around], BOX_SIGMA)[inside]


def _smoothed_db(power: np.ndarray, sigma: float) -> np.ndarray:
    # log10 takes several times as long.
    return np.float32(10 / np.log(10)) * np.log(ndimage.gaussian_filter(power, sigma) + 1e-6)


def _loudest(level_db: np.ndarray, least_db: float, below_peak_db: float) -> np.ndarray:
    loud = level_db > max(level_db.max() - below_peak_db, least_db)
    solid = without_specks(loud, SPECK_PIXELS)
    return solid if solid.any() else loud
