"""Attention along time: like sounds nearby are most likely one bird, so they pool their evidence.

It has no weights to learn, and is used in prediction alone. Training crops are too short for it.
"""

import torch
from torch import Tensor, nn

LIKENESS = 3.0  # times the cosine between two cells' logits
REACH = 4.0, 24.0  # standard deviations in cells: 1.5 kHz and 1.5 s with the fast front end
LEAST_BIRD = 0.05  # the mean p(bird) of a cell that takes part
MOST_KEYS = 384  # which keeps a dense chorus quick


def with_context(species: Tensor, foreground: Tensor, share: float) -> Tensor:
    """Logits (species, row, column) to (cell, species), with `share` of each from other cells."""
    count, rows, columns = species.shape
    cells = species.permute(1, 2, 0).reshape(-1, count)
    if not share:
        return cells
    side = len(foreground) // rows
    bird = nn.functional.avg_pool2d(foreground[None], side, ceil_mode=True).flatten()
    (active,) = (bird > LEAST_BIRD).nonzero(as_tuple=True)
    if not len(active):
        return cells
    own = cells[active] - cells[active].mean(1, keepdim=True)
    look = nn.functional.normalize(own) * LIKENESS**0.5
    place = torch.stack([active // columns / REACH[0], active % columns / REACH[1]], dim=1).to(own)
    keys = slice(None, None, len(active) // MOST_KEYS + 1)
    # -|a - b|^2 / 2 is a.b - |b|^2 / 2, but for a term that the softmax drops.
    both = torch.cat([look, place], dim=1)
    bias = bird[active[keys]].log() - place[keys].square().sum(1) / 2
    attention = torch.addmm(bias, both, both[keys].T)
    # Far cells would get denormal weights, which are slow to multiply.
    attention = (attention - attention.amax(1, keepdim=True)).clamp_(min=-30).exp_()
    context = attention @ own[keys] / attention.sum(1, keepdim=True)
    return cells.index_copy(0, active, own.lerp(context, share))
