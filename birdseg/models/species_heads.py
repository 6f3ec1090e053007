"""A network's last layers, worked out only for the cells in which it heard a bird."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy


class Heard(NamedTuple):
    """What an engine makes of one window."""

    bird: np.ndarray  # (frequency, time): p(bird)
    # Each is (row, column, channel), and twice the size of the one before. The last is of cells.
    scales: list[np.ndarray]


class SpeciesHeads:
    """`units` are what 1 stands for in each scale's channels."""

    def __init__(
        self, arrays: dict[str, np.ndarray], outputs: int, units: list[np.ndarray] | None = None
    ) -> None:
        self._outputs = outputs
        self._layers = []
        for level in range(3 if "species_heads.0.bias" in arrays else 0):
            heads = [f"{kind}_heads.{level}" for kind in ("species", "decoy")]
            weight, bias = (
                np.concatenate([arrays[key] for head in heads if (key := head + part) in arrays])
                for part in (".weight", ".bias")
            )
            weight = weight[:, :, 0, 0] * (units[level] if units else 1)
            self._layers.append((np.ascontiguousarray(weight.T, np.float32), bias))

    def logits(self, scales: list[np.ndarray], cells: np.ndarray) -> np.ndarray:
        """(cell, species). A bird never taught is often most like a decoy: they count as "none"."""
        if not self._layers:  # the paper's network gives the logits themselves
            return _at(scales[0], cells)
        logits = self._across_scales(scales, cells)
        if logits.shape[1] > self._outputs:
            rest = logits[:, self._outputs - 1 :]
            most = rest.max(axis=1, keepdims=True)
            # Denormal numbers are slow.
            odds = np.exp(np.maximum(rest - most, -60)).sum(axis=1)
            logits[:, self._outputs - 1] = most[:, 0] + np.log(odds)
        return logits[:, : self._outputs]

    def _across_scales(self, scales: list[np.ndarray], cells: np.ndarray) -> np.ndarray:
        *coarser, scale = scales
        weight, bias = self._layers[len(coarser)]
        logits = _at(scale, cells) @ weight
        logits += bias
        if coarser:
            needed, doubling = _bilinear(cells, *coarser[-1].shape[:2])
            logits += doubling @ self._across_scales(coarser, needed)
        return logits


def _at(scale: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return scale[np.divmod(cells, scale.shape[1])].astype(np.float32, copy=False)


def _bilinear(
    cells: np.ndarray, rows: int, columns: int
) -> tuple[np.ndarray, "scipy.sparse.csr_array"]:
    """For cells of a map that was doubled: the cells that they draw on, and by how much."""
    corners = _four_nearest(rows, columns)[cells].ravel()
    is_needed = np.bincount(corners) > 0
    shares = np.tile(np.array([9, 3, 3, 1], np.float32) / 16, len(cells))
    matrix = shares, is_needed.cumsum()[corners] - 1, np.arange(0, len(corners) + 1, 4)
    return np.flatnonzero(is_needed), scipy.sparse.csr_array(matrix, (len(cells), is_needed.sum()))


@lru_cache(maxsize=8)
def _four_nearest(rows: int, columns: int) -> np.ndarray:
    """For each cell of the doubled map, nearest first."""

    def nearest_two(length: int) -> np.ndarray:
        coarse, is_odd = np.divmod(np.arange(2 * length), 2)
        return np.column_stack([coarse, (coarse + 2 * is_odd - 1).clip(0, length - 1)])

    cells = nearest_two(rows)[:, None, :, None] * columns + nearest_two(columns)[:, None]
    return cells.reshape(-1, 4)
