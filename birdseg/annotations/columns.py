"""Finding a table's header, and what its columns mean, under the names that people give them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from birdseg.annotations.tables import Row, plain_name

_SECONDS = {"": 1.0, "s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 0.001}
_HERTZ = {"": 1.0, "hz": 1.0, "khz": 1000.0}
_TEXT = {"": 1.0}
# For each role, its units and its names, best first, as plain_name() writes them.
_ROLES = {
    "file": (
        _TEXT,
        "beginpath beginfile filepath path audiopath file filename audiofile audiofilename "
        "soundfile soundfiles recording recordingname wavfile wav audio",
    ),
    "start": (_SECONDS, "begintime starttime start begin onset onsettime timestart tmin mint xmin"),
    "end": (_SECONDS, "endtime end stoptime stop offsettime offset timeend tmax maxt xmax"),
    "duration": (_SECONDS, "duration deltatime length"),
    "file_offset": (_SECONDS, "fileoffset"),
    "low": (
        _HERTZ,
        "lowfreq lowfrequency low lowerfreq minfreq minfrequency freqlow freqmin frequencymin fmin "
        "flow minf bottomfreq",
    ),
    "high": (
        _HERTZ,
        "highfreq highfrequency high upperfreq maxfreq maxfrequency freqhigh freqmax frequencymax "
        "fmax fhigh maxf topfreq",
    ),
    "label": (
        _TEXT,
        "species scientificname speciesname latinname commonname speciescode speciesebirdcode "
        "specieslist specie sp label labels primarylabel class annotation annotations tag tags "
        "taxon birds bird manualid",
    ),
    "site": (_TEXT, "site siteid sitename location station plot recorder"),
    "channel": (_TEXT, "channel"),
    "selection": (_TEXT, "selection"),
    "view": (_TEXT, "view"),
    "confidence": (_TEXT, "confidence"),
}
_IN_KHZ = "bottomfreq", "topfreq"  # warbleR's columns


@dataclass(frozen=True)
class Columns:
    header: Row
    body: list[Row]
    roles: dict[str, list[tuple[int, float]]]  # each role's columns, best first, and their units

    @classmethod
    def find(cls, rows: list[Row]) -> "Columns | None":
        """The header is the first row that names what annotations need, under any titles."""
        for at, header in enumerate(rows[:50]):
            roles = _roles(header)
            timed = "start" in roles and len(roles) > 1
            if timed or ("file" in roles and len(header.cells) > 1):
                names = list(map(plain_name, header.cells))
                body = [r for r in rows[at + 1 :] if list(map(plain_name, r.cells)) != names]
                return cls(header, body, roles)
        return None

    def __contains__(self, role: str) -> bool:
        return role in self.roles

    def rows(self) -> Iterator[Row]:
        for row in self.body:
            if row.separator == "," and len(row.cells) > len(self.header.cells):
                raise row.error("more values than the header has; quote any that hold a comma")
            yield row

    def text(self, row: Row, role: str) -> str:
        return row.text(self.roles[role][0][0]) if role in self else ""

    def value(self, row: Row, role: str) -> float | None:
        """In seconds or Hz. None if the table or the row has none."""
        if self.text(row, role).casefold() in ("", "na", "n/a", "nan", "null", "none"):
            return None
        column, unit = self.roles[role][0]
        return row.seconds(column) if ":" in row.cells[column] else row.number(column) * unit

    def name(self, role: str) -> str | None:
        return self.header.cells[self.roles[role][0][0]] if role in self else None

    def unclaimed(self) -> list[int]:
        claimed = {column for columns in self.roles.values() for column, _ in columns}
        return [at for at, name in enumerate(self.header.cells) if name and at not in claimed]

    def filled(self, column: int) -> list[Row]:
        return [row for row in self.body if row.text(column)]

    def with_label(self, name: str | None, others: list[int]) -> "Columns":
        """The column `name` if there is one, else a usual one, else the only one of `others`."""
        names = list(map(plain_name, self.header.cells))
        usual = [column for column, _ in self.roles.get("label", ()) if self.filled(column)]
        if name is not None and plain_name(name) in names:
            chosen = [names.index(plain_name(name))]
        else:
            chosen = usual[:1] or others
        if len(chosen) > 1:
            listed = ", ".join(self.header.cells[column] for column in chosen)
            raise self.header.error(f"the labels may be in {listed}; add data.label_column=NAME")
        return replace(self, roles=self.roles | {"label": [(chosen[0], 1.0)]}) if chosen else self


def _roles(header: Row) -> dict[str, list[tuple[int, float]]]:
    names = list(map(plain_name, header.cells))
    roles: dict[str, list[tuple[int, float]]] = {}
    for role, (units, aliases) in _ROLES.items():
        for alias in aliases.split():
            for suffix, unit in units.items():
                if (name := alias + suffix) in names:
                    found = names.index(name), 1000.0 if name in _IN_KHZ else unit
                    roles.setdefault(role, []).append(found)
    return roles
