"""What train.py does: fit a model, after one for each fold if the data is cross-validated."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from birdseg.data.catalogue import load_dataset
from birdseg.data.dataset import Split
from birdseg.errors import BirdsegError
from birdseg.models.model import Model
from birdseg.models.model_file import fold_folder, load_model, save_model
from birdseg.models.network import NETWORK_NAMES
from birdseg.output_names import CHECKPOINT
from birdseg.settings import checked, one_of
from birdseg.spectrogram import FrontEnd
from birdseg.training.fit_baselines import energy_fitter, mlr_fitter, neal_fitter, shs_fitter
from birdseg.training.fit_calibration import mean_calibration
from birdseg.training.fit_network import network_fitter
from birdseg.training.job import Fit, Job, TrainerSettings
from birdseg.training.ranks import Ranks
from birdseg.training.run_folder import claimed, refuse_finished
from birdseg.training.thresholds import ThresholdSettings, median_thresholds
from birdseg.training.warm_start import refuse_mismatch

VALIDATED = "validated"  # the folder of a model as it was before it heard the validation data
FITTERS: dict[str, Callable[[DictConfig], Fit]] = {
    **dict.fromkeys(NETWORK_NAMES, network_fitter),
    "energy": energy_fitter,
    "neal": neal_fitter,
    "shs": shs_fitter,
    "mlr": mlr_fitter,
}


@dataclass(frozen=True)
class RunSettings:
    run_dir: str
    seed: int

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**32:
            raise BirdsegError(f"seed must be from 0 to {2**32 - 1}, not {self.seed}")


def train(cfg: DictConfig) -> Path:
    """Returns the path of the model file."""
    run = checked(RunSettings, cfg, but=("data", "model", "spectrogram", "trainer"))
    trainer = checked(TrainerSettings, cfg.trainer, "trainer.")
    front_end = checked(FrontEnd, cfg.spectrogram, "spectrogram.")
    thresholds = checked(ThresholdSettings, cfg.model.thresholds, "model.thresholds.")
    fit = one_of(FITTERS, cfg.model.name, "model.name")(cfg.model)
    ranks = Ranks.joined()
    if ranks.count > 1 and cfg.model.name not in NETWORK_NAMES:
        raise BirdsegError(f"model={cfg.model.name} trains in one process; leave out torchrun")
    # The default name is the time, which each rank reads from its own clock.
    folder = ranks.from_lead(lambda: Path(run.run_dir).expanduser())
    refuse_finished(folder)
    start = _starting_model(cfg, front_end)
    dataset = load_dataset(cfg.data)
    if trainer.max_minutes is not None:
        trainer = replace(trainer, max_minutes=trainer.max_minutes / (len(dataset.folds) + 1))
    whole = Job(
        "Training",
        dataset.split,
        dataset.classes,
        front_end,
        thresholds.untuned(),
        trainer,
        run.seed,
        folder,
        dataset.bout_gap_s,
        thresholds.need_validation,
        start,
        ranks,
    )

    def fitted(job: Job, **given: Any) -> Model:
        """`given` are parts of the model that earlier jobs found, along with its thresholds."""
        path, split, model = job.folder / "model.pt", job.split, None
        if not ranks.from_lead(path.exists):
            sizes = f"{len(split.train)} recordings, {len(split.validation)} more to validate"
            ranks.say(f"{job.title}: {sizes}")
            job.folder.mkdir(parents=True, exist_ok=True)
            model = replace(fit(job), region=dataset.region, **given)

        def saved() -> Model:
            if model:
                save_model(model if given else thresholds.tuned(model, split.validation), path)
            (job.folder / CHECKPOINT).unlink(missing_ok=True)
            return load_model(path, "cpu")

        return ranks.from_lead(saved)

    def refitted(job: Job) -> Model:
        """Once the validation data has set the thresholds, a network can learn from it too."""
        share, split = trainer.refit_share, job.split
        if not (share and split.validation and cfg.model.name in NETWORK_NAMES):
            return fitted(job)
        first = fitted(replace(job, trainer=trainer.part(1 - share), folder=job.folder / VALIDATED))
        last = replace(
            job,
            title=f"{job.title}, with the validation data",
            split=Split(split.train + split.validation, [], split.test),
            thresholds=first.thresholds,
            trainer=trainer.part(share),
            seed=(run.seed + 1) % 2**32,
            start=first,
        )
        return fitted(last, calibration=first.calibration)

    with ExitStack() as held:
        ranks.from_lead(lambda: held.enter_context(claimed(folder, cfg, dataset)))
        ranks.say(f"Run folder: {folder}. If training stops, repeat the command with that run_dir.")
        folds = [
            refitted(replace(whole, title=f"Fold {n}", split=split, folder=fold_folder(folder, n)))
            for n, split in enumerate(dataset.folds)
        ]
        if folds:
            whole = replace(whole, thresholds=median_thresholds(folds))
            identities = tuple(fold.identity for fold in folds)
            model = fitted(whole, folds=identities, calibration=mean_calibration(folds))
        else:
            model = refitted(whole)
    ranks.finished()
    ranks.say(f"Saved {folder / 'model.pt'}, with {model.thresholds}")
    return folder / "model.pt"


def _starting_model(cfg: DictConfig, front_end: FrontEnd) -> Model | None:
    if cfg.model.get("start_from") is None:
        return None
    start = load_model(str(cfg.model.start_from), "cpu")
    refuse_mismatch(start, cfg.model.name, dict(cfg.model.settings), front_end)
    return start
