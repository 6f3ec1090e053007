"""When a recording was made, as far as its name or header says."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import PurePath

from birdseg import riff

_DAY = r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<mark>[-_.]?)(?P<month>\d\d)(?P=mark)(?P<day>\d\d)"
_HOUR = r"(?P<hour>\d\d)[-_.:]?(?P<minute>\d\d)[-_.:]?(?P<second>\d\d)(?!\d)"
_ZONE = r"(?P<zone>Z|[-+]\d\d?(?::?\d\d)?)"
_DATE = re.compile(_DAY + r"(?=\D|\d{4}(?:\d\d)?(?!\d)|$)")
_IN_HEADER = rf"{_DAY}[T ]{_HOUR}(?:\.\d+)?{_ZONE}?"
# In 20240501_060000-0130, the tail may be a clip's number. So only ISO's "T" form gives a zone.
_ISO_NAME = rf"{_DAY}T{_HOUR}(?P<zone>Z(?![a-z])|[-+]\d{{4}}(?!\d))"
_NAMES = {
    "AudioMoth name": rf"^(?:[0-9A-F]{{16}}_)?{_DAY}_{_HOUR}T?$",
    "Song Meter name": rf"^(?:S[34][AU]|SM[AMU24]|2M[AMU]|.*_0\+1_).*?{_DAY}[_$]{_HOUR}",
    "name": rf"{_DAY}[-_T $]?{_HOUR}",
}
_AUDIOMOTH = (
    rf"Recorded at {_HOUR} (?P<day>\d\d)/(?P<month>\d\d)/(?P<year>\d{{4}})(?: \(UTC{_ZONE}?\))?"
)
_WAMD_SERIAL, _WAMD_TIME = 2, 5


@dataclass(frozen=True)
class Clock:
    start: datetime | None = None  # has a zone only if the file states one
    source: str = ""
    recorder: str = ""  # its serial number


def read_clock(path: str, comment: str) -> Clock:
    """A header comes before a name. `comment` is the one that libsndfile finds, in any format."""
    chunks = riff.notes(path, b"LIST", b"guan", b"wamd")
    comment += chunks.get(b"LIST", b"").decode("latin-1")
    guano = chunks.get(b"guan", b"").decode("latin-1")
    wamd = dict(_wamd_fields(chunks.get(b"wamd", b"")))
    serial = re.search(r"(?m)(?:^Serial:|AudioMoth(?= [0-9A-F]{16})) *(\w+)", f"{comment}\n{guano}")
    recorder = serial[1] if serial else wamd.get(_WAMD_SERIAL, "").strip("\0 ")
    stem = PurePath(path).stem
    for source, pattern, text in (
        # OpenSoundscape moves this time when it trims a clip, but not the recorder's comment.
        ("OpenSoundscape header", f'"recording_start_time": "{_IN_HEADER}', comment),
        ("AudioMoth header", _AUDIOMOTH, comment),
        ("GUANO header", f"(?m)^ *Timestamp: *{_IN_HEADER}", guano),
        ("Song Meter header", _IN_HEADER, wamd.get(_WAMD_TIME, "")),
        ("name", _ISO_NAME, stem),
        *((source, pattern, stem) for source, pattern in _NAMES.items()),
    ):
        for match in re.finditer(pattern, text):
            with suppress(ValueError):
                keys = "year", "month", "day", "hour", "minute", "second"
                year, month, day, hour, minute, second = (int(match[key]) for key in keys)
                zone = match.groupdict().get("zone") or ("Z" if "(UTC)" in match[0] else None)
                offset = utc_offset(zone) if zone else None
                start = datetime(year, month, day, hour, minute, second, tzinfo=offset)
                return Clock(start, source, recorder)
    # Early AudioMoths name a file by its Unix time, in hexadecimal: here, from 2016 to 2029.
    if re.fullmatch(r"(5[7-9A-F]|6[0-9A-F])[0-9A-F]{6}", stem) and not stem.isdecimal():
        return Clock(datetime.fromtimestamp(int(stem, 16), UTC), "AudioMoth name", recorder)
    return Clock(recorder=recorder)


def utc_offset(text: str) -> timezone:
    """From Z, UTC, +2, UTC-5, +0530 or -03:30."""
    match = re.fullmatch(r"Z|UTC|(?:UTC)?([-+]?)(\d\d?)(?::?([0-5]\d))?", text.strip().upper())
    if not match or int(match[2] or 0) > 14:
        raise ValueError(f"{text!r} is not an offset from UTC, such as UTC+2 or UTC-3:30")
    size = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
    return timezone(-size if match[1] == "-" else size)


def date_in_name(path: str) -> date | None:
    """The file's own name comes first, then its folders', from the nearest."""
    for part in reversed(PurePath(path).parts):
        for year, _, month, day in _DATE.findall(part):
            with suppress(ValueError):
                return date(int(year), int(month), int(day))
    return None


def _wamd_fields(chunk: bytes) -> Iterator[tuple[int, str]]:
    """Wildlife Acoustics' notes: each is a 16-bit number, a 32-bit length and the text."""
    at = 0
    while at + 6 <= len(chunk):
        stop = at + 6 + int.from_bytes(chunk[at + 2 : at + 6], "little")
        yield int.from_bytes(chunk[at : at + 2], "little"), chunk[at + 6 : stop].decode("latin-1")
        at = stop
