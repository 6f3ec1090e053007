"""An annotation file's contents as written, before they are matched with any audio."""

import math
from dataclasses import dataclass, field

from birdseg.annotations import Outline
from birdseg.annotations.tables import Row

# No bird is this low, so a band that ends below it was written in other units.
LEAST_HIGH_HZ = 50.0


@dataclass(frozen=True)
class Entry:
    """A box, an interval, a point, a reviewed syllable or, with no times, a tag."""

    line: int
    label: str
    recording: str | None = None  # None is the recording that the file is named after
    span_s: tuple[float, float] | None = None
    band_hz: tuple[float, float] = (0.0, math.inf)
    channel: int | None = None
    outline: Outline | None = None

    @property
    def kind(self) -> str:
        if self.outline:
            return "syllable"
        if self.span_s is None:
            return "tag"
        if self.span_s[0] == self.span_s[1]:
            return "point"
        return "interval" if self.band_hz == (0, math.inf) else "box"


@dataclass
class Sheet:
    format: str
    entries: list[Entry] = field(default_factory=list)
    names_recordings: bool = False
    label_column: str | None = None
    sites: list[tuple[int, str, str]] = field(default_factory=list)  # line, recording and site
    remarks: list[tuple[int, str]] = field(default_factory=list)  # by line


def checked_span(row: Row, start_s: float, end_s: float) -> tuple[float, float]:
    if end_s < start_s:
        raise row.error(f"it ends at {end_s:g} s, before it starts at {start_s:g} s")
    return start_s, end_s


def checked_band(row: Row, low_hz: float | None, high_hz: float | None) -> tuple[float, float]:
    """A missing or negative frequency is unset, and so is a top of 0."""
    low_hz, high_hz = max(0.0, low_hz or 0.0), high_hz if high_hz and high_hz > 0 else math.inf
    if high_hz < LEAST_HIGH_HZ:
        raise row.error(
            f"a top frequency of {high_hz:g} Hz is too low for a bird. If these are kHz, put kHz "
            "in the columns' names; if they have thousands separators, remove them"
        )
    if high_hz < low_hz:
        raise row.error(f"its low frequency, {low_hz:g} Hz, is above its high one, {high_hz:g} Hz")
    return low_hz, high_hz
