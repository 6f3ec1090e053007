"""Fitting a model's calibration on validation data."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from birdseg.calibration import PRECISION_STEPS, Calibration, clues
from birdseg.data.dataset import Recording
from birdseg.data.targets import IGNORE
from birdseg.evaluation.scorecard import all_segmented
from birdseg.evaluation.syllable_truth import syllable_truth
from birdseg.models.model import Model

# A few recordings can't settle five weights, so they are drawn towards those of tuning data.
USUAL_WEIGHTS = np.array([0.75, 0.7, -0.4, 0.5, 1.7])
PULL = np.array([100, 100, 100, 100, 3])
BOUNDS = (0.1, None), (0, None), (None, None), (0, None), (None, None)
LEAST_SCORE = 0.02  # species that are not in question would swamp those that are
FEWEST_SYLLABLES = 10


def fitted_calibration(model: Model, validation: Sequence[Recording]) -> Calibration | None:
    """Logistic regression of whether a syllable is a species.

    With too little to go on, it keeps the usual weights, and promises no precision.
    """
    if not model.classes:
        return None
    features, truths, leading = [], [], []
    for recording, result in all_segmented(model, validation):
        if not (syllables := result.syllables):
            continue
        scores = np.array([syllable.scores for syllable in syllables])
        measures = np.array([(s.start_s, s.pixels, s.bird_score) for s in syllables]).T
        truth = syllable_truth(recording, syllables, model.classes, model.front_end.grid)
        is_best = scores == scores.max(axis=1, keepdims=True)
        used = (is_best | (scores > LEAST_SCORE)) & (truth != IGNORE)
        features += [
            np.column_stack([c[used] for c in np.broadcast_arrays(*clues(scores, *measures))])
        ]
        truths += truth[used].tolist()
        leading += is_best[used].tolist()
    if sum(leading) < FEWEST_SYLLABLES:
        return Calibration(USUAL_WEIGHTS.tolist(), [])
    x, y = np.concatenate(features), np.array(truths)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, drift = x @ weights, weights - USUAL_WEIGHTS
        loss = (np.logaddexp(0, odds) - y * odds).sum() + PULL @ drift**2 / 2
        return loss, (special.expit(odds) - y) @ x + PULL * drift

    weights = optimize.minimize(loss_and_gradient, USUAL_WEIGHTS, jac=True, bounds=BOUNDS).x
    return Calibration(weights.tolist(), _precisions(special.expit(x[leading] @ weights)))


def _precisions(confidences: np.ndarray) -> list[float]:
    """Calibrated confidences average to their precision, and vary less than the hits do."""
    thresholds = np.arange(PRECISION_STEPS) / PRECISION_STEPS
    passing = (confidences[confidences >= threshold] for threshold in thresholds)
    return [round(float(passed.mean()), 4) for passed in passing if len(passed)]


def mean_calibration(models: Sequence[Model]) -> Calibration | None:
    """For a model fitted on every recording, from those of its folds."""
    found = [model.calibration for model in models if model.calibration]
    if not found:
        return None
    found = [each for each in found if each.precisions] or found
    steps = min(len(each.precisions) for each in found)
    return Calibration(
        np.mean([each.weights for each in found], axis=0).tolist(),
        np.mean([each.precisions[:steps] for each in found], axis=0).tolist(),
    )
