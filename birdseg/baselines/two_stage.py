"""The pipeline that the paper argues against: segment, describe, and only then classify."""

import numpy as np
from scipy import ndimage, special

from birdseg.baselines.descriptors import describe_all
from birdseg.regions import without_specks
from birdseg.segmenter import Maps, SecondStage, SpeciesMap


def described_segments(
    spectrogram: np.ndarray, mask: np.ndarray, min_pixels: int
) -> tuple[np.ndarray, np.ndarray]:
    """The mask's segments numbered from 1, and their 38 features."""
    labels = ndimage.label(without_specks(mask, min_pixels))[0]
    return labels, describe_all(spectrogram, labels)


def class_probabilities(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    """(segment, class). The first row of `weights` is the intercept."""
    return special.softmax(features @ weights[1:] + weights[0], axis=1)


class TwoStage(SecondStage):
    """Each segment takes its most likely class. Those that are most likely noise are dropped."""

    name = "mlr"

    def segment(self, features: np.ndarray, threshold: float | None) -> Maps:
        maps = self.source.segment(features, threshold)
        labels, described = described_segments(features, maps.mask, self.settings["min_pixels"])
        weights = self.arrays["weights"]
        noise = np.eye(weights.shape[1])[-1]
        probabilities = np.vstack([noise, class_probabilities(weights, described)])
        is_bird = probabilities.argmax(axis=1) != len(noise) - 1
        return Maps(maps.foreground, is_bird[labels], SpeciesMap(labels, probabilities[:, :-1]))
