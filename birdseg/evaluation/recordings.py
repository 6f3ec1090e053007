"""Recording-level measures: is each species' presence right?"""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np
from scipy import ndimage
from sklearn.metrics import average_precision_score, roc_auc_score

from birdseg.evaluation.bootstrap import interval, macro_ap
from birdseg.evaluation.pixels import ratio


class PresenceTable:
    """One row for each recording, and one column for each of `classes`."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = classes
        self._rows: list[list[tuple[bool, bool, float]]] = []

    def __len__(self) -> int:
        return len(self._rows)

    def add(
        self, present: Collection[str], listed: Collection[str], scores: Mapping[str, float]
    ) -> None:
        self._rows.append(
            [(name in present, name in listed, scores[name]) for name in self.classes]
        )

    def measures(self) -> dict[str, float]:
        present, listed, _ = self.columns()
        species = list(self.species_measures().values())
        return {
            "hamming_loss": float((present != listed).mean()),
            "hamming_loss_of_nothing": float(present.mean()),
            "macro_ap": mean_of_defined([row["ap"] for row in species]),
            "macro_auc": mean_of_defined([row["auc"] for row in species]),
        }

    def intervals(self) -> dict[str, list[float] | None]:
        present, listed, scores = self.columns()
        losses = (present != listed).mean(axis=0)
        return {
            "hamming_loss": interval(lambda drawn: drawn @ losses / len(self), len(self)),
            "macro_ap": interval(partial(macro_ap, present, scores), len(self)),
        }

    def species_measures(self) -> dict[str, dict[str, float]]:
        """AP needs a recording with the species, and AUC also one without."""
        table = {}
        for name, present, listed, scores in zip(self.classes, *self.columns(), strict=True):
            count, hits = int(present.sum()), (present & listed).sum()
            table[name] = {
                "recordings": count,
                "precision": ratio(hits, listed.sum()),
                "recall": ratio(hits, count),
                "ap": average_precision_score(present, scores) if count else math.nan,
                "auc": roc_auc_score(present, scores) if 0 < count < len(self) else math.nan,
            }
        return table

    def best_threshold(self, candidates: np.ndarray) -> float:
        """The least Hamming loss, smoothed over the evenly spaced candidates to ignore flukes."""
        present, _, scores = self.columns()
        losses = np.array([((scores >= threshold) != present).mean() for threshold in candidates])
        losses = ndimage.gaussian_filter1d(losses, len(candidates) / 20, mode="nearest")
        tied = np.flatnonzero(losses <= losses.min() + 1e-12)
        return float(candidates[tied[len(tied) // 2]])

    def columns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each is (species, recording)."""
        present, listed, scores = np.array(self._rows, float).T
        return present > 0, listed > 0, scores


def mean_of_defined(values: Sequence[float]) -> float:
    defined = [value for value in values if not math.isnan(value)]
    return ratio(sum(defined), len(defined))
