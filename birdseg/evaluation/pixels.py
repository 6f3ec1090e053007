"""Pixel-level measures (the thesis's section 5.1.1), pooled over recordings."""

import math

import numpy as np

from birdseg.data.targets import IGNORE, Target

# Scores are counted by their float16 value: fine near 0, and of fixed size however much is added.
_LEVELS = np.arange(int(np.float16(1).view(np.uint16)) + 1, dtype=np.uint16).view(np.float16)


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


class ScoreHistogram:
    """How the foreground scores fall on background and on birds: all that a ROC curve needs."""

    def __init__(self) -> None:
        self._counts = np.zeros((2, len(_LEVELS)), np.int64)

    def add(self, foreground: np.ndarray, bird: np.ndarray) -> None:
        levels = np.abs(foreground.clip(0, 1)).astype(np.float16).view(np.uint16)
        for truth in (0, 1):
            self._counts[truth] += np.bincount(levels[bird == truth], minlength=len(_LEVELS))

    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """FPR and TPR, from the strictest threshold to the laxest."""
        passed = np.pad(self._counts[:, ::-1].cumsum(axis=1), ((0, 0), (1, 0)))
        with np.errstate(invalid="ignore"):
            fpr, tpr = passed / passed[:, -1:]
        return fpr, tpr

    def precision_recall(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Recall and precision, from the laxest threshold to the strictest."""
        false, true = self._counts[:, ::-1].cumsum(axis=1)[:, ::-1][:, self._counts.any(axis=0)]
        return (true / true[0], true / (true + false)) if true.any() else None

    def tpr_at(self, fpr: float) -> float:
        return float(np.interp(fpr, *self.roc())) if self._counts.any(axis=1).all() else math.nan

    def best_threshold(self, candidates: np.ndarray) -> float | None:
        """The candidate with the best IoU, or None if there were no birds to judge by."""
        return float(candidates[self.ious(candidates).argmax()]) if self._counts[1].any() else None

    def ious(self, thresholds: np.ndarray) -> np.ndarray:
        passed = self._counts[:, ::-1].cumsum(axis=1)[:, ::-1]
        false, true = passed[:, _LEVELS.astype(float).searchsorted(thresholds, side="right")]
        return true / (self._counts[1].sum() + false).clip(min=1)


class PixelCounts:
    """Confusion matrices of bird against background, and among the species."""

    def __init__(self, species: int) -> None:
        self.bird = np.zeros((2, 2), np.int64)
        self._species = np.zeros((species + 2, species + 2), np.int64)

    def add(self, labels: np.ndarray, truth: Target) -> None:
        """In `labels`, 0 is background, i + 1 is species i, and one more is any other bird."""
        known = truth.bird != IGNORE
        self.bird += _confusion(truth.bird[known], labels[known] > 0, 2)
        known = (truth.bird == 0) | (truth.species != IGNORE)
        self._species += _confusion(truth.species[known] + 1, labels[known], len(self._species))

    def rates(self) -> dict[str, float]:
        (true_negative, false_positive), (false_negative, true_positive) = self.bird
        return {
            "tpr": ratio(true_positive, true_positive + false_negative),
            "fpr": ratio(false_positive, false_positive + true_negative),
            "iou": ratio(true_positive, true_positive + false_positive + false_negative),
        }

    def species_iou(self) -> list[float]:
        """NaN for a species that no mask shows."""
        shared, painted = self._species.diagonal(), self._species.sum(axis=1)
        union = (painted + self._species.sum(axis=0) - shared) * (painted > 0)
        return list(map(ratio, shared, union))[1:-1]


def _confusion(truth: np.ndarray, predicted: np.ndarray, size: int) -> np.ndarray:
    pairs = truth.astype(np.int64) * size + predicted
    return np.bincount(pairs, minlength=size * size).reshape(size, size)
