"""Masks that people painted over a spectrogram and saved as pictures."""

from pathlib import Path

import numpy as np
from PIL import Image

from birdseg.annotations import UNKNOWN, Mask
from birdseg.errors import BirdsegError
from birdseg.grid import Grid


def read_grey_mask(path: Path, grid: Grid, duration_s: float) -> Mask:
    """White is bird and black is background. The top row is 0 Hz."""
    grey = _read_picture(path, "L", grid, duration_s)
    return Mask((grey > 127).astype(np.uint8), (UNKNOWN,), grid)


def _read_picture(path: Path, mode: str, grid: Grid, duration_s: float) -> np.ndarray:
    width, height = grid.frames_lasting(duration_s), grid.bins
    try:
        with Image.open(path) as picture:
            if picture.size != (width, height):
                raise BirdsegError(
                    f"{path}: the mask is {picture.width} x {picture.height} pixels, but its "
                    f"{duration_s:g} s recording needs {width} x {height}"
                )
            return np.asarray(picture.convert(mode))
    except (OSError, Image.DecompressionBombError) as error:
        raise BirdsegError(f"{path}: not readable as a picture: {error}") from None
