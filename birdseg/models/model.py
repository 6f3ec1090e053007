"""A segmenter with all that it needs to analyse audio."""

import math
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
import scipy

from birdseg.audio import Audio, Source
from birdseg.calibration import Calibration, threshold_for
from birdseg.errors import BirdsegError
from birdseg.files import label_key
from birdseg.grid import Grid
from birdseg.models.network import NetworkSegmenter
from birdseg.models.species_heads import Heard
from birdseg.parallel import ordered_map
from birdseg.presence import Naming, Presence, classes_by_key
from birdseg.regions import Region, find_regions
from birdseg.segmenter import Maps, Segmenter
from birdseg.spectrogram import FrontEnd, Spectrogram, Window
from birdseg.syllables import Syllable, SyllableStream, Thresholds


@dataclass(frozen=True, eq=False)
class Segmentation:
    """One recording's result. Maps are (frequency, time), and row 0 is the lowest."""

    spectrogram: np.ndarray = field(repr=False)  # what the segmenter saw
    foreground: np.ndarray = field(repr=False)  # the score for "bird", before any threshold
    # 0 is background. In a syllable, i is the pixel's own vote: classes[i - 1], or past them, none.
    labels: np.ndarray = field(repr=False)
    syllables: list[Syllable] = field(repr=False)
    species: list[str]
    scores: dict[str, float] = field(repr=False)
    classes: tuple[str, ...] = field(repr=False)
    grid: Grid
    top_hz: float  # the recording's own Nyquist frequency
    damage: str | None  # set if only part of the audio could be read
    first_frame: int = 0  # of the maps

    @property
    def times(self) -> np.ndarray:
        return self.grid.times(self.labels.shape[1]) + self.first_frame * self.grid.frame_s

    @property
    def frequencies(self) -> np.ndarray:
        return self.grid.frequencies()


@dataclass(frozen=True)
class WindowResult:
    """The maps cover `frames` alone, without the window's context."""

    frames: range
    power: np.ndarray  # over the noise
    maps: Maps
    regions: list[Region]
    sounding: bool  # not digital silence throughout


