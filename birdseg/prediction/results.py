"""A store as the tables and exports see it: in order, with names, clocks and choices applied."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from fnmatch import fnmatchcase

from birdseg.clock import utc_offset
from birdseg.files import by_number, folded
from birdseg.prediction.choices import Choices
from birdseg.prediction.inputs import as_text
from birdseg.prediction.store import Store, Stored
from birdseg.spectrogram import FrontEnd
from birdseg.syllables import Minute


@dataclass(frozen=True, slots=True)
class Recording:
    file: str  # unique
    stored: Stored
    start: datetime | None
    clock_source: str

    @property
    def utc_offset(self) -> str:
        if self.start is None:
            return ""
        return f"UTC{self.start.isoformat()[19:]}" if self.start.tzinfo else "unknown"


class Results:
    def __init__(self, store: Store, choices: Choices) -> None:
        self.store, self.choices = store, choices
        self.analysis = store.setting("analysis")
        self.front_end = FrontEnd(**self.analysis["model"]["front_end"])
        self.naming = choices.naming(self.analysis["model"]["classes"])
        given = (text.rpartition("=") for text in choices.utc_offsets)
        # The longest pattern is the most particular.
        self._offsets = sorted(((p, utc_offset(o)) for p, _, o in given), key=lambda r: -len(r[0]))
        stored = list(store.recordings())
        self.recordings = list(map(self._recording, _unique_names(stored), stored))
        self.recordings.sort(key=lambda recording: by_number(recording.file))
        self.analysed = {
            at: r for at, r in enumerate(self.recordings) if r.stored.outcome.status != "failed"
        }

    def minutes(self, recording: Recording, with_runs: bool = False) -> Iterator[Minute]:
        minutes = map(self.kept, self.store.minutes(recording.stored.id, with_runs))
        return (minute for minute in minutes if len(minute.measures))

    def kept(self, minute: Minute) -> Minute:
        least = self.choices.min_bird_score
        return minute.where(minute.measures["bird_score"] >= least) if least else minute

    def remarks(self) -> Iterator[str]:
        if self.choices.species == {}:
            yield (
                f"No species is named: the model's {len(self.naming.classes)} are from "
                f"{self.analysis['model']['region']}, and would be false records elsewhere. To "
                "name those that may occur, add --species FILE or --species all, here or to "
                "`birdseg tables`, which reads no audio again."
            )
        elif self.choices.species is not None:
            yield (
                f"Only the {len(self.choices.species)} listed species are named. "
                "--species all undoes that."
            )
        if self.choices.precision is not None:
            yield (
                f"Names need a confidence of {self.choices.threshold:g}, for a precision of "
                f"{self.choices.precision:g} on recordings like the model's validation data."
            )
        if zoneless := Counter(
            r.clock_source for r in self.recordings if r.utc_offset == "unknown"
        ):
            sources = ", ".join(f"{source}: {count}" for source, count in zoneless.items())
            yield (
                f"Some clock times have no time zone ({sources}), so counts.csv keeps them apart. "
                "AudioMoth names are usually UTC, and Song Meter's local; --utc-offset can say."
            )

    def _recording(self, file: str, stored: Stored) -> Recording:
        start, source = stored.outcome.clock.start, stored.outcome.clock.source
        if start and not start.tzinfo and (zone := self._given_zone(file)):
            start, source = start.replace(tzinfo=zone), f"{source} and --utc-offset"
        return Recording(file, stored, start, source)

    def _given_zone(self, file: str) -> timezone | None:
        file = folded(f"/{file}/")
        for pattern, zone in self._offsets:
            # Brackets are common in folders' names, so only * and ? are wild.
            wanted = folded(pattern).strip("/").replace("[", "[[]")
            if fnmatchcase(file, f"*/{wanted or '*'}/*"):
                return zone
        return None


def _unique_names(stored: list[Stored]) -> list[str]:
    """Runs from two folders may use one name, and two recorders' cards one path."""
    names = [each.item.name for each in stored]
    for longer in (
        lambda each: as_text(each.item.source),
        lambda each: f"{as_text(each.item.source)} ({each.outcome.clock.recorder or each.id})",
    ):
        counts = Counter(names)
        names = [longer(s) if counts[n] > 1 else n for n, s in zip(names, stored, strict=True)]
    return names
