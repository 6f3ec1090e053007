from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from conftest import loudness_model, noise_with_tones
from scipy import ndimage

from birdseg.grid import Grid
from birdseg.measures import MEASURES
from birdseg.presence import Naming, Presence
from birdseg.regions import find_regions, without_specks
from birdseg.segmenter import Maps, SpeciesMap
from birdseg.syllables import Minute, SyllableStream, Thresholds

GRID, CLASSES = Grid(1000, 24, 10), ("a", "b", "c")
NOISE = np.linspace(3, 1, 12)


def streamed(maps, edges, thresholds, power=None, grid=GRID):
    stream, minutes = SyllableStream(grid, thresholds), []
    power = np.ones(maps.mask.shape) if power is None else power
    for first, stop in pairwise(edges):
        kept = slice(first, stop)
        over_noise, voice = power[:, kept] / NOISE[:, None], thresholds.second_voice
        regions = find_regions(maps.columns(kept), over_noise, NOISE, first, voice)
        minutes += stream.add(range(first, stop), regions)
    naming = Naming(CLASSES, thresholds.species)
    syllables, presence = [], Presence(naming)
    for minute in minutes + stream.finish():
        syllables += naming.syllables(minute)
        presence.include(Presence.of(naming, minute))
    return syllables, presence


def share_before(profile, position):
    whole = min(int(position), len(profile) - 1)
    return (profile[:whole].sum() + profile[whole] * (position - whole)) / profile.sum()


@pytest.mark.parametrize("seed", range(40))
def test_streamed_syllables_equal_the_whole_maps_components_votes_and_measures(seed):
    random = np.random.default_rng(seed)
    foreground, power = random.random((12, 60)), 30 * random.exponential(size=(12, 60))
    species = SpeciesMap(random.integers(9, size=(12, 60)), random.dirichlet([1, 1, 1], 9))
    maps = Maps(foreground, foreground > random.uniform(0.3, 0.9), species)
    edges = sorted({0, 60, *random.integers(60, size=random.integers(25)).tolist()})
    grid = Grid(2, 24, 10)  # so slow that the map lasts five minutes
    syllables, presence = streamed(maps, edges, Thresholds(None, 0, 2, 5), power, grid)

    labels, _ = ndimage.label(maps.mask)
    assert [s.id for s in syllables] == list(range(1, len(syllables) + 1))
    assert len(syllables) == (np.bincount(labels.ravel())[1:] >= 2).sum()
    assert syllables == sorted(syllables, key=lambda s: (s.start_s, s.low_hz))
    probabilities, best = species.probabilities[species.patch], np.zeros(3)
    for s in syllables:
        pixels = np.zeros_like(maps.mask)
        s.paint(pixels, True)
        assert (pixels == (labels == labels[pixels][0])).all()
        assert s.species == CLASSES[np.bincount(probabilities[pixels].argmax(1)).argmax()]
        scores = foreground[pixels] @ probabilities[pixels] / (pixels.sum() + 5)
        np.testing.assert_allclose(s.scores, scores, rtol=1e-3)
        best = np.maximum(best, scores)

        by_row, by_frame = (power * pixels).sum(axis=1), (power * pixels).sum(axis=0)
        assert s.peak_hz == pytest.approx(grid.frequencies()[by_row.argmax()])
        for share, time_s, hz in (0.05, s.time_5_s, s.freq_5_hz), (0.95, s.time_95_s, s.freq_95_hz):
            frame = (time_s - grid.edge_s(0)) / grid.frame_s
            assert share_before(by_frame, frame) == pytest.approx(share)
            if hz > 0:
                assert share_before(by_row, hz / grid.bin_hz + 0.5) == pytest.approx(
                    share, abs=1e-3
                )
        snr = by_row.sum() / (NOISE @ pixels.sum(axis=1)) - 1
        assert s.snr_db == pytest.approx(10 * np.log10(max(snr, 0.01)), abs=1e-3)
    assert presence.species(10) == sorted({syllable.species for syllable in syllables})
    np.testing.assert_allclose(presence.scores(10), best, rtol=1e-3)


def test_a_doubtful_syllable_is_an_unknown_bird_and_stays_off_the_list():
    species = SpeciesMap(np.zeros((12, 2), int), np.array([[0.4, 0.3, 0.3]]))
    maps = Maps(np.full((12, 2), 0.9), np.ones((12, 2), bool), species)
    (syllable,), presence = streamed(maps, [0, 2], Thresholds(0.5, 0.5, 0, 0))
    assert (syllable.species, presence.species(1)) == ("unknown", [])
    assert syllable.confidence == pytest.approx(0.9)
    assert presence.scores(1)[0] == pytest.approx(0.36, abs=1e-3)


