"""Naming syllables, and judging from them which species a stretch of any length holds."""

import math
from collections.abc import Sequence

import numpy as np

from birdseg.annotations import UNKNOWN
from birdseg.bundled import SYNONYMS
from birdseg.files import label_key
from birdseg.syllables import Minute, Syllable

CLIP_S = 10.0  # up to this length, one named syllable lists its species, as in the paper
DOUBT = 1 / 8  # on tuning data, more lost true species and spared no more false ones
MOST_SYLLABLES = 16  # of a minute, that speak for one species


def classes_by_key(classes: Sequence[str]) -> dict[str, str]:
    """Under the `label_key` of each name that a species list may give them."""
    aliases = {label_key(alias): name for alias, name in SYNONYMS.items() if name in classes}
    return aliases | {label_key(name): name for name in classes}


class Naming:
    """A syllable takes its vote's species, if its score reaches that species' threshold.

    A threshold of infinity rules a species out.
    """

    def __init__(self, classes: Sequence[str], thresholds: float | Sequence[float]) -> None:
        self.classes = classes
        self.labels = np.array([*classes, UNKNOWN], object)
        self.thresholds = np.broadcast_to(thresholds, len(classes))

    def named(self, minute: Minute) -> tuple[np.ndarray, np.ndarray]:
        """Each syllable's index into `labels`, and its confidence."""
        vote, bird_score = minute.measures["vote"], minute.measures["bird_score"]
        score = np.column_stack([minute.scores, bird_score])[np.arange(len(vote)), vote]
        sure = score >= np.append(self.thresholds, math.inf)[vote]
        return np.where(sure, vote, len(self.classes)), np.where(sure, score, bird_score)

    def syllables(self, minute: Minute) -> list[Syllable]:
        labels, confidence = self.named(minute)
        return minute.syllables(self.labels[labels].tolist(), confidence)


class Presence:
    """The evidence for each species in the best minute so far.

    A false syllable is n times as likely in n clips as in one. So a species is present in a stretch
    of n clips if, within one minute, its syllables' log-odds pass the threshold's by DOUBT x log n
    in all. Its score is the highest threshold at which they would.
    """

    def __init__(self, naming: Naming) -> None:
        self._naming = naming
        # Row k - 1 is the sum of the k highest log-odds: of all syllables, and of those named.
        self._sums = np.full((2, MOST_SYLLABLES, len(naming.classes)), -math.inf)
        self._named = np.zeros(len(naming.classes), bool)

    @classmethod
    def of(cls, naming: Naming, minute: Minute) -> "Presence":
        presence = cls(naming)
        own = naming.named(minute)[0][:, None] == np.arange(len(naming.classes))
        odds = _log_odds(minute.scores.astype(float))
        ranked = np.sort([odds, np.where(own, odds, -math.inf)], axis=1)[:, ::-1]
        presence._sums[:, : len(odds)] = ranked[:, :MOST_SYLLABLES].cumsum(axis=1)
        presence._named = own.any(axis=0)
        return presence

    def include(self, other: "Presence") -> None:
        np.maximum(self._sums, other._sums, out=self._sums)
        self._named |= other._named

    def species(self, duration_s: float) -> list[str]:
        enough = self._levels(duration_s)[1] >= _log_odds(self._naming.thresholds)
        return sorted(self._naming.labels[:-1][self._named & enough])

    def scores(self, duration_s: float) -> np.ndarray:
        odds = np.exp(self._levels(duration_s)[0])
        return odds / (1 + odds)

    def _levels(self, duration_s: float) -> np.ndarray:
        doubt = DOUBT * math.log(max(1, duration_s / CLIP_S))
        return ((self._sums - doubt) / np.arange(1, MOST_SYLLABLES + 1)[:, None]).max(axis=1)


def _log_odds(scores: np.ndarray) -> np.ndarray:
    scores = np.minimum(scores, 1 - 1e-7)
    with np.errstate(divide="ignore"):
        return np.log(scores / (1 - scores))
