"""Decode and resample audio, as a stream of mono float32 blocks."""

import hashlib
import math
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import soundfile
import soxr

from birdseg import riff
from birdseg.decoders import Sequential, indexed_mp3
from birdseg.errors import BirdsegError

# A file, or (samples, sample_rate) with samples shaped (time,) or (time, channels).
Source = str | os.PathLike[str] | tuple[np.ndarray, int]

SUFFIXES = frozenset(
    {".wav", ".flac", ".mp3", ".ogg", ".opus", ".aif", ".aiff", ".w64", ".rf64", ".caf"}
)
BLOCK_SAMPLES = 1 << 16
MAX_CHANNELS = 64
LOWEST_RATE = 1000
LARGEST_SAMPLE = 1e12  # no recording is this loud, and a spectrum of more would overflow
CUT_OFF = "the file is cut off"
UNCLOSED = "the file was never closed: it holds more audio than its header says"
RUNS_ON = "it runs on past the length that it states; convert it to FLAC to have it all read"
TAG_BYTES = 1 << 14  # that may follow the audio
_UNKNOWN_LENGTH = 2**63 - 1
_RAW_SUBTYPES = "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"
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
        self.samples_lost = 0  # of those: read as silence, because they were not numbers
        self.comment = ""
        self._samples: np.ndarray | None = None
        self._unclosed: tuple[int, str] | None = None  # where its samples begin, and their subtype
        self._format = ""
        self._is_16_bit = False  # and uncompressed, as most recorders write
        if isinstance(source, tuple):
            self.name = "the samples"
            self._samples, self.sample_rate = _checked(*source)
            self.length, self.channels = self._samples.shape
        else:
            self.name = os.fspath(source)
            self._read_header()
        if self.sample_rate < LOWEST_RATE:
            raise BirdsegError(f"{self.name}: a sample rate of {self.sample_rate} Hz holds no bird")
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
            self.comment, subtype = file.comment, file.subtype
            self._format = file.format
            self._is_16_bit = subtype == "PCM_16" and file.format != "FLAC"
        if subtype in _RAW_SUBTYPES and (start := riff.unclosed_audio_start(self.name)):
            self._unclosed, self.damage = (start, subtype), UNCLOSED
            with self._open() as file:
                self.length = file.frames

    @property
    def _is_stream(self) -> bool:
        """Then its stated length may fall short."""
        return self._format in ("MP3", "OGG")

    def _path(self) -> str | bytes:
        if not os.path.isfile(self.name):
            raise BirdsegError(f"{self.name}: no such file")
        return os.fsencode(self.name) if os.name == "posix" else self.name

    @property
    def seconds_read(self) -> float:
        return self.samples_read / self.sample_rate

    def blocks(self, start: int = 0) -> Iterator[np.ndarray]:
        """Blocks at the recording's own rate, from sample `start`."""
        self.samples_read = self.samples_lost = 0
        for block in self._decoded(start):
            if self.channel:
                block = block[:, self.channel - 1 : self.channel]
            if not (self._is_16_bit or np.abs(block).max(initial=0) < LARGEST_SAMPLE):
                numbers = np.abs(block) < LARGEST_SAMPLE
                self.damage = "some samples are not numbers, and were read as silence"
                self.samples_lost += int((~numbers.any(axis=1)).sum())
                block = np.where(numbers, block, np.float32(0))
            self.samples_read += len(block)
            channels = block.shape[1]
            yield block[:, 0] if channels == 1 else block @ np.full(channels, 1 / channels, "f4")
        if start == 0 and self.samples_read == self.samples_lost:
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
        is_dip = start > 0 and self._format == "MP3"
        with indexed_mp3(self._path()) if is_dip else self._open() as file:
            position = min(start, self.length)
            # Not SoundFile.blocks(): it repeats stale samples past the end of a cut-off MP3.
            while position < self.length:
                shape = min(BLOCK_SAMPLES, self.length - position), file.channels
                buffer = np.full((0, 1) if self._is_16_bit else shape, np.nan, np.float32)
                try:
                    if position == start > 0:
                        file.seek(start)
                    if self._is_16_bit:  # NumPy converts it far faster than libsndfile does
                        block = file.read(shape[0], "int16", always_2d=True).astype(np.float32)
                        block *= 2**-15
                    else:
                        block = file.read(out=buffer)
                except soundfile.LibsndfileError as error:
                    self.damage = f"decoding stopped early: {error.error_string}"
                    yield buffer[: np.isfinite(buffer[:, 0]).sum()]  # what came before the fault
                    return
                if not len(block):
                    break
                position += len(block)
                yield block
            if self.length == _UNKNOWN_LENGTH:
                self.damage = UNCLOSED
            elif position < 0.98 * self.length:  # an MP3's stated length may be an estimate
                self.damage = CUT_OFF
            elif (
                self._is_stream
                and not is_dip
                and self._bytes.read(TAG_BYTES)
                and self._bytes.read(1)
            ):
                self.damage = RUNS_ON

    @contextmanager
    def _open(self) -> Iterator[soundfile.SoundFile]:
        with ExitStack() as stack:
            source: Any = self._path()
            layout: tuple[Any, ...] = ()
            if self._unclosed:
                start, subtype = self._unclosed
                source = stack.enter_context(riff.FileFrom(self.name, start))
                layout = self.sample_rate, self.channels, subtype, "LITTLE", "RAW"
            elif self._is_stream:
                source = self._bytes = stack.enter_context(open(self.name, "rb"))
            try:
                file = Sequential(source, "r", *layout)
            except soundfile.LibsndfileError as error:
                cause = f"not readable as audio: {error.error_string}"
                cause = cause if os.path.getsize(self.name) else "the file is empty"
                raise BirdsegError(f"{self.name}: {cause}") from None
            yield stack.enter_context(file)


class Tape:
    """A recording at another rate, read in stretches that may overlap, but never start earlier."""

    def __init__(self, audio: Audio, sample_rate: int, start: int = 0) -> None:
        self._blocks = audio.stream(sample_rate, start)
        self._held, self._end = np.zeros(0, np.float32), start

    def read(self, start: int, count: int) -> np.ndarray:
        """Fewer samples than `count` if the recording ends."""
        parts = [self._held[len(self._held) - max(0, self._end - start) :]]
        while self._end < start + count and (block := next(self._blocks, None)) is not None:
            if self._end + len(block) > start:
                parts.append(block[max(0, start - self._end) :])
            self._end += len(block)
        self._held = np.concatenate(parts)
        return self._held[:count]


def _checked(samples: np.ndarray, sample_rate: int) -> tuple[np.ndarray, int]:
    samples = np.asarray(samples)
    if samples.ndim == 1:
        samples = samples[:, None]
    if samples.ndim != 2 or not 1 <= samples.shape[1] <= MAX_CHANNELS:
        raise BirdsegError(f"samples must be (time,) or (time, channels), not {samples.shape}")
    if sample_rate <= 0 or sample_rate != int(sample_rate):
        raise BirdsegError(f"the sample rate must be a positive whole number, not {sample_rate}")
    return samples, int(sample_rate)
