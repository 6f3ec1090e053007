"""A trained network as a segmenter, on the fastest engine that suits it and this machine."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from birdseg.hardware import chosen_engine
from birdseg.models.context import with_context
from birdseg.models.species_heads import Heard, SpeciesHeads
from birdseg.segmenter import Maps, Segmenter, SpeciesMap
from birdseg.spectrogram import FrontEnd, Spectrogram, Window

if TYPE_CHECKING:
    from birdseg.models.int8 import Int8Engine
    from birdseg.models.torch_engine import TorchEngine

NETWORK_NAMES = "segnet", "segnet_fast"


class NetworkSegmenter(Segmenter):
    def __init__(
        self,
        name: str,
        settings: dict[str, Any],
        arrays: dict[str, np.ndarray],
        front_end: FrontEnd,
        engine: str = "auto",
    ) -> None:
        super().__init__(settings, arrays)
        self.name, self._front_end = name, front_end
        self.engine_name = chosen_engine(engine)
        self.engine: Int8Engine | TorchEngine
        # The paper's front end keeps faint sounds within one step of a byte.
        fits_bytes = name == "segnet_fast" and front_end.kind == "fast"
        # Each engine is imported only if it is used, as that takes most of a short file's time.
        if self.engine_name == "cpu" and fits_bytes and not settings.get("recurrent"):
            from birdseg.models import int8

            self.engine = int8.Int8Engine(arrays)
        else:
            from birdseg.models import torch_engine

            self.engine = torch_engine.TorchEngine(name, settings, arrays, self.engine_name)
        self._outputs = settings["species"] + settings["others"]
        self._heads = SpeciesHeads(arrays, self._outputs, self.engine.units)

    def __reduce__(self) -> tuple[Any, ...]:
        stored = self.name, self.settings, self.arrays
        return NetworkSegmenter, (*stored, self._front_end, self.engine_name)

    def segment(self, features: np.ndarray, threshold: float | None) -> Maps:
        return self.maps(self.engine.hear(features), threshold)

    @property
    def on_gpu(self) -> bool:
        return self.engine_name == "gpu"

    def hear_all(self, windows: Iterable[Window]) -> Iterator[tuple[Window, Spectrogram, Heard]]:
        """In batches, which only torch's engine has."""
        return cast("TorchEngine", self.engine).hear_all(self._front_end, windows)

    def maps(self, heard: Heard, threshold: float | None, wanted: slice = slice(None)) -> Maps:
        """They need to be right only in the `wanted` columns."""
        bird = heard.bird
        if threshold is not None:
            mask = np.zeros(bird.shape, bool)
            np.greater(bird[:, wanted], threshold, out=mask[:, wanted])
            return Maps(bird, mask, self._species(heard, mask))
        # The paper's rule: each pixel takes its most likely class.
        species = self._species(heard, np.ones(bird.shape, bool))
        best = species.with_others().max(axis=1)[species.patch] if species else 1.0
        return Maps(bird, bird * best > 1 - bird, species)

    def _species(self, heard: Heard, mask: np.ndarray) -> SpeciesMap | None:
        """Only cells that the mask touches are worked out. The rest are none of the species."""
        if not self._outputs:
            return None
        rows, columns = heard.scales[-1].shape[:2]
        patch = _cells(mask.shape, rows, columns)
        named = np.zeros((rows * columns, self.settings["species"]), np.float32)
        if len(cells := np.flatnonzero(np.bincount(patch.take(np.flatnonzero(mask))))):
            logits_at = partial(self._heads.logits, heard.scales)
            mean = _means(heard.bird, rows, columns)
            logits = with_context(logits_at, cells, mean, self.settings.get("context", 0))
            odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -60))
            named[cells] = odds[:, : named.shape[1]] / odds.sum(axis=1, keepdims=True)
        # "None" may be a sum over many decoys, of which a pixel could vote for only one.
        return SpeciesMap(patch, named, 1 / (1 + self.settings.get("decoy_kinds", 0)))


def _means(bird: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Of each square cell. The last column with any frames may have fewer, and the rest none."""
    side, frames = len(bird) // rows, bird.shape[1]
    bands = np.zeros((rows, columns * side), np.float32)
    bird.reshape(rows, side, frames).sum(axis=1, out=bands[:, :frames])
    pixels = side * (frames - side * np.arange(columns, dtype=np.float32)).clip(1, side)
    return (bands.reshape(-1, side) @ np.ones(side, np.float32)).reshape(rows, columns) / pixels


@lru_cache(maxsize=4)
def _cells(shape: tuple[int, int], rows: int, columns: int) -> np.ndarray:
    cell = shape[0] // rows
    row, column = (np.arange(length, dtype=np.int32) // cell for length in shape)
    return row[:, None] * columns + column
