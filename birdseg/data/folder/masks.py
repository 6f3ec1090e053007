"""Pictures in a folder: which are masks, on what grid, and which way up."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from birdseg.annotations import Mask, painted
from birdseg.data.dataset import Recording
from birdseg.data.folder.settings import FolderSettings
from birdseg.errors import BirdsegError
from birdseg.grid import Grid
from birdseg.spectrogram import STRIDE, FrontEnd

USUAL_HOPS = 1 / 2, 1 / 4, 3 / 8, 1 / 8, 1  # of the window
CLEAR_DB = 0.5  # how much louder the paint must be one way up than the other


def read_mask(
    path: Path, recording: Recording, palette: painted.Palette, settings: FolderSettings
) -> Mask | None:
    """Read with 0 Hz at the bottom. None if the picture is not a mask."""
    picture = painted.open_picture(path)
    tinted = picture[np.ptp(picture, axis=2) > painted.TINT].astype(int)
    two_tone = (np.abs(picture[..., 0].astype(int) - 128) > 96).mean() > 0.9
    if palette:
        is_mask = two_tone or any(
            (picture == colour).all(axis=2).any() for colour in palette if np.ptp(colour)
        )
    elif len(tinted):
        red_or_blue = np.abs(tinted[:, 0] - tinted[:, 2]) - tinted[:, 1] > 127
        is_mask = red_or_blue.mean() > 0.6
    else:
        is_mask = two_tone
    if not is_mask:
        return None
    grid = _grid(picture.shape[:2], recording, settings)
    white = (picture.min(axis=2) > 127).mean()
    if palette and (len(tinted) or (255, 255, 255) in palette or not white):
        return painted.read_palette_mask(path, grid, recording.duration_s, palette)
    if len(tinted):
        return painted.read_red_blue_mask(path, grid, recording.duration_s)
    if white > 0.5:
        raise BirdsegError("most of it is white; a mask has white birds on black")
    return upside_down(painted.read_grey_mask(path, grid, recording.duration_s))


def upside_down(mask: Mask) -> Mask:
    return replace(mask, pixels=mask.pixels[::-1])


def lowest_row(masks: Sequence[tuple[Recording, Mask]]) -> str:
    """Whether 0 Hz is at the "bottom" or the "top": the way that puts the paint on the sound."""
    gains = []
    for recording, mask in masks:
        grid = mask.grid
        front_end = FrontEnd("fast", grid.sample_rate, grid.fft_size, grid.hop, 2048, 0)
        for window in front_end.windows(recording.audio()):
            power = front_end.power_over_noise(window.samples)[:, window.core_columns]
            level_db = 10 * np.log10(power + 0.5)
            paint = grid.resample(mask.pixels, grid, window.core) > 0
            gains.append([level_db[paint].sum() - level_db[paint[::-1]].sum(), paint.sum()])
    gain_db, pixels = np.sum(gains, axis=0)
    if abs(gain_db) < CLEAR_DB * pixels:
        raise BirdsegError(
            "the paint fits the sound neither way up; add data.mask_lowest_row=top or bottom"
        )
    return "bottom" if gain_db >= 0 else "top"


def _grid(shape: Sequence[int], recording: Recording, settings: FolderSettings) -> Grid:
    """A mask is a whole spectrogram: one row for each bin, and one column for each frame."""
    (bins, frames), rate = shape, settings.mask_rate or recording.audio().sample_rate
    hops = [settings.mask_hop] if settings.mask_hop else [round(2 * bins * h) for h in USUAL_HOPS]
    for grid in (Grid(rate, 2 * bins, hop) for hop in hops if bins % STRIDE == 0):
        if grid.frames_lasting(recording.duration_s) == frames:
            return grid
    raise BirdsegError(
        f"the mask is {frames} x {bins} pixels, which is no spectrogram of {recording.name} "
        f"({recording.duration_s:g} s) at {rate} Hz; see data.mask_rate and data.mask_hop"
    )
