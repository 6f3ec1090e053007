"""FrontEnd's spectrogram in torch, for batches on a GPU and for ONNX files."""

import numpy as np
import torch
from torch import Tensor, nn

from birdseg import spectrogram
from birdseg.spectrogram import FrontEnd


class TorchFrontEnd(nn.Module):
    """No shape depends on the samples' values, so nothing has to wait for the device."""

    basis: Tensor

    def __init__(self, front_end: FrontEnd) -> None:
        super().__init__()
        self.front_end = front_end
        waves = np.fft.rfft(np.diag(front_end.taper.astype(float)))[:, : front_end.grid.bins].T
        basis = np.concatenate([waves.real, waves.imag])
        self.register_buffer("basis", torch.tensor(basis, dtype=torch.float32))

    def forward(self, samples: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(batch, sample) to the features, the power over the noise, and each row's noise level.

        There must be more samples than one frame's.
        """
        size, hop = self.front_end.fft_size, self.front_end.hop
        count = (samples.shape[1] - size + hop - 1) // hop
        starts = torch.arange(count, device=samples.device) * hop
        frames = samples[:, torch.arange(size, device=samples.device)[:, None] + starts]
        real, imaginary = (self.basis @ frames).chunk(2, dim=1)
        magnitude = (real * real + imaginary * imaginary).sqrt()
        noise = self._noise(magnitude)
        power = (magnitude / noise).square()
        return compressed(self.front_end, power), power, noise[..., 0]

    def _noise(self, magnitude: Tensor) -> Tensor:
        loudest = magnitude.amax(dim=1, keepdim=True)
        silence = torch.where(loudest > 0, 0.0, torch.inf)  # sorts last
        heard = (loudest > 0).sum(dim=2, keepdim=True).double()
        if self.front_end.kind == "paper":
            count = (spectrogram.QUIET_SHARE * heard).long().clamp(min=1)
            order = (magnitude.mean(dim=1, keepdim=True) + silence).argsort(dim=2)
            noise = (magnitude * (order.argsort(dim=2) < count)).sum(dim=2, keepdim=True) / count
        else:
            rank = (spectrogram.NOISE_QUANTILE * heard).long().expand(-1, magnitude.shape[1], -1)
            quantile = (magnitude + silence).sort(dim=2).values.gather(2, rank)
            noise = quantile / spectrogram.QUANTILE_OVER_RMS
        high = noise.topk(magnitude.shape[1] // 8, dim=1).values[:, -1:]
        peak = loudest.amax(dim=2, keepdim=True)
        floor = torch.maximum(spectrogram.BAND_FLOOR * high, spectrogram.PEAK_FLOOR * peak)
        return torch.where(heard > 0, noise.maximum(floor).clamp(min=1e-30), 1.0)


def compressed(front_end: FrontEnd, power: Tensor) -> Tensor:
    """As FrontEnd.compress."""
    if front_end.kind == "fast":
        return (power + 0.5).log()
    return (power.sqrt() / spectrogram.PAPER_QUIET_FRAMES).sqrt().clamp(max=1)
