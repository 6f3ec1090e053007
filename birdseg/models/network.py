"""A trained network as a segmenter, on the tuned path for inference."""

import copy
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from birdseg.hardware import best_device, fast_dtype
from birdseg.models.context import with_context
from birdseg.models.layers import ConvBlock, Logits
from birdseg.models.segnet import SegNet
from birdseg.models.segnet_fast import SegNetFast
from birdseg.segmenter import Maps, Segmenter, SpeciesMap

NETWORKS: dict[str, type[nn.Module]] = {"segnet": SegNet, "segnet_fast": SegNetFast}


def build_network(name: str, settings: dict[str, Any]) -> nn.Module:
    """With `others`, its last species output stands for any sound that is none of the rest."""
    settings = {**settings}
    if kinds := settings.pop("decoy_kinds", 0):
        settings["decoys"] = kinds * settings["species"]
    settings["species"] += settings.pop("others")
    return NETWORKS[name](**settings).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


class NetworkSegmenter(Segmenter):
    """A snapshot of `network`: channels-last, with batch norm folded, in the fastest format."""

    def __init__(
        self,
        name: str,
        settings: dict[str, Any],
        network: nn.Module,
        device: torch.device | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        weights = {key: value.cpu().numpy().copy() for key, value in network.state_dict().items()}
        super().__init__(settings, weights)
        self.name = name
        self._device = device or best_device()
        self._dtype = dtype or fast_dtype(self._device)
        self._network = copy.deepcopy(network).eval().requires_grad_(False)
        for block in [block for block in self._network.modules() if isinstance(block, ConvBlock)]:
            block.fold()
        self._network.to(self._device, self._dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def restore(
        cls, name: str, settings: dict[str, Any], arrays: dict[str, np.ndarray]
    ) -> "NetworkSegmenter":
        network = build_network(name, settings)
        network.load_state_dict({key: torch.from_numpy(value) for key, value in arrays.items()})
        return cls(name, settings, network)

    @torch.inference_mode()
    def segment(self, features: np.ndarray, threshold: float | None) -> Maps:
        logits = self._network(torch.from_numpy(features)[None].to(self._device, self._dtype))
        bird = logits.bird[0].sigmoid_()
        foreground = bird.cpu().numpy()
        species = self._species(logits, bird, threshold) if logits.species.shape[1] else None
        if threshold is not None:
            return Maps(foreground, foreground > threshold, species)
        # The paper's rule: each pixel takes its most likely class.
        best = species.with_others().max(axis=1)[species.patch] if species else 1.0
        return Maps(foreground, foreground * best > 1 - foreground, species)

    def _species(self, logits: Logits, bird: Tensor, threshold: float | None) -> SpeciesMap:
        """Only cells with a bird's pixel are worked out. The rest are none of the species."""
        rows, columns = logits.species.shape[2:]
        side = len(bird) // rows
        mean = nn.functional.avg_pool2d(bird[None], side, ceil_mode=True)[0]
        padded = nn.functional.pad(bird, (0, side * columns - bird.shape[1]))
        most = padded.view(rows, side, -1).amax(1).view(rows, columns, side).amax(2)
        (cells,) = (most.flatten() >= (threshold or 0)).nonzero(as_tuple=True)
        found = with_context(logits.at, cells, mean, self.settings.get("context", 0)).softmax(1)
        named = np.zeros((rows * columns, self.settings["species"]), np.float32)
        named[cells.cpu().numpy()] = found[:, : named.shape[1]].cpu().numpy()
        # "None" may be a sum over many decoys, of which a pixel could vote for only one.
        say = 1 / (1 + self.settings.get("decoy_kinds", 0))
        return SpeciesMap(_cells(tuple(bird.shape), rows, columns), named, say)


@lru_cache(maxsize=4)
def _cells(shape: tuple[int, int], rows: int, columns: int) -> np.ndarray:
    cell = shape[0] // rows
    row, column = (np.arange(length, dtype=np.int32) // cell for length in shape)
    return row[:, None] * columns + column
