"""Finding a data set's files."""

from collections.abc import Collection
from pathlib import Path

from birdseg.errors import BirdsegError


def existing_folder(path: str | Path) -> Path:
    folder = Path(path).expanduser()
    if not folder.is_dir():
        raise BirdsegError(f"{folder}: no such folder (docs/data.md shows the layout)")
    return folder


def files_by_stem(folder: Path, suffixes: Collection[str]) -> dict[str, Path]:
    """The folder's files of these kinds, in order, by case-folded name without the extension."""
    found: dict[str, Path] = {}
    for path in sorted(existing_folder(folder).iterdir()):
        if path.suffix.lower() in suffixes and not path.name.startswith("."):
            other = found.setdefault(path.stem.casefold(), path)
            if other != path:
                raise BirdsegError(f"{other} and {path} have the same name; keep one of them")
    if not found:
        raise BirdsegError(f"{folder}: holds no {' or '.join(sorted(suffixes))} files")
    return found


def recording_for(annotation: Path, stem: str, audio: dict[str, Path]) -> Path:
    if stem.casefold() not in audio:
        folder = next(iter(audio.values())).parent
        raise BirdsegError(f"{annotation}: its recording, {stem}, is not in {folder}")
    return audio[stem.casefold()]
