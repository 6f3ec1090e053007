"""Reading what torch.save wrote without torch, whose import would be most of a short job."""

import io
import pickle
import zipfile
from collections import OrderedDict
from typing import Any

import numpy as np

_STORAGES = {
    "BoolStorage": "?",
    "ByteStorage": "u1",
    "CharStorage": "i1",
    "ShortStorage": "<i2",
    "IntStorage": "<i4",
    "LongStorage": "<i8",
    "HalfStorage": "<f2",
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
}


def read_archive(data: bytes) -> Any:
    """Plain values, with tensors as arrays. Anything else is refused, so no code is run."""
    return _Unpickler(zipfile.ZipFile(io.BytesIO(data))).load()


class _Unpickler(pickle.Unpickler):
    def __init__(self, archive: zipfile.ZipFile) -> None:
        if archive.testzip():
            raise zipfile.BadZipFile
        self._archive, self._folder = archive, archive.namelist()[0].split("/")[0]
        super().__init__(io.BytesIO(archive.read(f"{self._folder}/data.pkl")))

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch":
            return _STORAGES[name]
        known = {"torch._utils._rebuild_tensor_v2": _array, "collections.OrderedDict": OrderedDict}
        return known[f"{module}.{name}"]

    def persistent_load(self, storage: Any) -> np.ndarray:
        _, dtype, key, *_ = storage
        return np.frombuffer(self._archive.read(f"{self._folder}/data/{key}"), dtype)


def _array(values: np.ndarray, start: int, shape: Any, strides: Any, *_: Any) -> np.ndarray:
    """NumPy checks that the view lies within the values."""
    size = values.itemsize
    steps = [size * stride for stride in strides]
    return np.ndarray(shape, values.dtype, values, start * size, steps).copy()
