"""Spectrogram, truth and prediction one above another, like the paper's figures 3 and 4."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from birdseg.annotations import ANNOTATED, IGNORED, NOT_BIRD, NOT_SPECIES, UNKNOWN, Event, Mask
from birdseg.data.dataset import Recording
from birdseg.grid import Grid
from birdseg.models.model import Segmentation
from birdseg.palette import SPECIES_COLOURS

SHOWN_S = 15.0
OTHER_SPECIES = "other species"
NONE_OF_THESE, ONE_OF_THE_TAGS = "none of these species", "one of the tags"
FIXED_COLOURS = {
    NONE_OF_THESE: "#F0E442",
    ONE_OF_THE_TAGS: "#7B3294",
    UNKNOWN: "#000000",
    NOT_BIRD: "#F0E442",
    IGNORED: "#999999",
    OTHER_SPECIES: "#8C6D4F",
}
BIRD_RED = "#D7191C"  # as in the paper, when there are no species to tell apart
Extent = tuple[float, float, float, float]  # seconds from and to, and kHz from and to


@dataclass(frozen=True)
class Backdrop:
    spectrogram: np.ndarray
    grid: Grid
    first_frame: int
    top_hz: float
    classes: Sequence[str]
    species: Sequence[str]  # these are the first to get a colour, after the true ones

    @classmethod
    def of(cls, r: Segmentation) -> "Backdrop":
        return cls(r.spectrogram, r.grid, r.first_frame, r.top_hz, r.classes, r.species)


def shown_span_s(recording: Recording) -> tuple[float, float]:
    """Its beginning, unless the first bird that was marked comes later."""
    starts = [event.start_s for event in recording.events or () if event.label != ANNOTATED]
    start_s = min(starts, default=0)
    if start_s < SHOWN_S / 2 or recording.mask:
        return 0, SHOWN_S
    start_s = max(0, min(start_s - 1, recording.duration_s - SHOWN_S))
    return start_s, start_s + SHOWN_S


def comparison(recording: Recording, result: Segmentation) -> Figure:
    predictions = {"Prediction": pixel_labels(result)}
    if result.classes:
        listed = ", ".join(result.species) or "no species"
        predictions = {
            "Prediction, pixel by pixel": pixel_labels(result),
            f"Prediction, after each syllable's vote: {listed}": _syllable_labels(result),
        }
    return side_by_side(recording, Backdrop.of(result), predictions)


def pixel_labels(result: Segmentation) -> Mask:
    return Mask(result.labels, (*result.classes, UNKNOWN), result.grid)


def side_by_side(
    recording: Recording, backdrop: Backdrop, predictions: Mapping[str, Mask]
) -> Figure:
    """SHOWN_S seconds of the spectrogram, the truth, and each mask, which begins with it."""
    figure = Figure(figsize=(12, 1.1 + 1.9 * (2 + len(predictions))), layout="constrained")
    panels = figure.subplots(2 + len(predictions), sharex=True, sharey=True)
    shown, first = _shown(backdrop.spectrogram, backdrop.grid), backdrop.first_frame
    floor, ceiling = np.quantile(shown[shown >= np.median(shown)], [0, 0.995])
    extent = _extent(shown, backdrop.grid, first)
    truth = f"Truth: {', '.join(sorted(recording.species))}" if recording.species else "Truth"
    for panel, title in zip(panels, [recording.name, truth, *predictions], strict=True):
        strength = 1.0 if panel is panels[0] else 0.35
        style = {"cmap": "gray_r", "vmin": floor, "vmax": ceiling, "alpha": strength}
        _show(panel, shown, extent, interpolation_stage="data", **style)
        panel.set_title(title[:130], loc="left", fontsize=10, parse_math=False)
        panel.set_ylabel("kHz")

    colours = _colours(recording, backdrop, list(predictions.values()))
    drawn = _draw_events(panels[1], recording.events or (), colours, extent)
    for panel, mask in zip(panels[1:], [recording.mask, *predictions.values()], strict=True):
        if mask is not None:
            drawn |= _draw_mask(panel, mask, colours, first)
    top_khz = min(extent[3], backdrop.top_hz / 1000)
    panels[-1].set(xlabel="seconds", xlim=(extent[0] if first else 0, extent[1]), ylim=(0, top_khz))
    names = {UNKNOWN: "unknown bird" if backdrop.classes else "bird"}
    keys = [
        Patch(color=colour, label=names.get(label, label).replace("$", r"\$"))
        for label, colour in colours.items()
        if label in drawn
    ]
    if keys:
        figure.legend(handles=keys, loc="outside lower center", ncols=5, frameon=False)
    return figure


def _syllable_labels(result: Segmentation) -> Mask:
    labels, pixels = (*result.classes, UNKNOWN), np.zeros_like(result.labels)
    for syllable in result.syllables:
        syllable.paint(pixels, labels.index(syllable.species) + 1, result.first_frame)
    return Mask(pixels, labels, result.grid)


def _colours(recording: Recording, result: Backdrop, masks: Sequence[Mask]) -> dict[str, str]:
    """A few species keep their colours in every picture. Of many, those that matter get one."""
    areas: Counter[str] = Counter()
    for mask in masks:
        areas.update(_areas(mask))
    leading = [*sorted(recording.species or ()), *result.species, *dict(areas.most_common())]
    if len(result.classes) <= len(SPECIES_COLOURS):
        leading = [*result.classes, *leading]
    species = [
        name for name in dict.fromkeys(leading) if name not in (*NOT_SPECIES, *FIXED_COLOURS)
    ]
    colours = dict(zip(species, SPECIES_COLOURS, strict=False)) | FIXED_COLOURS
    return colours if species else colours | {UNKNOWN: BIRD_RED}


def _areas(mask: Mask) -> Counter[str]:
    counts = np.bincount(_shown(mask.pixels, mask.grid).ravel())[1:].tolist()
    return Counter({label: n for label, n in zip(mask.labels, counts, strict=False) if n})


def _draw_mask(panel: Axes, mask: Mask, colours: Mapping[str, str], first: int) -> set[str]:
    keys = {label: label if label in colours else OTHER_SPECIES for label in mask.labels}
    palette = np.array([(0, 0, 0, 0), *(to_rgba(colours[keys[label]]) for label in mask.labels)])
    shown = _shown(mask.pixels, mask.grid)
    colour_bytes = np.rint(255 * palette).astype(np.uint8)
    _show(panel, colour_bytes[shown], _extent(shown, mask.grid, first), interpolation="nearest")
    return {keys[label] for label in _areas(mask)}


def _draw_events(
    panel: Axes, events: Sequence[Event], colours: Mapping[str, str], extent: Extent
) -> set[str]:
    """Boxes as they were drawn. An interval has no band, so it gets a bar in its label's lane."""
    start_s, end_s, _, top_khz = extent
    events = [e for e in events if e.start_s < end_s and e.end_s > start_s and e.label != ANNOTATED]
    keys = [event.label if event.label in colours else OTHER_SPECIES for event in events]
    lanes = dict(zip(dict.fromkeys(keys), cycle(range(1, 9))))
    for event, key in zip(events, keys, strict=True):
        start, width, colour = event.start_s, event.end_s - event.start_s, colours[key]
        low, high = event.low_hz / 1000, min(event.high_hz / 1000, top_khz)
        panel.add_patch(Rectangle((start, low), width, high - low, color=colour, alpha=0.2, lw=0))
        if event.has_band:
            panel.add_patch(Rectangle((start, low), width, high - low, ec=colour, fill=False))
        else:
            lane = top_khz * (1 - 0.06 * lanes[key])
            panel.add_patch(Rectangle((start, lane), width, 0.05 * top_khz, color=colour, lw=0.5))
    return set(keys)


def _shown(image: np.ndarray, grid: Grid) -> np.ndarray:
    return image[:, : grid.frames_lasting(SHOWN_S)]


def _extent(image: np.ndarray, grid: Grid, first: int) -> Extent:
    return (
        grid.edge_s(first),
        grid.edge_s(first + image.shape[1]),
        0,
        grid.edge_hz(grid.bins) / 1000,
    )


def _show(panel: Axes, image: np.ndarray, extent: Extent, **style: Any) -> None:
    panel.imshow(image, origin="lower", aspect="auto", extent=extent, **style)
