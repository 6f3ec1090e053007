"""Attention along time: like sounds nearby are most likely one bird, so they pool their evidence.

It has no weights to learn, and is used in prediction alone. Training crops are too short for it.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

LIKENESS = 3.0  # times the cosine between two cells' logits
REACH = 4.0, 24.0  # standard deviations in cells: 1.5 kHz and 1.5 s with the fast front end
LEAST_BIRD = 0.05  # the mean p(bird) of a cell that takes part
MOST_KEYS = 384  # which keeps a dense chorus quick


def with_context(
    logits_at: Callable[[Tensor], Tensor], cells: Tensor, bird: Tensor, share: float
) -> Tensor:
    """The (cell, species) logits of `cells`, with `share` of each from other cells.

    Cells count along the rows of `bird`, which is each one's mean p(bird).
    """
    logits, columns, bird = logits_at(cells), bird.shape[1], bird.flatten()
    (active,) = (bird > LEAST_BIRD).nonzero(as_tuple=True)
    if not share or not len(active):
        return logits
    keys = active[:: len(active) // MOST_KEYS + 1]
    (asking,) = (bird[cells] > LEAST_BIRD).nonzero(as_tuple=True)

    def described(logits: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        centred = logits - logits.mean(1, keepdim=True)
        look = nn.functional.normalize(centred) * LIKENESS**0.5
        place = torch.stack([cells // columns / REACH[0], cells % columns / REACH[1]], dim=1)
        return centred, torch.cat([look, place.to(look)], dim=1)

    own, query = described(logits[asking], cells[asking])
    theirs, key = described(logits_at(keys), keys)
    # -|a - b|^2 / 2 is a.b - |b|^2 / 2, but for a term that the softmax drops.
    attention = torch.addmm(bird[keys].log() - key[:, -2:].square().sum(1) / 2, query, key.T)
    # Far cells would get denormal weights, which are slow to multiply.
    attention = (attention - attention.amax(1, keepdim=True)).clamp_(min=-30).exp_()
    context = attention @ theirs / attention.sum(1, keepdim=True)
    return logits.index_copy(0, asking, own.lerp(context, share))
