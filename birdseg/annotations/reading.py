"""Reading a text file of annotations, whichever tool wrote it."""

from pathlib import Path

from birdseg.annotations.audacity import is_label, read_audacity
from birdseg.annotations.columns import Columns
from birdseg.annotations.raven import read_raven
from birdseg.annotations.sheet import Sheet
from birdseg.annotations.spreadsheet import read_spreadsheet
from birdseg.annotations.tables import read_rows

SUFFIXES = frozenset({".txt", ".csv", ".tsv"})


def read_sheet(path: Path, label_column: str | None = None) -> Sheet | None:
    """None if the file holds something other than annotations."""
    rows = read_rows(path)
    if columns := Columns.find(rows):
        is_raven = all(role in columns for role in ("selection", "start", "end"))
        sheet = (read_raven if is_raven else read_spreadsheet)(columns, label_column)
        if sheet and "confidence" in columns:
            remark = "it has confidences: if a program wrote it, its mistakes will be learned"
            sheet.remarks.append((columns.header.line, remark))
        return sheet
    # With no header, only Audacity's own kind of file says what its second number means.
    if path.suffix.lower() == ".txt" and (not rows or any(map(is_label, rows))):
        return read_audacity(rows)
    return None
