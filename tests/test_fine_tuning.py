import numpy as np
import pytest
from conftest import FEW_SCENES, TINY, birdseg, evaluated, noise_with_tones, refusal

from birdseg import load
from birdseg.annotations import Event
from birdseg.data.crops import Crops, CropSettings
from birdseg.data.dataset import Recording
from birdseg.data.examples import Examples
from birdseg.spectrogram import FrontEnd

QUICK = "model.crops.batch_size=2", "model.crops.frames=64", "trainer.validations=0"


def test_fine_tuning_keeps_each_species_weights_under_its_name(trained, tmp_path):
    start = load(trained / "model.pt")
    settings = (
        f"model.start_from={trained}/model.pt",
        "data.classes=[whistle,harmonic]",
        "data.seed=5",
    )
    birdseg("train", *FEW_SCENES, *QUICK, *settings, "trainer.max_steps=1", f"run_dir={tmp_path}")
    model = load(tmp_path / "model.pt")
    then, now = (m.segmenter.arrays["species_heads.0.weight"] for m in (start, model))
    np.testing.assert_allclose(now, then[[4, 1, 5]], atol=1e-3)  # the last is "none of these"
    assert start.seen < model.seen
    assert evaluated(tmp_path)["tpr"] > 0.5  # which one step from scratch could not do


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("spectrogram.hop=128", "spectrogram.hop=192, not 128"),
        ("model=segnet", "model=segnet_fast"),
    ],
)
def test_a_start_that_does_not_fit_is_refused(trained, tmp_path, setting, message):
    start = f"model.start_from={trained}/model.pt"
    assert message in refusal("train", setting, start, f"run_dir={tmp_path}/run")


def test_a_refit_learns_on_but_keeps_the_validated_thresholds(tmp_path, capsys):
    settings = "trainer.max_steps=10", "trainer.refit_share=0.3", "model.settings.recurrent=true"
    birdseg("train", *TINY, *settings, f"run_dir={tmp_path}")
    first, last = load(tmp_path / "validated/model.pt"), load(tmp_path / "model.pt")
    output = capsys.readouterr().out
    assert "7 steps" in output and "3 steps" in output and "5 recordings, 0 more" in output
    assert (first.thresholds, first.calibration) == (last.thresholds, last.calibration)
    key = "bottleneck.2.gru.weight_hh_l0"
    assert 0 < np.abs(first.segmenter.arrays[key] - last.segmenter.arrays[key]).max() < 0.02


def test_a_decoy_is_its_species_changed_and_has_a_label_of_its_own():
    samples = noise_with_tones(1, 24000, [(0.2, 0.8, 3000)])
    recording = Recording("r", (samples, 24000), 1, "", (Event(0.2, 0.8, "b"),))
    examples = Examples(FrontEnd("fast", 24000, 512, 192, 2048, 128), ("a", "b"))
    batch = Crops([recording], examples, CropSettings(40, 64, decoys=0.7), 0)[0]
    hz = {}
    for power, species in zip(batch.sound.power, batch.species, strict=True):
        (label,) = np.unique(species[species >= 0])
        hz[label] = power.sum(axis=1).argmax() * 24000 / 512
    # After a, b and "none" come a and b backwards, then higher, then lower.
    assert hz == pytest.approx({1: 3000, 4: 3000, 6: 3900, 8: 2308}, abs=50)
