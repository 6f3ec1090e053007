"""MLR on the released HJA feature tables (Briggs et al. 2012), which come with no audio."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from birdseg.annotations.label_sets import numbered_rows, read_label_sets
from birdseg.baselines.descriptors import COUNT
from birdseg.baselines.mlr import Bag, MlrSettings, fit_mlr, predicted_labels
from birdseg.errors import BirdsegError


def read_bags(folder: Path) -> tuple[list[Bag], int]:
    """The recordings, and the number of species."""
    numbers = [row.integer(0) for row in numbered_rows(folder / "hja_birdsong_class_names.txt")]
    labels_path = folder / "hja_birdsong_bag_labels.txt"
    label_sets = read_label_sets(labels_path, numbers)
    segments = defaultdict(list)
    for row in numbered_rows(folder / "hja_birdsong_features.txt"):
        if len(row.cells) != 1 + COUNT:
            raise row.error(f"expected a recording's number and {COUNT} features")
        if row.integer(0) not in label_sets:
            raise BirdsegError(f"{labels_path}: recording {row.cells[0]} is missing")
        segments[row.integer(0)].append([row.number(at) for at in range(1, 1 + COUNT)])
    bags = [
        Bag(np.reshape(segments[number], (-1, COUNT)), tuple(map(numbers.index, labels)))
        for number, labels in label_sets.items()
    ]
    return bags, len(numbers)


def cross_validated_hamming_loss(bags: Sequence[Bag], species: int, folds: int) -> float:
    """Every recording is scored, those that training has to skip too."""
    fold_of = np.random.default_rng(0).permutation(len(bags)) % folds
    wrong = 0
    for fold in range(folds):
        weights = fit_mlr(MlrSettings(), list(compress(bags, fold_of != fold)), species)
        for bag in compress(bags, fold_of == fold):
            wrong += len(predicted_labels(weights, bag.features) ^ set(bag.labels))
    return wrong / (len(bags) * species)
