import json
import shutil
from pathlib import Path

import crowsetta
import numpy as np
import pyarrow.parquet
import pytest
import soundfile
from conftest import birdseg, loudness_model, refusal, table
from PIL import Image
from season import HIGH, LOW, analyse, record

from birdseg.annotations.painted import read_palette, read_palette_mask
from birdseg.annotations.reading import read_sheet
from birdseg.bouts import Bout, BoutStream
from birdseg.prediction import export_formats

TONES = [(1, 1.2, LOW), (1.5, 1.7, LOW), (1.6, 1.8, HIGH), (59.9, 60.2, LOW), (65, 65.3, HIGH)]
DAWN = "in/plot2/20240501_055930.WAV"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("season"))
        record(DAWN, 70, TONES)
        record("in/plot2/S4A01_20240501_060000.wav", 2)
        record("in/plot10/a.wav", 3, [(1, 1.2, HIGH)])
        analyse("in")
    return folder


@pytest.fixture
def tables(stored, tmp_path, monkeypatch):
    """Beside a copy of the store, with no audio."""
    shutil.copytree(stored / "out", tmp_path / "out")
    monkeypatch.chdir(tmp_path)
    return lambda *options: birdseg("tables", "out", *options)


def columns(name, *keys):
    return [tuple(row[key] for key in keys) for row in table(f"out/{name}.csv")]


def test_rows_are_sorted_by_number_with_their_clock_times(tables):
    assert tables() == 0
    assert columns("recordings", "file", "species", "clock_time", "utc_offset") == [
        (DAWN, "high;low", "2024-05-01T05:59:30", "unknown"),
        ("in/plot2/S4A01_20240501_060000.wav", "", "2024-05-01T06:00:00", "unknown"),
        ("in/plot10/a.wav", "high", "", ""),
    ]
    rows = table("out/syllables.csv")
    assert [row["id"] for row in rows] == list("123451")
    for row, (start_s, end_s, hz) in zip(rows, TONES, strict=False):
        assert float(row["start_s"]) == pytest.approx(start_s, abs=0.012)
        assert float(row["peak_hz"]) == pytest.approx(hz, abs=24)
        inner_s = float(row["time_95_s"]) - float(row["time_5_s"])
        assert inner_s == pytest.approx(0.9 * (end_s - start_s), abs=0.02)
    assert rows[4]["clock_time"].startswith(("2024-05-01T06:00:34.99", "2024-05-01T06:00:35.00"))
    assert columns("presence", "start_s", "end_s", "species")[:2] == [
        ("0.0000", "60.0000", "high;low"),
        ("60.0000", "70.0000", "high"),
    ]


def test_counts_split_at_the_hour_show_effort_and_keep_unknown_zones_apart(tables, capsys):
    def low():
        keys = "species", "hour", "clock_source", "syllables", "bouts", "analysed_s"
        return [row[1:] for row in columns("counts", *keys) if row[0] == "low"]

    tables()
    assert "no time zone" in capsys.readouterr().out
    assert low() == [
        ("2024-05-01T05:00", "AudioMoth name", "2", "1", "30.000"),
        ("2024-05-01T06:00", "AudioMoth name", "1", "1", "40.000"),
        ("2024-05-01T06:00", "Song Meter name", "0", "0", "2.000"),
        ("", "", "0", "0", "3.000"),
    ]
    tables("--utc-offset", "UTC")
    assert low()[1] == ("2024-05-01T06:00", "", "1", "1", "42.000")
    tables("--utc-offset", "UTC", "--utc-offset", "plot2/s4a*=UTC-3:30")
    assert columns("recordings", "utc_offset") == [("UTC+00:00",), ("UTC-03:30",), ("",)]


def test_choices_apply_without_audio_and_are_remembered(tables):
    Path("list.txt").write_text("HIGH\nPica pica\n")
    tables("--species", "list.txt", "--bout-gap", 0.1)
    tables()
    assert {name for (name,) in columns("syllables", "species")} == {"high", "unknown"}
    assert list(table("out/scores.csv")[0]) == ["file", "high"] and len(columns("bouts")) == 6
    assert json.loads(Path("out/settings.json").read_text())["bout_gap_s"] == 0.1
    tables("--species", "all", "--bout-gap", 0.5)
    assert columns("bouts", "species", "syllables")[:2] == [("low", "2"), ("high", "1")]


@pytest.mark.parametrize(
    "text",
    [
        "species,threshold\nlow,0.25\nhigh,",
        "\ufeffOur list\r\n\r\nCode;Threshold;Name\r\nL;0,25; LOW \r\nH;;High_a high bird\r\n",
    ],
)
def test_a_species_list_may_give_thresholds(tables, text):
    Path("list.csv").write_text(text, encoding="utf-8")
    tables("--species", "list.csv")
    settings = json.loads(Path("out/settings.json").read_text())
    assert settings["species"] == {"low": 0.25, "high": None}


