"""Decode and resample audio, as a stream of mono float32 blocks."""

import hashlib
import math
import os
import re
from collections.abc import Iterator

import numpy as np
import soundfile
import soxr

from birdseg.errors import BirdsegError

# A file, or (samples, sample_rate) with samples shaped (time,) or (time, channels).
Source = str | os.PathLike[str] | tuple[np.ndarray, int]

SUFFIXES = frozenset(
    {".wav", ".flac", ".mp3", ".ogg", ".opus", ".aif", ".aiff", ".w64", ".rf64", ".caf"}
)
BLOCK_SAMPLES = 1 << 16
MAX_CHANNELS = 64
CUT_OFF = "the file is cut off"
# libsndfile reads a cut-off file without complaint, but its log shows the size it was promised.
_WRONG_SIZE = re.compile(r"(?:data|SSND|riff|Riff size)\s*: (\d+) \(should be (\d+)\)")
_STREAMED_SIZES = (0x7FFFFFFF, 0xFFFFFFFF)  # what programs write when they can't know the size


class Audio:
    """An opened recording. Once it has been read, `damage` says what was wrong with it.

    `channel` counts from 1. With none, the channels are averaged.
    """

    def __init__(self, source: Source, channel: int | None = None) -> None:
        self.channel = channel
        self.damage: str | None = None
        self.samples_read = 0
        self._samples: np.ndarray | None = None
        if isinstance(source, tuple):
            self.name = "the samples"
            self._samples, self.sample_rate = _checked(*source)
            self.length, self.channels = self._samples.shape
        else:
            self.name = os.fspath(source)
            self._read_header()
        if channel is not None and not 1 <= channel <= self.channels:
            raise BirdsegError(f"{self.name}: has no channel {channel}, only {self.channels}")

    def _read_header(self) -> None:
        with self._open() as file:
            self.sample_rate, self.length, self.channels = (
                file.samplerate,
                file.frames,
                file.channels,
            )
            for promised, found in _WRONG_SIZE.findall(file.extra_info):
                if int(promised) > int(found) and int(promised) not in _STREAMED_SIZES:
                    self.damage = CUT_OFF
            if "lacks an end-of-stream bit" in file.extra_info:  # Ogg
                self.damage = CUT_OFF

    @property
    def seconds_read(self) -> float:
        return self.samples_read / self.sample_rate

    def blocks(self, start: int = 0) -> Iterator[np.ndarray]:
        """Blocks at the recording's own rate, from sample `start`."""
        self.samples_read = 0
        for block in self._decoded(start):
            if self.channel:
                block = block[:, self.channel - 1 : self.channel]
            if not np.isfinite(block).all():
                self.damage = "some samples are not numbers, and were read as silence"
                block = np.nan_to_num(block, nan=0.0, posinf=0.0, neginf=0.0)
            self.samples_read += len(block)
            channels = block.shape[1]
            yield block[:, 0] if channels == 1 else block @ np.full(channels, 1 / channels, "f4")
        if start == 0 and self.samples_read == 0:
            raise BirdsegError(f"{self.name}: holds no readable audio")

    def stream(self, sample_rate: int, start: int = 0) -> Iterator[np.ndarray]:
        """Blocks at `sample_rate`, from sample `start` at that rate."""
        # Begin where both rates have a sample, and early enough for the filter to settle.
        shared = math.gcd(sample_rate, self.sample_rate)
        periods = max(0, start - sample_rate // 20) // (sample_rate // shared)
        surplus = start - periods * (sample_rate // shared)
        for block in self._resampled(sample_rate, periods * (self.sample_rate // shared)):
            yield block[surplus:]
            surplus = max(0, surplus - len(block))

    def fingerprint(self) -> str:
        """A hash of the decoded sound, so the same under another name or lossless format."""
        digest = hashlib.sha256()
        for block in self.blocks():
            digest.update(block.tobytes())
        return digest.hexdigest()[:20]

    def _resampled(self, sample_rate: int, start: int) -> Iterator[np.ndarray]:
        if sample_rate == self.sample_rate:
            yield from self.blocks(start)
            return
        resampler = soxr.ResampleStream(self.sample_rate, sample_rate, 1, dtype="float32")
        for block in self.blocks(start):
            yield resampler.resample_chunk(np.ascontiguousarray(block))
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)

    def _decoded(self, start: int) -> Iterator[np.ndarray]:
        if self._samples is not None:
            for at in range(start, self.length, BLOCK_SAMPLES):
                yield self._samples[at : at + BLOCK_SAMPLES].astype(np.float32, copy=False)
            return
        with self._open() as file:
            position = min(start, self.length)
            # Not SoundFile.blocks(): it repeats stale samples past the end of a cut-off MP3.
            while position < self.length:
                size = min(BLOCK_SAMPLES, self.length - position)
                buffer = np.full((size, file.channels), np.nan, np.float32)
                try:
                    if position == start > 0:
                        file.seek(start)
                    block = file.read(out=buffer)
                except soundfile.LibsndfileError as error:
                    self.damage = f"decoding stopped early: {error.error_string}"
                    yield buffer[: np.isfinite(buffer[:, 0]).sum()]  # what came before the fault
                    return
                if not len(block):
                    break
                position += len(block)
                yield block
            if position < 0.98 * self.length:  # an MP3's stated length may be an estimate
                self.damage = CUT_OFF

    def _open(self) -> soundfile.SoundFile:
        if not os.path.isfile(self.name):
            raise BirdsegError(f"{self.name}: no such file")
        try:
            return soundfile.SoundFile(self.name)
        except soundfile.LibsndfileError as error:
            raise BirdsegError(
                f"{self.name}: not readable as audio: {error.error_string}"
            ) from None


def _checked(samples: np.ndarray, sample_rate: int) -> tuple[np.ndarray, int]:
    samples = np.asarray(samples)
    if samples.ndim == 1:
        samples = samples[:, None]
    if samples.ndim != 2 or not 1 <= samples.shape[1] <= MAX_CHANNELS:
        raise BirdsegError(f"samples must be (time,) or (time, channels), not {samples.shape}")
    if sample_rate <= 0 or sample_rate != int(sample_rate):
        raise BirdsegError(f"the sample rate must be a positive whole number, not {sample_rate}")
    return samples, int(sample_rate)
