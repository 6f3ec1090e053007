"""What the annotations say of each syllable that a model found."""

from collections.abc import Sequence

import numpy as np

from birdseg.annotations import IGNORED, NOT_BIRD, UNKNOWN, Mask
from birdseg.data.dataset import Coverage, Recording
from birdseg.data.targets import IGNORE, mask_target
from birdseg.grid import Grid
from birdseg.syllables import Syllable

SLACK_S = 0.02
LEAST_PAINT = 0.3  # of a syllable's pixels


def syllable_truth(
    recording: Recording, syllables: Sequence[Syllable], classes: Sequence[str], grid: Grid
) -> np.ndarray:
    """(syllable, class): 1 if it is that species, 0 if not, and IGNORE if the labels don't say.

    A syllable is the species of a box or interval that holds its middle, or of the paint on it.
    Where a species is only tagged, any syllable may be it, and gets the benefit of the doubt.
    """
    truth = np.zeros((len(syllables), len(classes)), bool)
    undecided, rejected = np.zeros((2, len(syllables)), bool)
    is_marked = np.full(
        len(syllables), recording.coverage != Coverage.MARKED or bool(recording.tags)
    )
    time_s = np.array([(s.start_s + s.end_s) / 2 for s in syllables])
    hz = np.array([(s.low_hz + s.high_hz) / 2 for s in syllables])
    for event in recording.events or ():
        inside = (event.start_s - SLACK_S <= time_s) & (time_s <= event.end_s + SLACK_S)
        inside &= (event.low_hz <= hz) & (hz <= event.high_hz)
        is_marked |= inside
        if event.label in classes:
            truth[inside, classes.index(event.label)] = True
        elif event.label in (UNKNOWN, IGNORED):
            undecided |= inside
        elif event.label == NOT_BIRD and event.outline:
            rejected |= inside
    if recording.mask is not None:
        shares = _painted_shares(recording.mask, syllables, classes, grid)
        truth |= shares[:, :-1] >= LEAST_PAINT
        undecided |= shares[:, -1] >= LEAST_PAINT
        is_marked[:] = True
    tags = recording.tags or ()
    undecided |= UNKNOWN in tags or IGNORED in tags
    anywhere = tags if recording.has_pixel_targets else recording.species or tags
    unnamed = ~(truth.any(axis=1) | rejected)
    truth[unnamed] = [name in anywhere for name in classes]
    return np.where((unnamed & (undecided | ~is_marked))[:, None] & ~truth, IGNORE, truth)


def _painted_shares(
    mask: Mask, syllables: Sequence[Syllable], classes: Sequence[str], grid: Grid
) -> np.ndarray:
    """(syllable, class + 1). The last column is for paint that names no class."""
    target = mask_target(mask, classes)
    paint = np.select([target.species >= 0, target.bird != 0], [target.species, len(classes)], -1)
    frames = range(max((int(s.runs[:, 2].max()) for s in syllables), default=0))
    paint = mask.grid.resample(paint + 1, grid, frames, fill=len(classes) + 1)
    shares = np.zeros((len(syllables), len(classes) + 2))
    for share, syllable in zip(shares, syllables, strict=True):
        under = np.concatenate([paint[row, first:stop] for row, first, stop in syllable.runs])
        share[:] = np.bincount(under, minlength=len(share)) / len(under)
    return shares[:, 1:]
