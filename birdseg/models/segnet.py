"""The paper's network: SegNet in the VGG16 layout (Narasimhan, Fern and Raich 2017, section 4)."""

import torch
from torch import Tensor, nn

from birdseg.models.layers import ConvBlock, Logits, conv_stack, padded, pool, unpool
from birdseg.spectrogram import STRIDE

ENCODER = (1, 64, 64), (64, 128, 128), (128, 256, 256, 256), (256, 512, 512, 512), (512,) * 4
DECODER = (512,) * 4, (512, 512, 512, 256), (256, 256, 256, 128), (128, 128, 64), (64, 64)


class SegNet(nn.Module):
    """Five levels, no skip connections, and one softmax over background and species."""

    def __init__(self, species: int, bins: int, identity_start: bool) -> None:
        super().__init__()
        self.species = species
        self.encoder = nn.ModuleList(conv_stack(*widths) for widths in ENCODER)
        self.decoder = nn.ModuleList(conv_stack(*widths) for widths in DECODER)
        self.classifier = nn.Conv2d(64, 1 + max(species, 1), 3, padding=1)
        if identity_start:
            self._start_near_identity()

    def class_logits(self, features: Tensor) -> Tensor:
        """(batch, frequency, time) to (batch, class, frequency, time). Class 0 is background."""
        image = padded(features, STRIDE)
        positions = []
        for level in self.encoder:
            image, indices = pool(level(image))
            positions.append(indices)
        for level in self.decoder:
            image = level(unpool(image, positions.pop()))
        return self.classifier(image)[..., : features.shape[-1]]

    def forward(self, features: Tensor) -> Logits:
        # The same softmax, written as p(bird) x p(species given bird).
        logits = self.class_logits(features).float()
        birds = logits[:, 1:]
        return Logits(birds.logsumexp(dim=1) - logits[:, 0], birds[:, : self.species])

    def trunk(self, features: Tensor) -> tuple[Tensor, list[Tensor]]:
        """As SegNetFast's. Its one scale is the species' logits."""
        bird, species = self(features)
        return bird, [species]

    @torch.no_grad()
    def _start_near_identity(self) -> None:
        """Not in the paper: 26 layers learn much sooner if each begins by passing its input on."""
        for block in self.modules():
            if isinstance(block, ConvBlock) and block is not self.encoder[0].get_submodule("0"):
                weight = block.get_parameter("0.weight").mul_(0.3)
                outputs, inputs = weight.shape[:2]
                channels = torch.arange(max(outputs, inputs))
                weight[channels % outputs, channels % inputs, 1, 1] += 1
        self.classifier.get_parameter("bias")[0] = 4.0  # most pixels are background
