"""The Oregon State group's tables: numbered recordings, each with its numbered species."""

from collections.abc import Collection
from itertools import dropwhile
from pathlib import Path

from birdseg.annotations.tables import Row, read_rows


def numbered_rows(path: Path) -> list[Row]:
    """The rows under the header."""
    return list(dropwhile(lambda row: not row.cells[0].isdecimal(), read_rows(path)))


def read_label_sets(path: Path, species: Collection[int]) -> dict[int, tuple[int, ...]]:
    """`2,11,12` is recording 2 with two species, and `3` has none. `0,?` is hidden, so left out."""
    label_sets: dict[int, tuple[int, ...]] = {}
    for row in numbered_rows(path):
        if row.cells[1:] == ["?"]:
            continue
        labels = tuple(sorted({row.integer(at) for at in range(1, len(row.cells))}))
        if strangers := set(labels).difference(species):
            raise row.error(f"species {min(strangers)} is not in the list of species")
        if label_sets.setdefault(row.integer(0), labels) != labels:
            raise row.error(f"recording {row.cells[0]} is listed again, with other species")
    return label_sets
