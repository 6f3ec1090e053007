"""Finding files, comparing their names, and writing them safely."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_SYSTEM_FOLDERS = "System Volume Information", "$RECYCLE.BIN", "lost+found", "__MACOSX", "@eaDir"


def _refuse(error: OSError) -> None:
    raise error


def files_under(folder: Path, unreadable: Callable[[OSError], None] = _refuse) -> Iterator[Path]:
    """In order, through links, and without hidden names such as ._ companions and .Trashes."""
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(
            n for n in folders if not n.startswith(".") and n not in _SYSTEM_FOLDERS
        )
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def digest_of(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def folded(name: str) -> str:
    """Equal for names that differ only in case, or in how a system spells their accents."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def label_key(label: str) -> str:
    return " ".join(folded(unicodedata.normalize("NFKC", label)).replace("_", " ").split())


def by_number(name: str) -> tuple[str, str]:
    """A key that sorts plot2 before plot10, and keeps a folder's files together."""
    return re.sub(r"[0-9]+", lambda n: n[0].zfill(20), name.casefold()).replace("/", "\0"), name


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
