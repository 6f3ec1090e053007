"""Choosing a model's thresholds on validation data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from birdseg.data.dataset import Recording
from birdseg.data.examples import Examples
from birdseg.errors import BirdsegError
from birdseg.evaluation.pixels import ScoreHistogram
from birdseg.evaluation.recordings import PresenceTable
from birdseg.models.model import Model
from birdseg.parallel import ordered_map
from birdseg.syllables import Thresholds

AUTO, ARGMAX = "auto", "argmax"
CANDIDATES = np.arange(5, 96) / 100
UNTUNED = 0.5


@dataclass(frozen=True)
class ThresholdSettings:
    bird: str  # a number, AUTO or ARGMAX
    species: str  # a number or AUTO
    min_pixels: int
    half_score_pixels: float

    def __post_init__(self) -> None:
        if self.min_pixels < 0 or self.half_score_pixels < 0:
            raise BirdsegError("model.thresholds: sizes in pixels can't be negative")
        self.untuned()

    @property
    def any_auto(self) -> bool:
        return AUTO in (self.bird, self.species)

    def untuned(self) -> Thresholds:
        bird = None if self.bird == ARGMAX else _fraction("bird", self.bird)
        species = _fraction("species", self.species)
        return Thresholds(bird, species, self.min_pixels, self.half_score_pixels)

    def tuned(self, model: Model, validation: Sequence[Recording]) -> Model:
        """First the bird threshold, for pixel IoU; then the species', for Hamming loss."""
        if self.bird == AUTO:
            histogram, examples = ScoreHistogram(), Examples(model.front_end, model.classes)
            windows = (e for r in validation if r.has_pixel_targets for e in examples.of(r))
            for example, result in ordered_map(lambda e: (e, model.analyse(e.window)), windows):
                truth = example.target.bird[:, example.window.core_columns]
                histogram.add(result.maps.foreground, truth)
            bird = histogram.best_threshold(CANDIDATES) or UNTUNED
            model = replace(model, thresholds=replace(model.thresholds, bird=bird))
        if self.species == AUTO and model.classes:
            table = PresenceTable(model.classes)
            for recording in validation:
                if recording.species is not None:
                    table.add(recording.species, (), model.segment(recording.source).scores)
            species = table.best_threshold(CANDIDATES) if table else UNTUNED
            model = replace(model, thresholds=replace(model.thresholds, species=species))
        return model


def median_thresholds(models: Sequence[Model]) -> Thresholds:
    """For a model fitted on every recording, which has no validation data of its own."""
    thresholds = [model.thresholds for model in models]
    birds = [each.bird for each in thresholds if each.bird is not None]
    return replace(
        thresholds[0],
        bird=float(np.median(birds)) if birds else None,
        species=float(np.median([each.species for each in thresholds])),
    )


def _fraction(key: str, text: str) -> float:
    try:
        value = UNTUNED if text == AUTO else float(text)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise BirdsegError(f"model.thresholds.{key} must be auto or from 0 to 1, not {text}")
    return value
