"""Each part of the baselines against brute force, a worked example or another library."""

import itertools

import numpy as np
import pytest
import torch
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier

from birdseg.baselines.descriptors import describe_all
from birdseg.baselines.energy import blur
from birdseg.baselines.hierarchy import Hierarchy, adaptive_thresholds, fixed_thresholds, select
from birdseg.baselines.hja_tables import cross_validated_hamming_loss, read_bags
from birdseg.baselines.mlr import Bag, Likelihood, MlrSettings, fit_mlr
from birdseg.baselines.neal import Neal, PixelFeatures
from birdseg.baselines.neal_fitting import _sampling_odds, level_by_level
from birdseg.baselines.painted import Painted
from birdseg.baselines.shs_fitting import medoids, qualities
from birdseg.baselines.templates import Shapes, resemblance
from birdseg.baselines.two_stage import class_probabilities


def hills(random, shape=(24, 30)):
    image = ndimage.gaussian_filter(random.random(shape), 1.3)
    return ((image - image.min()) / np.ptp(image)).astype(np.float32)


def pixel_sets(labels):
    return [set(map(tuple, np.argwhere(labels == n).tolist())) for n in range(1, labels.max() + 1)]


def jaccard(first, second):
    return len(first & second) / len(first | second)


def test_the_blur_has_seven_taps_of_sigma_three():
    taps = np.exp(-(np.arange(-3, 4) ** 2) / 18)
    impulse = np.pad([[1.0]], 5)
    assert blur(impulse) == pytest.approx(np.pad(np.outer(taps, taps) / taps.sum() ** 2, 2))
    assert blur(np.ones((4, 4))) == pytest.approx(1)


def test_a_pixels_features_are_its_patch_its_mean_its_row_and_its_frame():
    image = hills(np.random.default_rng(0))
    rows, columns = np.array([0, 11, 23]), np.array([29, 14, 0])
    for features, row, column in zip(
        PixelFeatures(image).of(rows, columns), rows, columns, strict=True
    ):
        patch = np.pad(image, 8)[row : row + 17, column : column + 17]
        assert features == pytest.approx(
            np.r_[patch.ravel(), patch.mean(), row, image[:, column]], abs=1e-6
        )


@pytest.mark.parametrize(("trees", "depth"), [(1, 1), (3, 4), (5, 12)])
def test_the_forest_answers_as_scikit_learns(trees, depth):
    random = np.random.default_rng(depth)
    seen, unseen = hills(random), hills(random)
    everywhere = np.indices(seen.shape).reshape(2, -1)
    labels = (seen + 0.2 * random.standard_normal(seen.shape) > 0.5).ravel()
    forest = RandomForestClassifier(trees, max_depth=depth, random_state=0)
    forest.fit(PixelFeatures(seen).of(*everywhere), labels)
    for image in seen, unseen:
        expected = forest.predict_proba(PixelFeatures(image).of(*everywhere))[:, 1]
        assert Neal({}, level_by_level(forest)).probability(image).ravel() == pytest.approx(
            expected, abs=1e-6
        )


def test_rain_is_sampled_like_birds_and_ignored_pixels_never():
    bird, rain = np.array([[1, 0, 0, -1, 1]]), np.array([[0, 1, 0, 0, 0]], bool)
    odds = _sampling_odds(Painted("", np.zeros((1, 5)), bird, rain, slice(0, 4)))
    assert odds.tolist() == [[0.3, 0.3, 0.04, 0, 0]]


def test_the_theses_thresholds():
    assert fixed_thresholds(0.2, 0.7, 10) == pytest.approx(np.arange(20, 66, 5) / 100)
    assert adaptive_thresholds(np.array([0.1, 0.5]), 4) == pytest.approx([0.2, 0.3, 0.4, 0.5])


