"""Syllables: a majority vote names each region, and their union is the recording's list."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from birdseg.annotations import UNKNOWN
from birdseg.grid import Grid
from birdseg.regions import Region, RegionJoiner


@dataclass(frozen=True)
class Thresholds:
    bird: float | None  # a pixel is bird above this; None leaves it to the segmenter's own rule
    species: float  # a syllable whose species scores less is "unknown"
    min_pixels: int  # smaller regions are dropped
    half_score_pixels: float  # a syllable of this size has its species scores halved


@dataclass(frozen=True)
class Syllable:
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    species: str
    confidence: float  # the score of `species`; for "unknown", the same as `bird_score`
    bird_score: float = field(repr=False)
    vote: str = field(repr=False)  # the majority's species, however low its score
    scores: np.ndarray = field(repr=False, compare=False)  # one for each of the model's classes
    runs: np.ndarray = field(repr=False, compare=False)  # its pixels, as in Region

    def paint(self, image: np.ndarray, value: int, first_frame: int = 0) -> None:
        """On a map that begins at `first_frame`."""
        runs = (self.runs - [0, first_frame, first_frame]).clip(min=0)
        for row, first, stop in runs[(runs[:, 2] > 0) & (runs[:, 1] < image.shape[1])].tolist():
            image[row, first:stop] = value


class SyllableStream:
    """One recording's syllables as its windows come in, with its species and scores so far."""

    def __init__(self, grid: Grid, classes: Sequence[str], thresholds: Thresholds) -> None:
        self._grid, self._classes, self._thresholds = grid, classes, thresholds
        self._joiner = RegionJoiner()
        self._named: set[str] = set()
        self._scores = np.zeros(len(classes))

    @property
    def species(self) -> list[str]:
        return sorted(self._named - {UNKNOWN})

    @property
    def scores(self) -> dict[str, float]:
        """Each species' best score on any syllable."""
        return dict(zip(self._classes, self._scores.tolist(), strict=True))

    def add(self, frames: range, regions: list[Region]) -> list[Syllable]:
        return self._syllables(self._joiner.add(frames, regions))

    def finish(self) -> list[Syllable]:
        return self._syllables(self._joiner.finish())

    def _syllables(self, regions: Iterable[Region]) -> list[Syllable]:
        least = self._thresholds.min_pixels
        return [self._syllable(region) for region in regions if region.pixels >= least]

    def _syllable(self, region: Region) -> Syllable:
        grid, thresholds = self._grid, self._thresholds
        scores = (region.evidence / (region.pixels + thresholds.half_score_pixels)).clip(max=1)
        bird_score = confidence = region.bird / region.pixels
        species = vote = UNKNOWN
        if self._classes and (winner := int(region.votes.argmax())) < len(self._classes):
            vote = self._classes[winner]
            if scores[winner] >= thresholds.species:
                species, confidence = vote, float(scores[winner])
        self._named.add(species)
        np.maximum(self._scores, scores, out=self._scores)
        rows = region.runs[:, 0]
        return Syllable(
            grid.edge_s(region.first),
            grid.edge_s(region.stop),
            grid.edge_hz(int(rows.min())),
            grid.edge_hz(int(rows.max()) + 1),
            species,
            confidence,
            bird_score,
            vote,
            scores,
            region.runs,
        )
