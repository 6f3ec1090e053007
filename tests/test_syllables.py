from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from conftest import loudness_model, noise_with_tones
from scipy import ndimage

from birdseg.grid import Grid
from birdseg.regions import find_regions
from birdseg.segmenter import Maps, SpeciesMap
from birdseg.syllables import SyllableStream, Thresholds

GRID, CLASSES = Grid(1000, 24, 10), ("a", "b", "c")


def streamed(maps, edges, thresholds):
    stream, syllables = SyllableStream(GRID, CLASSES, thresholds), []
    for first, stop in pairwise(edges):
        regions = find_regions(maps.columns(slice(first, stop)), first)
        syllables += stream.add(range(first, stop), regions)
    return syllables + stream.finish(), stream


@pytest.mark.parametrize("seed", range(40))
def test_streamed_syllables_equal_the_whole_maps_components_and_votes(seed):
    random = np.random.default_rng(seed)
    foreground = random.random((12, 60))
    species = SpeciesMap(random.integers(9, size=(12, 60)), random.dirichlet([1, 1, 1], 9))
    maps = Maps(foreground, foreground > random.uniform(0.3, 0.9), species)
    edges = sorted({0, 60, *random.integers(60, size=random.integers(25)).tolist()})
    syllables, stream = streamed(maps, edges, Thresholds(None, 0, 2, 5))

    labels, _ = ndimage.label(maps.mask)
    assert len(syllables) == (np.bincount(labels.ravel())[1:] >= 2).sum()
    probabilities, best = species.probabilities[species.patch], np.zeros(3)
    for syllable in syllables:
        pixels = np.zeros_like(maps.mask)
        syllable.paint(pixels, True)
        assert (pixels == (labels == labels[pixels][0])).all()
        assert syllable.species == CLASSES[np.bincount(probabilities[pixels].argmax(1)).argmax()]
        scores = foreground[pixels] @ probabilities[pixels] / (pixels.sum() + 5)
        np.testing.assert_allclose(syllable.scores, scores)
        best = np.maximum(best, scores)
    assert stream.species == sorted({syllable.species for syllable in syllables})
    np.testing.assert_allclose(list(stream.scores.values()), best)


def test_a_doubtful_syllable_is_an_unknown_bird_and_stays_off_the_list():
    species = SpeciesMap(np.zeros((2, 2), int), np.array([[0.4, 0.3, 0.3]]))
    maps = Maps(np.full((2, 2), 0.9), np.ones((2, 2), bool), species)
    (syllable,), stream = streamed(maps, [0, 2], Thresholds(0.5, 0.5, 0, 0))
    assert (syllable.species, syllable.vote, stream.species) == ("unknown", "a", [])
    assert syllable.confidence == pytest.approx(0.9)
    assert stream.scores["a"] == pytest.approx(0.36)


@pytest.mark.parametrize("rate", [16000, 44100, 48000])
@pytest.mark.parametrize("window_frames", [256, 2048])
def test_tones_come_out_at_their_times_and_pitches(rate, window_frames):
    tones = [(0.5, 0.8, 2000), (1.9, 2.2, 7000), (16.2, 16.6, 3000), (19.7, 19.95, 6500)]
    result = loudness_model(window_frames).segment((noise_with_tones(20, rate, tones), rate))
    assert [s.species for s in result.syllables] == ["low", "high", "low", "high"]
    for syllable, (start_s, end_s, hz) in zip(result.syllables, tones, strict=True):
        assert (syllable.start_s, syllable.end_s) == pytest.approx((start_s, end_s), abs=0.012)
        assert hz - 200 < syllable.low_hz < hz < syllable.high_hz < hz + 200
    assert result.labels.shape == (len(result.frequencies), len(result.times))
    assert (
        result.labels[np.abs(result.frequencies - 7000).argmin(), result.times.searchsorted(2)] == 2
    )


def test_nothing_is_reported_outside_the_recording():
    model = loudness_model()
    model.segmenter.segment = lambda features, _: Maps(np.ones_like(features), features < 99)
    model = replace(model, classes=())
    (syllable,) = model.segment((noise_with_tones(1, 8000), 8000)).syllables
    assert 0 <= syllable.start_s < syllable.end_s <= 1 and 3900 < syllable.high_hz <= 4000
    assert not model.segment((np.zeros(8000), 8000)).syllables
    assert not model.segment((np.ones(10), 8000)).syllables
