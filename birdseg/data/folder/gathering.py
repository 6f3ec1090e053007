"""Reading every annotation file under a folder, and sorting what they say by recording."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from birdseg import audio
from birdseg.annotations import NOT_SPECIES, painted, reading
from birdseg.annotations.review import UNSURE, Decision, is_review, latest, read_review
from birdseg.annotations.sheet import Entry, Sheet
from birdseg.data.folder.labels import usual_meaning
from birdseg.data.folder.matching import AudioIndex
from birdseg.data.folder.placing import Placed
from birdseg.data.folder.problems import Problems
from birdseg.data.folder.settings import FolderSettings
from birdseg.errors import BirdsegError
from birdseg.files import digest_of, files_under, folded, label_key
from birdseg.output_names import CHECKPOINT, EXPORT_FOLDERS, REPORT_FOLDER, STORE_NAME, TABLES

PALETTE = "palette.csv"
DRAWINGS_MARK = ".birdseg-drawings"
OUTPUT_MARKS = STORE_NAME, "model.pt", CHECKPOINT, "metrics.json", DRAWINGS_MARK
UNREAD_SUFFIXES = frozenset({".xlsx", ".xls", ".ods"})
_SPECIES_PARENTS = "species", "by species"
_NOT_SPECIES_FOLDERS = "audio", "wav", "wavs", "recordings", "data", "train", "test", "validation"


@dataclass
class Gathered:
    """Recordings go by their paths."""

    recordings: list[Path]
    entries: dict[Path, list[Placed]] = field(default_factory=lambda: defaultdict(list))
    with_table: set[Path] = field(default_factory=set)
    pictures: dict[Path, list[Path]] = field(default_factory=lambda: defaultdict(list))
    palette: painted.Palette = field(default_factory=dict)
    sites: dict[Path, str] = field(default_factory=dict)
    species_folders: dict[Path, Path] = field(default_factory=dict)
    sheets: dict[Path, Sheet] = field(default_factory=dict)


def gather(root: Path, settings: FolderSettings, problems: Problems) -> Gathered:
    everything = list(files_under(root))
    files = _without_outputs(everything, root, problems)
    found = Gathered([path for path in files if path.suffix.lower() in audio.SUFFIXES])
    index = AudioIndex(root, found.recordings)
    for path in files:
        suffix = path.suffix.lower()
        with problems.catching(path):
            if folded(path.name) == PALETTE:
                _add_palette(found, path)
            elif suffix in reading.SUFFIXES:
                _add_sheet(found, path, index, settings, problems)
            elif suffix in painted.SUFFIXES and (recording := index.named_like(path)):
                found.pictures[recording].append(path)
            elif suffix in painted.SUFFIXES:
                problems.note(path, None, "no recording has this picture's name; left out")
            elif suffix in UNREAD_SUFFIXES:
                problems.note(path, None, "workbooks are not read; save it as CSV UTF-8")
    reviews: dict[Decision, Path] = {}
    for path in filter(is_review, everything):  # people's work, even among birdseg's output
        with problems.catching(path):
            reviews |= dict.fromkeys(read_review(path), path)
    _add_species_folders(found, root, settings.subfolders, reviews, problems)
    _add_reviews(found, reviews, index, problems)
    return found


def _without_outputs(files: Sequence[Path], root: Path, problems: Problems) -> list[Path]:
    """A model must not learn from its own predictions, just because they were saved nearby."""
    folders = {path.parent for path in files}
    outputs = {f for f in folders for mark in OUTPUT_MARKS if (f / mark).exists()} - {root}
    for folder in sorted(outputs):
        if outputs.isdisjoint(folder.parents):
            problems.note(folder, None, "holds birdseg's own output; left out")
    if (root / STORE_NAME).exists():
        problems.note(root, None, "holds birdseg's predictions, whose tables are left out")
        files = [path for path in files if path.parent != root or path.stem not in TABLES]
        outputs |= {root / name for name in (*EXPORT_FOLDERS, REPORT_FOLDER)}
    return [path for path in files if outputs.isdisjoint(path.parents)]


def _add_palette(found: Gathered, path: Path) -> None:
    for colour, label in painted.read_palette(path).items():
        if label_key(found.palette.setdefault(colour, label)) != label_key(label):
            raise BirdsegError(f"another palette gives {label}'s colour to {found.palette[colour]}")


def _add_sheet(
    found: Gathered, path: Path, index: AudioIndex, settings: FolderSettings, problems: Problems
) -> None:
    sheet = reading.read_sheet(path, settings.label_column)
    if sheet is None:
        message = "neither a header that names its columns, such as start_s, nor Audacity labels"
        if index.named_like(path):
            raise BirdsegError(message)
        problems.note(path, None, f"not annotations: {message}")
        return
    found.sheets[path] = sheet
    for line, remark in sheet.remarks:
        problems.note(path, line, remark)
    own = None
    if not sheet.names_recordings or any(entry.recording is None for entry in sheet.entries):
        if own := index.named_like(path):
            found.with_table.add(own)
        else:
            count = sum(entry.recording is None for entry in sheet.entries)
            message = f"no recording has this file's name; its {count} annotations are left out"
            problems.note(path, None, message)

    first_lines = {e.recording: e.line for e in reversed(sheet.entries)}
    first_lines |= {name: line for line, name, _ in reversed(sheet.sites)}

    @cache
    def matched(name: str) -> Path | None:
        with problems.catching(path, first_lines[name]):
            if recording := index.named_in(path, name):
                return recording
            problems.note(path, first_lines[name], f"{name} is not here; its rows are left out")
        return None

    for entry in sheet.entries:
        if recording := matched(entry.recording) if entry.recording else own:
            found.entries[recording].append((path, entry))
    for line, name, site in sheet.sites:
        if (recording := matched(name)) and found.sites.setdefault(
            recording, label_key(site)
        ) != label_key(site):
            raise BirdsegError(f"{path}, line {line}: {name} is already at another site")


def _add_reviews(
    found: Gathered, origins: Mapping[Decision, Path], index: AudioIndex, problems: Problems
) -> None:
    found.sheets |= {path: Sheet("review", names_recordings=True) for path in origins.values()}

    @cache
    def matched(path: Path, name: str, digest: str) -> Path | None:
        # An outline fits only the very sound that it was drawn on.
        namesakes = index.called(name)
        if not (same := next((each for each in namesakes if digest_of(each) == digest), None)):
            cause = "is not the file that was reviewed" if namesakes else "is not here"
            problems.note(path, None, f"{name} {cause}; its syllables are left out")
        return same

    # Where two models outlined one sound, the later verdict is painted over the earlier.
    for decision in latest(origins):
        path = origins[decision]
        if decision.verdict != UNSURE and (same := matched(path, decision.file, decision.digest)):
            found.sheets[path].entries.append(entry := decision.entry())
            found.entries[same].append((path, entry))


def _add_species_folders(
    found: Gathered, root: Path, subfolders: str, reviews: Collection[Decision], problems: Problems
) -> None:
    """A folder's name tags the recordings under it, if it can be told from a site's."""
    if subfolders == "sites":
        return
    labels = {label_key(e.label) for placed in found.entries.values() for _, e in placed}
    nothing_else = not found.sheets or all(
        not sheet.entries and sheet.sites for sheet in found.sheets.values()
    )
    nothing_else = nothing_else and not found.pictures
    # A review of a season's sites names none of them. One that adds to species folders does.
    reviewed = {label_key(name) for d in reviews for name in (d.suggested, d.species)}
    names = {label_key(name) for r in found.recordings for name in r.relative_to(root).parts[:-1]}
    if nothing_else and reviews and names.isdisjoint(reviewed - NOT_SPECIES):
        nothing_else = False
        if names and subfolders == "auto":
            message = (
                "subfolders are taken for sites; if they are species, add data.subfolders=species"
            )
            problems.note(root, None, message)

    def is_species(folder: Path) -> bool:
        key = label_key(folder.name)
        if key in _SPECIES_PARENTS or key in _NOT_SPECIES_FOLDERS:
            return False
        if subfolders == "species" or label_key(folder.parent.name) in _SPECIES_PARENTS:
            return True
        could_be = nothing_else and not any(map(str.isdigit, key)) and not key.startswith("site")
        return could_be or key in labels or usual_meaning(key) in ("no birds", "not a bird")

    for recording in found.recordings:
        folders = [root / parent for parent in reversed(recording.relative_to(root).parents[:-1])]
        if folder := next(filter(is_species, folders), None):
            found.species_folders[recording] = folder
            if recording not in found.entries and recording not in found.with_table:
                found.entries[recording].append((folder, Entry(0, folder.name)))
