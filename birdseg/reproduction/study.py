"""One data set with the models trained on it, and the files that their tables go to."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from omegaconf import DictConfig

from birdseg.data.catalogue import load_dataset
from birdseg.data.dataset import Dataset, Recording, Split
from birdseg.evaluation.scorecard import Scorecard, all_segmented
from birdseg.hydra_programs import composed
from birdseg.models.model import Model
from birdseg.models.model_file import load_folds, load_model
from birdseg.settings import checked
from birdseg.spectrogram import FrontEnd
from birdseg.text_tables import markdown_table
from birdseg.training.fit_network import network_fitter
from birdseg.training.job import Job, TrainerSettings
from birdseg.training.run_folder import refuse_another_run
from birdseg.training.thresholds import ThresholdSettings
from birdseg.training.train import train


@dataclass(frozen=True)
class Study:
    """A method is a list of models: one for each of `splits`, which it was fitted on."""

    data: Sequence[str]  # train.py's arguments
    options: Mapping[str, Sequence[str]]  # more of them, for some models
    runs: Path

    @cached_property
    def dataset(self) -> Dataset:
        return load_dataset(self.config("energy").data)

    @property
    def splits(self) -> list[Split]:
        return self.dataset.folds or [self.dataset.split]

    def config(self, model: str) -> DictConfig:
        arguments = [*self.data, f"model={model}", f"run_dir={self.runs / model}"]
        return composed([*arguments, *self.options.get(model, ())])

    def trained(self, model: str) -> list[Model]:
        """The tables share their runs, so one that is finished is not trained again."""
        path, config = self.runs / model / "model.pt", self.config(model)
        if path.exists():
            refuse_another_run(path.parent, config, self.dataset, limits_too=True)
        else:
            train(config)
        whole = load_model(path)
        return load_folds(whole, path) or [whole]

    def retuned(self, model: Model, **changes: Any) -> Model:
        """With its thresholds chosen again on validation data, under other settings."""
        node = self.config(model.segmenter.name).model.thresholds
        settings = replace(checked(ThresholdSettings, node), **changes)
        untuned = replace(model, thresholds=settings.untuned(), calibration=None)
        return settings.tuned(untuned, self.dataset.split.validation)

    def taught(
        self,
        recordings: Sequence[Recording],
        classes: Sequence[str],
        start: Model | None,
        *settings: str,
    ) -> Model:
        """The default network, fitted on just these recordings, with untuned thresholds."""
        config = composed([*self.data, "trainer.validations=0", *settings])
        with TemporaryDirectory() as folder:
            job = Job(
                "Fine-tuning" if start else "From scratch",
                Split([recording.keeping(classes) for recording in recordings], [], []),
                tuple(classes),
                checked(FrontEnd, config.spectrogram),
                checked(ThresholdSettings, config.model.thresholds).untuned(),
                checked(TrainerSettings, config.trainer),
                config.seed,
                Path(folder),
                start=start,
            )
            return network_fitter(config.model)(job)

    def scorecard(self, method: Sequence[Model]) -> Scorecard:
        scorecard = Scorecard(method[0].classes, self.dataset.bout_gap_s)
        for model, split in zip(method, self.splits, strict=True):
            for recording, result in all_segmented(model, split.test):
                assert recording.fingerprint not in model.seen
                scorecard.add(recording, result)
        return scorecard


def with_thresholds(method: Sequence[Model], **changes: Any) -> list[Model]:
    return [replace(model, thresholds=replace(model.thresholds, **changes)) for model in method]


def write_table(stem: Path, rows: list[list[str]]) -> None:
    """As Markdown and CSV, and to the terminal."""
    print(f"\n{stem.name}\n\n{markdown_table(rows)}")
    Path(f"{stem}.md").write_text(markdown_table(rows) + "\n", encoding="utf-8")
    with open(f"{stem}.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
