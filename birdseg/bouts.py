"""Syllables of one species, merged into bouts wherever the gap between them is short."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

USUAL_GAP_S = 0.5


@dataclass(slots=True)
class Bout:
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    species: str
    confidence: float = 0.0  # of its best syllable
    syllables: int = 1


class BoutStream:
    """Takes syllables in the order of their starts, and gives back finished bouts in theirs."""

    def __init__(self, gap_s: float) -> None:
        self._gap_s = gap_s
        self._waiting: deque[Bout] = deque()
        self._latest: dict[str, Bout] = {}

    def add(self, syllables: Iterable[Bout]) -> list[Bout]:
        finished = []
        for new in syllables:
            bout = self._latest.get(new.species)
            if bout and new.start_s - bout.end_s <= self._gap_s:
                bout.end_s = max(bout.end_s, new.end_s)
                bout.low_hz = min(bout.low_hz, new.low_hz)
                bout.high_hz = max(bout.high_hz, new.high_hz)
                bout.confidence = max(bout.confidence, new.confidence)
                bout.syllables += new.syllables
            else:
                self._latest[new.species] = new
                self._waiting.append(new)
            while new.start_s - self._waiting[0].end_s > self._gap_s:
                finished.append(self._waiting.popleft())
        return finished

    def finish(self) -> list[Bout]:
        return list(self._waiting)