@pytest.mark.parametrize("seed", range(40))
def test_the_selection_is_the_best_maximum_legal_set(seed):
    random = np.random.default_rng(seed)
    counts = random.integers(1, 4, random.integers(1, 5))
    parents = [random.integers(0, above, n) for above, n in zip([1, *counts], counts, strict=False)]
    sizes, quality = (
        [random.integers(1, 50, n) for n in counts],
        [random.normal(size=n) for n in counts],
    )
    weight, line = {}, {}
    for level, at in ((level, at) for level, n in enumerate(counts) for at in range(n)):
        parent = level - 1, parents[level][at]
        share = sizes[level][at] / sizes[level][parents[level] == parent[1]].sum()
        weight[level, at] = weight[parent] * share if level else 1
        line[level, at] = line.get(parent, set()) | {(level, at)}

    def legal(nodes):
        return all(a not in line[b] for a, b in itertools.permutations(nodes, 2))

    subsets = (set(s) for n in range(len(line) + 1) for s in itertools.combinations(line, n))
    maximal = [s for s in subsets if legal(s) and not any(legal(s | {n}) for n in set(line) - s)]
    best = max(maximal, key=lambda s: sum(weight[n] * quality[n[0]][n[1]] for n in s))
    chosen = select(parents, sizes, quality)
    assert {(level, at) for level, row in enumerate(chosen) for at in np.flatnonzero(row)} == best


@pytest.mark.parametrize("seed", range(8))
def test_hierarchy_qualities_and_resemblance_against_sets_of_pixels(seed):
    random = np.random.default_rng(seed)
    probability, sound, truth = hills(random), hills(random), hills(random) > 0.6
    hierarchy = Hierarchy(probability, [0.5, 0.6, 0.75, 2])
    levels = [pixel_sets(labels) for labels in hierarchy.label_maps()]
    for above, below, parents in zip(levels, levels[1:], hierarchy.parents[1:], strict=False):
        assert all(child <= above[at] for child, at in zip(below, parents, strict=True))
    segments, painted = [*itertools.chain(*levels)], pixel_sets(ndimage.label(truth)[0])
    best = [max(jaccard(segment, other) for other in painted) for segment in segments]
    assert qualities(hierarchy, truth) == pytest.approx(best)
    assert hierarchy.means(sound) == pytest.approx(
        [np.mean([sound[p] for p in s]) for s in segments]
    )
    mask = hierarchy.best_mask(random.random(len(segments)), min_pixels=5)
    assert all(s in segments and len(s) >= 5 for s in pixel_sets(ndimage.label(mask)[0]))

    shapes = Shapes.of(sound, hierarchy.label_maps())
    templates = Shapes.of(sound, [ndimage.label(truth)[0]])
    expected = np.zeros((len(segments), len(painted)))
    for i, j in np.ndindex(expected.shape):
        assert set(map(tuple, shapes.peaks[i].tolist())) <= segments[i]
        for up, later in (templates.peaks[j] - shapes.peaks[i][:, None]).reshape(9, 2):
            moved = {(row + up, column + later) for row, column in segments[i]}
            expected[i, j] = max(expected[i, j], jaccard(moved, painted[j]) * (abs(up) < 6))
    assert resemblance(shapes, templates, 6) == pytest.approx(expected)


def test_peaks_are_local_maxima_before_their_slopes():
    sound = np.array([[8.0, 9, 7, 1, 3, 0, 2, 1]])
    assert Shapes.of(sound, [np.ones((1, 8), int)]).peaks.tolist() == [[[0, 1], [0, 4], [0, 6]]]


