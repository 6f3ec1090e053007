"""Front ends: samples to noise-normalised spectrograms, one fixed window at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from birdseg.audio import Audio, Tape
from birdseg.errors import BirdsegError
from birdseg.grid import Grid

STRIDE = 32  # both networks halve each axis five times
NOISE_QUANTILE = 0.3
QUANTILE_OVER_RMS = math.sqrt(-math.log1p(-NOISE_QUANTILE))  # Gaussian noise's power is exponential
QUIET_SHARE = 0.2
# A row's noise is at least these shares of the noisiest rows' level and of the loudest pixel's.
BAND_FLOOR, PEAK_FLOOR = 1e-2, 1e-6
# The papers divide by a root sum over the quiet frames, of which a 10 s clip has 250.
PAPER_QUIET_FRAMES = 250
CACHED_FRAMES = 240  # transformed together: they fit in a core's cache


@dataclass(frozen=True)
class Window:
    """`samples` hold the frames `span`, of which this window answers for `core`."""

    samples: np.ndarray
    span: range
    core: range
    top_hz: float  # the recording's own Nyquist frequency

    @property
    def core_columns(self) -> slice:
        return slice(self.core.start - self.span.start, self.core.stop - self.span.start)


class Spectrogram(NamedTuple):
    power: np.ndarray  # (frequency, time), over the noise
    noise: np.ndarray  # each row's power


@dataclass(frozen=True)
class FrontEnd:
    """`kind` is "paper" or "fast". docs/methods.md gives both in full."""

    kind: str
    sample_rate: int
    fft_size: int
    hop: int
    window_frames: int
    context_frames: int

    def __post_init__(self) -> None:
        if self.kind not in ("paper", "fast"):
            raise BirdsegError(f"spectrogram.kind must be paper or fast, not {self.kind!r}")
        if self.sample_rate <= 0 or not 0 < self.hop <= self.fft_size:
            raise BirdsegError("spectrogram: sample_rate must be positive, and hop 1 to fft_size")
        for key, step, least in (
            ("fft_size", 2 * STRIDE, 2 * STRIDE),
            ("window_frames", STRIDE, STRIDE),
            ("context_frames", STRIDE, 0),
        ):
            if getattr(self, key) % step or getattr(self, key) < least:
                raise BirdsegError(f"spectrogram.{key} must be a multiple of {step}, from {least}")

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.sample_rate, self.fft_size, self.hop)

    def windows(self, audio: Audio, first: int = 0) -> Iterator[Window]:
        """The recording's windows from number `first` on, read as a stream."""
        grid, size, context = self.grid, self.window_frames, self.context_frames
        core_start = first * size
        reach = max(size, context)
        tape = Tape(audio, self.sample_rate, max(0, core_start - reach) * self.hop)
        while True:
            held_from = max(0, core_start - reach)  # the first frame in `held`
            wanted = core_start + size + context - held_from
            held = tape.read(held_from * self.hop, grid.samples_for(wanted))
            span_stop = held_from + grid.frames_in(len(held))
            if span_stop <= core_start:
                return
            # A short last window reaches further back, to estimate noise from a full window.
            span_start = max(0, min(core_start - context, (span_stop - size) // STRIDE * STRIDE))
            span = range(span_start, span_stop)
            samples = held[(span_start - held_from) * self.hop :][: grid.samples_for(len(span))]
            core = range(core_start, min(core_start + size, span_stop))
            yield Window(samples, span, core, audio.sample_rate / 2)
            core_start += size

    def power_over_noise(self, samples: np.ndarray) -> np.ndarray:
        """(frequency, time). Steady noise lies near 1, whatever the recording's gain."""
        return self.power_and_noise(samples)[0]

    def power_and_noise(self, samples: np.ndarray) -> Spectrogram:
        magnitude = self.magnitude(samples)
        # Digital silence is no evidence of how loud the noise is.
        loudest = magnitude.max(axis=0)
        sounding = loudest > 0
        if not sounding.any():
            return Spectrogram(magnitude, np.ones(len(magnitude)))
        heard = magnitude if sounding.all() else magnitude[:, sounding]
        noise = _quiet_mean(heard) if self.kind == "paper" else _quantile_level(heard)
        # Bins above a resampled file's own Nyquist frequency hold only leakage. Keep it faint.
        floor = max(
            BAND_FLOOR * np.sort(noise)[-len(noise) // 8], PEAK_FLOOR * loudest.max(), 1e-30
        )
        noise = np.maximum(noise, np.float32(floor))
        magnitude /= noise[:, None]
        return Spectrogram(np.square(magnitude, out=magnitude), np.square(noise, dtype=float))

    def compress(self, power_over_noise: np.ndarray) -> np.ndarray:
        """The features that a segmenter sees."""
        if self.kind == "fast":
            shifted = power_over_noise + np.float32(0.5)
            return np.log(shifted, out=shifted)
        return np.minimum(np.sqrt(np.sqrt(power_over_noise) / np.float32(PAPER_QUIET_FRAMES)), 1)

    @cached_property
    def taper(self) -> np.ndarray:
        size = self.fft_size
        taper = np.hamming(size) if self.kind == "paper" else np.hanning(size + 1)[:-1]
        return taper.astype(np.float32)

    def magnitude(self, samples: np.ndarray) -> np.ndarray:
        if len(samples) < self.fft_size:
            samples = np.pad(samples, (0, self.fft_size - len(samples)))
        frames = np.lib.stride_tricks.sliding_window_view(samples, self.fft_size)[:: self.hop]
        frames = frames[: self.grid.frames_in(len(samples))]
        magnitude = np.empty((self.grid.bins, len(frames)), np.result_type(samples, self.taper))
        for at in range(0, len(frames), CACHED_FRAMES):
            part = slice(at, at + CACHED_FRAMES)
            spectrum = scipy.fft.rfft(frames[part] * self.taper, overwrite_x=True)
            magnitude[:, part] = np.abs(spectrum)[:, :-1].T
        return magnitude


def _quiet_mean(magnitude: np.ndarray) -> np.ndarray:
    """Each bin's mean over the quietest fifth of the frames."""
    count = max(1, int(QUIET_SHARE * magnitude.shape[1]))
    return magnitude[:, np.argsort(magnitude.mean(axis=0), kind="stable")[:count]].mean(axis=1)


def _quantile_level(magnitude: np.ndarray) -> np.ndarray:
    """Each bin's RMS noise, from a low quantile."""
    rank = int(NOISE_QUANTILE * magnitude.shape[1])
    # Positive floats are in the order of their bits, and whole numbers sort faster.
    bits = magnitude.view(f"i{magnitude.itemsize}")
    quantile = np.partition(bits, rank, axis=1)[:, rank].view(magnitude.dtype)
    return quantile / np.float32(QUANTILE_OVER_RMS)
