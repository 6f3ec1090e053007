"""Rows of small text tables, as editors and spreadsheets save them."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path

from birdseg.errors import BirdsegError


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: list[str]

    def error(self, cause: str) -> BirdsegError:
        return BirdsegError(f"{self.path}, line {self.line}: {cause}")

    def number(self, column: int) -> float:
        try:
            value = float(self.cells[column].replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{self.cells[column]!r} is not a number")
        return value

    def integer(self, column: int) -> int:
        if not (value := self.number(column)).is_integer():
            raise self.error(f"{self.cells[column]!r} is not a whole number")
        return int(value)


def read_rows(path: Path) -> list[Row]:
    """The rows that aren't blank, split at tabs, semicolons or commas, less empty last cells."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise BirdsegError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BirdsegError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    # The separator is the one on most lines. On a tie, commas are decimal commas.
    separator = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    rows = []
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(Row(path, reader.line_num, cells))
    except csv.Error as error:
        raise BirdsegError(f"{path}, line {reader.line_num}: {error}") from None
    return rows


def read_columns(path: Path, *names: str) -> list[Row]:
    """The named columns of the rows under the header, in the order asked for."""
    rows = read_rows(path)
    wanted = [_plain(name) for name in names]
    for at, header in enumerate(rows):
        found = [_plain(cell) for cell in header.cells]
        if set(wanted) <= set(found):
            columns = [found.index(name) for name in wanted]
            body = [row for row in rows[at + 1 :] if row.cells != header.cells]
            break
    else:
        raise BirdsegError(f"{path}: no header with the columns {', '.join(names)}")
    for row in body:
        if len(row.cells) <= max(columns):
            raise row.error(f"expected values for {', '.join(names)}")
    return [Row(path, row.line, [row.cells[column] for column in columns]) for row in body]


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
