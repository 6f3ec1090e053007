"""One fit of one model, and the limits on it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch

from birdseg.data.dataset import Recording, Split
from birdseg.errors import BirdsegError
from birdseg.models.model import Model
from birdseg.segmenter import Segmenter
from birdseg.settings import one_of
from birdseg.spectrogram import FrontEnd
from birdseg.syllables import Thresholds
from birdseg.training.ranks import Ranks


@dataclass(frozen=True)
class TrainerSettings:
    max_steps: int | None
    max_minutes: float | None
    default_steps: int
    accelerator: str
    precision: str
    loader_workers: int | None
    checkpoint_seconds: float
    validations: int
    refit_share: float = 0.0
    compile: bool = False

    def __post_init__(self) -> None:
        for key in "max_steps", "max_minutes", "default_steps":
            if (value := getattr(self, key)) is not None and value <= 0:
                raise BirdsegError(f"trainer.{key} must be above 0, not {value}")
        for key in "loader_workers", "checkpoint_seconds", "validations":
            if (getattr(self, key) or 0) < 0:
                raise BirdsegError(f"trainer.{key} can't be negative")
        if not 0 <= self.refit_share < 1:
            raise BirdsegError("trainer.refit_share must be from 0 to below 1")
        one_of(dict.fromkeys(["auto", "cpu", "cuda"]), self.accelerator, "trainer.accelerator")
        precisions = dict.fromkeys(["auto", "32", "32-true", "bf16-mixed", "16-mixed"])
        one_of(precisions, self.precision, "trainer.precision")
        if self.accelerator == "cuda" and not torch.cuda.is_available():
            raise BirdsegError("trainer.accelerator is cuda, but torch finds no CUDA GPU")

    def part(self, share: float) -> "TrainerSettings":
        """With that share of each limit."""
        return replace(
            self,
            max_steps=self.max_steps and max(1, round(share * self.max_steps)),
            max_minutes=self.max_minutes and share * self.max_minutes,
            default_steps=max(1, round(share * self.default_steps)),
            validations=self.validations and max(1, round(share * self.validations)),
        )

    def progress(self, steps: int, seconds: float) -> float:
        """From 0 to 1, at which training ends."""
        if self.max_minutes is None:
            return steps / (self.max_steps or self.default_steps)
        by_time = seconds / (60 * self.max_minutes)
        if self.max_steps is None:
            return by_time
        # The clock takes over late, so that it leaves alone a run that ends by its steps.
        return max(steps / self.max_steps, 2 * by_time - 1)


@dataclass(frozen=True)
class Job:
    title: str
    split: Split
    classes: tuple[str, ...]
    front_end: FrontEnd
    thresholds: Thresholds  # before any tuning
    trainer: TrainerSettings
    seed: int
    folder: Path
    bout_gap_s: float | None = None
    tunes_thresholds: bool = True
    start: Model | None = None  # whose weights a network begins with
    ranks: Ranks = field(default_factory=Ranks)

    @property
    def fitting_recordings(self) -> list[Recording]:
        """A baseline with no threshold to choose has no other use for the validation data."""
        return self.split.train + ([] if self.tunes_thresholds else self.split.validation)

    def model(self, segmenter: Segmenter) -> Model:
        seen = frozenset(r.fingerprint for r in (*self.split.train, *self.split.validation))
        seen |= self.start.seen if self.start else set()
        return Model(self.front_end, segmenter, self.classes, self.thresholds, seen)


Fit = Callable[[Job], Model]
