"""The part of augmentation that touches every pixel. It runs where the network does."""

import torch
from torch import Tensor

from birdseg.data.crops import Batch
from birdseg.models.torch_front_end import compressed
from birdseg.spectrogram import FrontEnd


def features_of(batch: Batch, front_end: FrontEnd) -> Tensor:
    """What the network sees. Its randomness is torch's."""
    power, mixed, partners, share, top = map(torch.as_tensor, batch.sound)
    other = torch.rand_like(power).neg_().log1p_().neg_()  # the power of noise
    other[mixed] = partners
    power = blend(power, other, share[:, None, None])
    is_heard = torch.arange(power.shape[1], device=power.device) < top[:, None]
    return compressed(front_end, power.mul_(is_heard[..., None]))


def blend(first: Tensor, second: Tensor, share: Tensor) -> Tensor:
    """The power of two sounds added at random phases. Noise stays noise of the same level."""
    a, b = first * share, second * (1 - share)
    cosine = torch.rand_like(a).mul_(torch.pi).cos_()
    return (a + b).addcmul_((a * b).sqrt_(), cosine, value=2).abs_()
