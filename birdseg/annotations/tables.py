"""Rows of small text tables, as editors and spreadsheets save them."""

import csv
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from birdseg.errors import BirdsegError

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: list[str]
    separator: str = ","

    def text(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def is_number(self, column: int) -> bool:
        return _NUMBER.fullmatch(self.text(column)) is not None

    def seconds(self, column: int) -> float:
        """From m:ss or h:mm:ss."""
        if not re.fullmatch(r"(\d+:)?\d+:[0-5]\d([.,]\d*)?", self.cells[column]):
            raise self.error(f"{self.cells[column]!r} is not a time from the recording's start")
        parts = self.cells[column].replace(",", ".").split(":")
        return sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))

    def error(self, cause: str) -> BirdsegError:
        return BirdsegError(f"{self.path}, line {self.line}: {cause}")

    def number(self, column: int) -> float:
        value = float(self.cells[column].replace(",", ".")) if self.is_number(column) else math.nan
        if not math.isfinite(value):
            raise self.error(f"{self.text(column)!r} is not a number")
        return value

    def integer(self, column: int) -> int:
        if not (value := self.number(column)).is_integer():
            raise self.error(f"{self.cells[column]!r} is not a whole number")
        return int(value)


def read_rows(path: Path) -> list[Row]:
    """The rows that aren't blank, split at tabs, semicolons or commas, less empty last cells."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = [*file, "\n", "\n"]  # only an unclosed quotation takes these in
    except OSError as error:
        raise BirdsegError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BirdsegError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    # The separator is the one on most lines. On a tie, commas are decimal commas.
    separator = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    rows, first_line = [], 1
    # Raven and Audacity quote nothing, so there a quotation mark can't open a cell of many lines.
    quoting: Any = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting)
    try:
        for raw in reader:
            cells = [_unquoted(cell.strip()) if separator == "\t" else cell.strip() for cell in raw]
            if reader.line_num == len(lines) and raw and raw[-1].endswith("\n\n"):
                raise BirdsegError(f"{path}, line {first_line}: a quotation mark is never closed")
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(Row(path, first_line, cells, separator))
            first_line = reader.line_num + 1
    except csv.Error as error:
        raise BirdsegError(f"{path}, line {reader.line_num}: {error}") from None
    return rows


def read_columns(path: Path, *names: str) -> list[Row]:
    """The named columns of the rows under the header, in the order asked for."""
    rows = read_rows(path)
    wanted = [plain_name(name) for name in names]
    for at, header in enumerate(rows):
        found = [plain_name(cell) for cell in header.cells]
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


def plain_name(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())).replace("color", "colour")


def _unquoted(cell: str) -> str:
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"').strip() if quoted else cell
