"""Regions as syllables, which leave a recording one minute at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields

import numpy as np

from birdseg.calibration import Calibration, clues
from birdseg.grid import Grid
from birdseg.measures import measured
from birdseg.regions import Region, RegionJoiner

MINUTE_S = 60


@dataclass(frozen=True)
class Thresholds:
    bird: float | None  # a pixel is bird above this; None leaves it to the segmenter's own rule
    species: float  # a syllable whose species scores less is "unknown"
    min_pixels: int  # smaller regions are dropped
    half_score_pixels: float  # a syllable of this size has its species scores halved
    # Species that are each this likely in parts of a region divide it. None is the paper's vote.
    second_voice: float | None = None
    blur_pixels: float = 0.0  # of the score for "bird", before `bird` is applied


@dataclass(frozen=True)
class Syllable:
    """docs/results.md explains the measures."""

    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    species: str
    confidence: float  # the score of `species`; for "unknown", the same as `bird_score`
    id: int = field(repr=False)
    peak_hz: float = field(repr=False)
    time_5_s: float = field(repr=False)
    time_95_s: float = field(repr=False)
    freq_5_hz: float = field(repr=False)
    freq_95_hz: float = field(repr=False)
    snr_db: float = field(repr=False)
    bird_score: float = field(repr=False)
    scores: np.ndarray = field(repr=False, compare=False)  # one for each of the model's classes
    runs: np.ndarray = field(repr=False, compare=False)  # its pixels, as in Region

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def pixels(self) -> int:
        return int((self.runs[:, 2] - self.runs[:, 1]).sum())

    def paint(self, image: np.ndarray, value: object, first_frame: int = 0) -> None:
        """On a map that begins at `first_frame`."""
        runs = (self.runs - [0, first_frame, first_frame]).clip(min=0)
        for row, first, stop in runs[(runs[:, 2] > 0) & (runs[:, 1] < image.shape[1])].tolist():
            image[row, first:stop] = value


@dataclass(frozen=True, eq=False)
class Minute:
    """The syllables that start in one minute of a recording, in order and not yet named."""

    number: int
    measures: np.ndarray  # (syllable,) of MEASURES
    scores: np.ndarray  # (syllable, class), in the 16 bits that are stored
    runs: np.ndarray  # each syllable's, one after another

    def where(self, kept: np.ndarray) -> "Minute":
        runs = self.runs[kept.repeat(self.measures["runs"])] if len(self.runs) else self.runs
        return Minute(self.number, self.measures[kept], self.scores[kept], runs)

    def syllables(self, species: list[str], confidence: np.ndarray) -> list[Syllable]:
        columns = {
            "species": species,
            "confidence": confidence.tolist(),
            "scores": list(self.scores.astype(np.float32)),
            "runs": np.split(self.runs, self.measures["runs"].cumsum())[:-1],
        }
        names = (each.name for each in fields(Syllable))
        values = (columns[n] if n in columns else self.measures[n].tolist() for n in names)
        return list(map(Syllable, *values))


class SyllableStream:
    """Takes a recording's windows in turn, and gives back each minute once it is complete."""

    def __init__(
        self, grid: Grid, thresholds: Thresholds, calibration: Calibration | None = None
    ) -> None:
        self._grid, self._thresholds, self._calibration = grid, thresholds, calibration
        self._joiner = RegionJoiner()
        self._waiting: dict[int, list[Region]] = defaultdict(list)
        self._count = 0

    def add(self, frames: range, regions: list[Region]) -> list[Minute]:
        self._keep(self._joiner.add(frames, regions))
        return list(self._minutes(before=self._minute_of(self._joiner.settled_until(frames))))

    def finish(self) -> list[Minute]:
        self._keep(self._joiner.finish())
        return list(self._minutes(before=max(self._waiting, default=0) + 1))

    def _keep(self, regions: Iterable[Region]) -> None:
        for region in regions:
            if region.pixels >= self._thresholds.min_pixels:
                self._waiting[self._minute_of(region.first)].append(region)

    def _minute_of(self, frame: int) -> int:
        return int(self._grid.edge_s(frame) // MINUTE_S)

    def _minutes(self, before: int) -> Iterator[Minute]:
        for number in sorted(number for number in self._waiting if number < before):
            regions = sorted(self._waiting.pop(number), key=lambda r: (r.first, r.runs[:, 0].min()))
            measures = measured(regions, self._grid)
            measures["id"] = self._count + 1 + np.arange(len(regions))
            self._count += len(regions)
            sizes = measures["pixels"][:, None] + self._thresholds.half_score_pixels
            scores = (np.array([region.evidence for region in regions]) / sizes).clip(max=1)
            if self._calibration:
                others = (measures[name] for name in ("start_s", "pixels", "bird_score"))
                scores = self._calibration.probabilities(clues(scores, *others))
                measures["vote"] = scores.argmax(axis=1)
            runs = np.concatenate([region.runs for region in regions])
            yield Minute(number, measures, scores.astype("<f2"), runs)
