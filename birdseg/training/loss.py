"""The loss of both networks."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from birdseg.data.targets import IGNORE
from birdseg.errors import BirdsegError
from birdseg.models.layers import Logits

# How much less likely a sound in a tagged recording is to be none of its tags than one of them.
UNTAGGED_ODDS = 0.1


@dataclass(frozen=True)
class LossSettings:
    """`plain` is the paper's per-pixel cross-entropy, which ignores birds of unknown species.

    Otherwise those still count as birds, and a short call weighs nearly as much in the species
    term as a long song.
    """

    plain: bool
    species_weight: float = 1.0
    other_weight: float = 1.0  # of the sounds that are none of the species, within that term
    tag_weight: float = 0.1
    label_smoothing: float = 0.0

    def __post_init__(self) -> None:
        if min(self.species_weight, self.other_weight, self.tag_weight, self.label_smoothing) < 0:
            raise BirdsegError("model.loss: weights and label_smoothing can't be negative")


def segmentation_loss(
    logits: Logits, bird: Tensor, species: Tensor, tags: Tensor, settings: LossSettings
) -> dict[str, Tensor]:
    """The total as "loss", and its terms. The targets are those of a Batch."""
    classes, outputs = tags.shape[1], logits.species.shape[1]
    known, truth = (bird != IGNORE).float(), (bird == 1).float()
    if not classes:
        return {"loss": _bird_loss(logits.bird, truth, known)}
    if settings.plain:
        known = known * ((bird == 0) | (species != IGNORE))

    # Pixels with one label in one cell count together, so no full-size map per species is formed.
    _, _, rows, columns = logits.species.shape
    first_bag = max(outputs, classes + 1)
    side, labels = species.shape[1] // rows, first_bag + len(tags)
    crop, row, column = where = (species != IGNORE).nonzero(as_tuple=True)
    keys = ((crop * rows + row // side) * columns + column // side) * labels + species[where]
    keys, key_of_pixel, pixels = keys.unique(return_inverse=True, return_counts=True)
    cell, label = keys // labels, keys % labels
    log_p = logits.species.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, cell).log_softmax(1)

    # A label gives the odds of each output: one class alone, or a bag's tags and, less so, none.
    bags = nn.functional.pad(tags.clamp(max=1), (0, 1), value=UNTAGGED_ODDS)
    bags = nn.functional.pad(bags, (0, first_bag - classes - 1))
    odds = torch.cat([torch.eye(first_bag, device=tags.device), bags])[:, :outputs]
    allowed = log_p + odds.log()[label]
    surprise = (-allowed.logsumexp(1)).lerp(-log_p.mean(1), settings.label_smoothing)
    if settings.plain:
        weights = pixels / (known + (species >= first_bag) * (1 - known)).sum().clamp(min=1)
    else:
        group = cell // (rows * columns) * labels + label
        weights = pixels * torch.bincount(group, pixels.float()).clamp(min=50)[group] ** -0.8
        weights = torch.where(label == classes, weights * settings.other_weight, weights)
        weights = weights / weights.sum().clamp(min=1e-6)
    terms = {"species_loss": (weights * surprise).sum()}
    total = settings.species_weight * terms["species_loss"]

    if len(tags):
        # A sound counts as a bird as far as the network itself takes it for a tagged species.
        belief = allowed.detach().softmax(1)[:, :classes].sum(1)[key_of_pixel]
        undecided = (species[where] >= first_bag) & (bird[where] == IGNORE)
        known[where] += belief * undecided
        truth[where] += undecided
        terms["tag_loss"] = _tag_loss(log_p[:, :classes], label - first_bag, pixels, tags == 2)
        total = total + settings.tag_weight * terms["tag_loss"]
    terms["bird_loss"] = _bird_loss(logits.bird, truth, known)
    return {"loss": total + terms["bird_loss"], **{k: v.detach() for k, v in terms.items()}}


def _bird_loss(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    total = nn.functional.binary_cross_entropy_with_logits(logits, truth, weights, reduction="sum")
    return total / weights.sum().clamp(min=1)


def _tag_loss(log_p: Tensor, bag: Tensor, pixels: Tensor, required: Tensor) -> Tensor:
    """Multiple-instance loss: each tag must be somewhere among its bag's sounds.

    A bag's score is the mean of its sounds' probabilities, each weighted by itself.
    """
    members = (bag == torch.arange(len(required), device=bag.device)[:, None]) * pixels.float()
    p = log_p.exp() + 1e-6
    required = required & members.any(1, keepdim=True)
    with torch.autocast(log_p.device.type, enabled=False):
        scores = (members @ p.square())[required] / (members @ p)[required]
    return -scores.log().sum() / max(1, len(scores))
