import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from conftest import birdseg, noise_with_tones, refusal, start, table

from birdseg import BirdsegError, load
from birdseg.annotations.reading import read_sheet
from birdseg.models.archive import read_archive
from birdseg.models.model_file import save_model
from birdseg.prediction.store import open_store


@pytest.mark.parametrize("workers", [1, 3])
def test_the_command_the_store_and_python_agree(trained, scene_wav, predict, workers):
    assert predict("scene.wav", "--workers", workers) == 0
    model = load(trained / "model.pt")
    result = model.segment(scene_wav)
    assert result.syllables == model.segment(soundfile.read(scene_wav)).syllables
    rows = table("out/syllables.csv")
    assert len(rows) == len(result.syllables) > 20
    for row, syllable in zip(rows, result.syllables, strict=True):
        assert (row["file"], row["species"]) == ("scene.wav", syllable.species)
        for key in "start_s", "end_s", "low_hz", "high_hz", "confidence", "peak_hz", "time_5_s":
            assert float(row[key]) == pytest.approx(getattr(syllable, key), rel=1e-3, abs=1e-4)
    (recording,), (scores,) = table("out/recordings.csv"), table("out/scores.csv")
    expected = ["scene.wav", "ok", "20.0000", ";".join(result.species), ""]
    assert list(recording.values())[:5] == expected
    assert {name: float(scores[name]) for name in model.classes} == pytest.approx(
        result.scores, abs=1e-4
    )

    stored = np.zeros(result.labels.shape, bool)
    with open_store(Path("out")) as store:
        for minute in store.minutes(next(store.recordings()).id, with_runs=True):
            for row, first, stop in minute.runs:
                stored[row, first:stop] = True
    assert (stored == (result.labels > 0)).all()


def test_wav_flac_and_one_channel_of_stereo_give_the_same_syllables(trained, scene_wav, predict):
    samples, rate = soundfile.read(scene_wav, dtype="int16")
    soundfile.write("scene.flac", samples, rate)
    soundfile.write("stereo.wav", np.column_stack([samples, samples[::-1]]), rate)
    files = "scene.wav", "scene.flac", "stereo.wav"
    assert predict(*files, "--channel", 1) == 0
    rows, model = table("out/syllables.csv"), load(trained / "model.pt")
    wav, flac, stereo = ([{**r, "file": ""} for r in rows if r["file"] == f] for f in files)
    assert wav == flac == stereo and len(wav) > 20
    wav, flac, stereo = (model.segment(file, channel=1).syllables for file in files)
    assert wav == flac == stereo != model.segment("stereo.wav", channel=2).syllables
    assert {row["channel"] for row in table("out/recordings.csv")} == {"1"}


def test_every_file_is_accounted_for(scene_wav, predict, tmp_path, capsys):
    for folder in "in/a", "in/b":
        os.makedirs(folder)
        soundfile.write(f"{folder}/same.WAV", np.zeros(8000), 8000)
    soundfile.write("in/blip.flac", noise_with_tones(0.005, 48000), 48000)
    soundfile.write("in/header.wav", np.zeros(0), 8000)
    (tmp_path / "in/cut.wav").write_bytes(scene_wav.read_bytes()[: 44 + 48000 * 3])
    soundfile.write("in/nan.wav", np.r_[np.zeros(8000), np.full(4000, np.nan)], 8000, "FLOAT")
    os.symlink("nowhere", "in/link.wav")
    for name in "empty.wav", "._same.wav", "notes.txt":
        (tmp_path / "in" / name).touch()
    assert predict("in", "in/a") == 1
    rows = table("out/recordings.csv")
    assert [(row["file"], row["status"], float(row["duration_s"])) for row in rows] == [
        ("in/a/same.WAV", "ok", 1),
        ("in/b/same.WAV", "ok", 1),
        ("in/blip.flac", "ok", 0.005),
        ("in/cut.wav", "partial", 3),
        ("in/empty.wav", "failed", 0),
        ("in/header.wav", "failed", 0),
        ("in/link.wav", "failed", 0),
        ("in/nan.wav", "partial", 1.5),
    ]
    causes = [
        "silence",
        "silence",
        "one frame",
        "cut off",
        "empty",
        "no readable",
        "no such",
        "not numbers",
    ]
    assert all(cause in row["message"] for cause, row in zip(causes, rows, strict=True))
    assert float(rows[-1]["analysed_s"]) == 1
    assert "8 files: 3 ok, 2 partial, 3 failed" in capsys.readouterr().out
    assert len(table("out/scores.csv")) == 5
    assert {row["file"] for row in table("out/syllables.csv")} == {"in/cut.wav"}


def test_empty_tables_keep_their_headers(predict, tmp_path):
    (tmp_path / "empty.wav").touch()
    assert predict("empty.wav") == 1
    header = "file,start_s,end_s,low_hz,high_hz,species,confidence,id,"
    assert (tmp_path / "out/syllables.csv").read_text().startswith(header)
    assert (tmp_path / "out/scores.csv").read_text().startswith("file,downsweep,")


