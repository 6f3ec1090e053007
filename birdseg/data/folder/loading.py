"""A surveyed folder as a data set."""

from dataclasses import replace
from statistics import median

from birdseg.annotations import NOT_SPECIES
from birdseg.bouts import USUAL_GAP_S
from birdseg.data.dataset import Dataset
from birdseg.data.folder.labels import RESERVED
from birdseg.data.folder.settings import FolderSettings
from birdseg.data.folder.survey import Survey, survey_folder
from birdseg.data.folders import existing_folder
from birdseg.data.splits import (
    cross_validated,
    held_out,
    species_in,
    split_off_validation,
)
from birdseg.errors import BirdsegError

# A folder with one of these in it is a public set, which has a reader of its own.
LAYOUTS = {"temporal_annotations_nips4b": "nips4bplus", "essential_data": "mlsp"}
SONG_S = 0.7  # marks that are usually longer than this are whole songs


def public_layout(root: str) -> str | None:
    folder = existing_folder(root)
    return next((name for mark, name in LAYOUTS.items() if (folder / mark).is_dir()), None)


def load(settings: FolderSettings) -> Dataset:
    if name := public_layout(settings.root):
        raise BirdsegError(f"{settings.root} is laid out as a public set; use data={name}")
    survey = survey_folder(settings)
    if stopping := [problem for problem in survey.problems if problem.stops_training]:
        others = (
            f" (and {len(stopping) - 1} more, which `birdseg inspect` lists)"
            if stopping[1:]
            else ""
        )
        raise BirdsegError(f"{stopping[0]}{others}")
    for line in survey.problems.lines(per_file=3):
        print(line)
    dataset = as_dataset(survey, settings)
    print(*survey.statements, *split_statements(survey, dataset), sep="\n")
    return dataset


def as_dataset(survey: Survey, settings: FolderSettings) -> Dataset:
    recordings = survey.recordings
    if not recordings:
        raise BirdsegError(
            f"{settings.root}: none of its {len(survey.unannotated)} recordings has annotations "
            "that can be used (docs/annotations.md lists the formats)"
        )
    classes = tuple(sorted({label for label, _ in survey.counts} - RESERVED))
    if settings.folds is not None:
        dataset = cross_validated(classes, recordings, settings.folds, settings.validation_share)
    else:
        # Validation comes first: a test part is taken only from what training can still spare.
        split = split_off_validation(recordings, [], settings.validation_share)
        if settings.test_share:
            share = min(0.9, settings.test_share * len(recordings) / len(split.train))
            train, test = held_out(split.train, share, loss=0)
            split = replace(split, train=train, test=test)
        dataset = Dataset(classes, split)
    events = [e for r in recordings for e in r.events or () if e.label not in NOT_SPECIES]
    songs = bool(events) and median(event.end_s - event.start_s for event in events) > SONG_S
    return replace(dataset, bout_gap_s=USUAL_GAP_S if songs else None, own_split=True)


def split_statements(survey: Survey, dataset: Dataset) -> list[str]:
    split, lines = dataset.split, []
    if survey.unannotated:
        count, first = len(survey.unannotated), next(iter(survey.unannotated))
        lines.append(f"Recordings with no annotations, and so not used: {count}, such as {first}.")
    if dataset.bout_gap_s:
        lines.append(f"The marks are songs, so syllables {USUAL_GAP_S} s apart are scored as one.")
    if dataset.folds:
        return [*lines, f"Cross-validated in {len(dataset.folds)} folds."]
    parts = {"training": split.train, "validation": split.validation, "test": split.test}
    lines.append(f"Recordings: {', '.join(f'{len(part)} {name}' for name, part in parts.items())}.")
    if not split.validation:
        lines.append(
            "No group can be spared for validation, so thresholds keep their usual values."
        )
    for name in "training", "validation":
        present = set().union(*map(species_in, parts[name]))
        if missing := [label for label in dataset.classes if label not in present]:
            lines.append(f"No {name} examples of: {', '.join(missing)}.")
    return lines
