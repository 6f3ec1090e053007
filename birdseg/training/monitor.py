"""What a person watches during training: the progress bar and TensorBoard."""

import math
from collections import defaultdict
from typing import Any

import lightning
import numpy as np
import torch
from lightning.pytorch.utilities import move_data_to_device
from torch.utils.data import default_convert
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from birdseg.data.crops import Crops, CropSettings
from birdseg.data.dataset import Recording
from birdseg.evaluation.pictures import comparison
from birdseg.evaluation.scorecard import Scorecard, all_segmented
from birdseg.evaluation.summary import TITLES
from birdseg.figures import drawn
from birdseg.models.model import Model
from birdseg.training.job import Job
from birdseg.training.network_module import NetworkModule

LOG_STEPS = 10
PICTURES = 3
VALIDATION_BATCHES = 4
MOST_VALIDATION_S = 1200  # watched during training; the thresholds are chosen on all of it


class Monitor(lightning.Callback):
    def __init__(self, module: NetworkModule) -> None:
        self.module, self.job = module, module.job
        self._recent: dict[str, list[float]] = defaultdict(list)

    def on_train_start(self, *_: Any) -> None:
        # What a killed run logged after its last checkpoint is dropped from view.
        first_step = self.module.global_step + 1
        self._writer = SummaryWriter(self.job.folder, purge_step=first_step, flush_secs=10)
        self._validations = int(self.module.progress * self.job.trainer.validations)
        self._bar = tqdm(
            desc=self.job.title,
            total=1,
            initial=min(1, self.module.progress),
            bar_format="{l_bar}{bar}| [{elapsed}<{remaining}{postfix}]",
            mininterval=1,
            smoothing=0,
        )

    def on_train_batch_end(self, trainer: Any, module: Any, losses: Any, *_: Any) -> None:
        step, progress = module.global_step, min(1, module.progress)
        for key, value in losses.items():
            self._recent[key].append(float(value))
        if step % LOG_STEPS == 0 or progress == 1:
            means = {key: np.mean(self._recent.pop(key)) for key in list(self._recent)}
            means["learning_rate"] = trainer.optimizers[0].param_groups[0]["lr"]
            for key, mean in means.items():
                self._writer.add_scalar(f"train/{key}", mean, step)
            self._bar.set_postfix_str(f"step {step}, loss {means['loss']:.4f}", refresh=False)
        self._bar.update(progress - self._bar.n)
        if (due := int(progress * self.job.trainer.validations)) > self._validations:
            self._validations = due
            self._log_validation_loss(step)
            model = self.job.model(module.segmenter(module.device))
            with torch.backends.cudnn.flags(enabled=True, benchmark=False):  # lengths vary
                log_validation(self._writer, self.job, model, step)

    def close(self) -> None:
        if hasattr(self, "_bar"):
            self._bar.close()
            self._writer.close()

    @torch.no_grad()
    def _log_validation_loss(self, step: int) -> None:
        module, settings = self.module, self.module.recipe.crops
        recordings = self.job.split.validation
        if not recordings:
            return
        plain = CropSettings(settings.batch_size, settings.frames, on_annotation=0.8)
        crops = Crops(recordings, module.examples, plain, seed=0)
        module.eval()
        batches = []
        for number in range(VALIDATION_BATCHES):
            batch = move_data_to_device(default_convert(crops[number]), module.device)
            batches.append(module.losses(batch))
        module.train()
        for key in batches[0]:
            mean = np.mean([float(losses[key]) for losses in batches if key in losses])
            self._writer.add_scalar(f"validation/{key}", mean, step)


def log_validation(writer: SummaryWriter, job: Job, model: Model, step: int) -> None:
    """Metrics and pictures. With no validation data, a picture of a training recording."""
    recordings = job.split.validation or job.split.train[:1]
    recordings = recordings[:: math.ceil(sum(r.duration_s for r in recordings) / MOST_VALIDATION_S)]
    part = "validation" if job.split.validation else "train"
    scorecard = Scorecard(model.classes, job.bout_gap_s)
    pictured = sorted(recordings, key=_species_count, reverse=True)[:PICTURES]
    for recording, result in all_segmented(model, recordings):
        scorecard.add(recording, result)
        if recording in pictured:
            image = np.asarray(drawn(comparison(recording, result), dpi=100))
            writer.add_image(f"{part}/{recording.name}", image, step, dataformats="HWC")
    for key, value in scorecard.metrics().items():
        if job.split.validation and key in TITLES:
            writer.add_scalar(f"validation/{key}", value, step)


def _species_count(recording: Recording) -> int:
    return min(3, len(recording.species or ()))
