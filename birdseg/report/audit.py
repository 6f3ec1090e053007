"""A species' precision, from verdicts on a random sample of each stratum of its confidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import scipy

from birdseg.annotations.review import UNSURE, Decision
from birdseg.files import label_key
from birdseg.report.sampling import STEPS, STRATA, Pick, step_of, stratum_of

CANDIDATES = [step / 20 for step in range(round(20 * STRATA[0]), 20)]
FEWEST_VERDICTS = 10  # that may change a threshold
MOST_UNHEARD = 0.05  # the share of syllables in strata with no verdict that an estimate may omit


class Precision(NamedTuple):
    estimate: float
    low: float  # of its 95% interval
    high: float
    verdicts: int


@dataclass(frozen=True)
class Audit:
    population: np.ndarray  # the species' syllables at each step of confidence
    steps: np.ndarray  # of each syllable with a verdict
    right: np.ndarray
    unsure: int

    @classmethod
    def of(
        cls,
        population: np.ndarray,
        orders: Mapping[int, Sequence[Pick]],
        decisions: Mapping[str, Decision],
    ) -> "Audit":
        """Only an unbroken run from the start of each order counts: skipping is a choice."""
        runs = (takewhile(lambda pick: is_audited(pick, decisions), o) for o in orders.values())
        heard = [(pick, decisions[pick.key]) for run in runs for pick in run]
        sure = [(pick, decision) for pick, decision in heard if decision.verdict != UNSURE]
        return cls(
            population,
            step_of(np.array([pick.confidence for pick, _ in sure])),
            np.array([label_key(d.species) == label_key(pick.suggested) for pick, d in sure], bool),
            len(heard) - len(sure),
        )

    def precision(self, threshold: float) -> Precision | None:
        """Each stratum weighs as its syllables do. The interval is exact binomial, on Kish's n."""
        lowest, cells = int(step_of(threshold)), len(STRATA) + 1
        steps = np.arange(lowest, STEPS)
        sizes = np.bincount(stratum_of(steps) + 1, self.population[steps], cells)
        passing = self.steps >= lowest
        strata = stratum_of(self.steps[passing]) + 1
        heard, right = (np.bincount(strata, w, cells) for w in (None, self.right[passing]))
        has = heard > 0
        if not has.any() or (unheard := 1 - sizes[has].sum() / sizes.sum()) > MOST_UNHEARD:
            return None
        weights = sizes[has] / sizes[has].sum()
        estimate = min(1.0, float(weights @ (right[has] / heard[has])))
        effective = 1 / (weights**2 / heard[has]).sum()
        hits, misses = estimate * effective, (1 - estimate) * effective
        low = scipy.special.betaincinv(hits, misses + 1, 0.025) if hits > 1e-9 else 0.0
        high = scipy.special.betaincinv(hits + 1, misses, 0.975) if misses > 1e-9 else 1.0
        if (heard == sizes)[has].all():  # every one was heard
            low = high = estimate
        kept = 1 - unheard
        return Precision(estimate, kept * low, kept * high + unheard, int(heard.sum()))

    def threshold_for(self, wanted: float) -> float | None:
        """The lowest whose estimate reaches it: 1 if none does, and None if it is unknown."""
        if len(self.right) < min(FEWEST_VERDICTS, self.population.sum()):
            return None
        found = {t: p for t in CANDIDATES if (p := self.precision(t))}
        reaching = (t for t, precision in found.items() if precision.estimate >= wanted - 1e-9)
        return min(reaching, default=1.0) if found else None


def is_audited(pick: Pick, decisions: Mapping[str, Decision]) -> bool:
    return pick.key in decisions and decisions[pick.key].is_audit


def in_turns(orders: Mapping[int, Sequence[Pick]], count: int) -> list[Pick]:
    """The first of each stratum, then the second of each, so that any start of it is a sample."""
    placed = [
        ((at, order[0].key), pick) for order in orders.values() for at, pick in enumerate(order)
    ]
    return [pick for _, pick in sorted(placed, key=lambda pair: pair[0])[:count]]
