import struct

import numpy as np
import pytest
import soundfile

from birdseg.audio import Audio
from birdseg.clock import read_clock

MOTH = "243B1F026488F56E"


def clock_of(path, comment="", chunk=b"", contents=b""):
    with soundfile.SoundFile(path, "w", 8000, 1) as file:
        if comment:
            file.comment = comment
        file.write(np.zeros(800))
    if chunk:
        path.write_bytes(path.read_bytes() + chunk + struct.pack("<I", len(contents)) + contents)
    clock = read_clock(str(path), Audio(path).comment)
    return clock.start and clock.start.isoformat(), clock.source, clock.recorder


@pytest.mark.parametrize(
    ("name", "start", "source"),
    [
        ("20240501_063015.WAV", "2024-05-01T06:30:15", "AudioMoth name"),
        (f"{MOTH}_20240501_063015.WAV", "2024-05-01T06:30:15", "AudioMoth name"),
        ("5E90A4D4.WAV", "2020-04-10T16:54:44+00:00", "AudioMoth name"),
        ("S4A03895_20190522_050000.wav", "2019-05-22T05:00:00", "Song Meter name"),
        ("POND_0+1_20190522$050000.wav", "2019-05-22T05:00:00", "Song Meter name"),
        ("plot7 2024-05-01 06.30.15.flac", "2024-05-01T06:30:15", "name"),
        ("20240501_063015-0130.wav", "2024-05-01T06:30:15", "name"),
        ("20240501T063015+1000_REC.flac", "2024-05-01T06:30:15+10:00", "name"),
        ("20241301_063015.wav", None, ""),
        ("60012345.wav", None, ""),
        ("20240501.wav", None, ""),
    ],
)
def test_names(tmp_path, name, start, source):
    assert clock_of(tmp_path / name) == (start, source, "")


@pytest.mark.parametrize("suffix", ["wav", "flac"])
@pytest.mark.parametrize(
    ("zone", "offset"),
    [(" (UTC)", "+00:00"), (" (UTC-4)", "-04:00"), (" (UTC+5:30)", "+05:30"), ("", "")],
)
def test_an_audiomoths_comment_comes_before_the_name(tmp_path, suffix, zone, offset):
    comment = f"Recorded at 10:00:07 02/05/2024{zone} by AudioMoth {MOTH} at medium gain"
    found = clock_of(tmp_path / f"20200101_000000.{suffix}", comment)
    assert found == (f"2024-05-02T10:00:07{offset}", "AudioMoth header", MOTH)


def test_song_meter_headers(tmp_path):
    fields = {0: b"\1\0", 2: b"S4A01", 5: b"2019-05-22 05:00:00-04:00"}
    wamd = b"".join(struct.pack("<HI", key, len(text)) + text for key, text in fields.items())
    guano = b"GUANO|Version: 1.0\nSerial: S4A01\nTimestamp: 2019-05-22 05:00:00-4:00\n"
    for chunk, contents, source in (b"wamd", wamd, "Song Meter"), (b"guan", guano, "GUANO"):
        found = clock_of(tmp_path / "a.wav", "", chunk, contents)
        assert found == ("2019-05-22T05:00:00-04:00", f"{source} header", "S4A01")


def test_a_real_audiomoth_file(real_data):
    clock = read_clock(str(real_data / "formats/audio/audiomoth_gps.wav"), "")
    assert (clock.start.isoformat(), clock.recorder) == ("2024-05-28T10:00:00+00:00", MOTH)