def test_bad_choices_are_refused(tables):
    Path("none.txt").write_text("Pica pica")
    Path("bare.txt").write_text("low,0.3")
    for cause, *options in (
        ("none of the model's species", "--species", "none.txt"),
        ("line 1: if this number is a threshold", "--species", "bare.txt"),
        ("from 0 to 1", "--threshold", "nan"),
        ("--format takes", "--format", "xlsx"),
        ("not an offset", "--utc-offset", "Paris"),
    ):
        assert cause in refusal("tables", "out", *options)
    assert "has no results.sqlite" in refusal("tables", ".")


@pytest.mark.parametrize("seed", range(20))
def test_bouts_are_the_stretches_that_their_widened_syllables_cover(seed):
    random = np.random.default_rng(seed)
    starts = np.sort(random.integers(200, size=40)).tolist()
    sounds = [(s, s + random.integers(1, 20), random.choice(["a", "b", "c"])) for s in starts]
    stream = BoutStream(3.5)
    found = [b for s, e, name in sounds for b in stream.add([Bout(s, e, 0, 1, name)])]
    found += stream.finish()
    assert [b.start_s for b in found] == sorted(b.start_s for b in found)
    for species in "abc":
        covered = np.zeros(240, int)
        for start, end, name in sounds:
            covered[start : end + 3] |= name == species
        edges = np.flatnonzero(np.diff(covered, prepend=0)).reshape(-1, 2) - [0, 3]
        assert [[b.start_s, b.end_s] for b in found if b.species == species] == edges.tolist()
    assert sum(bout.syllables for bout in found) == 40


def test_exports_read_back_the_same_here_and_in_other_libraries(tables, stored):
    assert tables("--format", "parquet,raven,audacity,masks") == 0
    result = loudness_model().segment(stored / DAWN)
    boxes = [(s.start_s, s.end_s, s.low_hz, s.high_hz) for s in result.syllables]
    names = [s.species for s in result.syllables]
    for path, kind in (
        ("out/raven/plot2/20240501_055930.Table.1.selections.txt", crowsetta.formats.bbox.Raven),
        ("out/audacity/plot2/20240501_055930.txt", crowsetta.formats.bbox.AudBBox),
    ):
        ours, theirs = read_sheet(Path(path)).entries, kind.from_file(path).to_bbox()
        assert [e.label for e in ours] == [b.label for b in theirs] == names
        np.testing.assert_allclose([(*e.span_s, *e.band_hz) for e in ours], boxes, atol=1e-3)
        read = [(b.onset, b.offset, b.low_freq, b.high_freq) for b in theirs]
        np.testing.assert_allclose(read, boxes, atol=1e-3)
    palette = read_palette(Path("out/masks/palette.csv"))
    mask = read_palette_mask(Path("out/masks/plot2/20240501_055930.png"), result.grid, 70, palette)
    assert mask.labels[:2] == result.classes and np.array_equal(mask.pixels, result.labels)
    for name in "syllables", "recordings", "scores", "bouts", "presence", "counts":
        rows = pyarrow.parquet.read_table(f"out/{name}.parquet").to_pylist()
        for row, written in zip(rows, table(f"out/{name}.csv"), strict=True):
            typed = {key: type(value)(written[key]) for key, value in row.items()}
            assert row == pytest.approx(typed, abs=0.051)


def test_a_long_recordings_mask_comes_in_pieces(tables, stored, monkeypatch):
    monkeypatch.setattr(export_formats, "MASK_S", 20)
    tables("--format", "masks")
    pieces = [Image.open(p) for p in sorted(Path("out/masks/plot2").glob("*.frame*.png"))]
    whole = np.hstack(pieces).any(axis=2)[::-1]
    assert (
        len(pieces) == 4 and (whole == (loudness_model().segment(stored / DAWN).labels > 0)).all()
    )


def test_a_cut_out_sound_is_its_syllable_and_not_the_one_above_it(tables):
    assert tables("--format", "sounds") == 0
    sound, rate = soundfile.read("out/sounds/plot2/20240501_055930/000002.wav")
    spectrum = np.abs(np.fft.rfft(sound, rate)) ** 2
    assert spectrum[LOW - 150 : LOW + 150].sum() > 0.999 * spectrum.sum()
    assert sound[len(sound) // 3 : -len(sound) // 3].std() == pytest.approx(0.1 / 2**0.5, rel=0.05)
    assert len(sound) / rate == pytest.approx(0.2, abs=0.04)


def test_exports_follow_new_choices_but_an_edited_one_is_kept(tables, capsys):
    tables("--format", "audacity")
    edited, other = (
        Path("out/audacity/plot10/a.txt"),
        Path("out/audacity/plot2/20240501_055930.txt"),
    )
    edited.write_text("1\t2\tmy own work\n")
    Path("list.txt").write_text("low")
    tables("--species", "list.txt")
    assert "high" not in other.read_text() and "unknown" in other.read_text()
    assert "my own work" in edited.read_text() and str(edited) in capsys.readouterr().out


def test_exported_sounds_are_never_taken_for_recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record("a.wav", 1, [(0.2, 0.4, LOW)])
    record("a.flac", 1, [(0.2, 0.4, HIGH)])
    analyse(".")
    birdseg("tables", "out", "--format", "sounds")
    assert len(list(Path("out/sounds").rglob("000001.wav"))) == 2 and analyse(".") == []
