"""Files as each released format wrote them, from a synthetic scene. They are never rewritten."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import birdseg, refusal, table

from birdseg import load

RELEASES = sorted(Path(__file__).with_name("stored").iterdir())


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_a_stored_model_finds_what_it_found_then(folder):
    found = load(folder / "model.pt").segment(folder / "20240501_060000.flac").syllables
    named = [row for row in table(folder / "syllables.csv") if row["species"] != "unknown"]
    same = [
        any(
            s.species == row["species"] and abs(s.start_s - float(row["start_s"])) < 0.02
            for s in found
        )
        for row in named
    ]
    assert sum(same) >= 0.8 * len(same) > 2  # another processor may round otherwise


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_stored_results_give_the_tables_that_they_gave_then(folder, tmp_path):
    shutil.copy(folder / "results.sqlite", tmp_path)
    assert birdseg("tables", tmp_path, "--format", "masks") == 0
    for name in "syllables.csv", "recordings.csv":
        for then, now in zip(table(folder / name), table(tmp_path / name), strict=True):
            assert then.items() <= now.items()


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_a_stopped_run_resumes_with_the_recipe_that_it_began_with(folder, tmp_path, capsys):
    (tmp_path / "data").mkdir()
    for path in folder.glob("20240501_060000.*"):
        shutil.copy(path, tmp_path / "data")
    run = shutil.copytree(folder / "stopped_run", tmp_path / "run")
    command = "train", "data=folder", f"data.root={tmp_path}/data", f"run_dir={run}"
    command += "model.settings.widths=[2,2,2,2,2]", "model.crops.frames=64"
    assert "batch_size=2, not 3" in refusal(*command, "model.crops.batch_size=3")
    birdseg(*command, "model.crops.batch_size=2", "trainer.max_steps=30")
    assert "Resuming" in capsys.readouterr().out
    assert ("decoy_kinds" in load(run / "model.pt").segmenter.settings) == (folder.name != "v1")


def test_a_stored_review_still_trains(tmp_path, capsys):
    for name in "20240501_060000.flac", "review.json":
        shutil.copy(Path(__file__).with_name("stored") / "v2" / name, tmp_path)
    assert birdseg("inspect", tmp_path, "--json") == 0
    assert json.loads(capsys.readouterr().out)["labels"] == {"not a bird": 1, "trill": 1, "wren": 1}
