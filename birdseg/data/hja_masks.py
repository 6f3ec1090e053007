"""Recordings from the H. J. Andrews forest with painted bird-or-not masks."""

from dataclasses import replace

from birdseg.annotations import painted
from birdseg.audio import SUFFIXES
from birdseg.data.dataset import Dataset, Recording
from birdseg.data.folders import existing_folder, files_by_stem, recording_for
from birdseg.data.splits import cross_validated
from birdseg.grid import Grid

MASK_GRID = Grid(sample_rate=16000, fft_size=512, hop=256)


def load(root: str, folds: int, validation_share: float) -> Dataset:
    folder = existing_folder(root)
    audio = files_by_stem(folder / "audio", SUFFIXES)
    recordings = []
    for path in files_by_stem(folder / "masks", painted.SUFFIXES).values():
        recording = Recording.read(path.stem, recording_for(path, path.stem, audio))
        mask = painted.read_grey_mask(path, MASK_GRID, recording.duration_s)
        recordings.append(replace(recording, mask=mask))
    return cross_validated((), recordings, folds, validation_share)
