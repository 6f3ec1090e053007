"""Label every pixel of a field recording's spectrogram with a bird species, or background."""

import os
from typing import TYPE_CHECKING

from birdseg import bundled
from birdseg.errors import BirdsegError

if TYPE_CHECKING:
    from birdseg.models.model import Model

__version__ = "0.2.0"
__all__ = ["BirdsegError", "load"]


def load(path: str | os.PathLike[str] = bundled.PATH) -> "Model":
    """Open a model file, such as the `model.pt` that training leaves, or else the bundled one."""
    from birdseg.models.model_file import load_model  # imports torch, which takes seconds

    return load_model(path)
