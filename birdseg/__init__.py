"""Label every pixel of a field recording's spectrogram with a bird species, or background."""

import os
from typing import TYPE_CHECKING

from birdseg import bundled
from birdseg.errors import BirdsegError

if TYPE_CHECKING:
    from birdseg.models.model import Model

__version__ = "0.3.0"
__all__ = ["BirdsegError", "load"]


def load(path: str | os.PathLike[str] = bundled.PATH, engine: str = "auto") -> "Model":
    """Open a model file, such as the `model.pt` that training leaves, or else the bundled one.

    `engine` is "auto", "cpu", "fp32" or "gpu".
    """
    from birdseg.models.model_file import load_model  # or `birdseg --help` would wait for NumPy

    return load_model(path, engine)
