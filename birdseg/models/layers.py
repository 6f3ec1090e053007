"""Parts that both networks are made of."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval


class Logits(NamedTuple):
    """p(species, pixel) = sigmoid(bird) x softmax(species)."""

    bird: Tensor  # (batch, frequency, time)
    species: Tensor  # (batch, species, frequency / cell, time / cell), rounded up


class ConvBlock(nn.Sequential):
    """Convolution, batch norm, ReLU."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, time_dilation: int = 1
    ) -> None:
        reach = (kernel - stride) // 2
        padding, dilation = (reach, reach * time_dilation), (1, time_dilation)
        convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
        nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
        super().__init__(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

    def fold(self) -> None:
        """Merge the batch norm into the convolution, for inference."""
        convolution, norm, _ = self
        assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        self[0], self[1] = fuse_conv_bn_eval(convolution, norm), nn.Identity()


def conv_stack(*widths: int) -> nn.Sequential:
    return nn.Sequential(*map(ConvBlock, widths, widths[1:]))


def padded(features: Tensor, stride: int) -> Tensor:
    """(batch, frequency, time) to one channels-last channel, its end repeated up to the stride."""
    extra = -features.shape[-1] % stride
    if extra:
        features = torch.cat([features, features[..., -1:].expand(-1, -1, extra)], dim=-1)
    return features.unsqueeze(-1).permute(0, 3, 1, 2)


def pool(image: Tensor) -> tuple[Tensor, Tensor]:
    return nn.functional.max_pool2d(image, 2, return_indices=True)


def unpool(values: Tensor, indices: Tensor, onto: Tensor | None = None) -> Tensor:
    """Max-unpooling, added to `onto`. Unlike max_unpool2d: deterministic, and keeps the dtype."""
    batch, channels, height, width = values.shape

    def flat(image: Tensor) -> Tensor:
        return image.permute(0, 2, 3, 1).flatten(1, 2)

    base = values.new_zeros(batch, 4 * height * width, channels) if onto is None else flat(onto)
    add = base.scatter_add if torch.is_grad_enabled() else base.scatter_add_  # saves a copy
    result = add(1, flat(indices), flat(values).to(base.dtype))
    return result.view(batch, 2 * height, 2 * width, channels).permute(0, 3, 1, 2)


def spread_out(image: Tensor) -> Tensor:
    """Four channels to 2 x 2 pixels. It is pixel_shuffle, but several times as fast."""
    rows = [image[:, at : at + 2].permute(0, 2, 3, 1) for at in (0, 2)]
    return torch.stack(rows, dim=2).flatten(1, 2).flatten(2)
