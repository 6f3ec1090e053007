"""Attention along time: like sounds nearby are most likely one bird, so they pool their evidence.

It has no weights to learn, and is used in prediction alone. Training crops are too short for it.
"""

from collections.abc import Callable

import numpy as np

LIKENESS = 3.0  # times the cosine between two cells' logits
REACH = 4.0, 24.0  # standard deviations in cells: 1.5 kHz and 1.5 s with the fast front end
LEAST_BIRD = 0.05  # the mean p(bird) of a cell that takes part
MOST_KEYS = 384  # which keeps a dense chorus quick


def with_context(
    logits_at: Callable[[np.ndarray], np.ndarray], cells: np.ndarray, bird: np.ndarray, share: float
) -> np.ndarray:
    """The (cell, species) logits of `cells`, with `share` of each from other cells.

    Cells count along the rows of `bird`, which is each one's mean p(bird).
    """
    columns, bird = bird.shape[1], bird.ravel()
    (active,) = np.nonzero(bird > LEAST_BIRD)
    if not share or not len(active):
        return logits_at(cells)
    keys = active[:: len(active) // MOST_KEYS + 1]
    both, place = np.unique(np.concatenate([cells, keys]), return_inverse=True)
    logits = logits_at(both)
    logits -= logits.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ij,ij->i", logits, logits)).clip(min=1e-12)
    look = logits * (LIKENESS**0.5 / lengths)[:, None]
    where = both // columns / REACH[0], both % columns / REACH[1]
    described = np.concatenate([look, np.column_stack(where)], axis=1, dtype=look.dtype)

    own, theirs = np.split(place, [len(cells)])
    asking = own[bird[cells] > LEAST_BIRD]
    # -|a - b|^2 / 2 is a.b - |b|^2 / 2, but for a term that the softmax drops.
    attention = described[asking] @ described[theirs].T
    attention += np.log(bird[keys]) - np.square(described[theirs, -2:]).sum(axis=1) / 2
    attention -= attention.max(axis=1, keepdims=True)
    # Far cells would get denormal weights, which are slow to multiply.
    np.exp(np.maximum(attention, -30, out=attention), out=attention)
    context = attention @ logits[theirs] * (share / attention.sum(axis=1, keepdims=True))
    logits[asking] = (1 - share) * logits[asking] + context
    return logits[own]
