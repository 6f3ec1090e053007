"""Neal's method: a random forest on each pixel's surroundings, then a blur and a threshold."""

import numpy as np
from scipy import ndimage

from birdseg.baselines.energy import blur
from birdseg.segmenter import Maps, Segmenter

PATCH = 17
USUAL_THRESHOLD = 0.4


class PixelFeatures:
    """A pixel's patch, the patch's mean, its row number and its whole frame.

    They are never laid out pixel by pixel. Feature f of pixel (row, column) is
    `values[start[f] + row * step[f] + column]`.
    """

    def __init__(self, spectrogram: np.ndarray) -> None:
        bins, reach = len(spectrogram), PATCH // 2
        mean = ndimage.uniform_filter(spectrogram, PATCH, mode="constant")
        rows = np.broadcast_to(np.arange(bins)[:, None], spectrogram.shape)
        planes = np.stack([spectrogram, mean, rows], dtype=np.float32)
        planes = np.pad(planes, ((0, 0), (reach, reach), (reach, reach)))
        width, plane = planes.shape[2], planes[0].size
        origin = reach * width + reach
        patch = (np.arange(PATCH)[:, None] * width + np.arange(PATCH)).ravel()
        moving = np.r_[patch, plane + origin, 2 * plane + origin]
        self.values = planes.ravel()
        self.start = np.r_[moving, origin + np.arange(bins) * width]
        self.step = np.r_[np.full(len(moving), width), np.zeros(bins, int)]

    def of(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(pixel, feature)."""
        return self.values[self.start + rows[:, None] * self.step + columns[:, None]]


class Neal(Segmenter):
    """The trees are complete, and stored level by level.

    So with n trees, level d begins at node n (2^d - 1) of `feature` and `cut`, and the children of
    a level's node i are 2i and 2i + 1 of the next. `leaf` holds the last level's p(bird).
    """

    name = "neal"

    def probability(self, spectrogram: np.ndarray) -> np.ndarray:
        feature, cut, leaf = (self.arrays[key] for key in ("feature", "cut", "leaf"))
        trees, pixels = len(leaf) - len(cut), PixelFeatures(spectrogram)
        levels = [trees * (2**level - 1) for level in range((len(leaf) // trees).bit_length() - 1)]
        start, step = pixels.start[feature], pixels.step[feature]
        columns = np.arange(spectrogram.shape[1])
        result = np.empty(spectrogram.shape, np.float32)
        # One row goes down all the trees at once, which keeps the arrays in the cache.
        for row in range(len(result)):
            node = np.arange(trees).repeat(len(columns)).reshape(trees, -1)
            for first in levels:
                at = start[first:].take(node)
                at += columns
                goes_right = pixels.values.take(at) > cut[first:].take(node)
                node += node
                node += goes_right
            result[row] = leaf.take(node).mean(axis=0)
            start += step
        return result

    def segment(self, features: np.ndarray, threshold: float | None) -> Maps:
        foreground = blur(self.probability(features))
        return Maps(foreground, foreground > (USUAL_THRESHOLD if threshold is None else threshold))
