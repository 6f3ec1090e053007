"""MLR, the ORed logistic regression: a recording's labels are the union of its segments'.

There is one more class than there are species. It is noise, comes last, and adds no label.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from birdseg.baselines.two_stage import class_probabilities
from birdseg.errors import BirdsegError

MAX_LABELS = 10  # the cost doubles with each
_NEVER = -1e9  # the log of 0, kept finite for the gradient


@dataclass(frozen=True, eq=False)
class Bag:
    features: np.ndarray  # (segment, feature)
    labels: tuple[int, ...]

    @property
    def usable(self) -> bool:
        """With more labels than segments, its likelihood is zero whatever the weights."""
        return len(self.labels) <= min(len(self.features), MAX_LABELS)


@dataclass(frozen=True)
class MlrSettings:
    penalty: float = 1.0  # on half the squared weights of the standardised features
    iterations: int = 200

    def __post_init__(self) -> None:
        if self.penalty < 0 or self.iterations < 1:
            raise BirdsegError("model.settings needs a penalty from 0, and iterations from 1")


def predicted_labels(weights: np.ndarray, features: np.ndarray) -> set[int]:
    best = class_probabilities(weights, features).argmax(axis=1)
    return set(best.tolist()) - {weights.shape[1] - 1}


class Likelihood:
    """The log-probability of these bags' labels, given their segments' log-probabilities."""

    def __init__(self, bags: Sequence[Bag], species: int) -> None:
        segments = torch.arange(sum(len(bag.features) for bag in bags))
        alike = defaultdict(list)
        for bag, rows in zip(bags, segments.split([len(b.features) for b in bags]), strict=True):
            alike[len(bag.labels)].append((rows, torch.tensor([*bag.labels, species])))
        # Bags with equally many labels go together, filled up with a segment that is surely noise.
        self._groups = [
            (
                pad_sequence([rows for rows, _ in group], padding_value=-1),
                torch.stack([c for _, c in group]),
            )
            for group in alike.values()
        ]
        self._filler = torch.tensor([[_NEVER] * species + [0.0]], dtype=torch.float64)

    def __call__(self, log_p: Tensor) -> Tensor:
        log_p = torch.cat([log_p, self._filler])
        total = log_p.new_zeros(())
        for rows, classes in self._groups:
            labels = classes.shape[1] - 1
            # A set of labels is a bit mask, and `grown[s, c]` is the set s with class c added.
            grown = torch.arange(2**labels)[:, None] | 2 ** torch.arange(labels + 1) % 2**labels
            # `completes[bag, s]`: that the segments so far make the set s up to all the labels.
            completes = log_p.new_full((len(classes), 2**labels), _NEVER)
            completes[:, -1] = 0
            for segment in log_p[rows[:, :, None], classes]:
                completes = (completes[:, grown] + segment[:, None]).logsumexp(dim=2)
            total = total + completes[:, 0].sum()
        return total


def fit_mlr(settings: MlrSettings, bags: Sequence[Bag], species: int) -> np.ndarray:
    """Weights for `class_probabilities`, from the usable bags, by the likelihood's gradient."""
    bags = [bag for bag in bags if bag.usable and len(bag.features)]
    if not any(bag.labels for bag in bags):
        raise BirdsegError("MLR needs recordings with species, and a segment for each species")
    features = np.concatenate([bag.features for bag in bags])
    mean, spread = features.mean(axis=0), features.std(axis=0)
    spread[spread < 1e-12] = 1
    standardised, likelihood = (
        torch.from_numpy((features - mean) / spread),
        Likelihood(bags, species),
    )
    weights = standardised.new_zeros(1 + len(mean), species + 1).requires_grad_()
    optimizer = torch.optim.LBFGS(
        [weights], max_iter=settings.iterations, history_size=20, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        log_p = (standardised @ weights[1:] + weights[0]).log_softmax(dim=1)
        value = settings.penalty * weights[1:].square().sum() / 2 - likelihood(log_p)
        value.backward()
        return value.detach()

    optimizer.step(loss)
    intercept, slopes = np.split(weights.detach().numpy(), [1])
    slopes = slopes / spread[:, None]
    return np.vstack([intercept - mean @ slopes, slopes])
