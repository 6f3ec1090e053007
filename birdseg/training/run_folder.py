"""A run's folder: started, resumed or refused, but never overwritten."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from omegaconf import DictConfig, OmegaConf

from birdseg.data.dataset import Dataset
from birdseg.errors import BirdsegError
from birdseg.files import replacing
from birdseg.settings import flattened, read_config

CHECKPOINT = "resume.ckpt"
# A resumed run may have other limits, other hardware, and its folders elsewhere.
_FREE_TO_CHANGE = "trainer.", "run_dir", "data.root"


def refuse_finished(folder: Path) -> None:
    if (folder / "model.pt").exists():
        raise BirdsegError(f"{folder} already holds a finished run; choose another run_dir")


@contextmanager
def claimed(folder: Path, cfg: DictConfig, dataset: Dataset) -> Iterator[None]:
    """Holds the folder for this process, with the resolved config saved in it."""
    config: Any = OmegaConf.to_container(cfg, resolve=True)
    config["data_fingerprint"] = _fingerprint(dataset)
    if "root" in config["data"]:
        config["data"]["root"] = str(Path(str(config["data"]["root"])).expanduser().absolute())
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise BirdsegError(f"{folder} is in use by a run that is still going") from None
    with lock:
        refuse_finished(folder)
        path = folder / "config.yaml"
        if path.exists():
            _refuse_another_run(folder, read_config(path), OmegaConf.create(config))
        with replacing(path) as draft:
            OmegaConf.save(config, draft)
        yield


def _refuse_another_run(folder: Path, saved: DictConfig, wanted: DictConfig) -> None:
    before, now = flattened(saved), flattened(wanted)
    for key in before | now:
        if before.get(key) != now.get(key) and not key.startswith(_FREE_TO_CHANGE):
            change = f"{key}={before.get(key)}, not {now.get(key)}"
            if key == "data_fingerprint":
                change = "other recordings or annotations"
            raise BirdsegError(
                f"{folder} holds an unfinished run with {change}. "
                "Repeat its command to resume it, or choose another run_dir"
            )


def _fingerprint(dataset: Dataset) -> str:
    digest = hashlib.sha256(repr(dataset.classes).encode())
    for r in (*dataset.split.train, *dataset.split.validation):
        digest.update(repr((r.fingerprint, r.events, sorted(r.species or ()))).encode())
        digest.update(r.mask.pixels.tobytes() if r.mask else b"")
    return f"sha256:{digest.hexdigest()[:16]}"
