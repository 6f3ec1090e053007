"""Every way of running a network, against torch's own in fp32."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import REPO, birdseg, features_from, noise_with_tones, refusal

from birdseg import BirdsegError, load
from birdseg.audio import Audio
from birdseg.data.synthetic import soundscape
from birdseg.models import torch_engine
from birdseg.models.architectures import build_network, weights_of
from birdseg.models.int8 import FEATURE_UNIT, FEATURE_ZERO, LARGEST_WEIGHT, Int8Engine, _rounded
from birdseg.models.model_file import save_model
from birdseg.models.network import NetworkSegmenter
from birdseg.models.onnx_graph import onnxruntime
from birdseg.models.torch_front_end import TorchFrontEnd
from birdseg.prediction.analysis import analysed
from birdseg.spectrogram import FrontEnd

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
SCENE = soundscape("", 10, np.random.default_rng(3)).source


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def assert_alike(quick, exact):
    assert iou(quick.labels > 0, exact.labels > 0) > 0.88
    both = (quick.labels > 0) & (exact.labels > 0)
    assert (quick.labels[both] == exact.labels[both]).mean() > 0.9
    assert len(quick.syllables) == pytest.approx(len(exact.syllables), rel=0.2)


@pytest.mark.parametrize("engine", ["cpu", pytest.param("gpu", marks=needs_gpu)])
@pytest.mark.parametrize("loudness", [0, 100])
def test_a_fast_engine_finds_what_fp32_does_over_several_windows(trained, engine, loudness):
    samples = np.tile(SCENE[0], 4) + loudness * np.abs(SCENE[0]).max() * np.pad(
        np.hanning(2400) * np.sin(np.arange(2400)), (50_000, 960_000 - 52_400)
    )
    for path in trained / "model.pt", "bundled":
        quick, exact = (load(path, e).segment((samples, 24000)) for e in (engine, "fp32"))
        assert_alike(quick, exact)


def test_bf16_finds_what_fp32_does(monkeypatch):
    exact = load(engine="fp32")
    monkeypatch.setattr(torch_engine, "fast_dtype", lambda _: torch.bfloat16)
    quick, segmenter = load(engine="fp32"), exact.segmenter
    arguments = segmenter.name, segmenter.settings, segmenter.arrays, "cpu"
    quick.segmenter.engine = torch_engine.TorchEngine(*arguments)
    assert_alike(*(model.segment((SCENE[0][:72_000], 24000)) for model in (quick, exact)))


@pytest.mark.parametrize("seed", range(6))
def test_8_bits_follow_a_network_of_any_shape_over_any_length(seed):
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    bins, widths = 32 * int(random.integers(1, 5)), random.integers(2, 24, 5).tolist()
    settings = {"species": 2, "others": True, "bins": bins, "widths": widths, "dropout": 0}
    network = build_network("segnet_fast", settings)
    with torch.no_grad():
        for _ in range(50):  # for batch norm to measure each channel
            network((torch.empty(2, bins, 64).exponential_() + 0.5).log())
    quick = Int8Engine(weights_of(network))
    exact = torch_engine.TorchEngine("segnet_fast", settings, weights_of(network), "fp32")
    for frames in 1, 33, 200:
        features = np.log(random.standard_exponential((bins, frames), np.float32) + 0.5)
        ours, theirs = quick.hear(features), exact.hear(features)
        assert ours.bird.shape == (bins, frames)
        assert [s.shape for s in ours.scales] == [s.shape for s in theirs.scales]
    assert np.corrcoef(np.log(ours.bird).ravel(), np.log(theirs.bird).ravel())[0, 1] > 0.85
    assert np.corrcoef((ours.scales[0] * quick.units[0]).flat, theirs.scales[0].flat)[0, 1] > 0.95


def test_a_power_is_looked_up_within_one_step_of_its_logarithm(monkeypatch):
    model, power = load(engine="cpu"), np.float32([[0, *np.geomspace(1e-30, 1e38, 5000), np.inf]])
    monkeypatch.setattr(Int8Engine, "_run", lambda _, features: features)
    found = model.segmenter.engine.hear_power(power, model.front_end)
    expected = (np.log(power + 0.5) / FEATURE_UNIT + FEATURE_ZERO).clip(0, 255)
    assert np.abs(found - expected).max() < 0.6


def test_rounding_keeps_each_kernels_sum_and_stays_in_range():
    weight = np.random.default_rng(0).normal(0, 40, (8, 5, 3, 3)).clip(-63, 63)
    rounded = _rounded(weight)
    assert np.abs(rounded - weight).max() < 1 and np.abs(rounded).max() == LARGEST_WEIGHT
    assert np.abs((rounded - weight).sum(axis=(2, 3))).max() <= 0.5


@pytest.mark.parametrize("kind", ["fast", "paper"])
def test_torchs_front_end_is_numpys(kind):
    front_end = FrontEnd(kind, 24000, 512, 192, 2048, 128)
    batch = np.stack([noise_with_tones(2, 24000, [(0.5, 1, 3000)], seed) for seed in range(3)])
    batch[1, 9000:30_000], batch[2] = 0, 0
    for samples, *parts in zip(batch, *TorchFrontEnd(front_end)(torch.tensor(batch)), strict=True):
        power, noise = front_end.power_and_noise(samples)
        features = front_end.compress(power)
        for found, expected in zip(parts, (features, power, noise**0.5), strict=True):
            np.testing.assert_allclose(found, expected, rtol=2e-3, atol=2e-3)


def test_batches_across_recordings_give_each_window_its_own_result(monkeypatch):
    """The GPU's path, on the CPU."""
    model = load(engine="fp32")
    front_end = replace(model.front_end, window_frames=128, context_frames=32)
    lengths = 100, 512, 30_000, 9000, 90_000, 9000, *[6000] * 10
    sounds = (Audio((SCENE[0][3000 * n :][:length], 24000)) for n, length in enumerate(lengths))
    windows = [window for audio in sounds for window in front_end.windows(audio)]
    model = replace(model, front_end=front_end)
    alone = list(model.analysed(windows))
    monkeypatch.setattr(NetworkSegmenter, "on_gpu", True)
    monkeypatch.setattr(FrontEnd, "power_and_noise", None)
    for batched, expected in zip(model.analysed(windows), alone, strict=True):
        assert batched.frames == expected.frames
        np.testing.assert_allclose(batched.power, expected.power, rtol=0.01, atol=0.01)
        assert (batched.maps.mask == expected.maps.mask).mean() > 0.999
    assert sum(len(result.regions) for result in alone) > 5


