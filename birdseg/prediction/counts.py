"""Counts by folder, hour and species, with the seconds that were analysed."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import timedelta

import numpy as np

from birdseg.annotations import UNKNOWN
from birdseg.files import by_number
from birdseg.prediction.results import Recording
from birdseg.prediction.table_files import PATH, TEXT, Table

KINDS = "syllables", "bouts", "minutes_present"
COLUMNS = (
    ("folder", PATH),
    *((name, TEXT) for name in ("hour", "utc_offset", "clock_source", "species")),
    *((kind, "%d") for kind in KINDS),
    ("analysed_s", "%.3f"),
)
HOUR_S = 3600

Key = tuple[str, str, str, str]  # the first four columns


class Counts:
    """Times of unknown zone are pooled only with others from the same kind of source."""

    def __init__(self) -> None:
        self._seconds: dict[Key, float] = defaultdict(float)
        self._counts: dict[Key, Counter[tuple[str, str]]] = defaultdict(Counter)
        self._species: set[str] = set()
        self._keys: list[Key] = []
        self._into_hour_s: float | None = None

    def begin(self, recording: Recording) -> None:
        """What is added next belongs to this recording."""
        folder, outcome = posixpath.dirname(recording.file) or ".", recording.stored.outcome
        if (start := recording.start) is None:
            self._keys, self._into_hour_s, spans = (
                [(folder, "", "", "")],
                None,
                [outcome.duration_s],
            )
        else:
            self._into_hour_s = first_s = 60 * start.minute + start.second
            last_s = first_s + outcome.duration_s
            hours = range(int(-(-last_s // HOUR_S)))
            spans = [min(last_s, (n + 1) * HOUR_S) - max(first_s, n * HOUR_S) for n in hours]
            zone = recording.utc_offset, "" if start.tzinfo else recording.clock_source
            stamps = (f"{start + timedelta(hours=n):%Y-%m-%dT%H}:00" for n in hours)
            self._keys = [(folder, stamp, *zone) for stamp in stamps]
        for key, span_s in zip(self._keys, spans, strict=True):
            self._seconds[key] += span_s * outcome.analysed_s / outcome.duration_s

    def add(self, kind: str, starts_s: Iterable[float], species: Iterable[str]) -> None:
        starts = np.array(starts_s, float)
        hours = starts * 0 if self._into_hour_s is None else (starts + self._into_hour_s) // HOUR_S
        for (hour, name), count in Counter(zip(hours.tolist(), species, strict=True)).items():
            self._counts[self._keys[int(hour)]][name, kind] += count
            self._species.add(name)

    def by_hour(self) -> dict[str, tuple[float, Counter[str]]]:
        """The seconds heard and each species' syllables, with folders and time zones pooled."""
        hours: dict[str, tuple[float, Counter[str]]] = {}
        for key, seconds in self._seconds.items():
            if hour := key[1]:
                earlier_s, syllables = hours.get(hour, (0.0, Counter()))
                counts = self._counts.get(key, Counter()).items()
                syllables.update({name: n for (name, kind), n in counts if kind == KINDS[0]})
                hours[hour] = earlier_s + seconds, syllables
        return hours

    def write(self, table: Table) -> None:
        """Each hour that was heard has a row for every species that was found anywhere."""
        species = [*sorted(self._species - {UNKNOWN}), UNKNOWN]
        for key in sorted(self._seconds, key=lambda key: (by_number(key[0]), key)):
            counts = self._counts.get(key, Counter())
            table.add(
                *([cell] * len(species) for cell in key),
                species,
                *([counts[name, kind] for name in species] for kind in KINDS),
                [self._seconds[key]] * len(species),
            )
