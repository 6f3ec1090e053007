"""Masks that people painted over a spectrogram and saved as pictures."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageColor
from scipy import ndimage

from birdseg.annotations import IGNORED, NOT_BIRD, UNKNOWN, Mask
from birdseg.annotations.tables import read_columns
from birdseg.errors import BirdsegError
from birdseg.grid import Grid

SUFFIXES = frozenset({".bmp", ".png"})
Palette = dict[tuple[int, ...], str]
TINT = 24  # channels closer than this are the grey picture under the paint
_FRINGE_PIXELS = 2


def read_grey_mask(path: Path, grid: Grid, duration_s: float) -> Mask:
    """White is bird and black is background. The top row is 0 Hz."""
    grey = _read_picture(path, grid, duration_s).mean(axis=2)
    return Mask((grey > 127).astype(np.uint8), (UNKNOWN,), grid)


def read_red_blue_mask(path: Path, grid: Grid, duration_s: float) -> Mask:
    """Red is bird and blue is rain or wind, over a grey picture. The bottom row is 0 Hz."""
    red, _, blue = _read_picture(path, grid, duration_s)[::-1].astype(int).transpose(2, 0, 1)
    pixels = np.select([red - blue > 127, blue - red > 127], [1, 2]).astype(np.uint8)
    return Mask(pixels, (UNKNOWN, NOT_BIRD), grid)


def read_palette(path: Path) -> Palette:
    palette: Palette = {}
    for row in read_columns(path, "label", "colour"):
        label, colour = row.cells
        try:
            rgb = ImageColor.getrgb(colour)[:3]
        except ValueError:
            raise row.error(f"{colour!r} is not a colour, such as #ff8000") from None
        if palette.setdefault(rgb, label) != label:
            raise row.error(f"{colour} is already the colour of {palette[rgb]}")
    return palette


def read_palette_mask(path: Path, grid: Grid, duration_s: float, palette: Palette) -> Mask:
    """Greys are background, unless the palette has them. The bottom row is 0 Hz."""
    picture = _read_picture(path, grid, duration_s)[::-1]
    pixels = np.zeros(picture.shape[:2], np.uint16)
    for value, colour in enumerate(palette, 1):
        pixels[(picture == colour).all(axis=2)] = value
    # A soft brush leaves blends around its strokes. Those are no evidence either way.
    stray = (pixels == 0) & (np.ptp(picture, axis=2) > TINT)
    fringe = ndimage.maximum_filter(pixels, 2 * _FRINGE_PIXELS + 1) > 0
    if (stray & ~fringe).any():
        colour_name = picture[stray & ~fringe][0].tobytes().hex()
        raise BirdsegError(f"{path}: the colour #{colour_name} is not in the palette")
    pixels[stray] = len(palette) + 1
    return Mask(pixels, (*palette.values(), IGNORED), grid)


def open_picture(path: Path) -> np.ndarray:
    """(row, column, RGB). What is transparent was not painted, whatever colour it hides."""
    try:
        with Image.open(path) as picture:
            black = Image.new("RGBA", picture.size, "black")
            return np.asarray(Image.alpha_composite(black, picture.convert("RGBA")))[..., :3]
    except (OSError, Image.DecompressionBombError) as error:
        raise BirdsegError(f"{path}: not readable as a picture: {error}") from None


def _read_picture(path: Path, grid: Grid, duration_s: float) -> np.ndarray:
    picture, frames = open_picture(path), grid.frames_lasting(duration_s)
    if picture.shape[:2] != (grid.bins, frames):
        raise BirdsegError(
            f"{path}: the mask is {picture.shape[1]} x {picture.shape[0]} pixels, but its "
            f"{duration_s:g} s recording needs {frames} x {grid.bins}"
        )
    return picture
