"""One pass over a results folder, for all that the overview shows and all that is drawn."""

import math
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from tqdm import tqdm

from birdseg.prediction.counts import Counts
from birdseg.prediction.results import Recording, Results
from birdseg.presence import Presence
from birdseg.report.sampling import Sampler
from birdseg.syllables import MINUTE_S

MOST_ROWS = 200  # of recordings; a longer list goes by folder
DRAWN_S, MOST_DRAWN = 1800, 300

Stretch = tuple[int, int]  # a recording's place in the results, and a minute of it


@dataclass
class Row:
    """A recording or a folder. The arrays are by label."""

    syllables: np.ndarray
    listed: np.ndarray
    seconds: float = 0.0
    recordings: int = 0


class Tally:
    def __init__(self, results: Results) -> None:
        self.results, self.sampler, self.counts = results, Sampler(results), Counts()
        self.analysed = list(results.analysed)
        self.by_folder = len(self.analysed) > MOST_ROWS
        self.rows: dict[str, Row] = defaultdict(self._empty_row)
        self.whole = self._empty_row()
        self._busiest: dict[int, int] = {}  # each recording's minute with the most named syllables
        self._best: dict[int, tuple[float, Stretch]] = {}  # each species' surest minute
        for at in tqdm(self.analysed, "Reading", leave=False, delay=1, disable=None):
            self._add(at, results.recordings[at])

    def stretches(self, in_full: Sequence[int]) -> list[Stretch]:
        """Everything if it is little. Else each species' best minute, and an even spread."""
        if self.whole.seconds <= DRAWN_S and len(self.analysed) <= MOST_DRAWN:
            in_full = self.analysed
        typical_s = fmean([self._seconds((at, 0)) for at in self.analysed] or [MINUTE_S])
        room = min(len(self.analysed), MOST_DRAWN, math.ceil(DRAWN_S / max(typical_s, 1)))
        spread = [self.analysed[n * len(self.analysed) // room] for n in range(room)]
        commonest = sorted(self._best, key=lambda label: -self.whole.syllables[label])
        wanted = [self._best[label][1] for label in commonest[: max(10, room // 2)]]
        # Taking every second one first keeps the spread even if there is no room for them all.
        wanted += [(at, self._busiest.get(at, 0)) for at in spread[::2] + spread[1::2]]
        wanted = list(dict.fromkeys(wanted))[:MOST_DRAWN]
        used_s = np.cumsum([self._seconds(stretch) for stretch in wanted])
        chosen = set(wanted[: used_s.searchsorted(DRAWN_S, side="right")])
        recordings = self.results.recordings
        chosen.update((at, n) for at in in_full for n in range(minutes_in(recordings[at])))
        return sorted(chosen)

    def _seconds(self, stretch: Stretch) -> float:
        duration_s = self.results.recordings[stretch[0]].stored.outcome.duration_s
        return min(MINUTE_S, duration_s - MINUTE_S * stretch[1])

    def _empty_row(self) -> Row:
        labels = len(self.results.naming.labels)
        return Row(np.zeros(labels, np.int64), np.zeros(labels, np.int64))

    def _add(self, at: int, recording: Recording) -> None:
        naming, outcome = self.results.naming, recording.stored.outcome
        presence, syllables, most = Presence(naming), self._empty_row().syllables, (0, 0)
        self.counts.begin(recording)
        for minute in self.results.minutes(recording):
            labels, confidence = naming.named(minute)
            self.sampler.add(at, minute)
            self.counts.add("syllables", minute.measures["start_s"], naming.labels[labels])
            presence.include(Presence.of(naming, minute))
            syllables += np.bincount(labels, minlength=len(syllables))
            if (busy := (int((labels < len(naming.classes)).sum()), len(labels))) > most:
                most, self._busiest[at] = busy, minute.number
            evidence = np.bincount(labels, confidence)[: len(naming.classes)]
            for label in np.flatnonzero(evidence).tolist():
                if evidence[label] > self._best.get(label, (0,))[0]:
                    self._best[label] = evidence[label], (at, minute.number)
        species = set(presence.species(outcome.duration_s))
        listed = np.array([name in species for name in naming.labels])
        name = posixpath.dirname(recording.file) or "." if self.by_folder else recording.file
        for row in self.rows[name], self.whole:
            row.syllables += syllables
            row.listed += listed
            row.seconds += outcome.analysed_s
            row.recordings += 1


def minutes_in(recording: Recording) -> int:
    return max(1, math.ceil(recording.stored.outcome.duration_s / MINUTE_S))
