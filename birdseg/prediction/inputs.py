"""Finding the recordings under the paths that a user gave."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from birdseg.audio import SUFFIXES
from birdseg.errors import BirdsegError
from birdseg.files import files_under


@dataclass(frozen=True)
class Input:
    path: Path  # as the user would recognise it
    name: str  # the same, as text for the tables
    source: str  # absolute, with links followed
    stamp: str  # changes when the file does


def find_inputs(paths: Sequence[Path]) -> list[Input]:
    """Folders are searched recursively. A file that is reached twice counts once."""
    inputs: dict[str, Input] = {}
    for given in paths:
        if not given.exists():
            raise BirdsegError(f"{given}: no such file or folder")
        found = sorted(_recordings_under(given)) if given.is_dir() else [given]
        if not found:
            raise BirdsegError(f"{given}: holds no recordings ({', '.join(sorted(SUFFIXES))})")
        for path in found:
            source = as_text(os.path.realpath(path))
            status = path.stat() if path.exists() else path.lstat()
            stamp = f"{status.st_size} {status.st_mtime_ns}"
            inputs.setdefault(source, Input(path, as_text(path.as_posix()), source, stamp))
    return list(inputs.values())


def as_text(name: str) -> str:
    """A file's name may hold bytes that aren't UTF-8. They are shown as escapes."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def _recordings_under(folder: Path) -> Iterator[Path]:
    return (path for path in files_under(folder) if path.suffix.lower() in SUFFIXES)
