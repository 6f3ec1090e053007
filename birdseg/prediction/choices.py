"""The choices that shape the tables. They can change at any time, with no audio read again."""

import math
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from birdseg.annotations.tables import plain_name, read_rows
from birdseg.bouts import USUAL_GAP_S
from birdseg.calibration import Calibration, threshold_for
from birdseg.clock import utc_offset
from birdseg.errors import BirdsegError
from birdseg.files import label_key
from birdseg.prediction.store import Store
from birdseg.presence import Naming, classes_by_key

FORMATS = "parquet", "raven", "audacity", "masks", "sounds"
_FRACTION = re.compile(r"0?[.,]\d+")


@dataclass(frozen=True)
class Request:
    """What the command asks for. None keeps the folder's earlier choice."""

    species: str | None = None  # "all", or a file
    threshold: float | None = None
    min_bird_score: float | None = None
    bout_gap_s: float | None = None
    utc_offsets: Sequence[str] | None = None
    formats: Sequence[str] = ()
    precision: float | None = None

    def __post_init__(self) -> None:
        for flag, value, highest in (
            ("--threshold", self.threshold, 1),
            ("--precision", self.precision, 1),
            ("--min-bird-score", self.min_bird_score, 1),
            ("--bout-gap", self.bout_gap_s, 3600),
        ):
            if value is not None and not 0 <= value <= highest:
                raise BirdsegError(f"{flag} must be from 0 to {highest}, not {value:g}")
        if self.threshold is not None and self.precision is not None:
            raise BirdsegError("give --threshold or --precision, not both: one sets the other")
        if others := [name for name in self.formats if name not in FORMATS]:
            raise BirdsegError(f"--format takes {', '.join(FORMATS)}, not {others[0]!r}")
        for text in self.utc_offsets or ():
            try:
                utc_offset(text.rpartition("=")[2])
            except ValueError as error:
                raise BirdsegError(f"--utc-offset: {error}") from None


@dataclass(frozen=True)
class Choices:
    threshold: float
    species: dict[str, float | None] | None = None  # those that may occur, with own thresholds
    min_bird_score: float = 0.0
    bout_gap_s: float = USUAL_GAP_S
    utc_offsets: Sequence[str] = field(default_factory=list)  # [PATTERN=]OFFSET
    precision: float | None = None  # what the threshold was chosen for

    def naming(self, classes: Sequence[str]) -> Naming:
        own = [None if self.species is None else self.species.get(c, math.inf) for c in classes]
        return Naming(classes, [self.threshold if value is None else value for value in own])


def chosen(store: Store, request: Request) -> Choices:
    """The folder remembers them, so that a later command can't drop a species list by omission."""
    model, earlier = store.setting("analysis")["model"], store.setting("choices") or {}
    changes: dict[str, Any] = {k: v for k, v in asdict(request).items() if v is not None}
    del changes["formats"]
    if request.species is not None:
        is_all = request.species == "all"
        changes["species"] = None if is_all else read_species(request.species, model["classes"])
    if request.threshold is not None:
        changes["precision"] = None
    elif request.precision is not None:
        calibration = model.get("calibration") and Calibration(**model["calibration"])
        changes["threshold"] = threshold_for(calibration, request.precision)
    changes = earlier | changes
    store.keep_setting("choices", changes)
    usual = Choices(model["thresholds"]["species"], {} if model.get("region") else None)
    return replace(usual, **changes)


def read_species(file: str, classes: Sequence[str]) -> dict[str, float | None]:
    """A list or a table, with the names in any column, and maybe a column headed "threshold"."""
    rows, known = read_rows(Path(file)), classes_by_key(classes)
    species: dict[str, float | None] = {}
    column, others = None, []
    for row in rows:
        # BirdNET's lists put the common name after an underscore.
        parts = [part for cell in row.cells for part in (cell, cell.partition("_")[0])]
        names = [known[key] for key in map(label_key, parts) if key in known]
        if not names and "threshold" in (header := list(map(plain_name, row.cells))):
            column = header.index("threshold")
        elif not names:
            others.append(row)
        elif column is None and any(map(_FRACTION.fullmatch, row.cells)):
            raise row.error('if this number is a threshold, head its column "threshold"')
        for name in names:
            value = row.number(column) if column is not None and row.text(column) else None
            if value is not None and not 0 <= value <= 1:
                raise row.error(f"a threshold must be from 0 to 1, not {value:g}")
            if species.setdefault(name, value) != value:
                raise row.error(f"{name} is listed twice, with different thresholds")
    if not species:
        has = f"such as {classes[0]}" if classes else "as it only tells birds from background"
        raise BirdsegError(f"{file}: names none of the model's species, {has}")
    print(f"{file} names {len(species)} of the model's {len(classes)} species.")
    unlisted = [name for name in classes if name not in species]
    for row in others:
        for cell in row.cells:
            if near := get_close_matches(cell.capitalize(), unlisted, 1, cutoff=0.85):
                print(f"{file}, line {row.line}: {cell!r} is not the model's {near[0]!r}")
    return species
