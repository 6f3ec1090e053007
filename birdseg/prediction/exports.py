"""Keeping each recording's exported files up to date, and never touching one that was edited."""

import hashlib
import json
import os
import posixpath
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PureWindowsPath

from tqdm import tqdm

from birdseg.errors import BirdsegError
from birdseg.files import digest_of, folded
from birdseg.output_names import SOUNDS_FOLDER
from birdseg.prediction import export_formats as formats
from birdseg.prediction.results import Recording, Results

Exporter = Callable[[Results, Recording], Iterator[formats.File]]
EXPORTERS: dict[str, Exporter] = {
    "raven": formats.raven_table,
    "audacity": formats.audacity_labels,
    "masks": formats.masks,
    SOUNDS_FOLDER: formats.sounds,
}
SHARED = 0  # in place of a recording's id, for a file that serves them all


def write_exports(results: Results, out: Path, wanted: Sequence[str]) -> int:
    """Also those exported before, unless their folder was deleted. Returns the exit status."""
    earlier = {kind for (kind,) in results.store.execute("SELECT DISTINCT format FROM exports")}
    kinds = [k for k in EXPORTERS if k in wanted or (k in earlier and (out / k).is_dir())]
    analysed = list(results.analysed.values())
    failures = 0
    for kind in kinds:
        folder = _Folder(results, out, kind)
        stems = dict(zip((r.stored.id for r in analysed), _stems(analysed), strict=True))
        folder.remove_all_but({SHARED, *stems})
        if kind == "masks":
            folder.update(SHARED, "", formats.palette(results))
        for recording in tqdm(analysed, kind.capitalize(), leave=False, delay=1, disable=None):
            number = recording.stored.id
            try:
                folder.update(number, stems[number], EXPORTERS[kind](results, recording))
            except BirdsegError as error:
                failures += 1
                tqdm.write(f"No {kind} for {recording.file}: {error}", sys.stderr)
        if folder.edited:
            print(
                f"Files in {out / kind} that were edited, and so left as they are: "
                f"{len(folder.edited)}, such as {folder.edited[0]}"
            )
    return int(failures > 0)


class _Folder:
    """The store keeps a hash of each file that was written, and of what it was made from."""

    def __init__(self, results: Results, out: Path, kind: str) -> None:
        self._store, self._out, self._kind = results.store, out, kind
        # Sounds don't depend on the species, so new thresholds need no audio.
        thresholds = [] if kind == SOUNDS_FOLDER else results.naming.thresholds.tolist()
        made_from = json.dumps([thresholds, results.choices.min_bird_score]).encode()
        self._choices = hashlib.sha256(made_from).hexdigest()[:16]
        self.edited: list[Path] = []

    def remove_all_but(self, recordings: set[int]) -> None:
        query = "SELECT path, recording FROM exports WHERE format = ?"
        for path in [
            p for p, r in self._store.execute(query, (self._kind,)) if r not in recordings
        ]:
            self._remove(path)

    def update(self, recording: int, stem: str, files: Iterator[formats.File]) -> None:
        recipe, execute = f"{self._choices} {stem}", self._store.execute
        query = "SELECT path, recipe FROM exports WHERE format = ? AND recording = ?"
        earlier = dict(execute(query, (self._kind, recording)).fetchall())
        if set(earlier.values()) == {recipe} and all((self._out / p).exists() for p in earlier):
            return
        own = "format = ? AND recording = ?"
        execute(f"UPDATE exports SET recipe = '' WHERE {own}", (self._kind, recording))
        for ending, write in files:
            self._write(path := f"{self._kind}/{stem}{ending}", write, recording)
            earlier.pop(path, None)
        for path in earlier:
            self._remove(path)
        execute(f"UPDATE exports SET recipe = ? WHERE {own}", (recipe, self._kind, recording))

    def _write(self, path: str, write: Callable[[Path], None], recording: int) -> None:
        (target := self._out / path).parent.mkdir(parents=True, exist_ok=True)
        draft = self._out / self._kind / ".part"
        try:
            write(draft)
            digest = digest_of(str(draft))
            if self._is_edited(path, digest):
                return
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        row = path, self._kind, recording, "", digest
        self._store.execute("REPLACE INTO exports VALUES (?, ?, ?, ?, ?)", row)

    def _remove(self, path: str) -> None:
        # The store may have come from someone else, and must not reach outside its folder.
        inside = path.startswith(f"{self._kind}/") and ".." not in PureWindowsPath(path).parts
        if inside and not self._is_edited(path):
            (self._out / path).unlink(missing_ok=True)
        self._store.execute("DELETE FROM exports WHERE path = ?", (path,))

    def _is_edited(self, path: str, *also_ours: str) -> bool:
        if not os.path.exists(target := self._out / path):
            return False
        row = self._store.execute("SELECT digest FROM exports WHERE path = ?", (path,)).fetchone()
        if is_edited := digest_of(str(target)) not in (*(row or ()), *also_ours):
            self.edited.append(target)
        return is_edited


def _stems(recordings: Sequence[Recording]) -> list[str]:
    """Each one's path under the folder that was given, or more of it if two would be the same."""
    stems = [_below(posixpath.splitext(r.stored.item.within)[0]) for r in recordings]
    for longer in (lambda r: _below(r.file), lambda r: f"{_below(r.file)}.{r.stored.id}"):
        counts = Counter(map(folded, stems))
        pairs = zip(stems, recordings, strict=True)
        stems = [longer(r) if counts[folded(stem)] > 1 else stem for stem, r in pairs]
    return stems


def _below(path: str) -> str:
    parts = PureWindowsPath(path).parts[bool(PureWindowsPath(path).anchor) :]
    return "/".join(part for part in parts if part != "..") or "recording"
