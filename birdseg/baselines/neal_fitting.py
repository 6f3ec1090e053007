"""Growing Neal's forest with scikit-learn, and turning it into plain arrays."""

import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from birdseg.baselines.neal import Neal, PixelFeatures
from birdseg.baselines.painted import Painted
from birdseg.errors import BirdsegError

BIRD_SHARE = RAIN_SHARE = 0.3
BACKGROUND_SHARE = 0.04
MAX_DEPTH = 14  # a stored tree doubles with each level


@dataclass(frozen=True)
class ForestSettings:
    trees: int
    depth: int
    max_samples: int

    def __post_init__(self) -> None:
        if self.trees < 1 or not 1 <= self.depth <= MAX_DEPTH or self.max_samples < 1000:
            raise BirdsegError(
                f"model.forest needs trees from 1, depth from 1 to {MAX_DEPTH}, "
                "and max_samples from 1000"
            )


def fit_neal(settings: ForestSettings, windows: Callable[[], Iterable[Painted]], seed: int) -> Neal:
    """`windows` is called twice: to count the pixels, and to sample them."""
    expected = sum(_sampling_odds(window).sum() for window in windows())
    thinning = settings.max_samples / max(expected, settings.max_samples)
    random, samples, labels = np.random.default_rng(seed), [], []
    for window in windows():
        odds = _sampling_odds(window) * thinning
        rows, columns = np.nonzero(random.random(odds.shape) < odds)
        samples.append(PixelFeatures(window.spectrogram).of(rows, columns))
        labels.append(window.bird[rows, columns])
    if len({label for part in labels for label in np.unique(part)}) < 2:
        raise BirdsegError("the forest needs annotations with both birds and background")
    forest = RandomForestClassifier(
        settings.trees,
        criterion="entropy",
        max_depth=settings.depth,
        max_features=int(math.log2(samples[0].shape[1])) + 1,
        n_jobs=-1,
        random_state=seed,
    ).fit(np.concatenate(samples), np.concatenate(labels))
    return Neal(asdict(settings), level_by_level(forest))


def level_by_level(forest: RandomForestClassifier) -> dict[str, np.ndarray]:
    """The arrays of Neal. A leaf above the last level is repeated down to it."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    nodes = [np.zeros(1, int)] * len(trees)
    features, cuts = [], []
    for _ in range(forest.max_depth):
        for at, (tree, node) in enumerate(zip(trees, nodes, strict=True)):
            features.append(tree.feature[node].clip(min=0))
            cuts.append(tree.threshold[node])
            children = np.column_stack([tree.children_left[node], tree.children_right[node]])
            nodes[at] = np.where(children < 0, node[:, None], children).ravel()
    exact = np.concatenate(cuts)
    cut = exact.astype(np.float32)
    return {
        "feature": np.concatenate(features).astype(np.int32),
        # Rounded down, so that float32 features fall on the same side as in scikit-learn.
        "cut": np.where(cut > exact, np.nextafter(cut, np.float32(-np.inf)), cut),
        "leaf": np.concatenate(
            [tree.value[node, 0, 1] for tree, node in zip(trees, nodes, strict=True)], dtype="f4"
        ),
    }


def _sampling_odds(window: Painted) -> np.ndarray:
    kinds = [window.bird == 1, window.rain, window.bird == 0]
    odds = np.zeros(window.bird.shape)
    shares = np.select(kinds, [BIRD_SHARE, RAIN_SHARE, BACKGROUND_SHARE])
    odds[:, window.core] = shares[:, window.core]
    return odds
