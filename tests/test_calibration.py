import json
from dataclasses import replace

import numpy as np
import pytest
from conftest import birdseg, refusal, table
from sklearn.metrics import average_precision_score

from birdseg import BirdsegError, load
from birdseg.annotations import IGNORED, UNKNOWN, Event
from birdseg.calibration import Calibration, clues, threshold_for
from birdseg.data.dataset import Coverage, Recording
from birdseg.data.synthetic import soundscape
from birdseg.evaluation.bootstrap import interval, macro_ap
from birdseg.evaluation.scorecard import Scorecard, segmented
from birdseg.evaluation.syllable_truth import syllable_truth
from birdseg.models.model_file import save_model
from birdseg.syllables import Syllable
from birdseg.training.fit_calibration import fitted_calibration


@pytest.mark.parametrize("seed", range(10))
def test_the_best_nearby_is_that_within_five_whole_seconds(seed):
    random = np.random.default_rng(seed)
    start_s, scores = np.sort(random.uniform(0, 60, 25)), random.uniform(0.01, 0.99, (25, 3))
    nearby = clues(scores, start_s, np.full(25, 99), np.full(25, 0.9))[1]
    for at, time_s in enumerate(start_s):
        best = scores[np.abs(start_s // 1 - time_s // 1) <= 5].max(axis=0)
        np.testing.assert_allclose(nearby[at], np.log(best / (1 - best)), atol=1e-4)


def test_the_threshold_for_a_precision_is_the_lowest_that_reaches_it():
    calibration = Calibration([1, 0, 0, 0, 0], [0.5, 0.6, 0.8, 0.85])
    assert [threshold_for(calibration, p) for p in (0.1, 0.6, 0.7)] == [0, 0.01, 0.02]
    with pytest.raises(BirdsegError, match=r"0\.85 at most"):
        threshold_for(calibration, 0.9)


def test_confidence_matches_the_share_that_is_right_on_new_scenes(trained):
    model = load(trained / "model.pt")
    model = replace(model, thresholds=replace(model.thresholds, species=0))
    gaps = []
    for judge in model, replace(model, calibration=None):
        scorecard = Scorecard(model.classes)
        for seed in range(8):
            scene = soundscape("scene", 4, np.random.default_rng([7, seed]))
            scorecard.add(scene, segmented(judge, scene))
        metrics = scorecard.metrics()
        gaps.append(abs(metrics["mean_confidence"] - metrics["name_precision"]))
    assert gaps[0] < min(0.1, gaps[1])


def test_asking_for_a_precision(predict, trained, scene_wav, tmp_path):
    model = load(trained / "model.pt")
    wanted = model.calibration.precisions[90]
    predict(scene_wav, "--precision", wanted)
    threshold = json.loads((tmp_path / "out/settings.json").read_text())["threshold"]
    rows = table("out/syllables.csv")
    assert 0.8 < threshold <= 0.9
    assert min(float(r["confidence"]) for r in rows if r["species"] != UNKNOWN) >= threshold - 1e-4
    found = model.segment(scene_wav, precision=wanted).syllables
    assert np.mean([s.species == r["species"] for s, r in zip(found, rows, strict=False)]) > 0.9
    birdseg("tables", "out", "--threshold", 0.1)
    assert json.loads((tmp_path / "out/settings.json").read_text())["precision"] is None
    assert "not both" in refusal("tables", "out", "--threshold", 0.1, "--precision", 0.9)

    save_model(replace(model, calibration=None), tmp_path / "raw.pt")
    command = "predict", scene_wav, "--model", "raw.pt", "--out", "raw", "--precision", 0.9
    assert "not calibrated" in refusal(*command)


def test_with_no_validation_data_it_still_names_birds_but_promises_no_precision(trained, scene_wav):
    model = replace(load(trained / "model.pt"), calibration=None)
    model = replace(model, calibration=fitted_calibration(model, []))
    assert np.mean([s.species != UNKNOWN for s in model.segment(scene_wav).syllables]) > 0.7
    with pytest.raises(BirdsegError, match="not calibrated"):
        model.segment(scene_wav, precision=0.9)


@pytest.mark.parametrize(
    ("coverage", "unmarked"), [(Coverage.STUDIED, [0, 0]), (Coverage.MARKED, [-1, -1])]
)
def test_what_boxes_say_of_syllables(coverage, unmarked):
    events = (
        Event(0, 1, "a", 1000, 3000),
        Event(2, 3, "b"),
        Event(2, 5, UNKNOWN),
        Event(6, 7, IGNORED),
    )
    recording = Recording("r", "r.wav", 10, "", events, coverage=coverage)
    places = (0.4, 2000), (0.4, 6000), (2.4, 2000), (4, 2000), (6.4, 2000), (9, 2000)
    found = [Syllable(t, t + 0.1, hz, hz + 100, UNKNOWN, *[0] * 11) for t, hz in places]
    truth = syllable_truth(recording, found, ("a", "b"), None)
    assert truth.tolist() == [[1, 0], unmarked, [0, 1], [-1, -1], [-1, -1], unmarked]


@pytest.mark.parametrize("seed", range(10))
def test_a_draws_macro_ap_is_scikit_learns_on_the_repeated_recordings(seed):
    random = np.random.default_rng(seed)
    present, scores = random.random((4, 15)) < 0.2, random.integers(6, size=(4, 15)) / 5
    drawn = random.multinomial(15, [1 / 15] * 15, 3)
    for counts, ours in zip(drawn, macro_ap(present, scores, drawn), strict=True):
        pairs = zip(present.repeat(counts, axis=1), scores.repeat(counts, axis=1), strict=True)
        assert ours == pytest.approx(
            np.mean([average_precision_score(*p) for p in pairs if p[0].any()])
        )


def test_the_interval_of_a_mean_is_two_standard_errors_each_way():
    values = np.random.default_rng(0).standard_normal(400)
    expected = values.mean() + np.array([-1.96, 1.96]) * values.std() / 20
    assert interval(lambda drawn: drawn @ values / 400, 400) == pytest.approx(expected, abs=0.015)
