"""Learning SHS's templates and its quality predictor (the thesis's section 4.2)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from scipy import ndimage
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVR

from birdseg.baselines.descriptors import describe_all
from birdseg.baselines.hierarchy import Hierarchy
from birdseg.baselines.painted import Painted
from birdseg.baselines.shs import Shs, ShsSettings
from birdseg.baselines.templates import Shapes
from birdseg.errors import BirdsegError
from birdseg.evaluation.segments import SegmentCounts, jaccard_matrix
from birdseg.parallel import ordered_map
from birdseg.regions import without_specks
from birdseg.segmenter import Segmenter

PENALTIES = 10.0 ** np.arange(-4, 5)
RAIN_TEMPLATES = 3
RAIN_PIXELS = 20  # smaller patches are the crumbs around a drop


@dataclass(frozen=True)
class _Candidates:
    window: Painted
    hierarchy: Hierarchy
    features: np.ndarray
    quality: np.ndarray


def fit_shs(
    settings: ShsSettings,
    source: Segmenter,
    windows: Sequence[Painted],
    rainy: Sequence[Painted],
    bin_hz: float,
    min_pixels: int,
    seed: int,
) -> Shs:
    """`rainy` gives the rain templates, if the features need them."""
    birds = [window.bird == 1 for window in windows]
    templates, origins = medoids(windows, birds, settings.templates, seed)
    if "rain" in settings.features:
        drops = [without_specks(window.rain, RAIN_PIXELS) for window in rainy]
        templates = Shapes.joining([templates, medoids(rainy, drops, RAIN_TEMPLATES, seed)[0]])
    if settings.features == "descriptors":
        templates, origins = templates.take(np.zeros(0, int)), []

    def candidates(window: Painted) -> _Candidates:
        probability = source.segment(window.spectrogram, 1.0).foreground[:, window.core]
        spectrogram = window.spectrogram[:, window.core]
        hierarchy, features = settings.candidates(spectrogram, probability, templates, bin_hz)
        quality = qualities(hierarchy, window.bird[:, window.core])
        return _Candidates(window, hierarchy, features, quality)

    found = list(ordered_map(candidates, windows))
    if not any(len(each.quality) for each in found):
        raise BirdsegError("SHS found no candidate segments: try model.settings.hierarchy=adaptive")
    penalty = _best_penalty(found, origins, settings.folds, min_pixels)
    weights = _regression(found, penalty, hidden=[])
    stored = {"shs": asdict(settings), "bin_hz": bin_hz, "penalty": penalty}
    return Shs(source, stored, {**asdict(templates), "weights": weights})


def medoids(
    windows: Sequence[Painted], masks: Sequence[np.ndarray], count: int, seed: int
) -> tuple[Shapes, list[str]]:
    """Templates, and the recording of each. There are at most half as many as segments."""
    shapes, described, recordings = [], [], []
    for window, mask in zip(windows, masks, strict=True):
        spectrogram = window.spectrogram[:, window.core]
        labels, segments = ndimage.label(mask[:, window.core])
        shapes.append(Shapes.of(spectrogram, [labels]))
        described.append(describe_all(spectrogram, labels))
        recordings += [window.recording] * segments
    if not recordings:
        raise BirdsegError("SHS needs annotated segments to make its templates from")
    points = StandardScaler().fit_transform(np.concatenate(described))
    count = min(count, max(1, len(np.unique(points, axis=0)) // 2))
    clusters = KMeans(count, n_init=10, random_state=seed).fit(points)
    chosen = []
    for cluster, centre in enumerate(clusters.cluster_centers_):
        members = np.flatnonzero(clusters.labels_ == cluster)
        chosen.append(members[np.square(points[members] - centre).sum(axis=1).argmin()])
    return Shapes.joining(shapes).take(np.array(chosen)), [recordings[at] for at in chosen]


def qualities(hierarchy: Hierarchy, bird: np.ndarray) -> np.ndarray:
    """Eq. 4.3: each segment's best Jaccard index with a painted one."""
    painted, result = ndimage.label(bird == 1)[0], []
    for labels in hierarchy.label_maps():
        jaccard = jaccard_matrix(labels, painted)
        result.append(np.zeros(jaccard.shape[0]))
        np.maximum.at(result[-1], jaccard.row, jaccard.data)
    return np.concatenate(result)


def _best_penalty(
    found: Sequence[_Candidates], origins: Sequence[str], folds: int, min_pixels: int
) -> float:
    """Section 4.2.3: C, by cross-validation over recordings on the mapping score."""
    recordings = list(dict.fromkeys(each.window.recording for each in found if len(each.quality)))
    if len(recordings) < 2:
        return 1.0

    def score(penalty: float) -> float:
        counts = SegmentCounts()
        for fold in range(min(folds, len(recordings))):
            held = set(recordings[fold::folds])
            # A template cut from a held-out recording would give its answer away.
            hidden = [at for at, origin in enumerate(origins) if origin in held]
            rest = [each for each in found if each.window.recording not in held]
            weights = _regression(rest, penalty, hidden)
            for each in found:
                if each.window.recording in held:
                    quality = each.features @ weights[1:] + weights[0]
                    mask = each.hierarchy.best_mask(quality, min_pixels)
                    counts.add(mask, each.window.bird[:, each.window.core])
        return counts.mapping_score()

    return float(PENALTIES[np.nan_to_num(list(ordered_map(score, PENALTIES))).argmax()])


def _regression(found: Sequence[_Candidates], penalty: float, hidden: list[int]) -> np.ndarray:
    """The intercept, then a weight for each feature as it comes, not standardised."""
    features = np.concatenate([each.features for each in found])
    features[:, hidden] = 0
    scaler = StandardScaler().fit(features)
    svr = LinearSVR(C=penalty, epsilon=0.1, loss="squared_epsilon_insensitive", dual=False)
    svr.fit(scaler.transform(features), np.concatenate([each.quality for each in found]))
    weights = svr.coef_ / scaler.scale_
    return np.r_[svr.intercept_ - weights @ scaler.mean_, weights]
