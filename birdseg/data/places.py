"""Choosing where in the recordings to take a crop."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from birdseg.annotations import ANNOTATED, IGNORED
from birdseg.data.dataset import Coverage, Recording

# A set too large for memory is drawn through a pool of places. Each is kept for some steps, so
# that its window is read once for several crops.
POOL_PLACES = 256
POOL_STEPS = 96


@dataclass(frozen=True)
class Place:
    recording: Recording
    time_s: float
    by_tag: bool = False  # the species is somewhere in the recording, but maybe not here


class Places:
    def __init__(
        self, recordings: Sequence[Recording], on_annotation: float, balance: float, seed: int
    ) -> None:
        self._on_annotation, self._seed = on_annotation, seed
        spans: dict[tuple[Recording, str], list[tuple[float, float]]] = defaultdict(list)
        for recording in recordings:
            for label, start_s, end_s in _annotated_spans(recording):
                spans[recording, label].append((start_s, end_s))
            for label in sorted(recording.tags or ()):
                spans.setdefault((recording, label), [])
        self._annotated = [item for item in spans.items() if item[0][1] not in (ANNOTATED, IGNORED)]
        recordings_with = Counter(label for _, label in spans)
        self._annotated_odds = np.cumsum(
            [r.emphasis * recordings_with[label] ** -balance for (r, label), _ in self._annotated]
        )
        self._known = [(r, *span) for r in recordings for span in _known_spans(r)]
        self._known_odds = np.cumsum([r.emphasis * (end - start) for r, start, end in self._known])

    def draw(self, random: np.random.Generator) -> Place:
        if self._annotated and random.random() < self._on_annotation:
            (recording, _), spans = self._annotated[_draw(self._annotated_odds, random)]
            if not spans:
                return Place(recording, random.uniform(0, recording.duration_s), by_tag=True)
            return Place(recording, random.uniform(*spans[random.integers(len(spans))]))
        recording, start_s, end_s = self._known[_draw(self._known_odds, random)]
        return Place(recording, random.uniform(start_s, end_s))

    def draw_pooled(self, random: np.random.Generator, step: int, reader: int) -> Place:
        """Each reader keeps its own windows, so each has its own pool."""
        slot = int(random.integers(POOL_PLACES))
        generation = (step + slot * POOL_STEPS // POOL_PLACES) // POOL_STEPS
        return self.draw(np.random.default_rng([self._seed, slot, generation, 1 + reader]))


def _annotated_spans(recording: Recording) -> Iterator[tuple[str, float, float]]:
    for event in recording.events or ():
        yield event.label, event.start_s, event.end_s
    if (mask := recording.mask) is not None:
        for value, label in enumerate(mask.labels, 1):
            for _, frames in ndimage.find_objects(ndimage.label(mask.pixels == value)[0]):
                yield label, mask.grid.edge_s(frames.start), mask.grid.edge_s(frames.stop)


def _known_spans(recording: Recording) -> list[tuple[float, float]]:
    if recording.coverage == Coverage.MARKED and recording.events and not recording.tags:
        return [(event.start_s, event.end_s) for event in recording.events]
    return [(0, recording.duration_s)]


def _draw(cumulative_odds: np.ndarray, random: np.random.Generator) -> int:
    return int(cumulative_odds.searchsorted(random.random() * cumulative_odds[-1]))
