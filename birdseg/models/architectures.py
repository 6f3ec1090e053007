"""The networks by name, built from a model's settings."""

from typing import Any

import numpy as np
import torch

from birdseg.models.segnet import SegNet
from birdseg.models.segnet_fast import SegNetFast

Network = SegNet | SegNetFast
NETWORKS: dict[str, type[Network]] = {"segnet": SegNet, "segnet_fast": SegNetFast}


def build_network(name: str, settings: dict[str, Any]) -> Network:
    """With `others`, its last species output stands for any sound that is none of the rest."""
    settings = {**settings}
    if kinds := settings.pop("decoy_kinds", 0):
        settings["decoys"] = kinds * settings["species"]
    settings["species"] += settings.pop("others")
    return NETWORKS[name](**settings).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def trained_network(name: str, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Network:
    network = build_network(name, settings)
    network.load_state_dict({key: torch.from_numpy(value) for key, value in arrays.items()})
    return network.eval().requires_grad_(False)


def weights_of(network: Network) -> dict[str, np.ndarray]:
    return {key: value.cpu().numpy().copy() for key, value in network.state_dict().items()}
