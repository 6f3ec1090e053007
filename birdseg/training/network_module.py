"""A network's training step, schedule and data, for Lightning."""

import itertools
import time
from dataclasses import dataclass
from typing import Any

import lightning
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from birdseg.data.crops import Crops, CropSettings
from birdseg.data.dataset import Coverage
from birdseg.data.decoys import DECOYS
from birdseg.data.examples import Examples
from birdseg.errors import BirdsegError
from birdseg.hardware import physical_cores
from birdseg.models.architectures import build_network, weights_of
from birdseg.models.network import NetworkSegmenter
from birdseg.training.augmenting import features_of
from birdseg.training.job import Job
from birdseg.training.loss import LossSettings, segmentation_loss
from birdseg.training.optimizers import OptimizerSettings
from birdseg.training.warm_start import copy_weights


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
        # The paper's loss has no "none of these": it gets that output only if the data needs it.
        unmarked = any(r.tags or r.coverage != Coverage.ALL_BIRDS for r in job.split.train)
        self.settings["others"] = bool(job.classes) and (unmarked or not recipe.loss.plain)
        if recipe.crops.decoys and job.classes:
            self.settings |= {"others": True, "decoy_kinds": len(DECOYS)}
        self.settings |= recipe.settings
        torch.manual_seed(job.seed)
        self.network = build_network(recipe.name, self.settings)
        if job.start:
            copy_weights(job.start, self.network, job.classes, self.settings)
        if job.trainer.compile:
            self.network.compile()
        self.examples = Examples(job.front_end, job.classes)
        self.seconds = 0.0  # spent so far, over every sitting
        self._first_step = 0
        self._clock = 0.0

    @property
    def progress(self) -> float:
        return self.job.trainer.progress(self.global_step, self.seconds)

    def segmenter(self, device: torch.device) -> NetworkSegmenter:
        engine = "gpu" if device.type == "cuda" else "cpu"
        stored = self.recipe.name, self.settings, weights_of(self.network)
        return NetworkSegmenter(*stored, self.job.front_end, engine)

    def losses(self, batch: Any) -> dict[str, Tensor]:
        """`batch` is a Batch of tensors."""
        logits = self.network(features_of(batch, self.job.front_end))
        return segmentation_loss(logits, batch.bird, batch.species, batch.tags, self.recipe.loss)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.recipe.optimizer.build(self.network)

    def train_dataloader(self) -> DataLoader:
        on_gpu, workers = self.device.type == "cuda", self.job.trainer.loader_workers
        ranks = self.job.ranks
        if workers is None:  # on a CPU, the network needs every core
            workers = min(8, max(0, physical_cores() // ranks.on_this_machine - 1)) * on_gpu
        drawn_from = self.job.split.train, self.examples, self.recipe.crops
        crops: Any = Crops(*drawn_from, self.job.seed, readers=ranks.count * max(1, workers))
        numbers = itertools.count(self._batch_number(self._first_step), ranks.count)
        return DataLoader(crops, None, sampler=numbers, num_workers=workers, pin_memory=on_gpu)

    def _batch_number(self, step: int) -> int:
        """The ranks take turns, so each draws other crops."""
        return step * self.job.ranks.count + self.job.ranks.own

    def on_train_start(self) -> None:
        self._clock = time.monotonic()

    def training_step(self, batch: Any) -> dict[str, Tensor]:
        # Noise and dropout then depend on the step alone, so a resumed run repeats an unbroken one.
        mixed = np.random.SeedSequence([self.job.seed, self._batch_number(self.global_step)])
        torch.manual_seed(int(mixed.generate_state(1)[0]))  # a CPU keeps 32 bits of a seed
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = self.recipe.optimizer.rate_at(self.progress, self.job.start is not None)
        losses = self.losses(batch)
        if not losses["loss"].isfinite():
            raise BirdsegError(
                f"the loss is not finite at step {self.global_step}; "
                "try a lower model.optimizer.learning_rate"
            )
        now = time.monotonic()
        # By one clock, or the ranks would differ in their rates, and in when they save and stop.
        self.seconds += self.job.ranks.from_lead(lambda: now - self._clock)
        self._clock = now
        return losses

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["seconds"] = self.seconds

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.seconds, self._first_step = checkpoint["seconds"], checkpoint["global_step"]
