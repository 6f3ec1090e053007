import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

from birdseg.cli import main
from birdseg.data.synthetic import soundscape
from birdseg.models.model import Model
from birdseg.segmenter import Maps, Segmenter, SpeciesMap
from birdseg.spectrogram import FrontEnd
from birdseg.syllables import Thresholds

REPO = Path(__file__).parent.parent
FEW_SCENES = ["data.train=4", "data.validation=1", "data.test=2", "data.duration_s=2"]
SMALL_NETWORK = [
    "model.settings.widths=[4,8,8,8,8]",
    "model.crops.batch_size=2",
    "model.crops.frames=64",
    "trainer.accelerator=cpu",
    "trainer.validations=0",
]
TINY = [*FEW_SCENES, *SMALL_NETWORK]


def birdseg(*arguments):
    return main([str(argument) for argument in arguments])


def refusal(*arguments):
    """The one-line message with which the command exits."""
    with pytest.raises(SystemExit) as exit:
        birdseg(*arguments)
    message = exit.value.code
    assert isinstance(message, str) and message.startswith("error: ") and "\n" not in message
    return message


def evaluated(run, *arguments):
    birdseg("eval", f"checkpoint={run}/model.pt", f"run_dir={run}/eval", "pictures=1", *arguments)
    return json.loads((run / "eval/metrics.json").read_text())


def table(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def tables_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".sqlite"}


def start(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, cwd=REPO, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def noise_with_tones(duration_s, rate, tones=(), seed=0):
    """Each tone is (start_s, end_s, hz)."""
    time_s = np.arange(round(duration_s * rate)) / rate
    samples = 0.01 * np.random.default_rng(seed).standard_normal(len(time_s))
    for start_s, end_s, hz in tones:
        ramp = np.clip(np.minimum(time_s - start_s, end_s - time_s) / 0.01, 0, 1)
        samples += 0.1 * ramp * np.sin(2 * np.pi * hz * time_s)
    return samples.astype(np.float32)


def features_from(front_end, samples):
    return front_end.compress(front_end.power_over_noise(samples))


def write_hja_masks(folder):
    """Four recordings of one tone, with masks. Returns the arguments that train on them."""
    for name in "audio", "masks":
        (folder / name).mkdir(parents=True)
    mask = np.zeros((256, 61), np.uint8)
    mask[91:102, 12:37] = 255
    for seed in range(4):
        samples = noise_with_tones(1, 16000, [(0.2, 0.6, 3000)], seed)
        soundfile.write(folder / f"audio/{seed}.wav", samples, 16000)
        Image.fromarray(mask).save(folder / f"masks/{seed}.bmp")
    return "experiment=hja_masks", f"data.root={folder}", "data.folds=2"


class Loudness(Segmenter):
    """Loud pixels are birds, "low" below row 128 and "high" above: answers known in advance."""

    name = "loudness"

    def segment(self, features, threshold):
        foreground = (features > 4).astype(np.float32)
        patch = np.broadcast_to((np.arange(len(features)) >= 128)[:, None] * 1, features.shape)
        return Maps(foreground, foreground > 0.5, SpeciesMap(patch, np.eye(2, dtype=np.float32)))


def loudness_model(window_frames=2048):
    front_end = FrontEnd("fast", 24000, 512, 192, window_frames, 128)
    return Model(front_end, Loudness(), ("low", "high"), Thresholds(0.5, 0.5, 5, 0))


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A small network that has really learned the synthetic species."""
    run = tmp_path_factory.mktemp("trained")
    scenes = ["data.train=40", "data.validation=4", "data.test=8", "data.duration_s=3"]
    size = ["model.crops.batch_size=8", "model.crops.frames=64", "trainer.max_steps=160"]
    birdseg("train", f"run_dir={run}", *scenes, *size, "trainer.validations=2")
    return run


@pytest.fixture
def predict(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *more, out="out": birdseg(
        "predict", "--model", trained / "model.pt", "--out", out, *more
    )


@pytest.fixture
def scene_wav(tmp_path):
    scene = soundscape("scene", 20, np.random.default_rng(3))
    soundfile.write(tmp_path / "scene.wav", *scene.source)
    return tmp_path / "scene.wav"


@pytest.fixture(scope="session")
def real_data():
    folder = REPO.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not beside the repository")
    return folder
