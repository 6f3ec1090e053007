"""A network's training step, schedule and data, for Lightning."""

import itertools
import time
from dataclasses import dataclass
from typing import Any

import lightning
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from birdseg.data.crops import Crops, CropSettings
from birdseg.data.examples import Examples
from birdseg.errors import BirdsegError
from birdseg.models.network import NetworkSegmenter, build_network
from birdseg.training.job import Job
from birdseg.training.loss import segmentation_loss
from birdseg.training.optimizers import OptimizerSettings

Batch = tuple[Tensor, Tensor, Tensor]


@dataclass(frozen=True)
class LossSettings:
    plain: bool
    species_weight: float = 1.0
    label_smoothing: float = 0.0


@dataclass(frozen=True)
class Recipe:
    name: str
    settings: dict[str, Any]
    crops: CropSettings
    loss: LossSettings
    optimizer: OptimizerSettings


class NetworkModule(lightning.LightningModule):
    def __init__(self, recipe: Recipe, job: Job) -> None:
        super().__init__()
        self.recipe, self.job = recipe, job
        self.settings = {"species": len(job.classes), "bins": job.front_end.grid.bins}
        self.settings |= recipe.settings
        torch.manual_seed(job.seed)
        self.network = build_network(recipe.name, self.settings)
        self.examples = Examples(job.front_end, job.classes)
        self.seconds = 0.0  # spent so far, over every sitting
        self._first_step = 0
        self._clock = 0.0

    @property
    def progress(self) -> float:
        return self.job.trainer.progress(self.global_step, self.seconds)

    def segmenter(self, device: torch.device) -> NetworkSegmenter:
        return NetworkSegmenter(self.recipe.name, self.settings, self.network, device)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        features, bird, species = batch
        loss = self.recipe.loss
        bird_loss, species_loss = segmentation_loss(
            self.network(features), bird, species, loss.plain, loss.label_smoothing
        )
        parts = {"bird_loss": bird_loss.detach(), "species_loss": species_loss.detach()}
        total = {"loss": bird_loss + loss.species_weight * species_loss}
        return total | parts if self.job.classes else total

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.recipe.optimizer.build(self.network)

    def train_dataloader(self) -> DataLoader:
        recordings = [r for r in self.job.split.train if r.has_pixel_targets]
        crops: Any = Crops(recordings, self.examples, self.recipe.crops, self.job.seed)
        on_gpu, workers = self.device.type == "cuda", self.job.trainer.loader_workers
        if workers is None:  # on a CPU, the network needs every core
            workers = min(8, torch.get_num_threads() - 1) if on_gpu else 0
        steps = itertools.count(self._first_step)
        return DataLoader(crops, None, sampler=steps, num_workers=workers, pin_memory=on_gpu)

    def on_train_start(self) -> None:
        self._clock = time.monotonic()

    def training_step(self, batch: Batch) -> dict[str, Tensor]:
        # Dropout then depends on the step alone, so a resumed run repeats an unbroken one.
        torch.manual_seed(self.job.seed * 2**32 + self.global_step)
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = self.recipe.optimizer.rate_at(self.progress)
        losses = self.losses(batch)
        if not losses["loss"].isfinite():
            raise BirdsegError(
                f"the loss is not finite at step {self.global_step}; "
                "try a lower model.optimizer.learning_rate"
            )
        now = time.monotonic()
        self.seconds, self._clock = self.seconds + now - self._clock, now
        return losses

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["seconds"] = self.seconds

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.seconds, self._first_step = checkpoint["seconds"], checkpoint["global_step"]