def test_templates_are_one_of_each_kind():
    mask = np.zeros((64, 200), bool)
    for start in range(0, 200, 50):
        mask[10:13, start : start + 20 + start // 100] = True
        mask[30:50, start + 25 : start + 27] = True
        mask[30, start + 27] = start > 50
    window = Painted("a", mask * 0.5, mask, ~mask, slice(None))
    templates, origins = medoids([window], [mask], 2, seed=0)
    assert sorted(templates.run_counts) == [3, 20] and origins == ["a", "a"]


def test_the_38_features_of_a_flat_rectangle():
    labels = np.zeros((256, 40), int)
    labels[51:55, 10:15] = 1
    (features,) = describe_all(np.full(labels.shape, 0.5), labels)
    profiles = [
        *(1 - 1 / 4, 1 - 1 / 5),
        *(52.5 / 255, 0.5),
        *(1.25 / 255**2, 0.125),
        *(0, 0),
        *(2.5625 / 255**4, 0.0265625),
        *(0.2, 0),
    ]
    assert features[:12] == pytest.approx(profiles, rel=1e-9, abs=1e-15)
    assert features[12:22] == pytest.approx([0.5, 0, 51, 54, 4, 5, 20, 18, 18**2 / 20, 1])


def test_the_38_features_of_a_pixel_and_a_corner():
    labels, sound = np.zeros((256, 9), int), np.zeros((256, 9))
    labels[0, 0], sound[0, 0] = 1, 0.1
    labels[[100, 100, 101], [4, 5, 5]], sound[[100, 100, 101], [4, 5, 5]] = 2, [0.1, 0.1, 0.3]
    pixel, corner = describe_all(sound, labels)
    assert pixel == pytest.approx([0] * 12 + [0.1, 0, 0, 0, 1, 1, 1, 4, 16, 1] + [0] * 16)
    assert corner[[0, 1, 3, 5, 7, 10, 11]] == pytest.approx(
        [0.48, 0.32, 0.8, 0.16, -0.096, 101 / 255, 1]
    )
    assert corner[13:22] == pytest.approx(
        [np.std([0.1, 0.1, 0.3]), 100, 101, 2, 2, 3, 8, 64 / 3, 0.75]
    )


@pytest.mark.parametrize(
    ("up", "later", "direction"), [(0, 1, 0), (1, 1, 2), (1, 0, 4), (0, -1, 8), (-1, 0, 12)]
)
def test_the_gradient_histogram_of_a_ramp(up, later, direction):
    rows, columns = np.indices((64, 64))
    (features,) = describe_all(10 + 0.05 * (up * rows + later * columns), np.ones((64, 64), int))
    assert features[22 + direction] > 0.85 and features[22:].sum() == pytest.approx(1)


@pytest.mark.parametrize("seed", range(20))
def test_mlrs_likelihood_sums_over_every_labelling(seed):
    random = np.random.default_rng(seed)
    bags = []
    for segments in random.integers(1, 6, 4):
        labels = random.choice(3, random.integers(0, min(3, segments) + 1), replace=False)
        bags.append(Bag(random.dirichlet(np.ones(4), segments), tuple(labels.tolist())))
    expected = 0
    for bag in bags:
        p, labellings = bag.features, itertools.product(range(4), repeat=len(bag.features))
        fitting = [classes for classes in labellings if set(classes) - {3} == set(bag.labels)]
        expected += np.log(sum(p[range(len(p)), classes].prod() for classes in fitting))
    log_p = torch.from_numpy(np.concatenate([bag.features for bag in bags])).log()
    assert Likelihood(bags, 3)(log_p).item() == pytest.approx(expected)


def test_mlrs_likelihood_survives_long_bags_and_tiny_probabilities():
    log_p = torch.tensor([[-800.0, 0.0]] * 2000, dtype=torch.float64)
    likelihood = Likelihood([Bag(np.zeros((2000, 1)), (0,))], 1)(log_p)
    assert likelihood.item() == pytest.approx(np.log(2000) - 800)


def test_mlr_names_segments_from_their_bags_labels_alone():
    random, centres = np.random.default_rng(0), 100 + 40 * np.eye(4)
    classes = [random.integers(0, 4, random.integers(1, 5)) for _ in range(80)]
    bags = [Bag(random.normal(centres[c], 5), tuple(set(c.tolist()) - {3})) for c in classes]
    weights = fit_mlr(MlrSettings(), [*bags, Bag(centres[:1], (0, 1))], 3)
    assert class_probabilities(weights, centres).argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_mlr_on_the_real_hja_tables(real_data):
    bags, species = read_bags(real_data / "hja-miml")
    assert (len(bags), species, sum(len(bag.features) for bag in bags)) == (548, 13, 10232)
    assert cross_validated_hamming_loss(bags, species, folds=2) < 0.111
