import numpy as np
import pytest
import soundfile
import soxr
from conftest import noise_with_tones

from birdseg import BirdsegError
from birdseg.audio import Audio


def read(source, rate, start=0):
    return np.concatenate(list(Audio(source).stream(rate, start)))


@pytest.mark.parametrize("rate", [8000, 22050, 24000, 44100, 96000])
def test_streaming_from_any_start_equals_resampling_the_whole(tmp_path, rate):
    samples = noise_with_tones(4, rate, [(1, 2, 2000)])
    soundfile.write(tmp_path / "a.wav", samples, rate, "FLOAT")
    whole = soxr.resample(samples, rate, 24000)
    for start in 0, 7, 50_001:
        np.testing.assert_allclose(read(tmp_path / "a.wav", 24000, start), whole[start:], atol=1e-5)


def test_channels_are_averaged():
    stereo = np.random.default_rng(0).standard_normal((1000, 2))
    np.testing.assert_allclose(read((stereo, 8000), 8000), stereo.mean(axis=1), atol=1e-6)


def test_fingerprint_follows_the_sound_not_the_file(tmp_path):
    samples = (noise_with_tones(1, 16000) * 32767).astype(np.int16)
    for name, sound in {"a.wav": samples, "b.flac": samples, "c.wav": samples[::-1]}.items():
        soundfile.write(tmp_path / name, sound, 16000)
    a, b, c = (Audio(tmp_path / name).fingerprint() for name in ("a.wav", "b.flac", "c.wav"))
    assert a == b != c


@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff", "rf64", "w64", "mp3", "ogg"])
def test_a_cut_off_file_is_read_and_reported_but_a_whole_one_is_not(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, noise_with_tones(20, 16000), 16000)
    audio = Audio(path)
    audio.fingerprint()
    assert audio.damage is None and audio.seconds_read == pytest.approx(20, abs=0.1)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    audio = Audio(path)
    audio.fingerprint()
    assert audio.damage and 7 < audio.seconds_read < 10.5


def test_samples_that_are_not_numbers_become_silence():
    audio = Audio((np.array([0.5, np.nan, np.inf]), 8000))
    assert next(audio.blocks()).tolist() == [0.5, 0, 0]
    assert audio.damage


@pytest.mark.parametrize("source", [(np.zeros((2, 5000)), 8000), (np.zeros(9), 0), ([], 8000)])
def test_unusable_samples_are_refused(source):
    with pytest.raises(BirdsegError):
        read(source, 8000)