def test_a_sound_that_never_ends_is_cut_so_that_memory_stays_flat():
    mask = np.zeros((12, 50_000), bool)
    mask[3] = True
    species = SpeciesMap(mask * 0, np.eye(3))
    edges = [*range(0, 50_000, 2048), 50_000]
    syllables, _ = streamed(Maps(mask * 1.0, mask, species), edges, Thresholds(None, 0, 0, 0))
    assert [s.runs[:, 2].max() for s in syllables] == [16384, 32768, 49152, 50_000]


def crossing_birds(sureness=0.9):
    """A long whistle of species a, cut in two by a click of species b."""
    species = np.zeros((12, 80), int)
    species[:, 36:44] = 1
    mask = species == 1
    mask[4:8] = True
    probabilities = np.array([[0.9, 0.05, 0.05], [0.05, sureness, 0.05]])
    return Maps(mask * 1.0, mask, SpeciesMap(species, probabilities))


@pytest.mark.parametrize("edges", [[0, 80], [0, 20, 60, 80], [0, 46, 80]])
def test_two_species_that_cross_are_two_syllables(edges):
    found, presence = streamed(crossing_birds(), edges, Thresholds(0.5, 0.5, 0, 0, 0.3))
    assert [(s.species, s.pixels) for s in found] == [("a", 4 * 72), ("b", 12 * 8)]
    assert presence.species(1) == ["a", "b"]


@pytest.mark.parametrize(("sureness", "second_voice"), [(0.9, None), (0.2, 0.3)])
def test_the_plain_vote_or_a_doubtful_second_species_leaves_one_syllable(sureness, second_voice):
    thresholds = Thresholds(0.5, 0.5, 0, 0, second_voice)
    found, _ = streamed(crossing_birds(sureness), [0, 80], thresholds)
    assert [(s.species, s.pixels) for s in found] == [("a", 4 * 72 + 12 * 8)]


@pytest.mark.parametrize("seed", range(20))
def test_dividing_regions_neither_loses_a_pixel_nor_counts_one_twice(seed):
    random = np.random.default_rng(seed)
    patch = random.integers(9, size=(3, 30)).repeat(4, axis=0).repeat(10, axis=1)
    mask = random.random(patch.shape) > 0.2
    maps = Maps(mask * 1.0, mask, SpeciesMap(patch, random.dirichlet([0.3] * 3, 9)))
    edges = sorted({0, 300, *random.integers(300, size=3).tolist()})
    found, _ = streamed(maps, edges, Thresholds(0.5, 0, 0, 0, 0.5))
    covered = np.zeros_like(mask)
    for syllable in found:
        syllable.paint(covered, True)
    assert (covered == mask).all() and sum(s.pixels for s in found) == mask.sum()
    assert len(found) > ndimage.label(mask)[1]


def presence_of(scores, threshold):
    measures = np.zeros(len(scores), MEASURES)
    minute = Minute(0, measures, np.array(scores, np.float16)[:, None], np.zeros((0, 3)))
    return Presence.of(Naming(["a"], threshold), minute)


def test_a_longer_recording_needs_more_evidence_for_a_species():
    # At a threshold of 0.5, odds of 1.5 make up for 1.5^8 = 25.6 clips, and twice for 657.
    assert [presence_of([0.6], 0.5).species(s) for s in (5, 250, 265)] == [["a"], ["a"], []]
    assert [presence_of([0.6] * 2, 0.5).species(s) for s in (6400, 6800)] == [["a"], []]
    assert presence_of([0.6], 0.5).scores(256) == pytest.approx([0.5], abs=1e-3)
    assert presence_of([0.01], 0).species(36000) == ["a"]  # the paper's plain union


@pytest.mark.parametrize("seed", range(20))
def test_a_score_is_the_highest_threshold_that_lists_the_species(seed):
    random = np.random.default_rng(seed)
    scores, duration_s = random.random(random.integers(1, 40)), random.uniform(1, 4000)
    (score,) = presence_of(scores, 0.5).scores(duration_s)
    assert presence_of(scores, score * 0.999).species(duration_s) == ["a"]
    assert presence_of(scores, score * 1.001).species(duration_s) == []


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


@pytest.mark.parametrize("seed", range(20))
def test_dropping_specks_agrees_with_scipys_labelling(seed):
    random = np.random.default_rng(seed)
    mask, least = random.random(random.integers(1, 40, 2)) < random.random(), random.integers(12)
    labels = ndimage.label(mask)[0]
    expected = mask & (np.bincount(labels.ravel()) >= least)[labels]
    assert np.array_equal(without_specks(mask, least), expected)
