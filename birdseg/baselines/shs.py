"""Supervised hierarchical segmentation: the best of several thresholds for each segment."""

from dataclasses import dataclass, replace

import numpy as np

from birdseg.baselines.descriptors import describe_all
from birdseg.baselines.hierarchy import Hierarchy, adaptive_thresholds, fixed_thresholds
from birdseg.baselines.templates import Shapes, resemblance
from birdseg.errors import BirdsegError
from birdseg.segmenter import Maps, SecondStage

# The rows of the thesis's table 5.1.
VARIANTS = (
    "templates",
    "templates+energy",
    "templates+probability",
    "templates+energy+probability",
    "templates+rain",
    "descriptors",
)


@dataclass(frozen=True)
class ShsSettings:
    hierarchy: str = "fixed"
    levels: int = 10
    lowest: float = 0.2
    highest: float = 0.7
    features: str = "templates"
    templates: int = 50
    tolerance_hz: float = 500.0
    folds: int = 10

    def __post_init__(self) -> None:
        for key, choices in ("hierarchy", ("fixed", "adaptive")), ("features", VARIANTS):
            if (value := getattr(self, key)) not in choices:
                raise BirdsegError(
                    f"model.settings.{key} must be one of {', '.join(choices)}, not {value!r}"
                )
        if min(self.levels, self.templates, self.folds - 1) < 1 or self.tolerance_hz <= 0:
            raise BirdsegError(
                "model.settings needs levels and templates from 1, folds from 2, "
                "and tolerance_hz above 0"
            )
        if not 0 <= self.lowest < self.highest <= 1:
            raise BirdsegError("model.settings needs 0 <= lowest < highest <= 1")

    def candidates(
        self, spectrogram: np.ndarray, probability: np.ndarray, templates: Shapes, bin_hz: float
    ) -> tuple[Hierarchy, np.ndarray]:
        """The hierarchy, and its segments' features as (segment, feature), templates first."""
        if self.hierarchy == "fixed":
            thresholds = fixed_thresholds(self.lowest, self.highest, self.levels)
        else:
            thresholds = adaptive_thresholds(probability, self.levels)
        hierarchy = Hierarchy(probability, thresholds)
        if self.features == "descriptors":
            described = [describe_all(spectrogram, labels) for labels in hierarchy.label_maps()]
            return hierarchy, np.concatenate(described)
        shapes = Shapes.of(spectrogram, hierarchy.label_maps())
        images = {"energy": spectrogram, "probability": probability}
        means = [hierarchy.means(image) for key, image in images.items() if key in self.features]
        resemblances = resemblance(shapes, templates, self.tolerance_hz / bin_hz)
        return hierarchy, np.column_stack([resemblances, *means])


class Shs(SecondStage):
    """Chooses its own mask, so it takes no threshold. Species, if any, are the source's."""

    name = "shs"

    def segment(self, features: np.ndarray, threshold: float | None) -> Maps:
        maps, arrays = self.source.segment(features, 0.0), self.arrays
        templates = Shapes(arrays["runs"], arrays["run_counts"], arrays["peaks"])
        hierarchy, described = ShsSettings(**self.settings["shs"]).candidates(
            features, maps.foreground, templates, self.settings["bin_hz"]
        )
        quality = described @ arrays["weights"][1:] + arrays["weights"][0]
        return replace(maps, mask=hierarchy.best_mask(quality))
