"""What training would read from a folder, with everything that is wrong there."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from tqdm import tqdm

from birdseg.annotations import Mask
from birdseg.annotations.sheet import Sheet
from birdseg.audio import Audio
from birdseg.data.dataset import Coverage, Recording
from birdseg.data.folder import masks
from birdseg.data.folder.gathering import Gathered, gather
from birdseg.data.folder.grouping import grouped, subfolder_sites
from birdseg.data.folder.labels import label_names, likely_typos
from birdseg.data.folder.placing import annotated, fitting
from birdseg.data.folder.problems import Problems
from birdseg.data.folder.settings import FolderSettings
from birdseg.data.folders import existing_folder
from birdseg.errors import BirdsegError
from birdseg.parallel import ordered_map

READINGS = {
    Coverage.STUDIED: "A sound outside the marks is none of these species, but may be a bird",
    Coverage.ALL_BIRDS: "Every bird was marked, so a sound outside the marks is not a bird",
    Coverage.MARKED: "Nothing is known outside the marks and the stretches labelled 'annotated'",
}


@dataclass
class Survey:
    recordings: list[Recording] = field(default_factory=list)  # the annotated ones
    unannotated: dict[str, float] = field(default_factory=dict)  # the others' lengths in seconds
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by label and kind
    sheets: dict[Path, Sheet] = field(default_factory=dict)
    problems: Problems = field(default_factory=Problems)
    statements: list[str] = field(default_factory=list)  # the choices made in reading it


def survey_folder(settings: FolderSettings) -> Survey:
    root, survey = existing_folder(settings.root), Survey()
    problems, coverage = survey.problems, Coverage(settings.coverage)
    found = gather(root, settings, problems)
    survey.sheets = found.sheets
    survey.statements.append(f"{READINGS[coverage]} (data.coverage={coverage}).")
    if folders := set(found.species_folders.values()):
        survey.statements.append(
            f"{len(folders)} subfolders are taken for species, such as {min(folders).name}. "
            "If they are places, add data.subfolders=sites."
        )
    marked = {*found.entries, *found.with_table, *found.pictures}
    recordings = dict(_decoded(root, [p for p in found.recordings if p in marked], problems))
    painted = _masks(found, recordings, settings, survey)

    typed = [entry.label for placed in found.entries.values() for _, entry in placed]
    typed += [label for _, mask in painted.values() for label in mask.painted_labels()]
    names = label_names(typed, settings)
    first_use: dict[str, tuple[Path, int]] = {}
    usable = {}
    for path, recording in recordings.items():
        given = [(f, replace(e, label=names[e.label])) for f, e in found.entries.get(path, ())]
        placed = list(fitting(recording, given, settings.model_rate / 2, problems))
        uses = [(entry.label, entry.kind, file, entry.line) for file, entry in placed]
        if path in painted:
            file, mask = painted[path]
            mask = replace(mask, labels=tuple(names.get(label, label) for label in mask.labels))
            recording = replace(recording, mask=mask)
            uses += [(label, "mask", file, 0) for label in mask.painted_labels()]
        # If none of its marks fit, they are likely another recording's, and prove no absence.
        if placed or recording.mask or (path in found.with_table and not given):
            with problems.catching(path):
                entries = [entry for _, entry in placed]
                usable[path] = annotated(recording, entries, path in found.with_table, coverage)
                for label, kind, file, line in uses:
                    survey.counts[label, kind] += 1
                    first_use.setdefault(label, (file, line))

    for path in found.recordings:
        if path not in usable:
            survey.unannotated[name := path.relative_to(root).as_posix()] = 0
            if path in recordings or path not in marked:
                with problems.catching(path, stops=False):
                    audio = Audio(path)
                    survey.unannotated[name] = audio.length / audio.sample_rate
    if any(sheet.format == "review" for sheet in found.sheets.values()):
        survey.statements.append("In a recording with only a review, other sounds are ignored.")
    _note_typos(survey, first_use)
    if usable := _without_copies(usable, problems):
        survey.recordings, sentence = _grouped(usable, found, root, settings.group)
        survey.statements.append(sentence)
    return survey


def _decoded(root: Path, paths: list[Path], problems: Problems) -> Iterator[tuple[Path, Recording]]:
    def read(path: Path) -> tuple[Recording | None, Problems]:
        own = Problems()
        with own.catching(path):
            audio = Audio(path)
            fingerprint = audio.fingerprint()
            if audio.damage:
                own.note(path, None, f"{audio.damage}; {audio.seconds_read:g} s of it are used")
            name = path.relative_to(root).as_posix()
            return Recording(name, path, audio.seconds_read, fingerprint), own
        return None, own

    results = tqdm(ordered_map(read, paths), "Reading", len(paths), leave=False, disable=None)
    for path, (recording, own) in zip(paths, results, strict=True):
        problems += own
        if recording:
            yield path, recording


def _masks(
    found: Gathered, recordings: Mapping[Path, Recording], settings: FolderSettings, survey: Survey
) -> dict[Path, tuple[Path, Mask]]:
    """For each painted recording, its picture and its mask."""
    painted: dict[Path, tuple[Path, Mask]] = {}
    for path, recording in recordings.items():
        for picture in found.pictures.get(path, ()):
            with survey.problems.catching(picture):
                if (mask := masks.read_mask(picture, recording, found.palette, settings)) is None:
                    message = "not white on black, red and blue, or in palette.csv's colours"
                    survey.problems.note(picture, None, f"{message}, so not a mask; left out")
                elif painted.setdefault(path, (picture, mask))[0] != picture:
                    raise BirdsegError(f"{painted[path][0]} is a mask of the same recording")
    lowest = settings.mask_lowest_row
    if painted and lowest == "auto":
        with survey.problems.catching(next(iter(painted.values()))[0]):
            lowest = masks.lowest_row([(recordings[p], mask) for p, (_, mask) in painted.items()])
            survey.statements.append(f"Masks fit their sound with 0 Hz at the {lowest}.")
    if lowest == "top":
        return {path: (file, masks.upside_down(mask)) for path, (file, mask) in painted.items()}
    return painted


def _note_typos(survey: Survey, first_use: Mapping[str, tuple[Path, int]]) -> None:
    totals: Counter[str] = Counter()
    for (label, _), count in survey.counts.items():
        totals[label] += count
    for rare, common in likely_typos(totals):
        message = f"{rare!r} ({totals[rare]}) may be a typo for {common!r} ({totals[common]})"
        survey.problems.note(*first_use[rare], f"{message}; data.rename can merge them")


def _without_copies(usable: Mapping[Path, Recording], problems: Problems) -> dict[Path, Recording]:
    """A clip that is filed under two species has both."""
    first: dict[str, Path] = {}
    kept = {}
    for path, recording in usable.items():
        original = first.setdefault(recording.fingerprint, path)
        if original == path:
            kept[path] = recording
            continue
        problems.note(path, None, f"the same sound as {original}, which gets its annotations")
        one = kept[original]
        both = {key: (getattr(one, key), getattr(recording, key)) for key in ("tags", "species")}
        unions = {key: a | b if a and b else a or b for key, (a, b) in both.items()}
        events = (
            tuple(dict.fromkeys([*(one.events or ()), *(recording.events or ())])) or one.events
        )
        kept[original] = replace(one, events=events, mask=one.mask or recording.mask, **unions)
    return kept


def _grouped(
    usable: Mapping[Path, Recording], found: Gathered, root: Path, choice: str
) -> tuple[list[Recording], str]:
    listed = {r.name: found.sites[path] for path, r in usable.items() if path in found.sites}
    # What lies above a species' folder only sorts the files. Sites may lie below it.
    folders = {
        r.name: path.relative_to(found.species_folders.get(path, root)).parts[:-1]
        for path, r in usable.items()
    }
    return grouped(list(usable.values()), listed, subfolder_sites(folders), choice)
