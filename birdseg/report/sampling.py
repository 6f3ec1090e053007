"""Which of a season's syllables a person should look at: the least certain, and a random few."""

import hashlib
import json
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from birdseg.annotations.review import Decision
from birdseg.prediction.results import Recording, Results
from birdseg.presence import Naming
from birdseg.syllables import MINUTE_S, Minute, Syllable

# A species is suggested from this confidence on, so that an audit can lower a threshold too.
STRATA = 0.2, 0.4, 0.6, 0.8, 0.9
STEPS = 100  # of the confidences that are counted
MOST_AUDITED = 200  # in one stratum of one species
MOST_DOUBTFUL = 20_000
DOUBTFUL_A_MINUTE = 20
REPEAT_COST = 0.1  # in rank: a further syllable of a minute is mostly the same bird again
BUFFER = 500_000
_ROW = np.dtype(
    [
        *[(name, "<i4") for name in ("recording", "minute", "id", "label", "cell")],
        *[("confidence", "<f4"), ("rank", "<f8")],
    ]
)


class Pick(NamedTuple):
    recording: Recording
    minute: int
    id: int
    suggested: str
    confidence: float
    key: str


class Sampler:
    """Takes each minute once, and holds no more than it may be asked for."""

    def __init__(self, results: Results) -> None:
        self._results, naming = results, results.naming
        lowest = np.minimum(naming.thresholds, STRATA[0])
        self.suggesting = Naming(
            naming.classes, np.where(np.isinf(naming.thresholds), np.inf, lowest).tolist()
        )
        self.population = np.zeros((len(naming.labels), STEPS), np.int64)  # by label and confidence
        self._random, self._doubtful = _Lowest(MOST_AUDITED), _Lowest(MOST_DOUBTFUL)

    def add(self, recording: int, minute: Minute) -> None:
        """`recording` is its place in the results."""
        labels, confidence = self.suggesting.named(minute)
        steps = step_of(confidence)
        np.add.at(self.population, (labels, steps), 1)
        rows = np.zeros(len(labels), _ROW)
        rows["recording"], rows["minute"] = recording, minute.number
        rows["id"], rows["label"], rows["confidence"] = minute.measures["id"], labels, confidence
        # Doubt about a species teaches more than doubt about a speck.
        rows["rank"] = np.abs(2 * confidence - 1) + (labels == len(self.suggesting.classes))
        doubtful = rows[np.argsort(rows["rank"], kind="stable")[:DOUBTFUL_A_MINUTE]]
        doubtful["rank"] += REPEAT_COST * np.arange(len(doubtful))
        self._doubtful.add(doubtful)
        seed = int(recording_key(self._results, self._results.recordings[recording]), 16)
        rows["rank"] = _scrambled(rows["id"].astype(np.uint64) + np.uint64(seed))
        rows["cell"] = labels * (len(STRATA) + 1) + stratum_of(steps) + 1
        self._random.add(rows)

    def least_certain(self, count: int, decided: Collection[str] = ()) -> list[Pick]:
        picks = self._picks(self._doubtful.rows()[: count + len(decided)])
        return list({p.key: p for p in picks if p.key not in decided}.values())[:count]

    def random_orders(self) -> dict[str, dict[int, list[Pick]]]:
        """For each label and stratum, syllables in a random order that a rebuild repeats."""
        orders: dict[str, dict[int, list[Pick]]] = defaultdict(lambda: defaultdict(list))
        rows = self._random.rows()
        for stratum, pick in zip(
            rows["cell"] % (len(STRATA) + 1) - 1, self._picks(rows), strict=True
        ):
            order = orders[pick.suggested][int(stratum)]
            if not order or order[-1].key != pick.key:  # a copy of a file repeats its syllables
                order.append(pick)
        return dict(orders)

    def _picks(self, rows: np.ndarray) -> Iterator[Pick]:
        for at, minute, number, label, _, confidence, _ in rows.tolist():
            recording, name = self._results.recordings[at], self.suggesting.labels[label]
            key = syllable_key(self._results, recording, number)
            yield Pick(recording, minute, number, name, confidence, key)


class _Lowest:
    """The rows of lowest rank in each cell."""

    def __init__(self, most: int) -> None:
        self._most, self._parts, self._added = most, [np.zeros(0, _ROW)], 0

    def add(self, rows: np.ndarray) -> None:
        self._parts.append(rows)
        self._added += len(rows) + 10  # an array costs as much as some rows do
        if self._added > BUFFER:
            self.rows()

    def rows(self) -> np.ndarray:
        """By cell, and then by rank."""
        rows = np.concatenate(self._parts)
        rows = rows[np.lexsort((rows["rank"], rows["cell"]))]
        place = np.arange(len(rows)) - rows["cell"].searchsorted(rows["cell"])
        self._parts, self._added = [rows[place < self._most]], 0
        return self._parts[0]


def step_of(confidence: np.ndarray | float) -> np.ndarray:
    return np.minimum(np.floor(np.float64(confidence) * STEPS + 1e-6), STEPS - 1).astype(int)


def stratum_of(step: np.ndarray) -> np.ndarray:
    """-1 is below them all."""
    return step_of(np.array(STRATA)).searchsorted(step, side="right") - 1


def recording_key(results: Results, recording: Recording) -> str:
    """The same for one file, model and channel, wherever its folder moves."""
    name = posixpath.basename(recording.stored.item.within)
    analysis, digest = results.analysis, recording.stored.outcome.digest
    made_from = json.dumps([name, digest, analysis["model"]["identity"], analysis["channel"]])
    return hashlib.sha256(made_from.encode()).hexdigest()[:14]


def syllable_key(results: Results, recording: Recording, number: int) -> str:
    return f"{recording_key(results, recording)}-{number}"


def syllables_of(results: Results, picks: Sequence[Pick]) -> Iterator[Syllable]:
    for pick in picks:
        minute = results.store.minute(pick.recording.stored.id, pick.minute)
        yield from results.naming.syllables(minute.where(minute.measures["id"] == pick.id))


def decisions_on(results: Results, decisions: Sequence[Decision]) -> Iterator[Decision]:
    """Those whose key and pixels are both a syllable's."""
    by_key = {recording_key(results, r): r for r in results.recordings} if decisions else {}
    for decision in decisions:
        key, _, number = decision.key.partition("-")
        if key in by_key and number.isdecimal():
            runs = np.array(decision.outline.runs)
            start_s = results.front_end.grid.edge_s(runs[:, 1].min())
            minute = results.store.minute(by_key[key].stored.id, int(start_s // MINUTE_S))
            if np.array_equal(minute.where(minute.measures["id"] == int(number)).runs, runs):
                yield decision


def record(
    results: Results, recording: Recording, syllable: Syllable, suggested: str
) -> dict[str, Any]:
    """A decision of a review file, less its verdict."""
    return {
        "key": syllable_key(results, recording, syllable.id),
        "file": recording.file,
        "digest": recording.stored.outcome.digest,
        "channel": results.analysis["channel"],
        "start_s": round(syllable.start_s, 3),
        "end_s": round(syllable.end_s, 3),
        "suggested": suggested,
        "runs": syllable.runs.tolist(),
    }


def _scrambled(numbers: np.ndarray) -> np.ndarray:
    """SplitMix64, from 0 to 1: a rank that depends on nothing but the syllable."""
    numbers = numbers * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        numbers = (numbers ^ numbers >> np.uint64(shift)) * np.uint64(factor)
    return (numbers ^ numbers >> np.uint64(31)) / 2.0**64
