"""Finding the recording that an annotation belongs to."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from birdseg.audio import SUFFIXES
from birdseg.errors import BirdsegError
from birdseg.files import folded

_ENDING = re.compile(r"(\.[^.]*|[ _-](labels?|annotations?|selections?|masks?|boxes))$")


class AudioIndex:
    def __init__(self, root: Path, paths: Sequence[Path]) -> None:
        self._root = root
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            self._by_stem[folded(path.stem)].append(path)
        self._folders_with_audio = {folded(p.parent.name) for p in paths if p.parent != root}

    def named_like(self, annotation: Path) -> Path | None:
        """For `dawn.Table.1.selections.txt` or `dawn_labels.txt`, the recording `dawn`."""
        stem = folded(annotation.stem)
        while stem not in self._by_stem and _ENDING.search(stem):
            stem = _ENDING.sub("", stem)
        return self._nearest(self._by_stem.get(stem, []), annotation, ())

    def named_in(self, annotation: Path, written: str) -> Path | None:
        """For a name or path that a table gives, maybe from another computer."""
        path = PureWindowsPath(folded(written))  # takes both kinds of slash
        stem = path.stem if path.suffix in SUFFIXES else path.name
        found = self._by_stem.get(stem, [])
        # 20090703.1 and its like are stems already; x.wac is a recording that was converted.
        return self._nearest(found or self._by_stem.get(path.stem, []), annotation, path.parts)

    def called(self, written: str) -> list[Path]:
        """Every recording of that name, in any folder."""
        return self._by_stem.get(PureWindowsPath(folded(written)).stem, [])

    def _nearest(self, found: list[Path], annotation: Path, written: Sequence[str]) -> Path | None:
        own, given = self._folders(annotation), written[:-1]
        # Recorders at two sites write the same names. One site's labels never go to the other.
        folder = (given or own or [""])[-1]
        if folder in self._folders_with_audio:
            found = [path for path in found if folder in self._folders(path)]

        def closeness(path: Path) -> tuple[int, bool, int, bool]:
            theirs = self._folders(path)
            return (
                _shared(given[::-1], theirs[::-1]),
                own == theirs,
                _shared(own, theirs) + _shared(own[::-1], theirs[::-1]),
                folded(path.name) in written[-1:],
            )

        found = sorted(found, key=closeness, reverse=True)
        if len(found) > 1 and closeness(found[0]) == closeness(found[1]):
            raise BirdsegError(f"could belong to {found[0]} or to {found[1]}; rename or move one")
        return found[0] if found else None

    def _folders(self, path: Path) -> list[str]:
        return list(map(folded, path.relative_to(self._root).parts[:-1]))


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))
