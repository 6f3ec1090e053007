"""Annotations laid on a grid, as what each pixel should be called."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from birdseg.annotations import ANNOTATED, IGNORED, NOT_BIRD, Event, Mask
from birdseg.data.dataset import Coverage, Recording
from birdseg.data.sounds import BOX_MARGIN_PIXELS, Sounds
from birdseg.grid import Grid

IGNORE = -1
OTHER = -2  # a sound that is none of the classes, be it a bird or not
TAGGED = -3  # a sound that may be any of the recording's tags

LOWEST_BIRD_HZ = 250.0  # for intervals and tags; a box may go lower
ECHO_S = 0.06
# A sound that is this near a box may well be the same one.
SPILL_S, SPILL_HZ = 0.15, 400.0
REVIEWED_S = 0.25  # around a reviewed syllable, plain noise is background
_BIRD = {NOT_BIRD: 0, IGNORED: IGNORE}  # any other label is a bird

Area = tuple[slice, slice]


@dataclass(frozen=True)
class Target:
    """Both are (frequency, time), and either may be IGNORE anywhere."""

    bird: np.ndarray  # 1 or 0
    species: np.ndarray  # an index into the classes, OTHER or TAGGED


def window_target(
    recording: Recording,
    classes: Sequence[str],
    grid: Grid,
    frames: range,
    power_over_noise: np.ndarray,
) -> Target:
    placed = list(_placed(recording.events or (), grid, frames))
    events = [(event, area) for event, area in placed if not event.outline]
    reviewed = [(event, area) for event, area in placed if event.outline]
    tagged = not set(classes).isdisjoint(recording.tags or ())
    if recording.mask is None:
        sounds = Sounds(power_over_noise, int(grid.row_at(LOWEST_BIRD_HZ)))
        target = _unmarked_target(recording, tagged, events, grid, sounds)
        _add_events(target, events, classes, grid, sounds)
        _add_quiet_around(target, reviewed, grid, sounds)
    else:
        target = _painted_target(recording.mask, tagged, events, classes, grid, frames)
    for event, _ in reviewed:
        assert event.outline
        pixels = event.outline.on(grid, frames)
        target.bird[pixels] = _BIRD.get(event.label, 1)
        target.species[pixels] = _index(event.label, classes)
    return target


def _add_quiet_around(
    target: Target, reviewed: Sequence[tuple[Event, Area]], grid: Grid, sounds: Sounds
) -> None:
    """With no background at all, a network would learn to call everything a bird."""
    if not reviewed:
        return
    near, reach = np.zeros(sounds.shape[1], bool), round(REVIEWED_S / grid.frame_s)
    for _, area in reviewed:
        near[_widened(area, 0, reach, reach)[1]] = True
    quiet = near & ~ndimage.maximum_filter(sounds.audible, 2 * BOX_MARGIN_PIXELS + 1)
    target.bird[quiet & (target.bird == IGNORE)] = 0


def _painted_target(
    mask: Mask,
    tagged: bool,
    events: Sequence[tuple[Event, Area]],
    classes: Sequence[str],
    grid: Grid,
    frames: range,
) -> Target:
    # Nobody painted above the mask's top row.
    pixels = mask.grid.resample(mask.pixels, grid, frames, fill=len(mask.labels) + 1)
    target = mask_target(Mask(pixels, (*mask.labels, IGNORED), grid), classes)
    # Boxes and tags can name what a bird-or-not mask only outlines.
    unnamed = (target.bird == 1) & (target.species == IGNORE)
    if tagged:
        target.species[unnamed] = TAGGED
    claims = [(area, unnamed[area], e.label) for e, area in events if e.label in classes]
    _name(target, claims, classes)
    return target


def mask_target(mask: Mask, classes: Sequence[str]) -> Target:
    """On the mask's own grid."""
    bird = [0] + [_BIRD.get(label, 1) for label in mask.labels]
    species = [IGNORE] + [_index(label, classes) for label in mask.labels]
    return Target(np.array(bird, np.int8)[mask.pixels], np.array(species, np.int16)[mask.pixels])


def _unmarked_target(
    recording: Recording,
    tagged: bool,
    events: Sequence[tuple[Event, Area]],
    grid: Grid,
    sounds: Sounds,
) -> Target:
    """What the coverage, the tags and the marks that aren't birds say about each sound."""
    known = np.full(sounds.shape, recording.coverage != Coverage.MARKED or bool(recording.tags))
    birdless = np.full(
        sounds.shape, recording.coverage == Coverage.ALL_BIRDS and not recording.tags
    )
    near_a_bird = np.zeros(sounds.shape, bool)
    rows, frames = round(SPILL_HZ / grid.bin_hz), round(SPILL_S / grid.frame_s)
    for event, area in events:
        known[area] |= event.label != IGNORED
        if event.label == NOT_BIRD:
            birdless[area] = True
        elif event.label != ANNOTATED:
            near_a_bird[_widened(area, rows, frames, frames)] = True
    bird = np.where(known & (birdless | ~sounds.audible), 0, IGNORE).astype(np.int8)
    species = np.full(sounds.shape, IGNORE, np.int16)
    # Background is not taught as "none of these" too: that costs faint birds their names.
    heard = sounds.prominent & known & ~near_a_bird & ~birdless
    species[heard] = TAGGED if tagged else IGNORE if recording.tags else OTHER
    return Target(bird, species)


def _add_events(
    target: Target,
    events: Sequence[tuple[Event, Area]],
    classes: Sequence[str],
    grid: Grid,
    sounds: Sounds,
) -> None:
    claims = []
    for event, area in events:
        if event.label in (NOT_BIRD, ANNOTATED):
            continue
        around = _widened(area, 0, 2, round(ECHO_S / grid.frame_s))
        target.bird[around][sounds.faint[around]] = IGNORE
        if event.label != IGNORED:
            sure, possible = sounds.in_box(area) if event.has_band else sounds.in_interval(area)
            target.bird[area][possible] = IGNORE
            claims.append((area, sure, event.label))
    for area, sure, _ in claims:
        target.bird[area][sure] = 1
    _name(target, claims, classes)
    for event, area in events:
        if event.label == IGNORED:
            target.species[area] = IGNORE


def _name(
    target: Target, claims: Sequence[tuple[Area, np.ndarray, str]], classes: Sequence[str]
) -> None:
    """Each claim is some pixels of an area. Where species overlap, the pixel is an unknown bird."""
    claimed = np.zeros(target.bird.shape, bool)
    for area, pixels, label in claims:
        index, species = _index(label, classes), target.species[area]
        disputed = claimed[area] & (species != index)
        species[pixels] = np.where(disputed[pixels], IGNORE, index)
        claimed[area] |= pixels


def _placed(events: Sequence[Event], grid: Grid, frames: range) -> Iterator[tuple[Event, Area]]:
    """The events that have pixels in these frames."""
    start_s, end_s = grid.edge_s(frames.start - 2), grid.edge_s(frames.stop)
    for event in events:
        if event.end_s >= start_s and event.start_s <= end_s:
            first, stop = (at - frames.start for at in grid.frame_span(event.start_s, event.end_s))
            low, high = grid.row_span(event.low_hz, event.high_hz)
            if low < high and stop > 0 and first < len(frames):
                yield event, (slice(low, high), slice(max(first, 0), stop))


def _widened(area: Area, rows: int, before: int, after: int) -> Area:
    band, span = area
    return (
        slice(max(0, band.start - rows), band.stop + rows),
        slice(max(0, span.start - before), span.stop + after),
    )


def _index(label: str, classes: Sequence[str]) -> int:
    return classes.index(label) if label in classes else IGNORE
