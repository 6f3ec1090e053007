"""Training a network with Lightning, from its last checkpoint if it has one."""

import logging
import warnings
import zipfile
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from lightning.pytorch.strategies import DDPStrategy
from omegaconf import DictConfig

from birdseg.data.crops import CropSettings
from birdseg.errors import BirdsegError
from birdseg.files import replacing
from birdseg.hardware import best_device, fast_dtype
from birdseg.models.architectures import NETWORKS
from birdseg.models.model import Model
from birdseg.output_names import CHECKPOINT
from birdseg.settings import arguments, checked, only_keys
from birdseg.training.job import Fit, Job
from birdseg.training.loss import LossSettings
from birdseg.training.monitor import Monitor
from birdseg.training.network_module import NetworkModule, Recipe
from birdseg.training.optimizers import OptimizerSettings

PRECISIONS = {torch.float32: "32-true", torch.bfloat16: "bf16-mixed", torch.float16: "16-mixed"}


def network_fitter(node: DictConfig) -> Fit:
    """Checks the `model` part of the config at once, and trains later."""
    parts = "name", "start_from", "settings", "thresholds", "crops", "loss", "optimizer"
    only_keys(node, "model.", *parts)
    given = "species", "bins", "decoys"
    recipe = Recipe(
        node.name,
        arguments(NETWORKS[node.name], node.settings, "model.settings.", given=given),
        checked(CropSettings, node.crops, "model.crops."),
        checked(LossSettings, node.loss, "model.loss."),
        checked(OptimizerSettings, node.optimizer, "model.optimizer."),
    )
    if recipe.crops.decoys and recipe.name != "segnet_fast":
        raise BirdsegError("model.crops.decoys is for segnet_fast alone")
    with torch.device("meta"):  # the network checks its own settings
        NETWORKS[recipe.name](species=0, bins=64, **recipe.settings)
    return partial(fit_network, recipe)


def fit_network(recipe: Recipe, job: Job) -> Model:
    settings, ranks, checkpoint = job.trainer, job.ranks, job.folder / CHECKPOINT
    device = best_device() if settings.accelerator == "auto" else torch.device(settings.accelerator)
    precision: Any = settings.precision
    if precision == "auto":
        precision = PRECISIONS[fast_dtype(device)]
    resumed = ranks.from_lead(lambda: _resumable(checkpoint))
    module = NetworkModule(recipe, job)
    monitor = Monitor(module)
    watchers = [monitor] if ranks.is_lead else []  # so each recording is validated once
    for name in "lightning.pytorch", "lightning.fabric":
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        # Its advice on workers and epochs doesn't apply: batches are numbered by step.
        warnings.filterwarnings("ignore", module="lightning")
        trainer = lightning.Trainer(
            accelerator=device.type,
            **_spread(job, device),
            precision=precision,
            max_epochs=-1,
            callbacks=[*watchers, _StopAndSave(checkpoint, settings.checkpoint_seconds)],
            benchmark=device.type == "cuda",
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        try:
            trainer.fit(module, ckpt_path=resumed, weights_only=True)
        except SystemExit:  # how Lightning reports Ctrl-C and SIGTERM
            raise KeyboardInterrupt from None
        finally:
            monitor.close()
            torch.backends.cudnn.benchmark = False  # recordings come in all lengths
    ranks.say(
        f"{module.global_step} steps in {module.seconds / 60:.1f} min ({device.type}, {precision})"
    )
    return job.model(module.segmenter(device))


def _resumable(checkpoint: Path) -> Path | None:
    if not checkpoint.exists():
        return None
    if not zipfile.is_zipfile(checkpoint):
        raise BirdsegError(f"{checkpoint}: damaged; delete it to train from the start")
    print(f"Resuming from {checkpoint}")
    return checkpoint


def _spread(job: Job, device: torch.device) -> dict[str, Any]:
    """The Trainer's arguments for the job's ranks."""
    if job.ranks.count == 1:  # even inside a Slurm or MPI job
        return {"devices": 1, "plugins": [LightningEnvironment()]}
    here = job.ranks.on_this_machine
    if device.type == "cuda" and here > (gpus := torch.cuda.device_count()):
        raise BirdsegError(f"torchrun started {here} processes on a machine with {gpus} GPUs")
    return {
        "devices": here,
        "num_nodes": job.ranks.count // here,
        "plugins": [TorchElasticEnvironment()],
        # A model without species never uses their heads.
        "strategy": DDPStrategy(find_unused_parameters=not job.classes),
        "use_distributed_sampler": False,
    }


class _StopAndSave(lightning.Callback):
    def __init__(self, path: Path, every_s: float) -> None:
        self.path, self.every_s = path, every_s
        self._saved_at = 0.0

    def on_train_start(self, _: lightning.Trainer, module: Any) -> None:
        self._saved_at = module.seconds

    def on_train_batch_end(self, trainer: lightning.Trainer, module: Any, *_: Any) -> None:
        if module.progress >= 1:
            trainer.should_stop = True
        elif module.seconds - self._saved_at >= self.every_s:
            # Every rank must take part, and the lead alone writes.
            is_lead = trainer.is_global_zero
            with replacing(self.path) if is_lead else nullcontext(self.path) as draft:
                trainer.save_checkpoint(draft, weights_only=False)
            self._saved_at = module.seconds
