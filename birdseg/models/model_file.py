"""model.pt: plain values and tensors only, so that loading one never runs code from it."""

import hashlib
import io
import json
import os
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from birdseg.baselines.energy import Energy
from birdseg.baselines.neal import Neal
from birdseg.baselines.shs import Shs
from birdseg.baselines.two_stage import TwoStage
from birdseg.bundled import model_path
from birdseg.calibration import Calibration
from birdseg.errors import BirdsegError
from birdseg.files import replacing
from birdseg.models.model import Model
from birdseg.models.network import NETWORKS, NetworkSegmenter
from birdseg.segmenter import SecondStage, Segmenter
from birdseg.spectrogram import FrontEnd
from birdseg.syllables import Thresholds

FORMAT_VERSION = 2
_BASELINES: dict[str, type[Segmenter]] = {Energy.name: Energy, Neal.name: Neal}
_SECOND_STAGES: dict[str, type[SecondStage]] = {Shs.name: Shs, TwoStage.name: TwoStage}


def save_model(model: Model, path: Path) -> None:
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


def load_model(path: str | os.PathLike[str]) -> Model:
    path = model_path(Path(path))
    if path.is_dir():
        raise BirdsegError(f"{path}: is a folder; give a model file, such as {path / 'model.pt'}")
    if not path.is_file():
        raise BirdsegError(f"{path}: no such model file")
    try:
        if not zipfile.is_zipfile(path):
            raise zipfile.BadZipFile
        data = path.read_bytes()
        # torch.load doesn't check the archive's checksums.
        if zipfile.ZipFile(io.BytesIO(data)).testzip():
            raise zipfile.BadZipFile
        contents = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
        if contents["format_version"] > FORMAT_VERSION:
            raise BirdsegError(
                f"its format, {contents['format_version']}, is newer than this birdseg's, "
                f"{FORMAT_VERSION}; upgrade birdseg"
            )
        calibration = contents.get("calibration")  # format 1 has none, and no region
        return Model(
            FrontEnd(**contents["front_end"]),
            _restored(contents["segmenter"]),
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
    except Exception as error:  # damage can surface as nearly any exception
        raise BirdsegError(f"{path}: damaged, or not a birdseg model file") from error


def fold_folder(run_dir: Path, fold: int) -> Path:
    """Where a cross-validated run keeps one fold's model."""
    return run_dir / "folds" / str(fold)


def load_folds(model: Model, path: Path) -> list[Model]:
    """The models that cross-validated the one at `path`."""
    folds = []
    for fold, identity in enumerate(model.folds):
        fold_path = fold_folder(path.parent, fold) / "model.pt"
        if not fold_path.exists():
            raise BirdsegError(f"{path} was cross-validated, but {fold_path} is missing")
        folds.append(load_model(fold_path))
        if folds[-1].identity != identity:
            raise BirdsegError(f"{fold_path} is not from the same run as {path}")
    return folds


def _stored(segmenter: Segmenter) -> dict[str, Any]:
    stored = {
        "name": segmenter.name,
        "settings": _plain(segmenter.settings),
        "arrays": {key: torch.from_numpy(array) for key, array in segmenter.arrays.items()},
    }
    if isinstance(segmenter, SecondStage):
        stored["source"] = _stored(segmenter.source)
    return stored


def _restored(stored: dict[str, Any]) -> Segmenter:
    name, settings = stored["name"], stored["settings"]
    arrays = {key: tensor.numpy() for key, tensor in stored["arrays"].items()}
    if name in NETWORKS:
        return NetworkSegmenter.restore(name, settings, arrays)
    if name in _BASELINES:
        return _BASELINES[name](settings, arrays)
    if name in _SECOND_STAGES:
        return _SECOND_STAGES[name](_restored(stored["source"]), settings, arrays)
    raise BirdsegError(f"it holds a {name!r} model, which needs a newer birdseg")


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    """torch.save would accept values, such as NumPy's floats, that torch.load then refuses."""
    return json.loads(json.dumps(values))
