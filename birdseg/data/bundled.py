"""What the bundled model learns from: NIPS4Bplus, the HJA masks, and clutter without birds."""

from dataclasses import replace

from birdseg.data import hja_masks, nips4bplus
from birdseg.data.clutter import clutter_scene
from birdseg.data.dataset import Dataset, Split
from birdseg.data.folders import existing_folder
from birdseg.parallel import ordered_map

REGION = "France and Spain"
MASK_EMPHASIS = 5.0  # or the six would give under one crop in a hundred
CLUTTER_SCENES, CLUTTER_EMPHASIS = 48, 2.0


def load(
    root: str,
    folds: list[list[int]],
    test_fold: int | None,
    skip_folds: list[int],
    validation_share: float,
    tags_only: bool = False,
    without: list[str] | None = None,
) -> Dataset:
    folder = existing_folder(root)
    clips = nips4bplus.load(
        str(folder / "nips4bplus"),
        folds,
        test_fold,
        skip_folds,
        validation_share,
        tags_only,
        without,
    )
    masks, split = hja_masks.load(str(folder / "hja-masks"), 3, validation_share), clips.split
    tested = [] if test_fold is None else masks.folds[0].test
    painted = [replace(r, emphasis=MASK_EMPHASIS) for r in masks.recordings if r not in tested]
    scenes = ordered_map(clutter_scene, range(CLUTTER_SCENES))
    clutter = [replace(scene, emphasis=CLUTTER_EMPHASIS) for scene in scenes]
    whole = Split(split.train + painted + clutter, split.validation, split.test + tested)
    return Dataset(clips.classes, whole, region=REGION)
