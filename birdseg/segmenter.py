"""What every method is to the rest of birdseg: a window of spectrogram in, maps out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class SpeciesMap:
    """Species probabilities, given a bird, for patches of pixels that share them."""

    patch: np.ndarray  # (frequency, time): each pixel's row of `probabilities`
    probabilities: np.ndarray  # (patch, species); what they lack of 1 is for none of the species
    others_say: float = 1.0  # how much of that counts in a vote

    def with_others(self) -> np.ndarray:
        others = self.others_say * (1 - self.probabilities.sum(axis=1))
        return np.column_stack([self.probabilities, others])


@dataclass(frozen=True)
class Maps:
    foreground: np.ndarray  # (frequency, time): the score for "bird", from 0 to 1
    mask: np.ndarray  # (frequency, time): the pixels chosen as bird
    species: SpeciesMap | None = None

    def columns(self, kept: slice) -> "Maps":
        species = self.species and replace(self.species, patch=self.species.patch[:, kept])
        return Maps(self.foreground[:, kept], self.mask[:, kept], species)


class Segmenter(ABC):
    """`name` and `settings` say what it is, and `arrays` holds what it learned."""

    name: str

    def __init__(
        self, settings: dict[str, Any] | None = None, arrays: dict[str, np.ndarray] | None = None
    ) -> None:
        self.settings, self.arrays = settings or {}, arrays or {}

    @abstractmethod
    def segment(self, features: np.ndarray, threshold: float | None) -> Maps:
        """With no threshold, the method's own rule chooses the mask. Safe to call from threads.

        Species need to be right only where the mask is.
        """


class SecondStage(Segmenter):
    """A segmenter that works on the maps of another."""

    def __init__(
        self, source: Segmenter, settings: dict[str, Any], arrays: dict[str, np.ndarray]
    ) -> None:
        super().__init__(settings, arrays)
        self.source = source
