"""Event-level measures, against boxes and intervals."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from birdseg.annotations import Event
from birdseg.bouts import Bout, BoutStream
from birdseg.evaluation.bootstrap import interval
from birdseg.evaluation.pixels import ratio

MIN_TIME_IOU = 0.3


def bouts(events: Iterable[Event], gap_s: float) -> list[Event]:
    """Events of one label, merged wherever no more than `gap_s` lies between them."""
    stream, events = BoutStream(gap_s), sorted(events, key=lambda event: event.start_s)
    merged = stream.add(Bout(e.start_s, e.end_s, e.low_hz, e.high_hz, e.label) for e in events)
    return [
        Event(b.start_s, b.end_s, b.species, b.low_hz, b.high_hz) for b in merged + stream.finish()
    ]


def centred_in(events: Sequence[Event], areas: Sequence[Event]) -> list[Event]:
    """The events whose middles lie in one of the areas."""
    bounds = np.array([(a.start_s, a.end_s, a.low_hz, a.high_hz) for a in areas]).reshape(-1, 4)
    start, end, low, high = bounds.T

    def inside(event: Event) -> bool:
        time_s, hz = (event.start_s + event.end_s) / 2, (event.low_hz + event.high_hz) / 2
        return bool(((start <= time_s) & (time_s <= end) & (low <= hz) & (hz <= high)).any())

    return list(filter(inside, events))


def count_matches(predicted: Sequence[Event], truth: Sequence[Event]) -> int:
    return len(matches(predicted, truth))


def matches(predicted: Sequence[Event], truth: Sequence[Event]) -> list[tuple[Event, Event]]:
    """The most one-to-one pairs whose times overlap enough and whose frequencies meet."""
    if not predicted or not truth:
        return []
    start, end, low, high = np.array([(e.start_s, e.end_s, e.low_hz, e.high_hz) for e in truth]).T
    partners = []
    for event in predicted:
        shared = np.minimum(end, event.end_s) - np.maximum(start, event.start_s)
        union = np.maximum(end, event.end_s) - np.minimum(start, event.start_s)
        meet = (low <= event.high_hz) & (event.low_hz <= high)
        partners.append(np.flatnonzero(meet & (shared >= MIN_TIME_IOU * union - 1e-12)))
    columns, bounds = np.concatenate(partners), np.cumsum([0, *map(len, partners)])
    graph = sparse.csr_array((np.ones(len(columns)), columns, bounds), (len(predicted), len(truth)))
    partner = maximum_bipartite_matching(graph).tolist()
    return [(predicted[at], event) for at, event in zip(partner, truth, strict=True) if at >= 0]


class EventCounts:
    def __init__(self) -> None:
        self._matched: Counter[str] = Counter()
        self._predicted: Counter[str] = Counter()
        self._annotated: Counter[str] = Counter()
        self._totals = [(0, 0)]  # matches, and events on both sides, after each recording

    def add(
        self, predicted: Sequence[Event], truth: Sequence[Event], undecided: Sequence[Event]
    ) -> None:
        """A prediction that matches only an `undecided` event is neither right nor wrong."""
        for label in {event.label for event in (*predicted, *truth)}:
            found, marked = ([e for e in side if e.label == label] for side in (predicted, truth))
            matched = count_matches(found, marked)
            excused = count_matches(found, [*marked, *undecided]) - matched
            self._matched[label] += matched
            self._predicted[label] += len(found) - excused
            self._annotated[label] += len(marked)
        self._totals.append((self._matched.total(), (self._predicted + self._annotated).total()))

    def unmatched(self) -> int:
        matched, events = self._totals[-1]
        return events - 2 * matched

    def f1_interval(self) -> list[float] | None:
        matched, events = np.diff(self._totals, axis=0).T
        return interval(lambda drawn: 2 * (drawn @ matched) / (drawn @ events), len(events))

    def measures(self, label: str | None = None) -> dict[str, float]:
        matched, predicted, annotated = (
            counts.total() if label is None else counts[label]
            for counts in (self._matched, self._predicted, self._annotated)
        )
        return {
            "event_precision": ratio(matched, predicted),
            "event_recall": ratio(matched, annotated),
            "event_f1": ratio(2 * matched, predicted + annotated),
        }
