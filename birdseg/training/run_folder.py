"""A run's folder: started, resumed or refused, but never overwritten."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from omegaconf import DictConfig, OmegaConf

from birdseg import __version__
from birdseg.data.dataset import Dataset
from birdseg.errors import BirdsegError
from birdseg.files import replacing
from birdseg.settings import flattened, read_config

# A resumed run may have other limits, other hardware, and its folders elsewhere.
_PLACES = "run_dir", "data.root", "data.test_root", "begun_by"


def refuse_finished(folder: Path) -> None:
    if (folder / "model.pt").exists():
        raise BirdsegError(f"{folder} already holds a finished run; choose another run_dir")


def with_earlier_recipe(cfg: DictConfig, overrides: Sequence[str]) -> DictConfig:
    """A run that another release began goes on with the defaults that it began with."""
    path = Path(str(cfg.run_dir)).expanduser() / "config.yaml"
    if not path.is_file() or (saved := read_config(path)).get("begun_by") == __version__:
        return cfg
    if saved.model.name == cfg.model.name:
        for key in flattened(cfg).keys() & {o.split("=")[0].lstrip("+") for o in overrides}:
            OmegaConf.update(saved, key, OmegaConf.select(cfg, key))
        cfg.model, cfg.trainer = saved.model, saved.trainer
    return cfg


@contextmanager
def claimed(folder: Path, cfg: DictConfig, dataset: Dataset) -> Iterator[None]:
    """Holds the folder for this process, with the resolved config saved in it."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise BirdsegError(f"{folder} is in use by a run that is still going") from None
    with lock:
        refuse_finished(folder)
        path = folder / "config.yaml"
        if path.exists():
            refuse_another_run(folder, cfg, dataset)
        resolved = _resolved(cfg, dataset)
        resolved.begun_by = read_config(path).get("begun_by") if path.exists() else __version__
        with replacing(path) as draft:
            OmegaConf.save(resolved, draft)
        yield


def refuse_another_run(
    folder: Path, cfg: DictConfig, dataset: Dataset, limits_too: bool = False
) -> None:
    before, now = map(flattened, (read_config(folder / "config.yaml"), _resolved(cfg, dataset)))
    free = _PLACES if limits_too else (*_PLACES, "trainer.")
    for key in before | now:
        if before.get(key) != now.get(key) and not key.startswith(free):
            change = f"{key}={before.get(key)}, not {now.get(key)}"
            if key == "data_fingerprint":
                change = "other recordings or annotations"
            raise BirdsegError(
                f"{folder} holds a run with {change}. "
                "Repeat its command to resume it, or choose another run_dir"
            )


def _resolved(cfg: DictConfig, dataset: Dataset) -> DictConfig:
    config: Any = OmegaConf.to_container(cfg, resolve=True)
    config["data_fingerprint"] = _fingerprint(dataset)
    for key in "root", "test_root":
        if (path := config["data"].get(key)) is not None:
            config["data"][key] = str(Path(str(path)).expanduser().absolute())
    return OmegaConf.create(config)


def _fingerprint(dataset: Dataset) -> str:
    digest = hashlib.sha256(repr(dataset.classes).encode())
    for r in (*dataset.split.train, *dataset.split.validation):
        labels = sorted(r.species or ()), sorted(r.tags or ()), r.mask and r.mask.labels
        digest.update(repr((r.fingerprint, r.channel, r.events, labels)).encode())
        digest.update("".join(repr(e.outline) for e in r.events or () if e.outline).encode())
        digest.update(r.mask.pixels.tobytes() if r.mask else b"")
    return f"sha256:{digest.hexdigest()[:16]}"
