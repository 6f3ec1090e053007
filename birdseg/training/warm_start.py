"""Starting a network from a trained model's weights, for the same species or for others."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import torch
from torch import nn

from birdseg.errors import BirdsegError
from birdseg.models.model import Model
from birdseg.spectrogram import FrontEnd

_SHAPES = "widths", "recurrent"  # the settings on which the weights' shapes depend
_OTHERS = ("others",)


def refuse_mismatch(start: Model, name: str, settings: dict[str, Any], front_end: FrontEnd) -> None:
    theirs = start.segmenter
    wanted = {"model": (theirs.name, name)}
    for key in _SHAPES if theirs.name == name else ():
        wanted[f"model.settings.{key}"] = theirs.settings.get(key, False), settings.get(key, False)
    for key in "kind", "sample_rate", "fft_size", "hop":
        wanted[f"spectrogram.{key}"] = asdict(start.front_end)[key], asdict(front_end)[key]
    for key, (then, now) in wanted.items():
        if then != now:
            raise BirdsegError(f"model.start_from was trained with {key}={then}, not {now}")


def copy_weights(
    start: Model, network: nn.Module, classes: Sequence[str], settings: dict[str, Any]
) -> None:
    """An output keeps its weights if the start has one of the same meaning, or else begins anew."""
    ours, theirs = _outputs(classes, settings), _outputs(start.classes, start.segmenter.settings)
    weights = network.state_dict()
    for key in weights.keys() & start.segmenter.arrays.keys():
        stored, layer = torch.from_numpy(start.segmenter.arrays[key]), key.split(".")[0]
        if layer not in ours:
            weights[key].copy_(stored)
            continue
        for row, meaning in enumerate(ours[layer]):
            if meaning in theirs[layer]:
                weights[key][row] = stored[theirs[layer].index(meaning)]


def _outputs(classes: Sequence[str], settings: dict[str, Any]) -> dict[str, list[object]]:
    """What each row of each final layer stands for."""
    species: list[object] = [*classes, *[_OTHERS] * settings["others"]]
    decoys = range(settings.get("decoy_kinds", 0))
    return {
        "species_heads": species,
        "decoy_heads": [(kind, name) for kind in decoys for name in classes],
        "classifier": [("background",), *(species or [_OTHERS])],
    }