def test_running_again_adds_new_files_redoes_changed_ones_and_doubles_nothing(scene_wav, predict):
    predict("scene.wav")
    first = table("out/syllables.csv")
    shutil.copy("scene.wav", "z.wav")
    predict("scene.wav", "z.wav")
    assert table("out/syllables.csv")[: len(first)] == first
    assert len(table("out/syllables.csv")) == 2 * len(first)
    soundfile.write("z.wav", np.zeros(8000), 8000)
    predict("z.wav")
    assert table("out/syllables.csv") == first


def test_other_results_are_never_mixed_in_or_overwritten(trained, scene_wav, predict, tmp_path):
    predict("scene.wav")
    model = load(trained / "model.pt")
    save_model(replace(model, thresholds=replace(model.thresholds, bird=0.123)), tmp_path / "b.pt")
    assert "another model" in refusal("predict", "scene.wav", "--model", "b.pt", "--out", "out")
    same = "predict", "scene.wav", "--model", trained / "model.pt", "--out", "out"
    assert "the mean of the channels" in refusal(*same, "--channel", 1)
    (tmp_path / "scores.csv").write_text("mine")
    assert "overwritten" in refusal("predict", "scene.wav", "--model", "b.pt", "--out", ".")
    assert "nowhere: no such" in refusal("predict", "nowhere", "--model", "b.pt", "--out", "new")


def test_names_stay_text_in_a_spreadsheet(trained, scene_wav, predict, tmp_path):
    model = load(trained / "model.pt")
    save_model(replace(model, classes=tuple(f"={c}" for c in model.classes)), tmp_path / "m.pt")
    shutil.move("scene.wav", '=1+1,"é".wav')
    birdseg("predict", ".", "--model", "m.pt", "--out", "out", "--format", "raven")
    for name in "syllables", "recordings", "scores", "bouts", "presence", "counts":
        for row in table(f"out/{name}.csv"):
            assert os.path.exists(row.get("file") or row["folder"])
            assert not any(cell.startswith("=") for cell in [*row, *row.values()])
    (raven,) = Path("out/raven").iterdir()
    assert "\t=" not in raven.read_text() and read_sheet(raven).entries
    assert {entry.label[0] for entry in read_sheet(raven).entries} <= {"=", "u"}


def test_prediction_imports_no_training_libraries_and_sends_no_telemetry(
    scene_wav, tmp_path, monkeypatch
):
    (home := tmp_path / "home").mkdir()
    for name in "HOME", "XDG_CACHE_HOME":
        monkeypatch.setenv(name, str(home))
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    arguments = ["predict", str(scene_wav), "--out", f"{tmp_path}/o", "--engine", "cpu"]
    code = f"import sys, birdseg.cli as c; assert 'numpy' not in sys.modules; c.main({arguments})"
    worker = f"import birdseg; birdseg.load(engine='cpu').segment({str(scene_wav)!r})"
    process = start("-c", f"{code}; {worker}; print(*sys.modules)")
    modules = set(process.communicate()[0].decode().split())
    assert process.returncode == 0 and "onnxruntime" in modules
    assert not modules & {"torch", "onnx", "lightning", "hydra", "matplotlib", "sklearn", "dask"}
    assert list(home.iterdir()) == []  # or ONNX Runtime would have left an id, and its events


def test_the_archive_reads_as_torch_loads_it(tmp_path):
    kinds = torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64
    kinds += torch.float16, torch.float32, torch.float64
    whole = torch.arange(24).reshape(2, 3, 4)
    tensors = [whole.to(kind) for kind in kinds]
    tensors += [whole.permute(2, 0, 1), whole[1, ::2], whole[1, 2, 3], torch.zeros(0, 3)]
    torch.save({"name": "a", "tensors": tensors}, tmp_path / "a.pt")
    found = read_archive((tmp_path / "a.pt").read_bytes())
    assert found["name"] == "a"
    for array, tensor in zip(found["tensors"], tensors, strict=True):
        np.testing.assert_array_equal(array, tensor.numpy(), strict=True)


def test_a_model_file_round_trips(trained, tmp_path):
    save_model(load(trained / "model.pt"), tmp_path / "copy.pt")
    assert (tmp_path / "copy.pt").read_bytes() == (trained / "model.pt").read_bytes()


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


def test_damaged_foreign_and_newer_model_files_are_refused(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, path = (trained / "model.pt").read_bytes(), tmp_path / "bad.pt"
    flipped = bytearray(data)
    flipped[len(data) // 2 : len(data) // 2 + 4] = b"oops"
    for content in b"", b"text", data[:-100], flipped:
        path.write_bytes(content)
        with pytest.raises(BirdsegError, match=r"bad\.pt: damaged"):
            load(path)
    for foreign in {"weights": torch.ones(1)}, Trap():
        torch.save(foreign, path)
        with pytest.raises(BirdsegError, match="not a birdseg model"):
            load(path)
    assert not os.path.exists("sprung")
    torch.save({**torch.load(trained / "model.pt"), "format_version": 99}, path)
    with pytest.raises(BirdsegError, match="newer"):
        load(path)
