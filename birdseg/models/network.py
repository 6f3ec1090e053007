"""A trained network as a segmenter, on the tuned path for inference."""

import copy
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import nn

from birdseg.hardware import best_device, fast_dtype
from birdseg.models.context import with_context
from birdseg.models.layers import ConvBlock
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
        count, rows, columns = logits.species[0].shape
        species = None
        if count:
            context = self.settings.get("context", 0)
            probabilities = with_context(logits.species[0], bird, context).softmax(1)
            named = probabilities[:, : self.settings["species"]].cpu().numpy()
            # "None" is then a sum over many decoys, of which a pixel could vote for only one.
            say = 1 / (1 + self.settings.get("decoy_kinds", 0))
            species = SpeciesMap(_cells(features.shape, rows, columns), named, say)
        if threshold is not None:
            return Maps(foreground, foreground > threshold, species)
        # The paper's rule: each pixel takes its most likely class.
        best = species.with_others().max(axis=1)[species.patch] if species else 1.0
        return Maps(foreground, foreground * best > 1 - foreground, species)


@lru_cache(maxsize=4)
def _cells(shape: tuple[int, int], rows: int, columns: int) -> np.ndarray:
    cell = shape[0] // rows
    row, column = (np.arange(length, dtype=np.int32) // cell for length in shape)
    return row[:, None] * columns + column
