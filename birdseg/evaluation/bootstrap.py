"""95% intervals, from drawing the recordings again with replacement."""

from collections.abc import Callable

import numpy as np

DRAWS = 1000
AT_ONCE = 100


def interval(measure: Callable[[np.ndarray], np.ndarray], recordings: int) -> list[float] | None:
    """`measure` takes (draw, recording), how often each was drawn, and gives NaN if undefined."""
    random, odds = np.random.default_rng(0), np.full(recordings, 1 / max(1, recordings))
    if recordings < 2:
        return None
    with np.errstate(invalid="ignore"):
        draws = (random.multinomial(recordings, odds, AT_ONCE) for _ in range(DRAWS // AT_ONCE))
        values = np.concatenate(list(map(measure, draws)))
    values = values[~np.isnan(values)]
    return np.quantile(values, [0.025, 0.975]).tolist() if len(values) else None


def macro_ap(present: np.ndarray, scores: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """For each draw, over the species that it holds. The first two are (species, recording)."""
    total, species = np.zeros((2, len(drawn)))
    for is_present, score in zip(present, scores, strict=True):
        order = np.argsort(-score)
        # Tied scores pass a threshold together.
        passing = np.searchsorted(-score[order], -score[is_present], side="right") - 1
        listed = drawn[:, order].cumsum(axis=1)[:, passing]
        right = (drawn * is_present)[:, order].cumsum(axis=1)[:, passing]
        positives = drawn[:, is_present]
        count = positives.sum(axis=1)
        total += (positives * right / listed.clip(min=1)).sum(axis=1) / count.clip(min=1)
        species += count > 0
    return total / species
