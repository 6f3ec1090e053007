"""Choosing a model's thresholds on validation data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from birdseg.data.dataset import Recording
from birdseg.data.examples import Examples
from birdseg.data.targets import mask_target
from birdseg.errors import BirdsegError
from birdseg.evaluation.pixels import ScoreHistogram
from birdseg.evaluation.recordings import PresenceTable
from birdseg.evaluation.scorecard import all_segmented, segmented
from birdseg.evaluation.segments import SegmentCounts
from birdseg.models.model import Model
from birdseg.parallel import ordered_map
from birdseg.regions import without_specks
from birdseg.spectrogram import Window
from birdseg.syllables import Thresholds
from birdseg.training.fit_calibration import fitted_calibration

AUTO, ARGMAX = "auto", "argmax"
CANDIDATES = np.arange(5, 96) / 100
SIZES = 12, 25, 50, 100, 200, 400
USUAL = {"bird": 0.5, "species": 0.5, "min_pixels": 25, "blur_pixels": 0}
# On tuning data a lower one only added false species, whatever a small validation set said.
LEAST_CALIBRATED = 0.55
BLURS = 0.0, 3.0


@dataclass(frozen=True)
class ThresholdSettings:
    """The first four are numbers or AUTO. `bird` may also be ARGMAX, the method's own rule."""

    bird: str
    min_pixels: str
    species: str = "0"
    blur_pixels: str = "0"
    half_score_pixels: float = 0.0
    candidates: list[float] | None = None  # for `bird`
    second_voice: float | None = None
    calibrate: bool = False

    def __post_init__(self) -> None:
        if not all(0 <= value <= 1 for value in self.candidates or ()):
            raise BirdsegError("model.thresholds.candidates must be from 0 to 1")
        if self.half_score_pixels < 0:
            raise BirdsegError("model.thresholds.half_score_pixels can't be negative")
        if not 0 <= (self.second_voice or 0) <= 1:
            raise BirdsegError("model.thresholds.second_voice must be from 0 to 1, or null")
        self.untuned()

    @property
    def need_validation(self) -> bool:
        return self.calibrate or AUTO in (
            self.bird,
            self.min_pixels,
            self.species,
            self.blur_pixels,
        )

    def untuned(self) -> Thresholds:
        return Thresholds(
            None if self.bird == ARGMAX else self._number("bird", highest=1),
            self._number("species", highest=1),
            round(self._number("min_pixels", highest=1_000_000)),
            self.half_score_pixels,
            self.second_voice,
            self._number("blur_pixels", highest=20),
        )

    def tuned(self, model: Model, validation: Sequence[Recording]) -> Model:
        """Each is chosen in turn. One that the annotations can't judge keeps its usual value."""
        best_bird = partial(_best_bird, np.array(self.candidates or CANDIDATES))
        choosers: dict[str, Callable[[Model, Sequence[Recording]], float | None]]
        choosers = {
            "blur_pixels": _best_blur,
            "bird": best_bird,
            "min_pixels": _best_size,
            "species": _best_species,
        }
        for key, choose in choosers.items():
            if key == "species" and self.calibrate:
                model = replace(model, calibration=fitted_calibration(model, validation))
            if getattr(self, key) == AUTO and (value := choose(model, validation)) is not None:
                changes: dict[str, Any] = {key: value}
                model = replace(model, thresholds=replace(model.thresholds, **changes))
        return model

    def _number(self, key: str, highest: int) -> float:
        text = getattr(self, key)
        if key == "bird" and text == AUTO and self.candidates:
            return float(np.median(self.candidates))
        try:
            value = USUAL[key] if text == AUTO else float(text)
        except ValueError:
            value = -1
        if not 0 <= value <= highest:
            raise BirdsegError(f"model.thresholds.{key} must be auto or 0 to {highest}, not {text}")
        return value


def _best_blur(model: Model, validation: Sequence[Recording]) -> float | None:
    """By pixel IoU with masks."""
    if not (painted := [recording for recording in validation if recording.mask]):
        return None

    def best_iou(blur: float) -> float:
        blurring = replace(model, thresholds=replace(model.thresholds, blur_pixels=blur))
        return _histogram(blurring, painted).ious(CANDIDATES).max()

    return max(BLURS, key=best_iou)


def _best_bird(
    candidates: np.ndarray, model: Model, validation: Sequence[Recording]
) -> float | None:
    """By pixel IoU with the targets."""
    return _histogram(model, validation).best_threshold(candidates)


def _histogram(model: Model, validation: Sequence[Recording]) -> ScoreHistogram:
    histogram, examples = ScoreHistogram(), Examples(model.front_end, model.classes)

    def found_and_true(place: tuple[Recording, Window]) -> tuple[np.ndarray, np.ndarray]:
        truth = examples.of_window(*place).target.bird[:, place[1].core_columns]
        return model.analyse(place[1]).maps.foreground, truth

    marked = (recording for recording in validation if recording.has_pixel_targets)
    places = ((r, window) for r in marked for window in model.front_end.windows(r.audio()))
    for found, truth in ordered_map(found_and_true, places):
        histogram.add(found, truth)
    return histogram


def _best_size(model: Model, validation: Sequence[Recording]) -> int | None:
    """By the mapping score, which needs masks."""
    model = replace(model, thresholds=replace(model.thresholds, min_pixels=0))
    counts = {size: SegmentCounts() for size in SIZES}
    for recording in validation:
        if (mask := recording.mask) is not None:
            result, bird = segmented(model, recording), mask_target(mask, ()).bird
            for size, count in counts.items():
                kept = without_specks(result.labels > 0, size)
                count.add(result.grid.resample(kept, mask.grid, range(bird.shape[1])), bird)
    scores = np.nan_to_num([count.mapping_score() for count in counts.values()])
    return SIZES[scores.argmax()] if scores.any() else None


def _best_species(model: Model, validation: Sequence[Recording]) -> float | None:
    """By Hamming loss."""
    table = PresenceTable(model.classes)
    listed = [r for r in validation if model.classes and r.species is not None]
    for recording, result in all_segmented(model, listed):
        table.add(recording.species or frozenset(), (), result.scores)
    best = table.best_threshold(CANDIDATES) if table else None
    return max(best or 0, LEAST_CALIBRATED) if model.calibration else best


def median_thresholds(models: Sequence[Model]) -> Thresholds:
    """For a model fitted on every recording, which has no validation data of its own."""
    thresholds = [model.thresholds for model in models]
    birds = [each.bird for each in thresholds if each.bird is not None]
    return replace(
        thresholds[0],
        bird=float(np.median(birds)) if birds else None,
        species=float(np.median([each.species for each in thresholds])),
        min_pixels=round(np.median([each.min_pixels for each in thresholds])),
        blur_pixels=float(np.median([each.blur_pixels for each in thresholds])),
    )
