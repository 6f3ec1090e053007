import numpy as np
import pytest
import torch
from conftest import features_from, noise_with_tones

from birdseg.audio import Audio
from birdseg.grid import Grid
from birdseg.spectrogram import FrontEnd

PAPER = FrontEnd("paper", 16000, 512, 128, 1280, 224)
FAST = FrontEnd("fast", 24000, 512, 192, 2048, 128)


def test_frame_counts_are_those_of_the_published_masks():
    assert Grid(16000, 512, 128).frames_lasting(10) == 1246
    assert Grid(16000, 512, 256).frames_lasting(15) == 936


def test_pixels_and_units_agree():
    grid = FAST.grid
    assert grid.frame_at(grid.times(5000)).tolist() == list(range(5000))
    assert grid.row_at(grid.frequencies()).tolist() == list(range(256))
    assert grid.frame_span(grid.edge_s(40), grid.edge_s(47)) == (40, 47)
    assert grid.row_span(grid.edge_hz(3), grid.edge_hz(9)) == (3, 9)
    assert grid.frame_span(1.0, 1.0) == (124, 125)


def test_resampling_takes_the_nearest_pixel():
    source, onto = FAST.grid, Grid(16000, 512, 256)
    image = np.arange(256 * 90).reshape(256, 90)
    columns = np.abs(onto.times(40)[10:, None] - source.times(90)).argmin(axis=1)
    rows = np.abs(onto.frequencies()[:, None] - source.frequencies()).argmin(axis=1)
    assert (source.resample(image, onto, range(10, 40)) == image[rows][:, columns]).all()
    upward = onto.resample(np.ones((256, 9)), source, range(9), fill=7)
    assert (upward[:, 0] == np.where(source.frequencies() < 8000, 1, 7)).all()


def test_paper_front_end_follows_the_published_recipe():
    samples = noise_with_tones(10, 16000, [(2, 3, 3000)])
    taper = torch.hamming_window(512, periodic=False)
    stft = torch.stft(torch.tensor(samples), 512, 128, 512, taper, False, return_complex=True)
    magnitude = stft.abs().numpy()[:256, :1246]
    s = np.sqrt(magnitude / magnitude.max())
    quiet = np.argsort((s**2).mean(axis=0))[:249]
    expected = np.minimum(s / np.sqrt(1e-11 + (s[:, quiet] ** 2).sum(axis=1, keepdims=True)), 1)
    np.testing.assert_allclose(features_from(PAPER, samples), expected, rtol=0.01, atol=1e-4)


@pytest.mark.parametrize("front_end", [PAPER, FAST])
def test_background_level_ignores_gain_length_and_digital_silence(front_end):
    rate = front_end.sample_rate
    noise = noise_with_tones(10, rate)
    usual = np.median(front_end.power_over_noise(noise))
    for samples in noise * 1e-4, noise * 3e4, noise[: 2 * rate], np.pad(noise, (0, 20 * rate)):
        level = np.median(front_end.power_over_noise(samples)[:, :240])
        assert level == pytest.approx(usual, rel=0.1)
    assert np.isfinite(features_from(front_end, np.zeros(rate, np.float32))).all()


def test_the_empty_band_of_a_low_rate_file_stays_faint():
    window = next(FAST.windows(Audio((noise_with_tones(3, 8000), 8000))))
    power = FAST.power_over_noise(window.samples)
    assert power[10:70].mean() == pytest.approx(1, rel=0.1)
    assert power[100:].mean() < 0.01


@pytest.mark.parametrize("seed", range(40))
def test_windows_tile_any_recording_and_can_be_entered_anywhere(seed):
    random = np.random.default_rng(seed)
    front_end = FrontEnd("fast", 8000, 64, 16, *(32 * random.integers([1, 0], 5)).tolist())
    samples = np.arange(
        random.choice([1, 64, 65, 2096, 2097, random.integers(1, 9000)]), dtype="f4"
    )
    windows = list(front_end.windows(Audio((samples, 8000))))
    frames = max(1, len([at for at in range(0, len(samples), 16) if at + 64 < len(samples)]))
    assert [frame for window in windows for frame in window.core] == list(range(frames))
    for number, window in enumerate(windows):
        assert window.span.start % 32 == 0 and window.samples[0] == window.span.start * 16
        assert len(window.span) <= front_end.window_frames + max(2 * front_end.context_frames, 31)
        assert features_from(front_end, window.samples).shape == (32, len(window.span))
        entered = next(front_end.windows(Audio((samples, 8000)), first=number))
        assert entered.span == window.span and (entered.samples == window.samples).all()
