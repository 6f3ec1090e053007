from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from conftest import loudness_model, noise_with_tones
from scipy import ndimage
from sklearn import metrics as sklearn_metrics

from birdseg.annotations import IGNORED, NOT_BIRD, UNKNOWN, Event, Mask
from birdseg.data.dataset import Coverage, Recording
from birdseg.data.targets import IGNORE, Target
from birdseg.evaluation.events import bouts, count_matches
from birdseg.evaluation.pixels import PixelCounts, ScoreHistogram
from birdseg.evaluation.recordings import PresenceTable
from birdseg.evaluation.scorecard import Scorecard
from birdseg.evaluation.segments import SegmentCounts
from birdseg.grid import Grid


def best_matching(weights):
    """By trying every pairing, with dummies to make the sides equal."""
    size = max(weights.shape)
    square = np.pad(weights, [(0, size - length) for length in weights.shape])
    return max(square[range(size), order].sum() for order in permutations(range(size)))


def test_pixel_measures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth, labels = random.integers(4, size=(2, 40, 50))  # truth 3 is ignored
    counts, known = PixelCounts(2), truth < 3
    bird, species = np.array([[0, 1, 1, IGNORE], [IGNORE, 0, 1, IGNORE]])[:, truth]
    counts.add(labels, Target(bird, species))
    actual, predicted = truth[known] > 0, labels[known] > 0
    assert counts.rates() == pytest.approx(
        {
            "tpr": sklearn_metrics.recall_score(actual, predicted),
            "fpr": 1 - sklearn_metrics.recall_score(~actual, ~predicted),
            "iou": sklearn_metrics.jaccard_score(actual, predicted),
        }
    )
    ious = sklearn_metrics.jaccard_score(truth[known], labels[known], labels=[1, 2], average=None)
    assert counts.species_iou() == pytest.approx(ious)


@pytest.mark.parametrize("offset", [0, -8])
def test_the_histogram_gives_scikit_learns_roc_and_the_best_threshold(offset):
    random = np.random.default_rng(0)
    bird = (random.random(50_000) < 0.1) * 1
    scores = 1 / (1 + np.exp(-random.normal(3 * bird - 2 + offset, 1.5)))
    histogram = ScoreHistogram()
    histogram.add(scores, bird)
    expected = np.interp(0.02, *sklearn_metrics.roc_curve(bird, scores)[:2])
    assert histogram.tpr_at(0.02) == pytest.approx(expected, abs=0.003)
    candidates = np.arange(1, 10) / 10
    ious = [sklearn_metrics.jaccard_score(bird, scores > value) for value in candidates]
    assert histogram.best_threshold(candidates) == candidates[np.argmax(ious)]


@pytest.mark.parametrize("seed", range(40))
def test_mapping_score_equals_brute_force(seed):
    predicted, painted = np.random.default_rng(seed).random((2, 3, 6)) < 0.5
    ours, theirs = (
        [labels == number for number in range(1, count + 1)]
        for labels, count in map(ndimage.label, (predicted, painted))
    )
    jaccard = np.array([[(a & b).sum() / (a | b).sum() for b in theirs] for a in ours])
    counts = SegmentCounts()
    counts.add(predicted, painted * 1)
    assert counts.mapping_score() == pytest.approx(best_matching(jaccard) / max(jaccard.shape))


def test_segment_measures_on_a_worked_example():
    counts, empty = SegmentCounts(), np.zeros((1, 9), int)
    # One segment in two pieces, with overlaps of 4/7 and 2/7. The last pixel is ignored.
    counts.add(np.array([[1, 1, 1, 1, 0, 1, 1, 0, 1]]), np.array([[1] * 7 + [0, IGNORE]]))
    counts.add(empty, empty)  # left out of the average
    counts.add(empty, empty + 1)
    measures = counts.measures()
    assert measures["mapping_score"] == pytest.approx((4 / 7 / 2 + 0) / 2)
    assert (measures["segment_precision_0.5"], measures["segment_recall_0.5"]) == (0.5, 0.5)
    assert measures["segment_recall_0.6"] == 0


