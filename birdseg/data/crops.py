"""Batches of augmented crops. A batch depends on the seed and its number alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from birdseg.data.dataset import Recording
from birdseg.data.decoys import DECOYS, UNCHANGED
from birdseg.data.examples import Examples
from birdseg.data.mixing import overlay
from birdseg.data.places import Place, Places
from birdseg.data.targets import IGNORE, OTHER, TAGGED, Target
from birdseg.errors import BirdsegError
from birdseg.spectrogram import STRIDE


@dataclass(frozen=True)
class CropSettings:
    """The defaults are plain random crops, with no augmentation."""

    batch_size: int
    frames: int
    on_annotation: float = 0.0  # share of crops placed on an annotation, not just anywhere
    balance: float = 0.0  # 0 draws species as they occur, and 1 draws them equally
    mix: float = 0.0  # share of crops that have a second one mixed in
    time_stretch: float = 0.0  # the largest change, as a fraction
    pitch_stretch: float = 0.0
    nameless_stretch: float = 0.0  # in place of both, where there is no species to mistake
    fade_db: float = 0.0  # how much further into the noise a crop may be pushed
    low_pass: float = 0.0  # share of crops that lose their top, as at a lower sample rate
    decoys: float = 0.0  # share of crops whose species are changed into decoys
    bag_crops: int = 4  # the most crops of a tagged recording that are judged together

    def __post_init__(self) -> None:
        if min(self.batch_size, self.bag_crops) < 1 or self.frames < 2 * STRIDE:
            raise BirdsegError(
                f"crops need batch_size and bag_crops from 1, and frames from {2 * STRIDE}"
            )
        for key in asdict(self).keys() - {"batch_size", "frames", "fade_db", "bag_crops"}:
            if not 0 <= getattr(self, key) <= 1:
                raise BirdsegError(f"model.crops.{key} must be from 0 to 1")
        if self.fade_db < 0:
            raise BirdsegError("model.crops.fade_db can't be negative")


class Sound(NamedTuple):
    """The makings of a batch's features. Powers are over the noise."""

    power: np.ndarray  # (crop, frequency, time)
    mixed: np.ndarray  # the crops that are blended with a partner. The rest are, with noise.
    partners: np.ndarray  # (mixed crop, frequency, time)
    share: np.ndarray  # (crop,): how much of the blend is the crop itself
    top: np.ndarray  # (crop,): from this row up, it is silent


class _Crop(NamedTuple):
    power: np.ndarray
    partner: np.ndarray | None
    share: float
    top: int
    target: Target


class Batch(NamedTuple):
    """`bird` and `species` are (crop, frequency, time).

    `species` is IGNORE, or counts through the classes, "none of them", each kind of decoy of the
    classes if there are any, and the bags. A bag is the batch's sound of one tagged recording.
    """

    sound: Sound
    bird: np.ndarray
    species: np.ndarray
    tags: np.ndarray  # (bag, class): 0 if not a tag, 1 if it may be in the bag, 2 if it must be


