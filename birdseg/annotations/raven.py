"""Raven's selection tables."""

import csv
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TextIO

from birdseg.annotations import Event
from birdseg.annotations.columns import Columns
from birdseg.annotations.sheet import Entry, Sheet, checked_band, checked_span

# Raven's own columns, and those for remarks. Any other that holds something may be the label.
_NOT_LABELS = re.compile(
    r".*\(.*\)|.*%.*|(begin|end) .*|.*entropy|notes?|comments?|remarks?", re.IGNORECASE
)


def read_raven(columns: Columns, label_column: str | None) -> Sheet:
    """A selection counts once, however many views list it."""
    names = columns.header.cells
    others = [c for c in columns.unclaimed() if not _NOT_LABELS.fullmatch(names[c])]
    words = [c for c in others if not all(row.is_number(c) for row in columns.filled(c))]
    columns = columns.with_label(label_column, words)
    files = {columns.text(row, "file") for row in columns.body}
    if len(files) > 1 and "file_offset" not in columns:
        raise columns.header.error(
            "it covers several files, so its times may run on from one into the next; "
            "add the File Offset measurement in Raven"
        )
    selections: dict[object, Entry] = {}
    for row in columns.rows():
        start_s, end_s = columns.value(row, "start"), columns.value(row, "end")
        if start_s is None or end_s is None:
            raise row.error("a selection needs a begin and an end time")
        if (offset_s := columns.value(row, "file_offset")) is not None:
            start_s, end_s = offset_s, offset_s + (end_s - start_s)
        channel = columns.value(row, "channel")
        entry = Entry(
            row.line,
            columns.text(row, "label"),
            columns.text(row, "file") or None,
            checked_span(row, start_s, end_s),
            checked_band(row, columns.value(row, "low"), columns.value(row, "high")),
            None if channel is None else round(channel),
        )
        key = columns.text(row, "selection"), entry.recording, entry.span_s, entry.channel
        if earlier := selections.get(key):
            # A waveform's selection may span every frequency.
            drawn = entry if "spectrogram" in columns.text(row, "view").casefold() else earlier
            entry = replace(earlier, label=earlier.label or entry.label, band_hz=drawn.band_hz)
        selections[key] = entry
    entries = list(selections.values())
    return Sheet("Raven table", entries, any(files), columns.name("label"))


def write_raven(file: TextIO, events: Iterable[tuple[Event, float]], channel: int) -> None:
    """Each event comes with its confidence."""
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    bounds = "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"
    writer.writerow(["Selection", "View", "Channel", *bounds, "Annotation", "Confidence"])
    for number, (e, confidence) in enumerate(events, 1):
        box = f"{e.start_s:.6f}", f"{e.end_s:.6f}", f"{e.low_hz:.3f}", f"{e.high_hz:.3f}"
        writer.writerow([number, "Spectrogram 1", channel, *box, e.label, f"{confidence:.4f}"])
