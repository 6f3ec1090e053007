"""Nested candidate segments, and the best choice among them (the thesis's sections 4.1, 4.3)."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage


def fixed_thresholds(lowest: float, highest: float, levels: int) -> np.ndarray:
    """Eq. 4.1 counted from 0, as section 5.2.2 does."""
    return np.linspace(lowest, highest, levels, endpoint=False)


def adaptive_thresholds(probability: np.ndarray, levels: int) -> np.ndarray:
    """Eq. 4.1 as written: the map's own minimum would make all of it one segment."""
    return np.linspace(probability.min(), probability.max(), levels + 1)[1:]


class Hierarchy:
    """Segments are counted level by level, from the lowest threshold."""

    def __init__(self, probability: np.ndarray, thresholds: Sequence[float] | np.ndarray) -> None:
        self.shape = probability.shape
        # For each level, its pixels as flat positions, and the segment of each, from 0.
        self._levels: list[tuple[np.ndarray, np.ndarray]] = []
        self.sizes: list[np.ndarray] = []
        self.parents: list[np.ndarray] = []  # on the level before; zeros for the roots
        above = np.zeros(probability.size, np.int32)
        for threshold in thresholds:
            labels, count = ndimage.label(mask := probability > threshold)
            pixels = np.flatnonzero(mask)
            owner = labels.ravel()[pixels] - 1
            parent = np.zeros(count, int)
            parent[owner] = above[pixels]
            above[pixels] = owner
            self._levels.append((pixels, owner))
            self.sizes.append(np.bincount(owner, minlength=count))
            self.parents.append(parent)

    def label_maps(self) -> Iterator[np.ndarray]:
        """Each level's segments, numbered from 1."""
        for pixels, owner in self._levels:
            labels = np.zeros(self.shape, np.int32)
            labels.ravel()[pixels] = owner + 1
            yield labels

    def means(self, image: np.ndarray) -> np.ndarray:
        """The image's mean in each segment."""
        sums = [np.bincount(owner, image.ravel()[pixels]) for pixels, owner in self._levels]
        return np.concatenate(sums) / np.concatenate(self.sizes)

    def best_mask(self, quality: np.ndarray, min_pixels: int = 0) -> np.ndarray:
        by_level = np.split(quality, np.cumsum([len(sizes) for sizes in self.sizes])[:-1])
        mask = np.zeros(self.shape, bool)
        chosen = select(self.parents, self.sizes, by_level)
        for (pixels, owner), sizes, taken in zip(self._levels, self.sizes, chosen, strict=True):
            mask.ravel()[pixels[(taken & (sizes >= min_pixels))[owner]]] = True
        return mask


def select(
    parents: Sequence[np.ndarray], sizes: Sequence[np.ndarray], qualities: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Algorithm 1: which segments of each level are in the best maximum legal set.

    A subtree's weights share a factor (eq. 4.7), so its value is taken relative to its root's
    weight: its root's quality, or the mean of its children's values, weighted by size (eq. 4.8).
    """
    wins = []
    value = size = np.zeros(0)
    parent = np.zeros(0, int)
    for level in reversed(range(len(parents))):
        quality = qualities[level]
        total = np.bincount(parent, size, len(quality))
        children = np.bincount(parent, size * value, len(quality)) / total.clip(min=1)
        wins.append((total == 0) | (quality > children))
        value, size, parent = np.where(wins[-1], quality, children), sizes[level], parents[level]
    chosen = []
    undecided = np.ones(1, bool)
    for parent, win in zip(parents, reversed(wins), strict=True):
        chosen.append(undecided[parent] & win)
        undecided = undecided[parent] & ~win
    return chosen
