"""The NIPS4Bplus interval files, and the challenge's list of classes."""

from pathlib import Path

from birdseg.annotations import NOT_BIRD, UNKNOWN, Event
from birdseg.annotations.tables import read_columns, read_rows


def read_class_list(path: Path) -> dict[str, str]:
    """Each class name, case-folded, with its label. A species' song, call and drum share one."""
    labels = {"unknown": UNKNOWN, "human": NOT_BIRD}
    for row in read_columns(path, "class name", "Scientific_name", "type"):
        name, species, kind = row.cells
        is_bird = kind.casefold() == "bird"
        labels[name.casefold()] = " ".join(species.split()).capitalize() if is_bird else NOT_BIRD
    return labels


def read_intervals(path: Path, labels: dict[str, str]) -> tuple[Event, ...]:
    """Rows of start, duration and class. An empty file means that nothing was heard."""
    rows = read_rows(path)
    # The official files have no title or header, but one that a person added is harmless.
    first = next(
        (
            at
            for at, row in enumerate(rows)
            if row.cells[0][:1].isdigit() or row.cells[-1].casefold() in labels
        ),
        0,
    )
    events = []
    for row in rows[first:]:
        if len(row.cells) != 3:
            raise row.error(f"expected start, duration and class, not {len(row.cells)} values")
        start_s, duration_s, name = row.number(0), row.number(1), row.cells[2]
        if start_s < 0 or duration_s < 0:
            raise row.error("start and duration can't be negative")
        if name.casefold() not in labels:
            raise row.error(f"{name!r} is not in the list of classes")
        events.append(Event(start_s, start_s + duration_s, labels[name.casefold()]))
    return tuple(events)
