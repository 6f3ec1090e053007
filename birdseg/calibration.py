"""Turning a syllable's evidence into the probability that it is each species."""

import math
from dataclasses import dataclass

import numpy as np

from birdseg.errors import BirdsegError

NEARBY_S = 5
USUAL_PIXELS, USUAL_BIRD_ODDS = 200, 2.0
PRECISION_STEPS = 100


@dataclass(frozen=True)
class Calibration:
    weights: list[float]  # of the `clues`
    precisions: list[float]  # on validation data, at thresholds of 0, 0.01 and so on

    def probabilities(self, clues: list[np.ndarray]) -> np.ndarray:
        odds = sum(weight * clue for weight, clue in zip(self.weights, clues, strict=True))
        return 1 / (1 + np.exp(-np.asarray(odds)))


def threshold_for(calibration: Calibration | None, precision: float) -> float:
    """The lowest at which that share of the named syllables should be right."""
    if not 0 <= precision <= 1:
        raise BirdsegError(f"a precision must be from 0 to 1, not {precision:g}")
    if calibration is None or not calibration.precisions:
        raise BirdsegError(
            "the model is not calibrated, so it can't aim at a precision; set a threshold, or "
            "train it again with validation data"
        )
    if not (reaching := np.array(calibration.precisions) >= precision).any():
        most = math.floor(100 * max(calibration.precisions)) / 100
        raise BirdsegError(f"the model reaches a precision of {most} at most, not {precision:g}")
    return int(reaching.argmax()) / PRECISION_STEPS


def clues(
    scores: np.ndarray, start_s: np.ndarray, pixels: np.ndarray, bird_score: np.ndarray
) -> list[np.ndarray]:
    """Each broadcasts to (syllable, class), as `scores` is. The syllables are in order.

    They are the syllable's own log-odds, the best of the seconds around it, its size, how much it
    is like a bird at all, and a constant.
    """
    own, second = _log_odds(scores), start_s.astype(int)
    seconds, firsts, place = np.unique(second, return_index=True, return_inverse=True)
    best = np.maximum.reduceat(own, firsts)
    nearby = best.copy()
    for shift in range(1, NEARBY_S + 1):
        (earlier,) = np.nonzero(seconds[shift:] - seconds[:-shift] <= NEARBY_S)
        for one, other in (earlier, earlier + shift), (earlier + shift, earlier):
            nearby[one] = np.maximum(nearby[one], best[other])
    size, likeness = np.log(pixels / USUAL_PIXELS), _log_odds(bird_score) - USUAL_BIRD_ODDS
    return [own, nearby[place], size[:, None], likeness[:, None], np.ones((1, 1))]


def _log_odds(scores: np.ndarray) -> np.ndarray:
    scores = scores.astype(np.float32).clip(1e-7, 1 - 1e-3)
    return np.log(scores / (1 - scores))
