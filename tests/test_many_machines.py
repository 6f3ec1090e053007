"""Training under torchrun and prediction on Dask, with processes in place of machines."""

import json
import os
import signal
import time
from pathlib import Path

import dask
import pytest
from conftest import TINY, birdseg, refusal, start, table, tables_in
from distributed import Client, LocalCluster
from season import write_season

from birdseg import BirdsegError, __version__, load
from birdseg.prediction.cluster import _findings
from birdseg.prediction.messages import Order
from birdseg.prediction.store import Store

WATCHED_TRAINING = """
import json, os, sys, zlib
from birdseg.cli import main
from birdseg.evaluation.scorecard import Scorecard
from birdseg.training.network_module import NetworkModule

seen = {"crops": [], "scored": [], "weights": []}
step, add = NetworkModule.training_step, Scorecard.add

def training_step(self, batch):
    seen["crops"].append(zlib.crc32(batch.sound.power.numpy()))
    seen["weights"].append(sum(p.sum().item() for p in self.network.parameters()))
    if len(seen["crops"]) == int(os.environ["STOP_AT"]):
        sys.exit("stopped")
    return step(self, batch)

NetworkModule.training_step = training_step
Scorecard.add = lambda self, r, *more: seen["scored"].append(r.name) or add(self, r, *more)
try:
    main(["train", *sys.argv[2:]])
finally:
    with open(f"{sys.argv[1]}/{os.environ['RANK']}.json", "w") as file:
        json.dump(seen, file)
"""


def test_two_ranks_draw_other_crops_share_their_weights_and_resume(tmp_path, monkeypatch):
    (script := tmp_path / "watched.py").write_text(WATCHED_TRAINING)
    launch = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
    settings = *TINY, "data.validation=3", "trainer.validations=1", "trainer.refit_share=0.25"
    settings += "trainer.max_steps=8", "trainer.checkpoint_seconds=0", f"run_dir={tmp_path}/run"

    def sitting(stop_at):
        monkeypatch.setenv("STOP_AT", str(stop_at))
        process = start(*launch, "--nproc-per-node=2", script, tmp_path, *settings)
        output = process.communicate(timeout=200)[0].decode()
        assert (process.returncode != 0) == bool(stop_at), output
        return output, *(json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))

    _, lead_before, other_before = sitting(stop_at=4)
    output, lead, other = sitting(stop_at=0)
    assert output.count("Resuming") == output.count("Saved") == 1 and "Traceback" not in output
    for before, after in (lead_before, lead), (other_before, other):
        assert before["crops"][-1] == after["crops"][0]
        assert before["weights"][-1] == after["weights"][0]
    crops = [
        *lead_before["crops"][:-1],
        *lead["crops"],
        *other_before["crops"][:-1],
        *other["crops"],
    ]
    assert len(set(crops)) == len(crops) == 16
    assert lead["weights"] == other["weights"] and len(set(lead["weights"])) > 3
    validated = [name for name in lead["scored"] if name.startswith("validation")]
    assert len(set(validated)) == len(validated) == 3 and other["scored"] == []
    assert len(load(tmp_path / "run/model.pt").seen) == 7


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    """A folder, and its tables from one process."""
    folder = tmp_path_factory.mktemp("season")
    write_season(folder, [70, 4, 4, 4, 4] * 8)
    out = tmp_path_factory.mktemp("alone")
    assert birdseg("predict", folder, "--out", out, "--species=all", "--workers=1") == 1
    return folder, tables_in(out)


def local_cluster(workers, **options):
    places = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    return LocalCluster(n_workers=workers, threads_per_worker=1, **places, **options)


def test_a_cluster_that_loses_a_worker_gives_one_processs_tables(season, tmp_path, monkeypatch):
    (folder, expected), finished, lost, finish = season, [], [], Store.finish
    with local_cluster(2) as cluster, Client(cluster) as client:
        pids = client.run(os.getpid)

        def finishing(*arguments):
            finished.append(finish(*arguments))
            busy = [worker for worker, tasks in client.processing().items() if tasks]
            if len(finished) >= 8 and busy and not lost:
                os.kill(pids[busy[0]], signal.SIGKILL)
                lost.append(len(finished))

        monkeypatch.setattr(Store, "finish", finishing)
        command = "predict", folder, "--out", tmp_path, "--species=all", "--scheduler"
        assert birdseg(*command, cluster.scheduler_address) == 1
        assert lost and lost[0] < 30 and len(finished) == 40
        assert tables_in(tmp_path) == expected

        place = tmp_path.with_suffix(".json")
        place.write_text(json.dumps({"address": cluster.scheduler_address}))
        assert birdseg(*command, place) == 1
        assert len(finished) == 41 and tables_in(tmp_path) == expected  # only the bad file again


CRASHING = """
import os
from birdseg.prediction import analysis
from birdseg.files import digest_of
analysis.digest_of = lambda path: os._exit(1) if path.endswith("/2.wav") else digest_of(path)
"""


def test_a_file_that_kills_every_worker_fails_alone(season, tmp_path):
    files = [season[0] / f"{number}.wav" for number in (1, 2, 3)]
    patience = dask.config.set({"distributed.scheduler.allowed-failures": 0})
    with patience, local_cluster(1, preload=[CRASHING]) as cluster:
        address = cluster.scheduler_address
        assert birdseg("predict", *files, "--out", tmp_path, "--scheduler", address) == 1
    assert [row["status"] for row in table(tmp_path / "recordings.csv")] == ["ok", "failed", "ok"]


def test_a_worker_without_the_audio_or_of_another_release_stops_the_run():
    order = Order(Path("model.pt"))
    with pytest.raises(BirdsegError, match="a worker can't see it"):
        _findings(__version__, b"", order, ["/not/mounted/a.wav"])
    with pytest.raises(BirdsegError, match=r"and this is 0\.0"):
        _findings("0.0", b"", order, [])


def test_a_lost_or_absent_scheduler_gets_a_message(season, tmp_path):
    command = "predict", season[0], "--out", tmp_path, "--scheduler"
    with local_cluster(0) as cluster:
        address = cluster.scheduler_address
        process = start("-c", "import birdseg.cli as c; exit(c.main())", *command, address)
        assert b"Waiting for workers" in process.stdout.readline()
        time.sleep(0.5)
        with dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
            cluster.close()
            assert "no Dask scheduler answers" in refusal(*command, address)
    output = process.communicate(timeout=100)[0]
    assert b"lost the scheduler" in output and b"Traceback" not in output
    assert "nowhere.json: No such file" in refusal(*command, "nowhere.json")
    for typo in "127.0.0.1", "127.0.0.1:port", "http://127.0.0.1:8787":
        assert "neither an address" in refusal(*command, typo)
