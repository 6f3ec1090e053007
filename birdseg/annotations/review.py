"""Review files: a person's verdicts on a model's syllables. docs/formats.md gives the layout."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from birdseg.annotations import NOT_BIRD, UNKNOWN, Outline
from birdseg.annotations.sheet import Entry
from birdseg.errors import BirdsegError
from birdseg.grid import Grid

FORMAT, FORMAT_VERSION = "birdseg review", 1
VERDICTS = "right", "renamed", "not a bird", "unsure", "cleared"
RIGHT, RENAMED, NO_BIRD, UNSURE, CLEARED = VERDICTS


@dataclass(frozen=True)
class Decision:
    key: str  # of the syllable. Another engine may give it to another, with other pixels.
    file: str
    digest: str  # of that file
    channel: int | None
    suggested: str
    outline: Outline
    verdict: str
    label: str  # the species, if it was renamed
    decided_at: str
    is_audit: bool  # it was asked about at random, not picked out

    @property
    def species(self) -> str:
        return {RIGHT: self.suggested, NO_BIRD: NOT_BIRD}.get(self.verdict, self.label or UNKNOWN)

    def entry(self) -> Entry:
        grid, (rows, firsts, stops) = self.outline.grid, zip(*self.outline.runs, strict=True)
        span_s = grid.edge_s(min(firsts)), grid.edge_s(max(stops))
        band_hz = grid.edge_hz(min(rows)), grid.edge_hz(max(rows) + 1)
        return Entry(0, self.species, self.file, span_s, band_hz, self.channel, self.outline)


def is_review(path: Path) -> bool:
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(200)


def read_review(path: Path) -> list[Decision]:
    try:
        review = json.loads(path.read_bytes())
        if review["format_version"] > FORMAT_VERSION:
            raise BirdsegError(f"{path}: written by a newer birdseg; upgrade to read it")
        grid = Grid(*(_whole(review["grid"][key], 1) for key in ("sample_rate", "fft_size", "hop")))
        return [_decision(record, grid) for record in review["decisions"]]
    except (ValueError, KeyError, TypeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise BirdsegError(f"{path}: damaged, or not a review file: {cause}") from None


def latest(decisions: Iterable[Decision]) -> list[Decision]:
    """Oldest first. Saving again repeats earlier decisions, and may change them."""
    last: dict[object, Decision] = {}
    for each in sorted(decisions, key=lambda each: each.decided_at):
        last.pop(syllable := (each.key, each.outline.runs), None)
        last[syllable] = each
    return [each for each in last.values() if each.verdict != CLEARED]


def heading(grid: Grid) -> dict[str, Any]:
    """All of a file but its decisions."""
    return {"format": FORMAT, "format_version": FORMAT_VERSION, "grid": asdict(grid)}


def write_review(path: Path, grid: Grid, records: Sequence[dict[str, Any]]) -> None:
    path.write_text(json.dumps({**heading(grid), "decisions": records}), encoding="utf-8")


def _decision(record: dict[str, Any], grid: Grid) -> Decision:
    runs = tuple((_whole(row), _whole(first), _whole(stop)) for row, first, stop in record["runs"])
    if not runs or any(row >= grid.bins or stop <= first for row, first, stop in runs):
        raise ValueError(f"the runs of {record['key']} are not pixels of its grid")
    if record["verdict"] not in VERDICTS:
        raise ValueError(f"{record['verdict']!r} is none of {', '.join(VERDICTS)}")
    key, file, digest, suggested, verdict, decided_at = (
        str(record[key]) for key in ("key", "file", "digest", "suggested", "verdict", "decided_at")
    )
    channel, label = record["channel"] and _whole(record["channel"], 1), record.get("label") or ""
    syllable = key, file, digest, channel, suggested, Outline(grid, runs)
    return Decision(*syllable, verdict, str(label), decided_at, record.get("audit") is True)


def _whole(value: Any, least: int = 0) -> int:
    if not isinstance(value, int) or not least <= value < math.pow(2, 40):
        raise ValueError(f"{value!r} is not a whole number from {least}")
    return value
