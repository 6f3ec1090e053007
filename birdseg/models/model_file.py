"""model.pt: plain values and tensors only, so that loading one never runs code from it."""

import hashlib
import io
import json
import os
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from birdseg.errors import BirdsegError
from birdseg.files import replacing
from birdseg.models.model import Model
from birdseg.models.network import NETWORKS, NetworkSegmenter
from birdseg.segmenter import Segmenter
from birdseg.spectrogram import FrontEnd
from birdseg.syllables import Thresholds

FORMAT_VERSION = 1


def save_model(model: Model, path: Path) -> None:
    description = {
        "format": "birdseg model",
        "format_version": FORMAT_VERSION,
        "segmenter": model.segmenter.name,
        "settings": model.segmenter.settings,
        "front_end": asdict(model.front_end),
        "classes": model.classes,
        "thresholds": asdict(model.thresholds),
        "seen": sorted(model.seen),
        "folds": model.folds,
    }
    # torch.save would accept values, such as NumPy's floats, that torch.load then refuses.
    contents = json.loads(json.dumps(description))
    contents["arrays"] = {
        key: torch.from_numpy(array) for key, array in model.segmenter.arrays().items()
    }
    with replacing(path) as draft, draft.open("wb") as file:
        torch.save(contents, file)


def load_model(path: str | os.PathLike[str]) -> Model:
    path = Path(path).expanduser()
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
        arrays = {key: tensor.numpy() for key, tensor in contents["arrays"].items()}
        return Model(
            FrontEnd(**contents["front_end"]),
            restore_segmenter(contents["segmenter"], contents["settings"], arrays),
            tuple(contents["classes"]),
            Thresholds(**contents["thresholds"]),
            frozenset(contents["seen"]),
            tuple(contents["folds"]),
            hashlib.sha256(data).hexdigest()[:16],
        )
    except BirdsegError as error:
        raise BirdsegError(f"{path}: {error}") from None
    except Exception as error:  # damage can surface as nearly any exception
        raise BirdsegError(f"{path}: damaged, or not a birdseg model file") from error


def restore_segmenter(
    name: str, settings: dict[str, Any], arrays: dict[str, np.ndarray]
) -> Segmenter:
    if name in NETWORKS:
        return NetworkSegmenter.restore(name, settings, arrays)
    raise BirdsegError(f"it holds a {name!r} model, which needs a newer birdseg")


def fold_folder(run_dir: Path, fold: int) -> Path:
    """Where a cross-validated run keeps one fold's model."""
    return run_dir / "folds" / str(fold)