def test_the_papers_front_end_is_never_rounded_to_bytes(tmp_path):
    front_end = FrontEnd("paper", 16000, 512, 128, 1280, 224)
    save_model(replace(load(), front_end=front_end), tmp_path / "model.pt")
    assert isinstance(load(tmp_path / "model.pt", "cpu").segmenter.engine, torch_engine.TorchEngine)


def test_a_device_that_fails_stops_the_run_and_blames_no_file(scene_wav, monkeypatch):
    def out_of_memory(*_, **__):
        raise torch.OutOfMemoryError("out of memory")

    model = load(engine="fp32")
    monkeypatch.setattr(NetworkSegmenter, "on_gpu", True)
    monkeypatch.setattr(torch_engine.TorchEngine, "_trunk", out_of_memory)
    with pytest.raises(BirdsegError, match="can't be run: out of memory"):
        list(analysed(model, [str(scene_wav)], None, 1))


def test_an_engine_that_is_not_there_is_refused(scene_wav, tmp_path, monkeypatch):
    with pytest.raises(BirdsegError, match="one of auto, cpu, fp32, gpu, not 'int4'"):
        load(engine="int4")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "no CUDA GPU" in refusal("predict", scene_wav, "--out", tmp_path / "o", "--engine=gpu")
    assert not (tmp_path / "o").exists()


def test_an_exported_file_gives_the_models_maps_from_samples_of_any_length(tmp_path):
    out = tmp_path / "birds.onnx"
    assert birdseg("export", out) == 0
    assert str(Path(torch.__file__).parent).encode() not in out.read_bytes()
    assert str(REPO).encode() not in out.read_bytes()
    session, model = onnxruntime.InferenceSession(out), load(engine="fp32")
    about = session.get_modelmeta().custom_metadata_map
    assert json.loads(about["classes"]) == list(model.classes)
    model.segmenter.settings["context"] = 0
    for length in 513, 7000, 12_609, 200_000:
        samples = SCENE[0][:length].astype(np.float32)
        bird, species = session.run(None, {"samples": samples})
        maps = model.segmenter.segment(features_from(model.front_end, samples), 0)
        assert bird.shape == maps.foreground.shape
        assert np.abs(bird - maps.foreground).mean() < 1e-4
        expected = maps.species.probabilities[maps.species.patch[::8, ::8]]
        assert np.abs(species.transpose(1, 2, 0) - expected).sum(axis=2).mean() < 0.01
    assert "exists already" in refusal("export", out)


def test_export_refuses_a_baseline_and_never_writes_over_a_model(tmp_path):
    from birdseg.baselines.energy import Energy

    save_model(replace(load(), segmenter=Energy()), path := tmp_path / "model.pt")
    assert "only a network" in refusal("export", tmp_path / "a.onnx", "--model", path)
    assert "must end in .onnx" in refusal("export", path)
    assert list(tmp_path.iterdir()) == [path]
