"""Annotations beside the targets that training makes of them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from birdseg.annotations import IGNORED, UNKNOWN, Mask
from birdseg.data.dataset import Recording
from birdseg.data.examples import Examples
from birdseg.data.folder.gathering import DRAWINGS_MARK
from birdseg.data.targets import IGNORE, OTHER, TAGGED
from birdseg.errors import BirdsegError
from birdseg.evaluation.pictures import (
    NONE_OF_THESE,
    ONE_OF_THE_TAGS,
    Backdrop,
    shown_span_s,
    side_by_side,
)
from birdseg.figures import save_png
from birdseg.spectrogram import FrontEnd

MOST = 50


def draw_targets(
    recordings: Sequence[Recording], classes: Sequence[str], front_end: FrontEnd, out: Path
) -> int:
    """Up to MOST recordings, evenly spread over the set. Returns how many."""
    if out.is_dir() and any(out.iterdir()) and not (out / DRAWINGS_MARK).exists():
        raise BirdsegError(f"{out}: holds other files; choose an empty folder for the drawings")
    out.mkdir(parents=True, exist_ok=True)
    (out / DRAWINGS_MARK).touch()  # so that they are never taken for masks
    grid, drawn = front_end.grid, recordings[:: -(-len(recordings) // MOST)]
    labels = (*classes, UNKNOWN, ONE_OF_THE_TAGS, NONE_OF_THESE, IGNORED)
    for recording in drawn:
        start_s = shown_span_s(recording)[0]
        # The first mark lies a second in, and it decides which window is shown.
        frame = max(0, int(grid.frame_at(start_s and start_s + 1)))
        example = Examples(front_end, classes).at(recording, frame)
        first = max(example.window.span.start, int(grid.frame_at(start_s)))
        columns = np.s_[:, first - example.window.span.start :]
        bird, species = example.target.bird[columns], example.target.species[columns]
        kinds = species >= 0, species == TAGGED, bird == 1, species == OTHER, bird == IGNORE
        values = species + 1, *(len(classes) + at for at in (2, 1, 3, 4))
        target = Mask(np.select(kinds, values), labels, grid)
        spectrogram = front_end.compress(example.power_over_noise[columns])
        backdrop = Backdrop(spectrogram, grid, first, example.window.top_hz, classes, ())
        figure = side_by_side(recording, backdrop, {"What training is taught": target})
        save_png(figure, out / f"{recording.flat_name}.png", dpi=110)
    return len(drawn)
