"""The MLSP 2013 challenge's layout, split as the challenge or as the paper splits it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from birdseg.annotations import NOT_SPECIES, UNKNOWN, Mask, painted
from birdseg.annotations.label_sets import read_label_sets
from birdseg.annotations.tables import read_columns
from birdseg.audio import SUFFIXES
from birdseg.data.dataset import Dataset, Recording
from birdseg.data.folders import existing_folder, files_by_stem
from birdseg.data.splits import split_off_validation
from birdseg.errors import BirdsegError
from birdseg.grid import Grid
from birdseg.settings import one_of

MASK_GRID = Grid(sample_rate=16000, fft_size=512, hop=128)


@dataclass(frozen=True)
class _Download:
    species: dict[str, str]  # each name, by its case-folded code
    recordings: dict[int, Recording]  # those with audio, and labels or a mask


def load(
    root: str, protocol: str, train_masks: int, test_root: str | None, validation_share: float
) -> Dataset:
    one_of(dict.fromkeys(["challenge", "segmentation", "transfer"]), protocol, "data.protocol")
    folder = existing_folder(root)
    if protocol == "transfer":
        if test_root is None:
            raise BirdsegError("data.test_root must be given: add data.test_root=...")
        return _transfer(folder, existing_folder(test_root), validation_share)
    download = _read(folder)
    if protocol == "segmentation":
        return _segmentation(folder, download, train_masks, validation_share)
    folds = read_columns(folder / "essential_data" / "CVfolds_2.txt", "rec_id", "fold")
    tested = {row.integer(0) for row in folds if row.integer(1) == 1}
    rest = [r for number, r in download.recordings.items() if number not in tested]
    test = [r for number, r in download.recordings.items() if number in tested]
    return Dataset(
        tuple(download.species.values()), split_off_validation(rest, test, validation_share)
    )


def _segmentation(folder: Path, download: _Download, train_masks: int, share: float) -> Dataset:
    """The paper's section 5.2: bird or not, from some painted recordings, tested on the rest."""
    masked = [r for r in download.recordings.values() if r.mask is not None]
    if not 2 <= train_masks < len(masked):
        raise BirdsegError(
            f"{folder} has {len(masked)} painted recordings. data.train_masks, now {train_masks}, "
            "must be 2 or more and leave some to test on"
        )
    order = np.random.default_rng(0).permutation(len(masked))
    drawn = [replace(masked[at], species=None, tags=None) for at in order]
    return Dataset((), split_off_validation(drawn[:train_masks], drawn[train_masks:], share))


def _transfer(folder: Path, test_folder: Path, share: float) -> Dataset:
    """The paper's section 5.3: species masks of one set, and the recording labels of another."""
    existing_folder(folder / "supplemental_data" / "species_masks")
    training, testing = _read(folder), _read(test_folder)
    shared = {
        name: training.species[code]
        for code, name in testing.species.items()
        if code in training.species
    }
    if not shared:
        raise BirdsegError(f"the species lists of {folder} and {test_folder} share no code")
    if others := [name for name in testing.species.values() if name not in shared]:
        print(f"Not scored, as {folder} has no species of their code: {', '.join(others)}")
    masked = [
        replace(r, tags=None)
        for r in training.recordings.values()
        if r.mask is not None and set(r.mask.labels) - NOT_SPECIES
    ]
    test = [
        replace(r, mask=None, species=frozenset(shared[n] for n in r.species if n in shared))
        for r in testing.recordings.values()
        if r.species is not None
    ]
    split = split_off_validation(masked, test, share)
    return Dataset(tuple(training.species.values()), split).keeping(list(shared.values()))


def _read(folder: Path) -> _Download:
    essential = existing_folder(folder / "essential_data")
    listed = read_columns(essential / "species_list.txt", "class_id", "code", "species")
    names = {row.integer(0): row.cells[2] for row in listed}
    species = {row.cells[1].casefold(): row.cells[2] for row in listed}
    labels_path = essential / "bag_labels.txt"
    if not labels_path.exists():
        labels_path = essential / "rec_labels_test_hidden.txt"
    label_sets = read_label_sets(labels_path, names)
    audio = files_by_stem(essential / "src_wavs", SUFFIXES)
    masks = _Masks(folder / "supplemental_data", species)

    rows = read_columns(essential / "rec_id2filename.txt", "rec_id", "filename")
    stems = {row.integer(0): row.cells[1].casefold() for row in rows}
    masks.refuse_unmatched(set(stems.values()) & set(audio))
    recordings = {}
    for number, stem in stems.items():
        if stem in audio:
            recording = Recording.read(audio[stem].stem, audio[stem])
            mask = masks.read(stem, recording.duration_s)
            present = frozenset(map(names.__getitem__, label_sets.get(number, ())))
            if mask is not None or number in label_sets:
                known = present if number in label_sets else None
                recordings[number] = replace(recording, mask=mask, species=known, tags=known)
    missing = len(set(stems.values()) - set(audio))
    print(
        f"{folder}: {len(recordings)} of {len(stems)} recordings can be used; {missing} have no "
        f"audio, and {len(stems) - missing - len(recordings)} no labels."
    )
    return _Download(species, recordings)


class _Masks:
    """The download's red and blue examples, and any species masks that a user has added."""

    def __init__(self, folder: Path, species: dict[str, str]) -> None:
        self._red_blue, self._by_species = (
            files_by_stem(path, painted.SUFFIXES) if path.is_dir() else {}
            for path in (folder / "segmentation_examples", folder / "species_masks")
        )
        self._palette: painted.Palette = {}
        if self._by_species:
            path = folder / "species_masks" / "palette.csv"
            known = species | {name.casefold(): name for name in (*species.values(), *NOT_SPECIES)}
            for colour, label in painted.read_palette(path).items():
                if label.casefold() not in known:
                    raise BirdsegError(f"{path}: {label!r} is not a listed species or {UNKNOWN!r}")
                self._palette[colour] = known[label.casefold()]

    def refuse_unmatched(self, stems: set[str]) -> None:
        for stem, path in (self._red_blue | self._by_species).items():
            if stem not in stems:
                raise BirdsegError(f"{path}: no listed recording with audio has this name")

    def read(self, stem: str, duration_s: float) -> Mask | None:
        if path := self._by_species.get(stem):
            return painted.read_palette_mask(path, MASK_GRID, duration_s, self._palette)
        if path := self._red_blue.get(stem):
            return painted.read_red_blue_mask(path, MASK_GRID, duration_s)
        return None
