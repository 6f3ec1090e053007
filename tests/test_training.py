import json
import shutil
import signal
import time

import pytest
from conftest import (
    FEW_SCENES,
    SMALL_NETWORK,
    TINY,
    birdseg,
    evaluated,
    noise_with_tones,
    refusal,
    start,
    write_hja_masks,
)
from omegaconf import OmegaConf
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from birdseg import load
from birdseg.syllables import Thresholds
from birdseg.training.job import TrainerSettings


def test_training_tells_simultaneous_species_apart(trained, capsys):
    metrics = evaluated(trained)
    assert metrics["recordings"] == 8 and metrics["synthetic"]
    assert metrics["tpr"] > 0.7 and metrics["fpr"] < 0.01
    assert min(row["iou"] for row in metrics["species"].values()) > 0.45
    assert metrics["hamming_loss"] < metrics["hamming_loss_of_nothing"] / 3
    assert Image.open(trained / "eval" / metrics["pictures"][0]).width > 1000
    assert "Hamming loss of predicting nothing" in capsys.readouterr().out


def test_tensorboard_gets_losses_rates_metrics_and_pictures(trained):
    events = EventAccumulator(str(trained)).Reload()
    losses = [event.value for event in events.Scalars("train/loss")]
    assert losses[-1] < losses[0] / 2
    rates = [event.value for event in events.Scalars("train/learning_rate")]
    assert rates[-1] < max(rates) / 20
    for name in "loss", "tpr", "hamming_loss":
        assert [event.step for event in events.Scalars(f"validation/{name}")] == [80, 160]
    assert len(events.Tags()["images"]) == 3


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_weights_of_an_unbroken_one(tmp_path, stop, capsys):
    command = [*TINY, "trainer.max_steps=60"]
    process = start("train.py", *command, f"run_dir={tmp_path}/a", "trainer.checkpoint_seconds=0.2")
    while not (tmp_path / "a/resume.ckpt").exists():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.01)
    process.send_signal(stop)
    assert b"Traceback" not in process.communicate()[0] and process.returncode != 0

    assert "seed=0, not 1" in refusal("train", *command, f"run_dir={tmp_path}/a", "seed=1")
    birdseg("train", *command, f"run_dir={tmp_path}/a")
    assert "Resuming" in capsys.readouterr().out
    birdseg("train", *command, f"run_dir={tmp_path}/b", "trainer.validations=1")
    assert (tmp_path / "a/model.pt").read_bytes() == (tmp_path / "b/model.pt").read_bytes()
    assert not (tmp_path / "a/resume.ckpt").exists()


def test_a_finished_run_is_never_overwritten(trained):
    before = {path: path.read_bytes() for path in trained.iterdir() if path.is_file()}
    assert "finished run" in refusal("train", *TINY, f"run_dir={trained}")
    assert before == {path: path.read_bytes() for path in trained.iterdir() if path.is_file()}


def test_a_sweep_gives_each_job_its_own_folder_and_weights(tmp_path):
    birdseg("train", "-m", *TINY, "trainer.max_steps=2", "seed=1,2", f"run_dir={tmp_path}")
    assert [OmegaConf.load(tmp_path / job / "config.yaml").seed for job in "01"] == [1, 2]
    assert load(tmp_path / "0/model.pt").identity != load(tmp_path / "1/model.pt").identity


def test_the_clock_ends_training_but_leaves_a_run_that_fits_alone(tmp_path):
    birdseg(
        "train",
        *TINY,
        "trainer.max_minutes=0.01",
        "trainer.max_steps=1000000",
        f"run_dir={tmp_path}",
    )
    assert (tmp_path / "model.pt").exists()
    limits = TrainerSettings(100, 1, 5, "cpu", "auto", 0, 30, 0)
    assert [limits.progress(step, 3 + step / 2) for step in (0, 50, 100)] == [0, 0.5, 1]
    assert limits.progress(10, 60) == 1


