"""What train.py does: fit a model, after one for each fold if the data is cross-validated."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from omegaconf import DictConfig

from birdseg.data.catalogue import load_dataset
from birdseg.data.dataset import Split
from birdseg.errors import BirdsegError
from birdseg.models.model import Model
from birdseg.models.model_file import fold_folder, load_model, save_model
from birdseg.models.network import NETWORKS
from birdseg.settings import checked, one_of
from birdseg.spectrogram import FrontEnd
from birdseg.training.fit_baselines import energy_fitter, mlr_fitter, neal_fitter, shs_fitter
from birdseg.training.fit_network import network_fitter
from birdseg.training.job import Fit, Job, TrainerSettings
from birdseg.training.run_folder import CHECKPOINT, claimed, refuse_finished
from birdseg.training.thresholds import ThresholdSettings, median_thresholds

FITTERS: dict[str, Callable[[DictConfig], Fit]] = {
    **dict.fromkeys(NETWORKS, network_fitter),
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
    folder = Path(run.run_dir).expanduser()
    refuse_finished(folder)
    dataset = load_dataset(cfg.data)
    if trainer.max_minutes is not None:
        trainer = replace(trainer, max_minutes=trainer.max_minutes / (len(dataset.folds) + 1))

    def fitted(title: str, split: Split, folder: Path, folds: list[Model]) -> Model:
        if not (folder / "model.pt").exists():
            print(
                f"{title}: {len(split.train)} recordings, {len(split.validation)} more to validate"
            )
            folder.mkdir(parents=True, exist_ok=True)
            start = median_thresholds(folds) if folds else thresholds.untuned()
            job = Job(
                title,
                split,
                dataset.classes,
                front_end,
                start,
                trainer,
                run.seed,
                folder,
                dataset.bout_gap_s,
                thresholds.need_validation,
            )
            model = fit(job)
            if split.validation:
                model = thresholds.tuned(model, split.validation)
            identities = tuple(fold.identity for fold in folds)
            save_model(replace(model, folds=identities), folder / "model.pt")
        (folder / CHECKPOINT).unlink(missing_ok=True)
        return load_model(folder / "model.pt")

    with claimed(folder, cfg, dataset):
        print(f"Run folder: {folder}. If training stops, repeat the command with that run_dir.")
        folds = [
            fitted(f"Fold {fold}", split, fold_folder(folder, fold), [])
            for fold, split in enumerate(dataset.folds)
        ]
        model = fitted("Training", dataset.split, folder, folds)
    print(f"Saved {folder / 'model.pt'}, with {model.thresholds}")
    return folder / "model.pt"
