"""Finding the recordings under the paths that a user gave."""

import hashlib
import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from birdseg.audio import SUFFIXES
from birdseg.errors import BirdsegError
from birdseg.files import files_under
from birdseg.output_names import REPORT_FOLDER, SOUNDS_FOLDER, STORE_NAME

SAMPLE_BYTES = 4096


@dataclass(frozen=True, slots=True)
class Input:
    name: str  # its path as the user would recognise it, as text for the tables
    within: str  # the part of that under the folder that was given
    source: str  # absolute, with links followed
    stamp: str  # its size and a hash of two samples, which a move or a copy leaves alone
    modified_ns: int


def find_inputs(paths: Sequence[Path]) -> list[Input]:
    """Folders are searched recursively. A file that is reached twice counts once."""
    inputs: dict[str, Input] = {}
    for given in paths:
        if not given.exists():
            raise BirdsegError(f"{given}: no such file or folder")
        found = None
        for found in _recordings_under(given) if given.is_dir() else [given]:
            if (source := os.path.realpath(found)) not in inputs:
                within = "/".join(found.parts[len(given.parts) :]) or found.name
                names = as_text(found.as_posix()), as_text(within)
                inputs[source] = Input(*names, source, *stamp_of(source))
        if found is None:
            raise BirdsegError(f"{given}: holds no recordings ({', '.join(sorted(SUFFIXES))})")
    return list(inputs.values())


def stamp_of(path: str) -> tuple[str, int]:
    """With the time it was modified. Two recorders on one schedule agree in name, size and time."""
    try:
        if stat.S_ISREG((status := os.stat(path)).st_mode):
            with open(path, "rb", buffering=0) as file:
                sample = file.read(SAMPLE_BYTES)
                file.seek(status.st_size // 2)
                sample += file.read(SAMPLE_BYTES)
            return f"{status.st_size} {hashlib.sha256(sample).hexdigest()[:16]}", status.st_mtime_ns
    except OSError:
        pass  # its analysis will fail, and say why
    return "0 unreadable", 0


def size_of(item: Input) -> int:
    return int(item.stamp.split()[0])


def as_text(name: str) -> str:
    """A file's name may hold bytes that aren't UTF-8. They are shown as escapes."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def _recordings_under(folder: Path) -> Iterator[Path]:
    """A subfolder that can't be read comes last, so that it gets a row that says so."""

    @cache
    def holds_exports(parent: Path) -> bool:
        if parent == folder:
            return False
        has_sounds = parent.name in (SOUNDS_FOLDER, REPORT_FOLDER)
        is_ours = has_sounds and os.path.exists(parent.with_name(STORE_NAME))
        return is_ours or holds_exports(parent.parent)

    errors: list[OSError] = []
    for path in files_under(folder, errors.append):
        if path.suffix.lower() in SUFFIXES and not holds_exports(path.parent):
            yield path
    yield from (Path(error.filename) for error in errors)
