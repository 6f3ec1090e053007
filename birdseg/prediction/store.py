"""results.sqlite: all that a prediction found. docs/formats.md describes the tables."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from birdseg.clock import Clock
from birdseg.errors import BirdsegError
from birdseg.measures import MEASURES
from birdseg.output_names import STORE_NAME
from birdseg.prediction.inputs import Input
from birdseg.syllables import Minute

FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE recordings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT, within TEXT, source BLOB, stamp TEXT, modified_ns INTEGER,
    status TEXT, message TEXT, duration_s REAL, analysed_s REAL, sample_rate INTEGER,
    channels INTEGER, digest TEXT, start_time TEXT, clock_source TEXT, recorder TEXT
);
CREATE INDEX by_source ON recordings (source);
CREATE TABLE minutes (
    recording INTEGER REFERENCES recordings ON DELETE CASCADE, number INTEGER,
    measures BLOB, scores BLOB, runs BLOB, PRIMARY KEY (recording, number)
);
CREATE TABLE exports (
    path TEXT PRIMARY KEY, format TEXT, recording INTEGER, recipe TEXT, digest TEXT
);
CREATE INDEX by_recording ON exports (format, recording);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Outcome(NamedTuple):
    status: str
    message: str = ""
    duration_s: float = 0.0
    analysed_s: float = 0.0  # less any samples that were not numbers
    sample_rate: int = 0
    channels: int = 0
    digest: str = ""  # of the whole file
    clock: Clock = Clock()


@dataclass(frozen=True, slots=True)
class Stored:
    id: int
    item: Input
    outcome: Outcome


class Packed(NamedTuple):
    """A Minute as it is stored."""

    number: int
    measures: bytes
    scores: bytes
    runs: bytes

    @classmethod
    def of(cls, minute: Minute) -> "Packed":
        # Neighbouring runs differ little, so their differences compress well.
        steps = np.diff(minute.runs, axis=0, prepend=0).T.astype("<i4")
        runs = zlib.compress(steps.tobytes(), 1)
        return cls(minute.number, minute.measures.tobytes(), minute.scores.tobytes(), runs)

    def minute(self) -> Minute:
        measures = np.frombuffer(self.measures, MEASURES)
        scores = np.frombuffer(self.scores, "<f2").reshape(len(measures), -1)
        steps = np.frombuffer(self.runs and zlib.decompress(self.runs), "<i4").reshape(3, -1)
        return Minute(self.number, measures, scores, steps.T.cumsum(axis=0))


class Store:
    """A recording counts once it has a status. Whatever has none is dropped on opening."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.execute = database.execute
        self._database = database

    def setting(self, key: str) -> Any:
        row = self.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
        return row and json.loads(row[0])

    def keep_setting(self, key: str, value: Any) -> None:
        self.execute("REPLACE INTO settings VALUES (?, ?)", (key, json.dumps(value)))

    def recordings(self) -> Iterator[Stored]:
        for row in self.execute("SELECT * FROM recordings WHERE status NOT NULL"):
            number, name, within, source, stamp, modified_ns, *outcome, start, origin, serial = row
            item = Input(name, within, os.fsdecode(source), stamp, modified_ns)
            clock = Clock(start and datetime.fromisoformat(start), origin, serial)
            yield Stored(number, item, Outcome._make([*outcome, clock]))

    def minutes(self, recording: int, with_runs: bool = False) -> Iterator[Minute]:
        runs = "runs" if with_runs else "x''"
        query = f"SELECT number, measures, scores, {runs} FROM minutes WHERE recording = ?"
        rows = self.execute(f"{query} ORDER BY number", (recording,))
        return (Packed(*row).minute() for row in rows)

    def minute(self, recording: int, number: int) -> Minute:
        query = "SELECT measures, scores, runs FROM minutes WHERE recording = ? AND number = ?"
        if row := self.execute(query, (recording, number)).fetchone():
            return Packed(number, *row).minute()
        classes = len(self.setting("analysis")["model"]["classes"])
        return Minute(number, np.zeros(0, MEASURES), np.zeros((0, classes)), np.zeros((0, 3), int))

    def begin(self) -> int:
        return self.execute("INSERT INTO recordings DEFAULT VALUES").lastrowid or 0

    def add(self, recording: int, minute: Packed) -> None:
        self.execute("INSERT INTO minutes VALUES (?, ?, ?, ?, ?)", (recording, *minute))

    def finish(self, recording: int, item: Input, outcome: Outcome) -> None:
        """It replaces what was at its path, unless that came from another recorder's card."""
        clock = outcome.clock
        anonymous = not clock.recorder and outcome.status != "failed"
        with self.transaction():
            self.execute(
                "DELETE FROM recordings WHERE source = ? AND (? OR recorder IN ('', ?))",
                (os.fsencode(item.source), anonymous, clock.recorder),
            )
            self.move(recording, item)
            start = clock.start and clock.start.isoformat()
            self.execute(
                "UPDATE recordings SET (status, message, duration_s, analysed_s, sample_rate,"
                " channels, digest, start_time, clock_source, recorder) = (?,?,?,?,?,?,?,?,?,?)"
                " WHERE id = ?",
                (*outcome[:-1], start, clock.source, clock.recorder, recording),
            )

    def move(self, recording: int, item: Input) -> None:
        source = os.fsencode(item.source)
        self.execute(
            "UPDATE recordings SET (name, within, source, stamp, modified_ns) = (?,?,?,?,?)"
            " WHERE id = ?",
            (item.name, item.within, source, item.stamp, item.modified_ns, recording),
        )

    def discard(self, recording: int) -> None:
        self.execute("DELETE FROM recordings WHERE id = ?", (recording,))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN")
        with self._database:
            yield


@contextmanager
def open_results(folder: Path) -> Iterator[Store]:
    """The store of a folder that predict has filled."""
    if not (folder / STORE_NAME).is_file():
        raise BirdsegError(f"{folder}: has no {STORE_NAME}; give a folder that predict has filled")
    with open_store(folder) as store:
        if not store.setting("analysis"):
            raise BirdsegError(f"{folder}: holds no results yet")
        yield store


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """Opens or starts the folder's store, and keeps any other run out of it."""
    path = folder / STORE_NAME
    try:
        with closing(sqlite3.connect(path, timeout=1, isolation_level=None)) as database:
            # Holding the lock also lets WAL work on network drives.
            database.execute("PRAGMA locking_mode=EXCLUSIVE")
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise BirdsegError(f"{path}: written by a newer birdseg; upgrade to open it")
            for pragma in "journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON":
                database.execute(f"PRAGMA {pragma}")
            if version == 0:
                database.executescript(_SCHEMA)
            database.execute("DELETE FROM recordings WHERE status IS NULL")
            yield Store(database)
            database.execute("PRAGMA journal_mode=DELETE")  # opens from read-only media too
    except sqlite3.DatabaseError as error:
        advice = {
            "SQLITE_BUSY": "; another birdseg is using this folder",
            "SQLITE_FULL": "; make room, and repeat the command to resume",
            "SQLITE_IOERR_WRITE": "; if the disk is full, make room and repeat the command",
        }.get(getattr(error, "sqlite_errorname", ""), "")
        raise BirdsegError(f"{path}: {error}{advice}") from None
