"""One table, written row by row as CSV and maybe Parquet."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO

from birdseg.files import replacing

# Each column is a name and a format. These two are text.
TEXT, PATH = "%s", "%0s"
Columns = Sequence[tuple[str, str]]
FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"
PARQUET_CELLS = 200_000


class Table:
    def __init__(self, columns: Columns, file: TextIO, parquet: Any = None) -> None:
        self._file, self._parquet = file, parquet
        self._formats = [kind for _, kind in columns]
        self._line = ",".join(self._formats) + "\n"
        self._held: list[list[Any]] = [[] for _ in columns]
        file.write(",".join(_cell(name, TEXT) for name, _ in columns) + "\n")

    def add_row(self, *cells: Any) -> None:
        self.add(*([cell] for cell in cells))

    def add(self, *columns: Sequence[Any]) -> None:
        cells = [
            [_cell(text, kind) for text in column] if kind in (TEXT, PATH) else column
            for column, kind in zip(columns, self._formats, strict=True)
        ]
        self._file.write("".join(map(self._line.__mod__, zip(*cells, strict=True))))
        if self._parquet:
            for held, column in zip(self._held, columns, strict=True):
                held += column
            if len(self._held[0]) * len(self._held) >= PARQUET_CELLS:
                self.flush()

    def flush(self) -> None:
        if self._held[0]:
            import pyarrow

            self._parquet.write(pyarrow.table(self._held, schema=self._parquet.schema))
            self._held = [[] for _ in self._held]


@contextmanager
def table_files(stem: Path, columns: Columns, parquet: bool) -> Iterator[Table]:
    """The files appear when the block ends, and only if it ends well."""
    with ExitStack() as stack:
        draft = stack.enter_context(replacing(stem.with_suffix(".csv")))
        file, writer = stack.enter_context(draft.open("w", encoding="utf-8", newline="")), None
        if parquet:
            import pyarrow.parquet  # slow to import

            types = {"s": "string", "d": "int64", "f": "float64", "g": "float64"}
            schema = pyarrow.schema([(name, types[kind[-1]]) for name, kind in columns])
            draft = stack.enter_context(replacing(stem.with_suffix(".parquet")))
            writer = stack.enter_context(pyarrow.parquet.ParquetWriter(draft, schema))
        yield (table := Table(columns, file, writer))
        table.flush()


@lru_cache(maxsize=1024)
def _cell(text: str, kind: str) -> str:
    """Kept from being run as a formula in a spreadsheet. A path stays a path that opens."""
    if text.startswith(FORMULA_STARTS):
        text = ("./" if kind == PATH else "'") + text
    # Spreadsheets in many countries split at semicolons.
    return '"' + text.replace('"', '""') + '"' if set(text) & set('",;\t\r\n') else text