@pytest.mark.parametrize("name", ["20090703_110000", "Doñana (1) #2, a=b's"])
def test_paths_are_taken_as_typed(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    birdseg("train", *TINY, "trainer.max_steps=1", f"run_dir={name}")
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert evaluated(tmp_path / name)["recordings"] == 2


def test_mixed_precision_and_loader_workers(tmp_path):
    options = "trainer.precision=bf16-mixed", "trainer.max_steps=2"
    for workers in 0, 1:
        birdseg(
            "train",
            *TINY,
            *options,
            f"trainer.loader_workers={workers}",
            f"run_dir={tmp_path}/{workers}",
        )
    assert load(tmp_path / "0/model.pt").identity == load(tmp_path / "1/model.pt").identity


def test_the_papers_method_has_none_of_our_additions(tmp_path):
    small = "model.crops.batch_size=1", "model.crops.frames=64", "trainer.validations=0"
    birdseg(
        "train",
        "experiment=narasimhan2017",
        *FEW_SCENES,
        *small,
        "trainer.max_steps=1",
        f"run_dir={tmp_path}",
    )
    model = load(tmp_path / "model.pt")
    assert (model.segmenter.name, model.front_end.kind) == ("segnet", "paper")
    assert model.thresholds == Thresholds(None, 0, 0, 0)
    assert not model.segmenter.settings["identity_start"]
    result = model.segment((noise_with_tones(0.3, 16000), 16000))
    assert result.syllables and "unknown" not in {s.species for s in result.syllables}


def test_audio_that_the_model_has_heard_is_not_scored_as_a_test(tmp_path):
    birdseg(
        "train", *TINY, "trainer.max_steps=1", "data.classes=[trill,whistle]", f"run_dir={tmp_path}"
    )
    assert load(tmp_path / "model.pt").classes == ("trill", "whistle")
    metrics = evaluated(tmp_path, "split=train")
    assert metrics["seen_in_training"] == metrics["recordings"] == 4
    assert list(metrics["species"]) == ["trill", "whistle"]
    assert evaluated(tmp_path)["seen_in_training"] == 0
    assert [path.name[:4] for path in (tmp_path / "eval/pictures").iterdir()] == ["test"]


def test_cross_validation(tmp_path):
    dataset, run = write_hja_masks(tmp_path / "data"), tmp_path / "run"
    birdseg("train", *dataset, *SMALL_NETWORK, "trainer.max_steps=2", f"run_dir={run}")
    model = load(run / "model.pt")
    assert (model.classes, len(model.seen), len(model.folds)) == ((), 4, 2)
    metrics = evaluated(run, *dataset)
    assert (metrics["recordings"], metrics["seen_in_training"]) == (4, 0)
    assert metrics["cross_validated"] and "tpr" in metrics and "hamming_loss" not in metrics

    evaluation = "eval", *dataset, f"run_dir={tmp_path}/out", "pictures=0"
    assert "2 of the 4 test recordings" in refusal(
        *evaluation, f"checkpoint={run}/folds/0/model.pt"
    )
    birdseg(*evaluation, f"checkpoint={run}/folds/0/model.pt", "allow_seen=true")
    assert json.loads((tmp_path / "out/metrics.json").read_text())["seen_in_training"] == 2
    shutil.copy(run / "folds/0/model.pt", run / "folds/1/model.pt")
    assert "not from the same run" in refusal(*evaluation, f"checkpoint={run}/model.pt")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trainer.max_step=3", "did you mean trainer.max_steps?"),
        ("+trainer.max_step=3", "did you mean trainer.max_steps?"),
        ("+sed=3", "did you mean seed?"),
        ("experimnet=nips4bplus", "did you mean experiment?"),
        ("model=segnett", "segnet, segnet_fast"),
        ("trainer.max_steps=many", "trainer.max_steps"),
        ("trainer.max_minutes=0", "above 0"),
        ("model.thresholds.bird=2", "model.thresholds.bird"),
        ("model.settings.dropout=2", "dropout"),
        ("model.crops.mix=-1", "mix"),
        ("spectrogram.window_frames=100", "multiple of 32"),
        ("data.train=1 data.classes=[robin]", "'robin' is not in the data"),
        ("experiment=nips4bplus", "data.root must be given"),
        ("experiment=hja_masks data.root=nowhere", "nowhere: no such folder"),
        ("seed", "can't be read"),
    ],
)
def test_bad_settings_get_one_message_and_leave_nothing(tmp_path, arguments, message):
    assert message in refusal("train", *arguments.split(), f"run_dir={tmp_path}/run")
    assert not (tmp_path / "run").exists()
