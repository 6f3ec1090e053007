"""Optimisers, and the learning-rate schedule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from birdseg.errors import BirdsegError
from birdseg.models.layers import ConvBlock

WARM_UP = 0.03
DECAY = 0.7
BETAS = 0.9, 0.99


@dataclass(frozen=True)
class OptimizerSettings:
    name: str  # sgd, adamw or muon
    learning_rate: float
    weight_decay: float
    anneal: bool
    warm_share: float = 0.3  # of the learning rate, for weights that are trained already

    def __post_init__(self) -> None:
        if self.name not in ("sgd", "adamw", "muon"):
            raise BirdsegError(f"optimizer.name must be sgd, adamw or muon, not {self.name!r}")
        if min(self.learning_rate, self.warm_share) <= 0 or self.weight_decay < 0:
            raise BirdsegError(
                "optimizer: learning_rate and warm_share must be above 0, weight_decay 0 or more"
            )

    def rate_at(self, progress: float, warm: bool = False) -> float:
        """Up, level, then down to nothing as `progress` goes from 0 to 1."""
        peak = self.learning_rate * (self.warm_share if warm else 1)
        if not self.anneal:
            return peak
        shape = min(0.05 + progress / WARM_UP, 1.0, (1 - progress) / DECAY)
        return peak * max(shape, 0.0)

    def build(self, network: nn.Module) -> torch.optim.Optimizer:
        rate, decay = self.learning_rate, self.weight_decay
        if self.name == "sgd":
            return torch.optim.SGD(network.parameters(), rate, momentum=0.9, weight_decay=decay)
        blocks = [block for block in network.modules() if isinstance(block, ConvBlock)]
        filters = [block.get_parameter("0.weight") for block in blocks]
        others = [p for p in network.parameters() if all(p is not f for f in filters)]
        groups: list[Any] = [{"params": filters}, {"params": others, "weight_decay": 0.0}]
        if self.name == "muon":
            return Muon(groups, rate, BETAS, weight_decay=decay)
        return torch.optim.AdamW(groups, rate, BETAS, weight_decay=decay, fused=True)


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for the first group of parameters, and AdamW for the rest.

    torch.optim.Muon takes no convolution filters, and works in bf16, which most CPUs emulate.
    """

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        group = self.param_groups[0]
        beta = group["betas"][0]
        for weight in group["params"]:
            state = self.state[weight]
            if not state:  # AdamW expects a step in every state that it loads
                state.update(step=torch.tensor(0.0), momentum=torch.zeros_like(weight))
            state["momentum"].lerp_(weight.grad, 1 - beta)
            update = orthogonalised(weight.grad.lerp(state["momentum"], beta).flatten(1))
            # Sized like an AdamW update, so that both groups can share one rate.
            size = group["lr"] * 0.2 * max(update.shape) ** 0.5
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(update.reshape(weight.shape), alpha=size)
            weight.grad = None  # AdamW passes over it
        super().step()
        return loss


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by Newton-Schulz iteration."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / x.norm().clamp(min=1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x
