"""The loss of both networks."""

import torch
from torch import Tensor, nn

from birdseg.data.targets import IGNORE
from birdseg.models.layers import Logits


def segmentation_loss(
    logits: Logits, bird: Tensor, species: Tensor, plain: bool, label_smoothing: float = 0.0
) -> tuple[Tensor, Tensor]:
    """The bird and the species term, for targets shaped (batch, frequency, time).

    With `plain` they add up to the paper's per-pixel cross-entropy, which ignores birds of unknown
    species. Otherwise those still count as birds, and a short call weighs nearly as much in the
    species term as a long song.
    """
    known = bird != IGNORE
    has_species = logits.species.shape[1] > 0
    if plain and has_species:
        known = known & ((bird == 0) | (species != IGNORE))
    pixels = known.sum().clamp(min=1)
    bird_loss = nn.functional.binary_cross_entropy_with_logits(
        logits.bird, (bird == 1).float(), known.float(), reduction="sum"
    )
    bird_loss = bird_loss / pixels
    if not has_species:
        return bird_loss, torch.zeros_like(bird_loss)

    weights = _pixels_per_cell(species, logits.species.shape)
    if plain:
        weights = weights / pixels
    else:
        weights = weights * weights.sum((2, 3), keepdim=True).clamp(min=50) ** -0.8
        weights = weights / weights.sum().clamp(min=1e-6)
    weights = weights.lerp(weights.mean(1, keepdim=True), label_smoothing)
    return bird_loss, -(weights * logits.species.log_softmax(1)).sum()


def _pixels_per_cell(species: Tensor, shape: torch.Size) -> Tensor:
    """Counts shaped like the species logits, so that no full-size map per species is formed."""
    _, classes, rows, columns = shape
    cell = species.shape[1] // rows
    crop, row, column = (species != IGNORE).nonzero(as_tuple=True)
    index = ((crop * rows + row // cell) * columns + column // cell) * classes
    counts = torch.bincount(index + species[crop, row, column], minlength=shape.numel())
    return counts.view(-1, rows, columns, classes).permute(0, 3, 1, 2).float()
