"""A small encoder-decoder joined by max-unpooling indices, with additive skips."""

from functools import partial

import torch
from torch import Tensor, nn

from birdseg.errors import BirdsegError
from birdseg.models.layers import ConvBlock, Logits, conv_stack, padded, pool, spread_out, unpool
from birdseg.models.recurrence import AlongTime
from birdseg.spectrogram import STRIDE

SPECIES_CELL = 8


class SegNetFast(nn.Module):
    """Bird or not at every pixel, and species on cells of 8 x 8 pixels.

    `widths` are the channels at 1/2, 1/4, 1/8, 1/16 and 1/32 of the spectrogram's size.
    `context` is the share for `with_context`, which prediction applies to the logits. The logits
    of `decoys` follow those of the species.
    """

    def __init__(
        self,
        species: int,
        bins: int,
        widths: list[int],
        dropout: float,
        context: float = 0.0,
        recurrent: bool = False,
        decoys: int = 0,
    ) -> None:
        super().__init__()
        if len(widths) != 5 or min(widths) < 1:
            raise BirdsegError(f"model.settings.widths needs five positive numbers, not {widths}")
        if not 0 <= dropout < 1:
            raise BirdsegError(f"model.settings.dropout must be from 0 to below 1, not {dropout}")
        if not 0 <= context <= 1:
            raise BirdsegError(f"model.settings.context must be from 0 to 1, not {context}")
        if recurrent and widths[-1] % 2:
            raise BirdsegError("model.settings.recurrent needs the last of the widths to be even")
        half, quarter, eighth, sixteenth, deepest = widths
        self.species = species
        self.encoder = nn.ModuleList(
            [
                ConvBlock(1, half, kernel=6, stride=2),
                conv_stack(half, quarter),
                conv_stack(quarter, eighth, eighth),
                conv_stack(eighth, sixteenth, sixteenth),
            ]
        )
        # Convolutions can't tell how high a sound is, so each level learns an offset per row.
        self.pitch = nn.ParameterList(
            torch.zeros(width, bins // 4 >> level, 1) for level, width in enumerate(widths[:4])
        )
        self.bottleneck = nn.Sequential(
            ConvBlock(sixteenth, deepest), ConvBlock(deepest, deepest, time_dilation=2)
        )
        if recurrent:
            self.bottleneck.append(AlongTime(deepest))
        self.decoder = nn.ModuleList(
            [
                ConvBlock(deepest, sixteenth, kernel=1),
                ConvBlock(sixteenth, eighth),
                ConvBlock(eighth, quarter),
                ConvBlock(quarter, half),
            ]
        )
        self.bird_head = nn.Conv2d(half, 4, 3, padding=1)
        self.dropout = nn.Dropout2d(dropout)
        self.species_heads = nn.ModuleList(
            nn.Conv2d(width, max(species, 1), 1) for width in (deepest, sixteenth, eighth)
        )
        self.decoy_heads = nn.ModuleList(
            nn.Conv2d(width, decoys, 1) for width in (deepest, sixteenth, eighth) if decoys
        )
        with torch.no_grad():
            for pitch in self.pitch:
                waves = torch.arange(len(pitch))[:, None] % 4 + 1
                pitch[..., 0] = 0.3 * torch.cos(waves * torch.linspace(0, torch.pi, pitch.shape[1]))
            assert self.bird_head.bias is not None
            self.bird_head.bias.fill_(-3.0)  # birds fill about one pixel in twenty

    def forward(self, features: Tensor) -> Logits:
        """`features` is (batch, frequency, time)."""
        bird, scales = self.trunk(features)
        heard = [self.dropout(scale) for scale in scales]
        species = _across_scales(self.species_heads, heard)[:, : self.species]
        if self.decoy_heads:
            species = torch.cat([species, _across_scales(self.decoy_heads, heard)], dim=1)
        cells = (features.shape[-1] + SPECIES_CELL - 1) // SPECIES_CELL
        return Logits(bird, species[..., :cells].float())

    def trunk(self, features: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The logits for "bird", and the three scales that name it. int8.py has these steps too."""
        image = padded(features, STRIDE)
        skips = []
        for level, pitch in zip(self.encoder, self.pitch, strict=True):
            skip = level(image)
            image, indices = pool(skip)
            image = image + pitch.to(image.dtype)
            skips.append((indices, skip))
        scales = [self.bottleneck(image)]
        for level in self.decoder:
            scales.append(unpool(level(scales[-1]), *skips.pop()))
        bird = spread_out(self.bird_head(scales[-1]))
        return bird[..., : features.shape[-1]].float(), scales[:3]


def _across_scales(heads: nn.ModuleList, scales: list[Tensor]) -> Tensor:
    """The deepest scale hears the most, and the two finer ones sharpen its answer."""
    doubled = partial(nn.functional.interpolate, scale_factor=2.0, mode="bilinear")
    return doubled(doubled(heads[0](scales[0])) + heads[1](scales[1])) + heads[2](scales[2])
