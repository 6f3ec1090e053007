"""What each kind of label teaches about each sound."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import loudness_model, noise_with_tones

from birdseg.annotations import ANNOTATED, UNKNOWN, Event, Mask
from birdseg.data import examples as examples_module
from birdseg.data.crops import Crops, CropSettings
from birdseg.data.dataset import Coverage, Recording
from birdseg.data.examples import Examples
from birdseg.data.targets import IGNORE, OTHER, TAGGED
from birdseg.evaluation.scorecard import Scorecard, segmented

FRONT_END = loudness_model().front_end
GRID = FRONT_END.grid
# A song of two notes, a second sound above its first note, and a third one later.
TONES = (0.5, 0.7, 3000), (1.3, 1.5, 3000), (0.5, 0.7, 7500), (3.0, 3.2, 3000)
SONG = Event(0.45, 1.55, "low", 2500, 3500)
PLACES = {
    "note": (0.6, 3000),
    "gap": (1.0, 3000),
    "above": (0.6, 7500),
    "later": (3.1, 3000),
    "quiet": (4, 5000),
}
RECORDING = Recording.read("", (noise_with_tones(5, 24000, TONES), 24000))


def taught(**annotations):
    target = Examples(FRONT_END, ("high", "low")).at(replace(RECORDING, **annotations), 0).target
    pixels = {
        name: (GRID.row_at(hz), GRID.frame_at(time_s)) for name, (time_s, hz) in PLACES.items()
    }
    return {name: (target.bird[at], target.species[at]) for name, at in pixels.items()}


@pytest.mark.parametrize(
    ("coverage", "sound", "quiet"),
    [
        (Coverage.STUDIED, (IGNORE, OTHER), 0),
        (Coverage.ALL_BIRDS, (0, IGNORE), 0),
        (Coverage.MARKED, (IGNORE, IGNORE), IGNORE),
    ],
)
def test_a_box_is_the_sound_inside_it_and_coverage_decides_the_rest(coverage, sound, quiet):
    expected = {
        "note": (1, 1),
        "gap": (0, IGNORE),
        "above": sound,
        "later": sound,
        "quiet": (quiet, IGNORE),
    }
    assert taught(events=(SONG,), coverage=coverage) == expected


def test_an_annotated_stretch_is_known_and_the_rest_is_not():
    found = taught(events=(SONG, Event(2.5, 3.5, ANNOTATED)), coverage=Coverage.MARKED)
    assert (found["later"], found["above"]) == ((IGNORE, OTHER), (IGNORE, IGNORE))


def test_overlapping_species_are_an_unknown_bird():
    events = SONG, replace(SONG, label="high"), SONG
    assert taught(events=events)["note"] == (1, IGNORE)


def test_tags_cover_the_sounds_that_no_box_names():
    found = taught(events=(SONG,), tags=frozenset({"high"}))
    assert (found["note"], found["later"], found["quiet"]) == (
        (1, 1),
        (IGNORE, TAGGED),
        (0, IGNORE),
    )
    assert taught(tags=frozenset({UNKNOWN}))["note"] == (IGNORE, IGNORE)
    assert taught(tags=frozenset())["note"] == (0, IGNORE)


def test_boxes_and_tags_name_the_birds_of_a_plain_mask():
    pixels = (FRONT_END.power_over_noise(RECORDING.source[0]) > 100).astype(np.uint8)
    found = taught(mask=Mask(pixels, (UNKNOWN,), GRID), events=(SONG,), tags=frozenset({"high"}))
    assert (found["note"], found["above"], found["gap"]) == ((1, 1), (1, TAGGED), (0, IGNORE))


@pytest.mark.parametrize(
    ("coverage", "precision", "any_bird"),
    [
        (Coverage.ALL_BIRDS, 1 / 3, 1 / 2),
        (Coverage.STUDIED, 1 / 3, None),
        (Coverage.MARKED, 1, None),
    ],
)
def test_metrics_follow_the_coverage(coverage, precision, any_bird):
    scorecard, recording = (
        Scorecard(("high", "low"), 1.0),
        replace(RECORDING, events=(SONG,), coverage=coverage),
    )
    scorecard.add(recording, segmented(loudness_model(), recording))
    metrics = scorecard.metrics()
    assert (metrics["event_precision"], metrics["event_recall"]) == (precision, 1)
    assert metrics.get("any_bird_event_precision") == any_bird


def test_a_bag_holds_a_short_recording_whole():
    recording = replace(RECORDING, tags=frozenset({"low"}))
    settings = CropSettings(6, 192, on_annotation=1)
    batch = Crops([recording], Examples(FRONT_END, ("high", "low")), settings, 0)[0]
    assert batch.tags.tolist() == [[0, 2]] and set(np.unique(batch.species)) == {IGNORE, 3}
    loud = batch.sound.power > 55
    assert loud.sum() > 300 and (batch.species[loud] == 3).mean() > 0.95


def test_a_set_larger_than_memory_reuses_the_windows_that_it_reads(monkeypatch):
    front_end = replace(FRONT_END, window_frames=64, context_frames=0)
    monkeypatch.setattr(examples_module, "CACHE_PIXELS", 300 * 64 * 256)
    recordings = [replace(RECORDING, events=()) for _ in range(500)]
    examples, reads = Examples(front_end, ()), []
    read = examples.of_window
    monkeypatch.setattr(
        examples, "of_window", lambda *arguments: reads.append(1) or read(*arguments)
    )
    crops = Crops(recordings, examples, CropSettings(24, 64), 0)
    for step in range(100):
        crops[step]
    assert len(reads) < 2400 / 3 and examples._pixels <= examples_module.CACHE_PIXELS


def test_maps_can_be_kept_for_one_stretch():
    model = loudness_model(window_frames=128)
    whole, part = (
        model.segment(RECORDING.source),
        model.segment(RECORDING.source, maps_s=(1.4, 3.1)),
    )
    columns = np.isin(whole.times.round(6), part.times.round(6))
    assert part.syllables == whole.syllables and part.times[0] == pytest.approx(1.4, abs=0.005)
    assert part.labels.any() and np.array_equal(part.labels, whole.labels[:, columns])
