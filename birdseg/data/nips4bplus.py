"""NIPS4Bplus: recordings from France and Spain, with intervals labelled by species."""

from dataclasses import replace

from birdseg.annotations import NOT_BIRD, NOT_SPECIES
from birdseg.annotations.nips4b import read_class_list, read_intervals
from birdseg.audio import SUFFIXES
from birdseg.data.dataset import Dataset, Recording
from birdseg.data.folders import existing_folder, files_by_stem, recording_for
from birdseg.data.splits import split_off_validation
from birdseg.errors import BirdsegError


def load(
    root: str,
    folds: list[list[int]],
    test_fold: int | None,
    skip_folds: list[int],
    validation_share: float,
    tags_only: bool = False,
    without: list[str] | None = None,
) -> Dataset:
    """`folds` lists file numbers. An annotated recording that is in no fold is for training.

    The species `without` are no classes, and a recording with any of them is not trained on.
    """
    for fold in (test_fold or 0, *skip_folds):
        if not 0 <= fold < len(folds):
            raise BirdsegError(f"there is no fold {fold}: they run from 0 to {len(folds) - 1}")
    folder = existing_folder(root)
    audio = files_by_stem(folder / "train", SUFFIXES)
    labels = read_class_list(folder / "nips4b_birdchallenge_espece_list.csv")
    names, left_out = set(labels.values()) - NOT_SPECIES, set(without or ())
    if strangers := left_out - names:
        raise BirdsegError(f"data.without: {min(strangers)!r} is not in the data")
    skipped = {number for fold in skip_folds for number in folds[fold]}
    rest: list[Recording] = []
    test: list[Recording] = []
    for stem, path in files_by_stem(folder / "temporal_annotations_nips4b", {".csv"}).items():
        digits = stem.removeprefix("annotation_train")
        if not digits.isdecimal():
            raise BirdsegError(f"{path}: expected a name like annotation_train001.csv")
        if int(digits) in skipped:
            continue
        source = recording_for(path, f"nips4b_birds_trainfile{digits}", audio)
        recording, events = Recording.read(source.stem, source), read_intervals(path, labels)
        for event in events:
            if event.start_s > recording.duration_s:
                raise BirdsegError(
                    f"{path}: an interval starts at {event.start_s:g} s, but the recording ends "
                    f"at {recording.duration_s:g} s"
                )
        species = frozenset(event.label for event in events) - NOT_SPECIES
        recording = replace(recording, events=events, species=species)
        if test_fold is not None and int(digits) in folds[test_fold]:
            test.append(recording)
        elif species & left_out:
            continue
        elif tags_only:
            tags = frozenset(event.label for event in events) - {NOT_BIRD}
            rest.append(replace(recording, events=None, tags=tags))
        else:
            rest.append(recording)
    classes = tuple(sorted(names - left_out))
    return Dataset(classes, split_off_validation(rest, test, validation_share))
