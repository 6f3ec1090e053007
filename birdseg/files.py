"""Finding files, comparing their names, and writing them safely."""

import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def files_under(folder: Path) -> Iterator[Path]:
    """In order, through links, and without hidden names such as ._ companions and .Trashes."""

    def refuse(error: OSError) -> None:
        raise error

    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def folded(name: str) -> str:
    """Equal for names that differ only in case, or in how a system spells their accents."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which becomes `path` if all goes well: never half of a file."""
    draft = path.with_name(path.name + ".part")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
