"""CSV and TSV tables of boxes, intervals, tags or sites."""

import re

from birdseg.annotations.columns import Columns
from birdseg.annotations.sheet import Entry, Sheet, checked_band, checked_span
from birdseg.annotations.tables import Row, plain_name

NO_STUDIED_SPECIES = "none of these"


def read_spreadsheet(columns: Columns, label_column: str | None) -> Sheet | None:
    """None if it has file names, but nothing that annotates them."""
    columns = columns.with_label(label_column, [])
    timed = "start" in columns and ("end" in columns or "duration" in columns)
    ticked = _ticked_columns(columns)
    labelled = "label" in columns or bool(ticked)
    if not timed and labelled:
        _refuse_unread_times(columns)
    if timed and not labelled:
        others = [c for c in columns.unclaimed() if columns.filled(c)]
        words = [c for c in others if not all(row.is_number(c) for row in columns.filled(c))]
        columns = columns.with_label(None, words)
    if not (timed or labelled or "site" in columns):
        return None

    label_name = "one for each species" if ticked else columns.name("label")
    sheet = Sheet("table", [], "file" in columns, label_name)
    for row in columns.rows():
        recording = columns.text(row, "file") or None
        if "file" in columns and recording is None:
            raise row.error(f"its {columns.name('file')} is empty")
        if recording and (site := columns.text(row, "site")):
            sheet.sites.append((row.line, recording, site))
        if not (timed or labelled):
            continue
        span_s = _span(columns, row) if timed else None
        band_hz = checked_band(row, columns.value(row, "low"), columns.value(row, "high"))
        if ticked:
            labels = [columns.header.cells[c] for c in ticked if row.number(c)]
            labels = labels or [NO_STUDIED_SPECIES]
        elif span_s:
            labels = [columns.text(row, "label")]
        else:
            parts = re.split(r"[;,|]", columns.text(row, "label").strip("[]"))
            labels = [label for part in parts if (label := part.strip(" '\""))]
        if not labels:
            sheet.remarks.append((row.line, "no label; write 'no birds' if none were heard"))
        sheet.entries += [Entry(row.line, label, recording, span_s, band_hz) for label in labels]
    return sheet


def _span(columns: Columns, row: Row) -> tuple[float, float] | None:
    start_s, end_s = columns.value(row, "start"), columns.value(row, "end")
    if start_s is None and end_s is None:
        return None
    if (
        start_s is not None
        and end_s is None
        and (length_s := columns.value(row, "duration")) is not None
    ):
        end_s = start_s + length_s
    if start_s is None or end_s is None:
        raise row.error("it needs both a start and an end, or neither")
    return checked_span(row, start_s, end_s)


def _ticked_columns(columns: Columns) -> list[int]:
    """In a table with no label column: one column for each species, all of 0 and 1."""
    others = columns.unclaimed()
    cells = {row.text(column) for row in columns.body for column in others}
    ticks = {"0", "1", "0.0", "1.0", "0,0", "1,0"}
    return others if "label" not in columns and len(others) > 1 and cells <= ticks else []


def _refuse_unread_times(columns: Columns) -> None:
    """Or the intervals would pass for tags."""
    for name in columns.header.cells:
        if re.match(r"(start|begin|onset)(?!date)", plain_name(name)):
            raise columns.header.error(
                f"the times in {name!r} can't be read: name two columns start_s and end_s"
            )
