"""Annotations laid on a grid, as what each pixel should be called."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from birdseg.annotations import IGNORED, NOT_BIRD, Event, Mask
from birdseg.data.dataset import Recording
from birdseg.grid import Grid
from birdseg.regions import without_specks

IGNORE = -1

# An interval says when a bird sang, not at which pixels. These find the sound inside it.
BELOW_PEAK_DB = 18.0
ABOVE_NOISE_DB = 4.0
FAINT_DB = 2.5
LOWEST_BIRD_HZ = 250.0
ECHO_S = 0.06
SPECK_PIXELS = 16  # noise alone makes loud patches smaller than this


@dataclass(frozen=True)
class Target:
    """Both are (frequency, time), and either may be IGNORE anywhere."""

    bird: np.ndarray  # 1 or 0
    species: np.ndarray  # an index into the classes; IGNORE for background and unknown birds


def window_target(
    recording: Recording,
    classes: Sequence[str],
    grid: Grid,
    frames: range,
    power_over_noise: np.ndarray,
) -> Target:
    if recording.mask is not None:
        mask = recording.mask
        # Nobody painted above the mask's top row.
        pixels = mask.grid.resample(mask.pixels, grid, frames, fill=len(mask.labels) + 1)
        return mask_target(Mask(pixels, (*mask.labels, IGNORED), grid), classes)
    assert recording.events is not None
    return _events_target(recording.events, classes, grid, frames, power_over_noise)


def mask_target(mask: Mask, classes: Sequence[str]) -> Target:
    """On the mask's own grid."""
    bird = [0] + [{NOT_BIRD: 0, IGNORED: IGNORE}.get(label, 1) for label in mask.labels]
    species = [IGNORE] + [_index(label, classes) for label in mask.labels]
    return Target(np.array(bird, np.int8)[mask.pixels], np.array(species, np.int16)[mask.pixels])


def _events_target(
    events: Sequence[Event],
    classes: Sequence[str],
    grid: Grid,
    frames: range,
    power_over_noise: np.ndarray,
) -> Target:
    level_db = 10 * np.log10(ndimage.gaussian_filter(power_over_noise, 1.2) + 1e-6)
    certain, doubtful, disputed = (np.zeros(level_db.shape, bool) for _ in range(3))
    species = np.full(level_db.shape, IGNORE, np.int16)
    echo = round(ECHO_S / grid.frame_s)
    for event in events:
        first, stop = (at - frames.start for at in grid.frame_span(event.start_s, event.end_s))
        rows = slice(*grid.row_span(max(event.low_hz, LOWEST_BIRD_HZ), event.high_hz))
        inside = rows, slice(max(first, 0), max(stop, 0))
        if event.label == NOT_BIRD or not level_db[inside].size:
            continue
        around = rows, slice(max(first - 2, 0), stop + echo)
        doubtful[around] |= level_db[around] > FAINT_DB
        if event.label == IGNORED:
            disputed[inside] = True
            continue
        loud = level_db[inside] > max(level_db[inside].max() - BELOW_PEAK_DB, ABOVE_NOISE_DB)
        if (solid := without_specks(loud, SPECK_PIXELS)).any():
            loud = solid
        index = _index(event.label, classes)
        disputed[inside] |= loud & certain[inside] & (species[inside] != index)
        species[inside][loud] = index
        certain[inside] |= loud
    species[disputed] = IGNORE
    return Target(np.select([certain, doubtful], [1, IGNORE], 0).astype(np.int8), species)


def _index(label: str, classes: Sequence[str]) -> int:
    return classes.index(label) if label in classes else IGNORE
