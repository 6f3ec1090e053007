"""results.sqlite: all that a prediction found. docs/formats.md describes the tables."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from birdseg.errors import BirdsegError
from birdseg.prediction.inputs import Input
from birdseg.syllables import Syllable

FORMAT_VERSION = 1
FILE_NAME = "results.sqlite"
_SCHEMA = f"""
BEGIN;
CREATE TABLE model (description TEXT NOT NULL);
CREATE TABLE recordings (
    id INTEGER PRIMARY KEY, file TEXT UNIQUE NOT NULL, source TEXT UNIQUE NOT NULL, stamp TEXT,
    status TEXT, duration_s REAL, species TEXT, message TEXT, scores TEXT
);
CREATE TABLE syllables (
    id INTEGER PRIMARY KEY, recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    start_s REAL, end_s REAL, low_hz REAL, high_hz REAL, species TEXT, confidence REAL,
    bird_score REAL, vote TEXT, scores BLOB, runs BLOB
);
CREATE INDEX in_order ON syllables (recording, start_s, low_hz);
PRAGMA user_version = {FORMAT_VERSION};
"""


class Store:
    """A recording goes in whole or not at all."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    @property
    def model(self) -> dict[str, Any]:
        return json.loads(self.database.execute("SELECT description FROM model").fetchone()[0])

    def holds(self, item: Input) -> bool:
        """Whether the file, as it is now, was analysed before."""
        query = "SELECT 1 FROM recordings WHERE source = ? AND stamp = ? AND status = 'ok'"
        return self.database.execute(query, (item.source, item.stamp)).fetchone() is not None

    def begin_recording(self, item: Input) -> int:
        self.database.execute("DELETE FROM recordings WHERE source = ?", (item.source,))
        # An earlier run, from another folder, may have used this name for another file.
        taken = self.database.execute("SELECT 1 FROM recordings WHERE file = ?", (item.name,))
        return self.database.execute(
            "INSERT INTO recordings (file, source, stamp) VALUES (?, ?, ?) RETURNING id",
            (item.source if taken.fetchone() else item.name, item.source, item.stamp),
        ).fetchone()[0]

    def add_syllables(self, recording: int, syllables: Iterable[Syllable]) -> None:
        self.database.executemany(
            "INSERT INTO syllables VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    *(recording, s.start_s, s.end_s, s.low_hz, s.high_hz),
                    *(s.species, s.confidence, s.bird_score, s.vote),
                    s.scores.astype("<f2").tobytes(),
                    zlib.compress(s.runs.astype("<u4").tobytes(), 1),
                )
                for s in syllables
            ),
        )

    def finish_recording(
        self,
        recording: int,
        status: str,
        duration_s: float,
        species: list[str],
        message: str,
        scores: list[float],
    ) -> None:
        self.database.execute(
            "UPDATE recordings SET status = ?, duration_s = ?, species = ?, message = ?, scores = ?"
            " WHERE id = ?",
            (status, duration_s, json.dumps(species), message, json.dumps(scores), recording),
        )
        self.database.commit()


def decode_runs(blob: bytes) -> np.ndarray:
    return np.frombuffer(zlib.decompress(blob), "<u4").reshape(-1, 3)


@contextmanager
def open_store(folder: Path, model: dict[str, Any]) -> Iterator[Store]:
    """Opens or starts the folder's store. It only ever holds one model's results."""
    path = folder / FILE_NAME
    try:
        with closing(sqlite3.connect(path, timeout=1)) as database:
            # Holding the lock keeps a second run out, and lets WAL work on network drives.
            for pragma in "locking_mode=EXCLUSIVE", "journal_mode=WAL", "synchronous=NORMAL":
                database.execute(f"PRAGMA {pragma}")
            database.execute("PRAGMA foreign_keys=ON")
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise BirdsegError(f"{path}: written by a newer birdseg; upgrade to open it")
            if version == 0:
                database.executescript(_SCHEMA)
                database.execute("INSERT INTO model VALUES (?)", (json.dumps(model),))
                database.commit()
            store = Store(database)
            if store.model["identity"] != model["identity"]:
                raise BirdsegError(
                    f"{folder}: holds results of another model ({store.model['path']}, "
                    f"{store.model['identity']}); choose another --out"
                )
            yield store
            database.execute("PRAGMA journal_mode=DELETE")  # opens from read-only media too
    except sqlite3.DatabaseError as error:
        raise BirdsegError(f"{path}: {error}") from None
