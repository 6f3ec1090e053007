"""Audacity's label tracks: start, end and label, each with or without a line of frequencies."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import dropwhile
from typing import TextIO

from birdseg.annotations import Event
from birdseg.annotations.sheet import Entry, Sheet, checked_band, checked_span
from birdseg.annotations.tables import Row

FREQUENCY_MARK = "\\"


def is_label(row: Row) -> bool:
    return len(row.cells) >= 2 and row.is_number(0) and row.is_number(1)


def read_audacity(rows: list[Row]) -> Sheet:
    entries: list[Entry] = []
    may_have_band = False
    # A title has no number in it. A first row that has one is a label, even if a damaged one.
    for row in dropwhile(lambda row: not any(map(row.is_number, range(len(row.cells)))), rows):
        if row.cells[0] == FREQUENCY_MARK:
            if not may_have_band or len(row.cells) != 3:
                raise row.error("expected a low and a high frequency, under a label")
            entries[-1] = replace(entries[-1], band_hz=checked_band(row, *map(row.number, (1, 2))))
        elif len(row.cells) in (2, 3):
            span_s = checked_span(row, row.number(0), row.number(1))
            entries.append(Entry(row.line, row.text(2), span_s=span_s))
        else:
            raise row.error("expected a start, an end and a label; or give the table a header")
        may_have_band = row.cells[0] != FREQUENCY_MARK
    return Sheet("Audacity labels", entries)


def write_audacity(file: TextIO, events: Iterable[Event]) -> None:
    for event in events:
        label = " ".join(event.label.splitlines()).replace("\t", " ")  # Audacity quotes nothing
        file.write(f"{event.start_s:.6f}\t{event.end_s:.6f}\t{label}\n")
        file.write(f"{FREQUENCY_MARK}\t{event.low_hz:.3f}\t{event.high_hz:.3f}\n")
