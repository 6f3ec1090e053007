"""model.pt: plain values and tensors only, so that loading one never runs code from it."""

import hashlib
import json
import os
import zipfile
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from birdseg.bundled import model_path
from birdseg.calibration import Calibration
from birdseg.errors import BirdsegError
from birdseg.files import replacing
from birdseg.hardware import chosen_engine
from birdseg.models.archive import read_archive
from birdseg.models.model import Model
from birdseg.models.network import NETWORK_NAMES, NetworkSegmenter
from birdseg.segmenter import SecondStage, Segmenter
from birdseg.spectrogram import FrontEnd
from birdseg.syllables import Thresholds

FORMAT_VERSION = 2
_BASELINES = {
    "energy": "energy:Energy",
    "neal": "neal:Neal",
    "shs": "shs:Shs",
    "mlr": "two_stage:TwoStage",
}


def save_model(model: Model, path: Path) -> None:
    import torch

    description = {
        "format": "birdseg model",
        "format_version": FORMAT_VERSION,
        "front_end": asdict(model.front_end),
        "classes": model.classes,
        "thresholds": asdict(model.thresholds),
        "seen": sorted(model.seen),
        "folds": model.folds,
        "calibration": model.calibration and asdict(model.calibration),
        "region": model.region,
    }
    contents = {**_plain(description), "segmenter": _stored(model.segmenter)}
    with replacing(path) as draft, draft.open("wb") as file:
        torch.save(contents, file)


def load_model(path: str | os.PathLike[str], engine: str = "auto") -> Model:
    path = model_path(Path(path))
    if path.is_dir():
        raise BirdsegError(f"{path}: is a folder; give a model file, such as {path / 'model.pt'}")
    if not path.is_file():
        raise BirdsegError(f"{path}: no such model file")
    # A large file of another kind is refused without being read.
    return model_from(path.read_bytes() if zipfile.is_zipfile(path) else b"", path, engine)


def model_from(data: bytes, path: Path, engine: str) -> Model:
    """`data` is what the file at `path` holds."""
    engine = chosen_engine(engine)
    try:
        contents = read_archive(data)
        if contents["format_version"] > FORMAT_VERSION:
            raise BirdsegError(
                f"its format, {contents['format_version']}, is newer than this birdseg's, "
                f"{FORMAT_VERSION}; upgrade birdseg"
            )
        calibration = contents.get("calibration")  # format 1 has none, and no region
        front_end = FrontEnd(**contents["front_end"])
        return Model(
            front_end,
            _restored(contents["segmenter"], front_end, engine),
            tuple(contents["classes"]),
            Thresholds(**contents["thresholds"]),
            frozenset(contents["seen"]),
            tuple(contents["folds"]),
            hashlib.sha256(data).hexdigest()[:16],
            calibration and Calibration(**calibration),
            contents.get("region", ""),
        )
    except BirdsegError as error:
        raise BirdsegError(f"{path}: {error}") from None
    except (ImportError, MemoryError):  # no fault of the file's
        raise
    except Exception as error:  # damage can surface as nearly any exception
        raise BirdsegError(f"{path}: damaged, or not a birdseg model file") from error


def fold_folder(run_dir: Path, fold: int) -> Path:
    """Where a cross-validated run keeps one fold's model."""
    return run_dir / "folds" / str(fold)


def load_folds(model: Model, path: Path, engine: str = "auto") -> list[Model]:
    """The models that cross-validated the one at `path`."""
    folds = []
    for fold, identity in enumerate(model.folds):
        fold_path = fold_folder(path.parent, fold) / "model.pt"
        if not fold_path.exists():
            raise BirdsegError(f"{path} was cross-validated, but {fold_path} is missing")
        folds.append(load_model(fold_path, engine))
        if folds[-1].identity != identity:
            raise BirdsegError(f"{fold_path} is not from the same run as {path}")
    return folds


def _stored(segmenter: Segmenter) -> dict[str, Any]:
    import torch

    stored = {
        "name": segmenter.name,
        "settings": _plain(segmenter.settings),
        "arrays": {key: torch.from_numpy(array) for key, array in segmenter.arrays.items()},
    }
    if isinstance(segmenter, SecondStage):
        stored["source"] = _stored(segmenter.source)
    return stored


def _restored(stored: dict[str, Any], front_end: FrontEnd, engine: str) -> Segmenter:
    name, settings, arrays = stored["name"], stored["settings"], stored["arrays"]
    if name in NETWORK_NAMES:
        return NetworkSegmenter(name, settings, arrays, front_end, engine)
    if name not in _BASELINES:
        raise BirdsegError(f"it holds a {name!r} model, which needs a newer birdseg")
    baseline = resolve_name(f"birdseg.baselines.{_BASELINES[name]}")
    if issubclass(baseline, SecondStage):
        return baseline(_restored(stored["source"], front_end, engine), settings, arrays)
    return baseline(settings, arrays)


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    """torch.save would accept values, such as NumPy's floats, that loading then refuses."""
    return json.loads(json.dumps(values))
