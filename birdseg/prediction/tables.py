"""The three CSV tables, written from the store."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from birdseg.files import replacing
from birdseg.prediction.store import Store

TABLE_NAMES = "syllables.csv", "recordings.csv", "scores.csv"
_FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"


def write_tables(store: Store, folder: Path) -> None:
    syllables, recordings, scores = (folder / name for name in TABLE_NAMES)
    query = store.database.execute
    _write(
        syllables,
        ["file", "start_s", "end_s", "low_hz", "high_hz", "species", "confidence", "id"],
        (
            (_path(file), *numbers, _text(species), confidence, number)
            for file, *numbers, species, confidence, number in query(
                "SELECT file, printf('%.4f', start_s), printf('%.4f', end_s),"
                " printf('%.1f', low_hz), printf('%.1f', high_hz), s.species,"
                " printf('%.4f', confidence), s.id"
                " FROM recordings r CROSS JOIN syllables s ON s.recording = r.id"
                " ORDER BY file, start_s, low_hz"
            )
        ),
    )
    _write(
        recordings,
        ["file", "status", "duration_s", "species", "message"],
        (
            (_path(file), status, f"{seconds:.4f}", _text(";".join(json.loads(names))), _text(note))
            for file, status, seconds, names, note in query(
                "SELECT file, status, duration_s, species, message FROM recordings ORDER BY file"
            )
        ),
    )
    _write(
        scores,
        ["file", *map(_text, store.model["classes"])],
        (
            (_path(file), *(f"{score:.6g}" for score in json.loads(values)))
            for file, values in query(
                "SELECT file, scores FROM recordings WHERE status != 'failed' ORDER BY file"
            )
        ),
    )


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


def _text(cell: str, guard: str = "'") -> str:
    """Kept from being run as a formula in a spreadsheet."""
    return guard + cell if cell.startswith(_FORMULA_STARTS) else cell


def _path(cell: str) -> str:
    return _text(cell, guard="./")
