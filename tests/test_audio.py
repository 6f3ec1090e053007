import struct

import numpy as np
import pytest
import soundfile
import soxr
from conftest import noise_with_tones

from birdseg import BirdsegError, decoders
from birdseg.audio import UNCLOSED, Audio, Tape
from birdseg.decoders import Sequential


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


@pytest.mark.parametrize("kind", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize(("riff_size", "stated"), [(0, 0), (8, 0), (36, 0), (4836, 4800)])
def test_a_recorder_that_lost_power_loses_no_audio(tmp_path, kind, subtype, riff_size, stated):
    path = tmp_path / "a.wav"
    soundfile.write(path, noise_with_tones(2, 8000).reshape(-1, 2), 8000, subtype, format=kind)
    whole, data = read(path, 8000), bytearray(path.read_bytes())
    if kind == "RF64":
        data[20:44] = struct.pack("<3Q", riff_size, stated, 0)
    else:
        data[4:8], at = struct.pack("<I", riff_size), data.index(b"data") + 4
        data[at : at + 4] = struct.pack("<I", stated)
    path.write_bytes(data)
    assert Audio(path).damage == UNCLOSED
    assert np.array_equal(read(path, 8000), whole)
    assert np.array_equal(read(path, 8000, start=5000), whole[5000:])


def test_a_flac_file_that_was_never_closed_is_read(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", noise_with_tones(20, 8000), 8000)
    whole, data = read(path, 8000), bytearray(path.read_bytes())
    data[22:42] = bytes(20)  # the count of samples, and their checksum
    path.write_bytes(data)
    audio = Audio(path)
    assert np.array_equal(np.concatenate(list(audio.blocks())), whole) and audio.damage


@pytest.mark.parametrize("tail", [b"guan\xd0\x07\0\0", b"ID3\x04\0\0\0\0"])
def test_notes_after_the_audio_are_not_audio(tmp_path, tail):
    soundfile.write(path := tmp_path / "a.wav", noise_with_tones(1, 8000), 8000)
    path.write_bytes(path.read_bytes() + tail + b"x" * 2000)
    assert len(read(path, 8000)) == 8000 and Audio(path).damage is None


@pytest.mark.parametrize("rate", [16000, 44100])
def test_an_mp3_read_in_blocks_equals_one_read_whole(tmp_path, rate):
    soundfile.write(path := tmp_path / "a.mp3", noise_with_tones(10, rate, [(1, 9, 3000)]), rate)
    np.testing.assert_allclose(read(path, rate), soundfile.read(path)[0], atol=1e-5)


@pytest.mark.parametrize("rate", [16000, 48000])
def test_dips_into_an_mp3_share_a_decoder_and_match_a_whole_read(tmp_path, rate, monkeypatch):
    random, opened = np.random.default_rng(0), []
    monkeypatch.setattr(decoders, "Sequential", lambda p: opened.append(p) or Sequential(p))
    for seed in 0, 1:  # a file that has changed gets a new one
        samples = noise_with_tones(30 + seed, rate, [(1, 29, 3000)], seed)
        soundfile.write(path := tmp_path / "a.mp3", samples, rate)
        whole = read(path, 24000)
        for start in random.integers(24000, len(whole), 20):
            dip = Tape(Audio(path), 24000, start).read(start, 9000)
            np.testing.assert_allclose(dip, whole[start : start + 9000], atol=1e-4)
    assert len(opened) == 2


@pytest.mark.parametrize("suffix", ["mp3", "ogg"])
def test_audio_past_a_stated_length_is_not_dropped_silently(tmp_path, suffix):
    soundfile.write(path := tmp_path / f"a.{suffix}", noise_with_tones(20, 16000), 16000)
    path.write_bytes(2 * path.read_bytes())
    audio = Audio(path)
    audio.fingerprint()
    assert audio.damage or audio.seconds_read > 39


def test_a_tape_reads_what_slicing_would():
    random, samples = np.random.default_rng(0), noise_with_tones(100, 8000)
    tape = Tape(Audio((samples, 8000)), 8000)
    for start in sorted(random.integers(900_000, size=30)):
        count = random.integers(100_000)
        assert np.array_equal(tape.read(start, count), samples[start : start + count])


def test_every_real_recording_is_read_whole(real_data):
    for path in (real_data / "formats/audio").iterdir():
        audio = Audio(path)
        audio.fingerprint()
        assert (audio.damage, audio.samples_read) == (None, len(soundfile.read(path)[0])), path


def test_samples_that_are_not_numbers_become_silence():
    audio = Audio((np.array([0.5, np.nan, np.inf]), 8000))
    assert next(audio.blocks()).tolist() == [0.5, 0, 0]
    assert audio.damage


@pytest.mark.parametrize("source", [(np.zeros((2, 5000)), 8000), (np.zeros(9), 0), ([], 8000)])
def test_unusable_samples_are_refused(source):
    with pytest.raises(BirdsegError):
        read(source, 8000)
