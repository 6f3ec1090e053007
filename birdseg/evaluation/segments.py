"""Segment-level measures (the thesis's section 5.1.2)."""

import math

import numpy as np
from scipy import ndimage, sparse
from scipy.optimize import linear_sum_assignment

from birdseg.data.targets import IGNORE
from birdseg.evaluation.pixels import ratio

MATCH_THRESHOLDS = 0.3, 0.4, 0.5, 0.6


def jaccard_matrix(first: np.ndarray, second: np.ndarray) -> sparse.coo_array:
    """Eq. 4.3 for each pair of segments, given two maps that number theirs from 1."""
    sizes = [np.bincount(labels.ravel())[1:] for labels in (first, second)]
    both = (first > 0) & (second > 0)
    pairs = first[both] - 1, second[both] - 1
    shared = sparse.coo_array((np.ones(both.sum()), pairs), (len(sizes[0]), len(sizes[1])))
    shared.sum_duplicates()
    shared.data /= sizes[0][shared.row] + sizes[1][shared.col] - shared.data
    return shared


class SegmentCounts:
    def __init__(self) -> None:
        self._scores: list[float] = []
        self._matched: list[float] = []
        self._predicted = self._painted = 0

    def add(self, mask: np.ndarray, bird: np.ndarray) -> None:
        """One spectrogram's predicted mask, and its truth as 1, 0 or IGNORE."""
        predicted = ndimage.label(mask)[0] * (bird != IGNORE)
        painted, painted_count = ndimage.label(bird == 1)
        predicted_count = int(np.count_nonzero(np.bincount(predicted.ravel())[1:]))
        if not predicted_count and not painted_count:
            return
        jaccard = jaccard_matrix(predicted, painted)
        # Segments that overlap nothing add nothing, so they stay out of the assignment.
        weights = jaccard.tocsr()[np.unique(jaccard.row)][:, np.unique(jaccard.col)].toarray()
        matched = weights[linear_sum_assignment(weights, maximize=True)]
        self._scores.append(matched.sum() / max(predicted_count, painted_count))  # eq. 5.2
        self._matched.extend(matched)
        self._predicted += predicted_count
        self._painted += painted_count

    def mapping_score(self) -> float:
        return float(np.mean(self._scores)) if self._scores else math.nan

    def measures(self) -> dict[str, float]:
        result = {"mapping_score": self.mapping_score()}
        for threshold in MATCH_THRESHOLDS:
            hits = sum(jaccard > threshold for jaccard in self._matched)
            result[f"segment_precision_{threshold}"] = ratio(hits, self._predicted)
            result[f"segment_recall_{threshold}"] = ratio(hits, self._painted)
        return result
