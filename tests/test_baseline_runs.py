"""The baselines through train.py, eval.py, predict and the scripts that rebuild the tables."""

import csv
import shutil

import numpy as np
import pytest
from conftest import birdseg, evaluated, refusal, write_hja_masks

from birdseg import BirdsegError, load
from birdseg.baselines.shs import VARIANTS
from birdseg.reproduction.segmentation import SegmentationTables
from birdseg.reproduction.species import table_2
from birdseg.reproduction.study import Study

SCENES = "data.train=10", "data.validation=2", "data.test=4", "data.duration_s=2"
FOREST = "model.forest.trees=6", "model.forest.depth=7", "model.forest.max_samples=20000"
NETWORK = "trainer.max_steps=1", "trainer.validations=0", "model.crops.frames=64"


@pytest.fixture(scope="module")
def forest(tmp_path_factory):
    run = tmp_path_factory.mktemp("forest")
    birdseg("train", "model=neal", *SCENES, *FOREST, f"run_dir={run}")
    return run


def test_energy_takes_one_of_the_theses_thresholds(tmp_path):
    birdseg("train", "model=energy", *SCENES, f"run_dir={tmp_path}")
    assert load(tmp_path / "model.pt").thresholds.bird in (0.07, 0.075, 0.08, 0.085, 0.09)
    metrics = evaluated(tmp_path)
    assert metrics["tpr"] > 0.7 and metrics["fpr"] < 0.1


def test_neal_finds_birds_and_filters_small_segments(forest, scene_wav, tmp_path):
    metrics = evaluated(forest)
    assert metrics["tpr_at_fpr_0.02"] > 0.7
    syllables = load(forest / "model.pt").segment(scene_wav).syllables
    assert min((s.runs[:, 2] - s.runs[:, 1]).sum() for s in syllables) >= 345
    assert (
        birdseg("predict", scene_wav, "--model", forest / "model.pt", "--out", tmp_path / "o") == 0
    )
    assert len((tmp_path / "o/syllables.csv").read_text().splitlines()) == len(syllables) + 1


@pytest.mark.parametrize(
    ("features", "hierarchy"), [*((v, "fixed") for v in VARIANTS), ("templates", "adaptive")]
)
def test_every_variant_of_shs(forest, tmp_path, features, hierarchy):
    variant = f"model.settings.features={features}", f"model.settings.hierarchy={hierarchy}"
    source = (
        f"model.source={forest}/model.pt",
        "model.settings.folds=2",
        "model.thresholds.min_pixels=50",
    )
    birdseg("train", "model=shs", *SCENES, *variant, *source, f"run_dir={tmp_path}")
    assert evaluated(tmp_path, "pictures=0")["segment_recall_0.4"] > 0.6
    silence = load(tmp_path / "model.pt").segment((np.zeros(100), 16000))
    assert not silence.syllables


def test_shs_on_a_network_keeps_its_species_and_stands_alone(trained, tmp_path):
    source = shutil.copy(trained / "model.pt", tmp_path / "source (1).pt")
    options = f"model.source={source}", "model.settings.folds=2", "model.thresholds.min_pixels=12"
    birdseg("train", "model=shs", *SCENES, *options, f"run_dir={tmp_path}/run")
    source.unlink()
    assert load(tmp_path / "run/model.pt").seen > load(trained / "model.pt").seen
    assert evaluated(tmp_path / "run")["mean_species_iou"] > 0.4


def test_the_two_stage_pipeline_names_species(forest, tmp_path):
    scenes = "data.train=50", "data.validation=4", "data.test=12", "data.duration_s=2"
    birdseg("train", "model=mlr", *scenes, f"model.source={forest}/model.pt", f"run_dir={tmp_path}")
    metrics = evaluated(tmp_path)
    assert metrics["hamming_loss"] < metrics["hamming_loss_of_nothing"] / 1.5


def test_a_cross_validated_source_lends_the_fold_that_never_heard_the_test(tmp_path, capsys):
    data = write_hja_masks(tmp_path / "data")
    birdseg("train", *data, "model=neal", *FOREST, f"run_dir={tmp_path}/neal")
    options = f"model.source={tmp_path}/neal/model.pt", "model.settings.features=templates+rain"
    birdseg("train", *data, "model=shs", *options, f"run_dir={tmp_path}/shs")
    assert "come from synthetic scenes" in capsys.readouterr().out
    assert evaluated(tmp_path / "shs")["seen_in_training"] == 0
    assert "has none" in refusal("train", *data, "model=mlr", f"run_dir={tmp_path}/mlr")


def read_table(path):
    return {tuple(row[:2]): row for row in csv.reader(path.read_text().splitlines())}


def test_the_segmentation_tables_agree_with_eval(tmp_path):
    data = write_hja_masks(tmp_path / "data")
    options = {"neal": FOREST, "segnet": NETWORK, "segnet_fast": NETWORK}
    tables = SegmentationTables(Study(data, options, tmp_path), tmp_path)
    for build in tables.table_1, tables.table_5_1, tables.table_5_3:
        build()
    assert {f"{n}.{s}" for n in ("roc", "methods") for s in ("png", "pdf")} <= {
        p.name for p in tmp_path.iterdir()
    }
    assert len(read_table(tmp_path / "table_5.1.csv")) == 13
    assert (tmp_path / "table_1.md").read_text().count("\n") == 10
    birdseg(
        "train",
        *data,
        "model=shs",
        *FOREST,
        "model.thresholds.min_pixels=0",
        f"run_dir={tmp_path}/shs",
    )
    for run, row in ("shs", ("SHS", "0")), ("neal", ("Neal 0.4", "345")):
        metrics = evaluated(tmp_path / run, "pictures=0")
        figures = [float(cell) for cell in read_table(tmp_path / "table_5.3.csv")[row][2:5]]
        assert figures == pytest.approx(
            [metrics[k] for k in ("tpr", "fpr", "mapping_score")], abs=6e-4
        )
    with pytest.raises(BirdsegError, match="trees=6, not 100"):
        Study(data, {}, tmp_path).trained("neal")


def test_table_2(tmp_path):
    table_2(
        Study(SCENES, {"mlr": FOREST, "segnet": NETWORK, "segnet_fast": NETWORK}, tmp_path),
        tmp_path,
    )
    loss = evaluated(tmp_path / "mlr", "pictures=0")["hamming_loss"]
    assert ("MLR, with a threshold from validation", f"{loss:.2%}") in read_table(
        tmp_path / "table_2.csv"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model=neal model.forest.depth=40", "depth from 1 to 14"),
        ("model=neal model.forest.tree=4", "did you mean model.forest.trees?"),
        ("model=shs model.settings.features=colour", "templates+energy"),
        ("model=shs model.source=nowhere.pt", "nowhere.pt: no such model file"),
        ("model=mlr model.settings.penalty=-1", "penalty"),
    ],
)
def test_bad_baseline_settings(tmp_path, arguments, message):
    assert message in refusal("train", *arguments.split(), f"run_dir={tmp_path}/run")
    assert not (tmp_path / "run").exists()
