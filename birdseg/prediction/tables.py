"""The tables, written from the store in one pass. docs/results.md describes their columns."""

import json
import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from birdseg import __version__
from birdseg.bouts import Bout, BoutStream
from birdseg.files import replacing
from birdseg.output_names import TABLES
from birdseg.prediction import counts
from birdseg.prediction.results import Recording, Results
from birdseg.prediction.table_files import PATH, TEXT, Columns, Table, table_files
from birdseg.presence import Presence
from birdseg.syllables import MINUTE_S, Minute

SECONDS, HERTZ, SCORE = "%.4f", "%.1f", "%.4f"
_SPAN = ("file", PATH), ("start_s", SECONDS), ("end_s", SECONDS)
_BOX = *_SPAN, ("low_hz", HERTZ), ("high_hz", HERTZ), ("species", TEXT), ("confidence", SCORE)
_MEASURED = {
    **{"id": "%d", "peak_hz": HERTZ, "time_5_s": SECONDS, "time_95_s": SECONDS},
    **{"freq_5_hz": HERTZ, "freq_95_hz": HERTZ, "snr_db": "%.1f", "bird_score": SCORE},
}
COLUMNS: dict[str, Columns] = {
    "syllables": (*_BOX, *_MEASURED.items(), ("duration_s", SECONDS), ("clock_time", TEXT)),
    "bouts": (*_BOX, ("syllables", "%d"), ("clock_time", TEXT)),
    "presence": (*_SPAN, ("species", TEXT), ("clock_time", TEXT)),
    "recordings": (
        *(("file", PATH), ("status", TEXT), ("duration_s", SECONDS), ("species", TEXT)),
        *(("message", TEXT), ("analysed_s", SECONDS), ("sample_rate", "%d"), ("channel", TEXT)),
        *((name, TEXT) for name in ("clock_time", "utc_offset", "clock_source", "recorder")),
    ),
    "scores": (("file", PATH),),
    "counts": counts.COLUMNS,
}
SETTINGS_NAME = "settings.json"
FILE_NAMES = SETTINGS_NAME, *(name + suffix for name in TABLES for suffix in (".csv", ".parquet"))


def write_tables(results: Results, folder: Path, parquet: bool) -> int:
    """Returns the number of syllables. Parquet files that are there already are kept up to date."""
    parquet = parquet or any((folder / f"{name}.parquet").exists() for name in COLUMNS)
    naming = results.naming
    listed = np.isfinite(naming.thresholds)
    scores = [*COLUMNS["scores"], *((name, "%.6g") for name in naming.labels[:-1][listed])]
    settings = {"birdseg": __version__, **results.analysis, **asdict(results.choices)}
    with ExitStack() as stack:
        draft = stack.enter_context(replacing(folder / SETTINGS_NAME))
        draft.write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")
        tables = {
            name: stack.enter_context(table_files(folder / name, columns, parquet))
            for name, columns in (COLUMNS | {"scores": scores}).items()
        }
        writer = _Writer(results, tables, listed)
        for recording in tqdm(results.recordings, "Tables", leave=False, delay=1, disable=None):
            writer.add(recording)
        writer.counts.write(tables["counts"])
    return writer.syllables


class _Writer:
    def __init__(self, results: Results, tables: dict[str, Table], listed: np.ndarray) -> None:
        self._results, self._tables, self._listed = results, tables, listed
        self.counts, self.syllables = counts.Counts(), 0

    def add(self, recording: Recording) -> None:
        outcome, species, channel = recording.stored.outcome, [], ""
        if outcome.status != "failed":
            presence = self._add_minutes(recording)
            species = presence.species(outcome.duration_s)
            scores = presence.scores(outcome.duration_s)[self._listed].tolist()
            self._tables["scores"].add_row(recording.file, *scores)
            channel = self._results.analysis["channel"] or ("mean" if outcome.channels > 1 else "1")
        self._tables["recordings"].add_row(
            *(recording.file, outcome.status, outcome.duration_s, ";".join(species)),
            *(outcome.message, outcome.analysed_s, outcome.sample_rate, str(channel)),
            recording.start.isoformat() if recording.start else "",
            *(recording.utc_offset, recording.clock_source, outcome.clock.recorder),
        )

    def _add_minutes(self, recording: Recording) -> Presence:
        naming, duration_s = self._results.naming, recording.stored.outcome.duration_s
        whole, bouts = Presence(naming), BoutStream(self._results.choices.bout_gap_s)
        starts = [float(MINUTE_S * number) for number in range(math.ceil(duration_s / MINUTE_S))]
        ends, lists = [*starts[1:], duration_s], [""] * len(starts)
        self.counts.begin(recording)
        for minute in self._results.minutes(recording):
            self._add_bouts(recording, bouts.add(self._add_syllables(recording, minute)))
            whole.include(presence := Presence.of(naming, minute))
            species = presence.species(ends[minute.number] - starts[minute.number])
            lists[minute.number] = ";".join(species)
            self.counts.add("minutes_present", [starts[minute.number]] * len(species), species)
        self._add_bouts(recording, bouts.finish())
        files = [recording.file] * len(starts)
        self._tables["presence"].add(files, starts, ends, lists, _clock_times(recording, starts))
        return whole

    def _add_syllables(self, recording: Recording, minute: Minute) -> list[Bout]:
        naming, measures = self._results.naming, minute.measures
        labels, confidence = naming.named(minute)
        box = [measures[name].tolist() for name in ("start_s", "end_s", "low_hz", "high_hz")]
        box += naming.labels[labels].tolist(), confidence.tolist()
        self._tables["syllables"].add(
            [recording.file] * len(labels),
            *box,
            *(measures[name].tolist() for name in _MEASURED),
            (measures["end_s"] - measures["start_s"]).tolist(),
            _clock_times(recording, box[0]),
        )
        self.counts.add("syllables", box[0], box[4])
        self.syllables += len(labels)
        return list(map(Bout, *box))

    def _add_bouts(self, recording: Recording, bouts: list[Bout]) -> None:
        columns = [[getattr(bout, name) for bout in bouts] for name, _ in COLUMNS["bouts"][1:-1]]
        files = [recording.file] * len(bouts)
        self._tables["bouts"].add(files, *columns, _clock_times(recording, columns[0]))
        self.counts.add("bouts", columns[0], columns[4])


def _clock_times(recording: Recording, times_s: Sequence[float]) -> list[str]:
    if recording.start is None:
        return [""] * len(times_s)
    start = recording.start.isoformat()
    times = np.datetime64(start[:19]) + np.rint(np.multiply(times_s, 1000)).astype("m8[ms]")
    return [time + start[19:] for time in np.datetime_as_string(times).tolist()]
