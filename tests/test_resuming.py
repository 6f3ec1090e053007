import os
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from conftest import birdseg, refusal, start, table, tables_in
from season import HIGH, LOW, analyse, record, write_season

from birdseg.prediction.inputs import find_inputs
from birdseg.prediction.messages import Order
from birdseg.prediction.store import Outcome, open_store
from birdseg.prediction.workers import Workers

posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def species_by_file():
    birdseg("tables", "out")
    return {row["file"]: row["species"] for row in table("out/recordings.csv")}


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_drive_mounted_elsewhere_resumes_and_a_changed_file_is_noticed(move):
    for name in "a/x", "a/y", "b/x":
        record(f"old/season/{name}.wav", 1, [(0.2, 0.4, LOW)])
    analyse("old/season")
    move("old", "new")
    os.utime("new/season/b/x.wav", (0, 0))
    record("new/season/a/y.wav", 1, [(0.2, 0.4, HIGH)])
    assert analyse("new/season") == ["new/season/a/y.wav"]
    assert species_by_file() == {
        "new/season/a/x.wav": "low",
        "new/season/a/y.wav": "high",
        "new/season/b/x.wav": "low",
    }


def test_an_edit_that_keeps_the_size_is_noticed_but_a_touch_is_not():
    record("a.wav", 2)
    analyse("a.wav")
    os.utime("a.wav", (0, 0))
    assert analyse("a.wav") == []
    record("a.wav", 2, [(0.5, 0.7, LOW)])
    assert analyse("a.wav") == ["a.wav"] and species_by_file() == {"a.wav": "low"}


def test_the_same_name_in_another_folder_is_another_recording():
    for folder in "a", "b":
        record(f"{folder}/x.wav")
        assert analyse(folder) == [f"{folder}/x.wav"]
    assert len(species_by_file()) == 2


def test_another_recorders_card_at_the_same_path_replaces_nothing():
    for serial, hz in ("A" * 16, LOW), ("B" * 16, HIGH):
        record("card/20240501_060000.WAV", 1, [(0.2, 0.4, hz)], f"by AudioMoth {serial}")
        os.utime("card/20240501_060000.WAV", (1e9, 1e9))
        assert analyse("card") and not analyse("card")
    assert list(species_by_file().values()) == ["low", "high"]


def test_a_folder_in_use_or_from_a_newer_birdseg_is_refused():
    record("a.wav")
    analyse("a.wav")
    with open_store(Path("out")):
        assert "another birdseg" in refusal("tables", "out")
    with closing(sqlite3.connect("out/results.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer birdseg" in refusal("tables", "out")


@pytest.fixture(scope="module")
def season(trained, tmp_path_factory):
    """The command that analyses a folder, less its --out, and the tables of an undisturbed run."""
    folder = tmp_path_factory.mktemp("season")
    write_season(folder, [130, 10, 10, 10, 10, 10] * 8)
    arguments = "predict", folder, "--model", trained / "model.pt", "--out"
    assert birdseg(*arguments, folder / "out") == 1
    return arguments, tables_in(folder / "out")


def started(arguments, out, before="", workers=2):
    code = f"import birdseg.cli\n{before}\nexit(birdseg.cli.main())"
    return start("-c", code, *arguments, out, "--workers", workers)


def wait_until(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.002)


@posix
def test_killed_at_twenty_random_moments_it_gives_the_tables_of_an_undisturbed_run(
    season, tmp_path
):
    (arguments, expected), random, out = season, np.random.default_rng(0), tmp_path / "out"
    log, killed_at_work = out / "results.sqlite-wal", 0
    for turn in range(20):
        began = time.time()
        process = started(arguments, out, workers=1 + (turn % 4 == 0))
        # Most of a short run is start-up, so the clock starts when the store is first written.
        wait_until(lambda: log.exists() and log.stat().st_mtime > began, process)  # noqa: B023
        time.sleep(random.uniform(0, 0.3))
        process.send_signal(signal.SIGINT if turn in (1, 4) else signal.SIGKILL)
        # The output ends only when the workers, which share it, have gone too.
        assert b"Traceback" not in process.communicate(timeout=60)[0]
        killed_at_work += process.returncode != 1
    assert killed_at_work >= 5
    assert birdseg(*arguments, out) == 1 and tables_in(out) == expected


@posix
def test_a_full_disk_gets_a_message_and_the_run_resumes(season, tmp_path):
    arguments, expected = season
    limit = "from resource import *; setrlimit(RLIMIT_FSIZE, (400_000, 400_000))"
    output = started(arguments, tmp_path, limit).communicate()[0]
    assert b"error: " in output and b"disk is full" in output and b"Traceback" not in output
    assert birdseg(*arguments, tmp_path) == 1 and tables_in(tmp_path) == expected


def test_a_dead_worker_is_replaced_and_a_file_that_always_kills_it_fails_alone(trained):
    for name in "always", "never", "once":
        record(f"{name}.wav", 200, [(1, 1.2, LOW), (70, 70.2, LOW)])
    outcomes, restarts = {}, []
    with closing(Workers(Order(trained / "model.pt"), processes=1, cores=1)) as pool:
        for item, message in pool.analyse(find_inputs([Path()])):
            if isinstance(message, Outcome):
                outcomes[item.name] = message.status
            elif message is None:
                restarts.append(item.name)
            elif item.name == "always.wav" or (item.name == "once.wav" and len(restarts) < 2):
                pool._workers[0].process.kill()
    assert restarts == ["always.wav", "once.wav"]
    assert outcomes == {"always.wav": "failed", "never.wav": "ok", "once.wav": "ok"}