class Crops:
    def __init__(
        self,
        recordings: Sequence[Recording],
        examples: Examples,
        settings: CropSettings,
        seed: int,
        readers: int = 1,
    ) -> None:
        """`readers` are the processes that make the batches in turn."""
        self._readers = readers
        self.examples, self.settings, self.seed = examples, settings, seed
        self._places = Places(recordings, settings.on_annotation, settings.balance, seed)
        self._first_bag = 1 + len(examples.classes) * (1 + len(DECOYS) * (settings.decoys > 0))
        self._pooled = not examples.can_hold(recordings)

    def __getitem__(self, number: int) -> Batch:
        random, classes = np.random.default_rng([self.seed, number]), self.examples.classes
        draw = partial(self._places.draw, random)
        if self._pooled:
            draw = partial(self._places.draw_pooled, random, *divmod(number, self._readers))
        bags: dict[Recording, bool] = {}  # whether each is heard well enough to hold all its tags
        crops: list[_Crop] = []
        while room := self.settings.batch_size - len(crops):
            places = self._bag(draw())
            if places[0].by_tag and len(places) <= room:
                bags[places[0].recording] = True
            crops += [self._augmented(place, draw, bags, random) for place in places[:room]]
        powers, partners, shares, tops, targets = zip(*crops, strict=True)
        power, mixed = np.stack(powers), np.flatnonzero([each is not None for each in partners])
        mixed_in = np.array([partners[at] for at in mixed], np.float32).reshape(-1, *power[0].shape)
        species = np.stack([target.species for target in targets])
        species[species == OTHER] = len(classes)
        tags = [[(c in (r.tags or ())) * (1 + whole) for c in classes] for r, whole in bags.items()]
        return Batch(
            Sound(power, mixed, mixed_in, np.array(shares, np.float32), np.array(tops)),
            np.stack([target.bird for target in targets]),
            species,
            np.array(tags, np.float32).reshape(len(bags), len(classes)),
        )

    def _bag(self, place: Place) -> list[Place]:
        """A tag is true of a whole recording, so crops are spread evenly over it."""
        if not place.by_tag:
            return [place]
        settings, duration_s = self.settings, place.recording.duration_s
        crop_s = settings.frames * self.examples.front_end.grid.frame_s
        count = min(math.ceil(duration_s / crop_s), settings.bag_crops, settings.batch_size)
        times = (place.time_s + np.arange(count) * duration_s / count) % duration_s
        return [replace(place, time_s=time_s) for time_s in times.tolist()]

    def _augmented(
        self,
        place: Place,
        draw: Callable[[], Place],
        bags: dict[Recording, bool],
        random: np.random.Generator,
    ) -> _Crop:
        settings = self.settings
        power, target = self._crop(place, bags, random)
        partner, share, top = None, 1.0, len(power)
        if random.random() < settings.mix:
            partner, other_target = self._crop(draw(), bags, random)
            share, target = random.uniform(0.25, 0.75), overlay(target, other_target)
        elif settings.fade_db:
            share = 10 ** (-random.uniform(0, settings.fade_db) / 10)
        if random.random() < settings.low_pass:
            top = int(random.integers(len(power) // 3, len(power)))
            target.bird[top:], target.species[top:] = 0, IGNORE
        return _Crop(power, partner, share, top, target)

    def _crop(
        self, place: Place, bags: dict[Recording, bool], random: np.random.Generator
    ) -> tuple[np.ndarray, Target]:
        settings, grid = self.settings, self.examples.front_end.grid
        frame = max(0, int(grid.frame_at(place.time_s)))
        example = self.examples.at(place.recording, frame)
        span = example.window.span
        column = frame - span.start
        if place.by_tag and len(sounding := example.tagged_columns):
            column = sounding[np.abs(sounding - column).argmin()]
        is_named = not (example.is_nameless or place.recording.tags)
        is_decoy = settings.decoys and is_named and random.random() < settings.decoys
        decoy = DECOYS[random.integers(len(DECOYS))] if is_decoy else UNCHANGED
        # Stretching picks the nearest pixels: interpolating would smooth the noise.
        least = settings.nameless_stretch * example.is_nameless
        pace = decoy.pace * (1 + random.uniform(-1, 1) * max(least, settings.time_stretch))
        pitch = (1 + random.uniform(-1, 1) * max(least, settings.pitch_stretch)) / decoy.pitch
        length = settings.frames * pace
        start = column - random.uniform(0.1, 0.9) * length
        start = min(max(start, 0), max(len(span) - length, 0))
        columns = (start + np.arange(settings.frames) * pace).astype(int) % len(span)
        columns = columns[::-1] if decoy.backwards else columns
        rows = np.rint(np.arange(grid.bins) * pitch).astype(int)
        power, bird, species = (
            image.take(columns, axis=1).take(rows, axis=0, mode="clip")
            for image in (example.power_over_noise, example.target.bird, example.target.species)
        )
        beyond = rows >= grid.bins  # nothing was recorded there
        power[beyond] = random.standard_exponential(power[beyond].shape, np.float32)
        bird[beyond], species[beyond] = 0, IGNORE
        if is_decoy:
            species[species >= 0] += 1 + len(self.examples.classes) * (1 + DECOYS.index(decoy))
        if place.recording.tags:
            bags.setdefault(place.recording, False)
            bag = list(bags).index(place.recording)
            species[species == TAGGED] = self._first_bag + bag
        return power, Target(bird, species)
