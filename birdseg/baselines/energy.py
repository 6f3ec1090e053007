"""The energy threshold: loud pixels are birds."""

import numpy as np
from scipy import ndimage

from birdseg.segmenter import Maps, Segmenter

USUAL_THRESHOLD = 0.08


def blur(image: np.ndarray) -> np.ndarray:
    """The Oregon State group's Gaussian: sigma 3, cut to 7 taps, with the edges repeated."""
    return ndimage.gaussian_filter(image, 3, radius=3, mode="nearest")


class Energy(Segmenter):
    name = "energy"

    def segment(self, features: np.ndarray, threshold: float | None) -> Maps:
        foreground = blur(features).clip(0, 1)
        return Maps(foreground, foreground > (USUAL_THRESHOLD if threshold is None else threshold))