@pytest.mark.parametrize("seed", range(30))
def test_event_matching_equals_brute_force(seed):
    def drawn(count):
        return [
            Event(start, start + length, "a", low, low + 0.5)
            for start, length, low in random.random((count, 3))
        ]

    def match(a, b):
        shared = max(0, min(a.end_s, b.end_s) - max(a.start_s, b.start_s))
        union = a.end_s - a.start_s + b.end_s - b.start_s - shared
        return shared / union >= 0.3 and abs(a.low_hz - b.low_hz) <= 0.5

    random = np.random.default_rng(seed)
    found, truth = drawn(5), drawn(4)
    pairs = np.array([[match(a, b) for b in truth] for a in found])
    assert count_matches(found, truth) == best_matching(pairs)


def test_bouts_join_only_close_events_of_one_species():
    events = [Event(0, 1, "a", 5, 6), Event(1.2, 2, "a", 2, 3), Event(1, 2, "b"), Event(3, 4, "a")]
    assert bouts(events, 0.5) == [Event(0, 2, "a", 2, 6), events[2], events[3]]


def test_recording_measures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    present = random.random((30, 4)) < [0.3, 0.5, 0.2, 0]
    scores, classes = (present + random.random((30, 4)) * 2) / 3, np.array(list("abcd"))
    table = PresenceTable(list(classes))
    for truth, row in zip(present, scores, strict=True):
        table.add(
            set(classes[truth]), set(classes[row > 0.5]), dict(zip(classes, row, strict=True))
        )
    assert table.measures() == pytest.approx(
        {
            "hamming_loss": sklearn_metrics.hamming_loss(present, scores > 0.5),
            "hamming_loss_of_nothing": present.mean(),
            "macro_ap": sklearn_metrics.average_precision_score(present[:, :3], scores[:, :3]),
            "macro_auc": sklearn_metrics.roc_auc_score(present[:, :3], scores[:, :3]),
        }
    )


def scored(classes, **annotations):
    tones = [(0.2, 0.4, 2000), (1.0, 1.2, 2000), (1.5, 1.7, 7000), (2.2, 2.4, 3000)]
    source = noise_with_tones(3, 24000, tones), 24000
    scorecard = Scorecard(classes)
    scorecard.add(Recording("", source, 3, "", **annotations), loudness_model().segment(source))
    return scorecard.metrics()


def test_intervals_give_event_measures_and_no_pixel_measures():
    events = (
        Event(0.2, 0.4, "low"),  # found
        Event(1.0, 1.2, UNKNOWN),  # found and named, which may or may not be right
        Event(1.5, 1.7, "low"),  # found, but called "high"
        Event(2.2, 2.4, NOT_BIRD),  # a false alarm
    )
    metrics = scored(["low", "high"], events=events, species=frozenset({"low"}))
    assert (metrics["event_precision"], metrics["event_recall"]) == (1 / 3, 1 / 2)
    assert (metrics["any_bird_event_precision"], metrics["any_bird_event_recall"]) == (3 / 4, 1)
    assert metrics["hamming_loss"] == 0.5
    assert not {"tpr", "fpr", "iou", "mapping_score"} & set(metrics)


def test_masks_are_scored_on_their_own_grid():
    grid = Grid(16000, 512, 256)
    pixels = np.zeros((256, grid.frames_lasting(3)), np.uint8)
    for value, (start_s, hz) in enumerate([(0.2, 2000), (1.0, 2000), (1.5, 7000), (2.2, 3000)], 1):
        pixels[hz * 32 // 1000 - 2 :][:5, round(start_s * 62.5) :][:, :12] = value
    metrics = scored(["high", "low"], mask=Mask(pixels, ("low", "low", "high", IGNORED), grid))
    assert metrics["tpr"] > 0.85 and metrics["fpr"] < 0.003
    assert min(metrics["species"][name]["iou"] for name in ("low", "high")) > 0.6
    assert "hamming_loss" not in metrics and "event_f1" not in metrics


def test_false_syllables_are_counted_only_where_no_bird_is_known_to_be():
    source = noise_with_tones(6, 16000, [(1, 1.2, 2000), (3, 3.2, 7000)]), 16000
    result, scorecard = loudness_model().segment(source), Scorecard(("low", "high"))
    insect = Recording("", source, 6, "", events=(Event(1, 4, NOT_BIRD),))
    for recording in (
        insect,
        replace(insect, events=None),
        replace(insect, coverage=Coverage.STUDIED),
        replace(insect, events=(Event(1, 2, UNKNOWN),)),
    ):
        scorecard.add(recording, result)
    metrics = scorecard.metrics()
    assert (metrics["bird_free_s"], metrics["false_names_per_hour"]) == (6, pytest.approx(1200))