@dataclass(frozen=True, eq=False)
class Model:
    front_end: FrontEnd
    segmenter: Segmenter
    classes: tuple[str, ...]  # empty for a bird-or-not model
    thresholds: Thresholds
    # Fingerprints of the audio that it was trained or validated on.
    seen: frozenset[str] = field(default=frozenset(), repr=False)
    folds: tuple[str, ...] = ()  # identities of the models that cross-validated it
    identity: str = ""  # a hash of its file, once it has one
    calibration: Calibration | None = field(default=None, repr=False)
    region: str = ""  # if its species are from there alone, it names them only when asked

    def segment(
        self,
        source: Source,
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
        maps_s: tuple[float, float] | None = None,
        species: str | Collection[str] | None = None,
        precision: float | None = None,
    ) -> Segmentation:
        """Analyse a file or (samples, sample_rate): one channel, from 1, or else their mean.

        The maps of an hour take gigabytes. `maps_s` keeps only those between two times.
        `species` are those that may be named, or "all". `precision` sets the threshold for that.
        """
        if isinstance(source, np.ndarray):
            source = source, sample_rate or 0
        naming = self._naming(species, precision)
        audio, stream = Audio(source, channel), self.syllable_stream()
        first, stop = self.front_end.grid.frame_span(*maps_s) if maps_s else (0, sys.maxsize)
        minutes, parts = [], []
        for result in self.analysed(self.front_end.windows(audio)):
            minutes += stream.add(result.frames, result.regions)
            kept = slice(max(0, first - result.frames.start), max(0, stop - result.frames.start))
            maps = result.maps.columns(kept)
            features = self.front_end.compress(result.power[:, kept])
            images = features, maps.foreground, _pixel_votes(maps)
            parts.append([image.copy() for image in images])  # a view would hold its whole window
        syllables, presence = [], Presence(naming)
        for minute in minutes + stream.finish():
            syllables += naming.syllables(minute)
            presence.include(Presence.of(naming, minute))
        spectrogram, foreground, votes = (np.hstack(maps) for maps in zip(*parts, strict=True))
        inside = np.zeros(votes.shape, bool)
        for syllable in syllables:
            syllable.paint(inside, True, first)
        allowed = np.isfinite(naming.thresholds)
        if not allowed.all():
            votes[~np.r_[True, allowed, True][votes]] = len(self.classes) + 1
        scores = zip(self.classes, presence.scores(audio.seconds_read).tolist(), strict=True)
        return Segmentation(
            spectrogram,
            foreground,
            votes * inside,
            syllables,
            presence.species(audio.seconds_read),
            dict(compress(scores, allowed)),
            self.classes,
            self.front_end.grid,
            audio.sample_rate / 2,
            audio.damage,
            first,
        )

    def _naming(self, species: str | Collection[str] | None, precision: float | None) -> Naming:
        threshold = self.thresholds.species
        if precision is not None:
            threshold = threshold_for(self.calibration, precision)
        if species is None:
            species = () if self.region else self.classes
        elif isinstance(species, str):
            species = self.classes if species == "all" else [species]
        known = classes_by_key(self.classes)
        allowed = {name if name in self.classes else known.get(label_key(name)) for name in species}
        if allowed == {None}:
            raise BirdsegError(f"the model knows none of the species given, such as {min(species)}")
        return Naming(self.classes, [threshold if c in allowed else math.inf for c in self.classes])

    def syllable_stream(self) -> SyllableStream:
        return SyllableStream(self.front_end.grid, self.thresholds, self.calibration)

    def analysed(
        self, windows: Iterable[Window], threads: int | None = None
    ) -> Iterator[WindowResult]:
        """In order. The windows may be of several recordings."""
        network = self.segmenter
        if isinstance(network, NetworkSegmenter) and network.on_gpu:
            steps = network.hear_all(windows)
            return ordered_map(lambda step: self.analyse(*step), steps, threads)
        return ordered_map(self.analyse, windows, threads)

    def analyse(
        self, window: Window, spectrogram: Spectrogram | None = None, heard: Heard | None = None
    ) -> WindowResult:
        """The last two are given if a GPU has worked them out."""
        power, noise = spectrogram or self.front_end.power_and_noise(window.samples)
        segmenter, core = self.segmenter, window.core_columns
        if isinstance(segmenter, NetworkSegmenter):
            if (context := segmenter.engine.context_frames) is not None:
                near = slice(max(0, core.start - context), core.stop + context)
                power = power[:, near]
                core = slice(core.start - near.start, core.stop - near.start)
            heard = heard or segmenter.engine.hear_power(power, self.front_end)
            maps = segmenter.maps(heard, self.thresholds.bird, core)
        else:
            maps = segmenter.segment(self.front_end.compress(power), self.thresholds.bird)
        if self.thresholds.blur_pixels and self.thresholds.bird is not None:
            blurred = scipy.ndimage.gaussian_filter(maps.foreground, self.thresholds.blur_pixels)
            maps = Maps(blurred, blurred > self.thresholds.bird, maps.species)
        maps = maps.columns(core)
        # No bird is in digital silence, in less than a frame, or above what the recording holds.
        too_short = len(window.samples) < self.front_end.fft_size
        empty = power[0, core] == 0
        empty[empty] = ~power[:, core][:, empty].any(axis=0)
        empty |= too_short
        for image in (maps.foreground, maps.mask):
            image[:, empty] = 0
            image[self.front_end.grid.row_at(window.top_hz) :] = 0
        limits = self.thresholds.second_voice, self.thresholds.min_pixels
        regions = find_regions(maps, power[:, core], noise, window.core.start, *limits)
        return WindowResult(window.core, power[:, core], maps, regions, not empty.all())


def _pixel_votes(maps: Maps) -> np.ndarray:
    if maps.species is None:
        return np.ones(maps.mask.shape, np.int16)
    return (maps.species.with_others().argmax(axis=1) + 1).astype(np.int16)[maps.species.patch]
