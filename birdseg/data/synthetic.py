"""Synthetic soundscapes with exact masks: five made-up species among rain, wind and a stream."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import scipy.fft

from birdseg.annotations import NOT_BIRD, UNKNOWN, Mask
from birdseg.data.dataset import Dataset, Recording, Split
from birdseg.errors import BirdsegError
from birdseg.spectrogram import FrontEnd

RATE = 24000
# A sound's mask is where its own spectrogram, free of noise, is within 20 dB of its peak.
MASK_BELOW_PEAK_DB = 20.0
_ANALYSIS = FrontEnd("fast", RATE, fft_size=512, hop=192, window_frames=2048, context_frames=0)
GRID = _ANALYSIS.grid

Random = np.random.Generator


def _tone(hz: np.ndarray, harmonics: tuple[float, ...] = (1.0,)) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(hz) / RATE
    envelope = np.sqrt(np.sin(np.pi * (np.arange(len(hz)) + 0.5) / len(hz)))
    return envelope * sum(gain * np.sin(n * phase) for n, gain in enumerate(harmonics, 1))


def _course(random: Random, shortest_s: float, longest_s: float) -> np.ndarray:
    return np.linspace(0, 1, int(random.uniform(shortest_s, longest_s) * RATE))


def _whistle(random: Random, voice: float) -> np.ndarray:
    return _tone(2400 + 2400 * voice + random.uniform(-150, 150) * _course(random, 0.25, 0.5))


def _trill(random: Random, voice: float) -> np.ndarray:
    time_s = np.arange(len(_course(random, 0.3, 0.55))) / RATE
    return _tone(4200 + 2400 * voice + 380 * np.sin(2 * np.pi * random.uniform(20, 26) * time_s))


def _harmonic(random: Random, voice: float) -> np.ndarray:
    arch = np.sin(np.pi * _course(random, 0.15, 0.3))
    return _tone((700 + 250 * voice) * (1 + 0.1 * arch), (0.8, 1.0, 0.8, 0.6))


def _upsweep(random: Random, voice: float) -> np.ndarray:
    return _tone(2000 + 1800 * voice + 2200 * _course(random, 0.12, 0.2) ** 1.5)


def _downsweep(random: Random, voice: float) -> np.ndarray:
    return _tone(5600 + 1800 * voice - 2400 * _course(random, 0.12, 0.2) ** 0.7)


# Their bands overlap, so pitch alone doesn't name them. `voice` is one bird's pitch, from 0 to 1.
SPECIES: dict[str, Callable[[Random, float], np.ndarray]] = {
    "downsweep": _downsweep,
    "harmonic": _harmonic,
    "trill": _trill,
    "upsweep": _upsweep,
    "whistle": _whistle,
}
LABELS = (*SPECIES, UNKNOWN, NOT_BIRD)


def load(train: int, validation: int, test: int, duration_s: float, seed: int) -> Dataset:
    """The first three count scenes. Each part has a random stream of its own."""
    if min(train, validation, test) < 1 or not 1 <= duration_s <= 600 or seed < 0:
        raise BirdsegError(
            "data: train, validation and test need a scene each, duration_s must be from 1 to 600, "
            "and seed can't be negative"
        )
    parts = [
        [
            soundscape(
                f"{name}{number:03}", duration_s, np.random.default_rng([seed, part, number])
            )
            for number in range(count)
        ]
        for part, (name, count) in enumerate(
            {"train": train, "validation": validation, "test": test}.items()
        )
    ]
    return Dataset(tuple(SPECIES), Split(*parts), synthetic=True)


def soundscape(name: str, duration_s: float, random: Random, rain: bool | None = None) -> Recording:
    """Where two species overlap, the mask says "unknown". Raindrops are marked "not a bird"."""
    samples = background(round(duration_s * RATE), random)
    noise_level = np.median(_ANALYSIS.magnitude(samples), axis=1)
    pixels = np.zeros((GRID.bins, GRID.frames_in(len(samples))), np.uint8)
    rain_value, unknown_value = LABELS.index(NOT_BIRD) + 1, LABELS.index(UNKNOWN) + 1
    raining = random.random() < 0.35 if rain is None else rain
    sounds = [*(raindrops(duration_s, random) if raining else ()), *_songs(duration_s, random)]
    present = set()
    for label, start_s, sound, level_db in sounds:
        first = int(GRID.frame_at(start_s + GRID.edge_s(0)))
        sound = np.pad(sound, GRID.fft_size).astype(np.float32)
        span = slice(first * GRID.hop, first * GRID.hop + len(sound))
        if span.stop > len(samples):
            continue
        magnitude = _ANALYSIS.magnitude(sound)
        gain = 10 ** (level_db / 20) * noise_level[magnitude.max(axis=1).argmax()] / magnitude.max()
        samples[span] += gain * sound
        audible = magnitude > magnitude.max() * 10 ** (-MASK_BELOW_PEAK_DB / 20)
        under, value = pixels[:, first : first + audible.shape[1]], LABELS.index(label) + 1
        free = np.isin(under[audible], (0, rain_value, value))
        under[audible] = np.where(free, value, unknown_value)
        present.add(label)
    samples *= 0.5 / np.abs(samples).max()
    return replace(
        Recording.read(name, (samples, RATE)),
        mask=Mask(pixels, LABELS, GRID),
        species=frozenset(present - {NOT_BIRD}),
    )


def _songs(duration_s: float, random: Random) -> Iterator[tuple[str, float, np.ndarray, float]]:
    """Each syllable's label, start, sound and peak level over the noise."""
    singers = random.choice(5, p=[0.08, 0.12, 0.25, 0.35, 0.2])
    for label in random.choice(list(SPECIES), singers, replace=False):
        voice, level_db = random.random(), random.uniform(20, 34)
        time_s = random.uniform(0, 0.25 * min(duration_s, 4))
        while time_s < duration_s:
            for _ in range(random.integers(2, 6)):
                sound = SPECIES[label](random, voice)
                yield str(label), time_s, sound, level_db + random.uniform(-3, 3)
                time_s += len(sound) / RATE + random.uniform(0.08, 0.22)
            time_s += random.uniform(0.3, 1.2)


def raindrops(duration_s: float, random: Random) -> Iterator[tuple[str, float, np.ndarray, float]]:
    for start_s in random.uniform(0, duration_s, int(random.uniform(2, 7) * duration_s)):
        decay = np.exp(-np.arange(RATE // 50) / (random.uniform(0.001, 0.004) * RATE))
        centre_hz, width_hz = random.uniform(1500, 6500), random.uniform(800, 2500)
        splash = shaped_noise(len(decay), hump(centre_hz, width_hz), random)
        yield NOT_BIRD, start_s, splash * decay, random.uniform(14, 28)


def background(length: int, random: Random) -> np.ndarray:
    samples = shaped_noise(length, lambda hz: (1 + hz / 1000) ** -0.5, random)
    if random.random() < 0.5:
        wind = shaped_noise(length, lambda hz: 1 / (1 + (hz / 250) ** 2), random)
        samples += random.uniform(1, 4) * wind * swell(length, 1.5, 0.7, random)
    if random.random() < 0.4:
        stream = shaped_noise(length, hump(random.uniform(1200, 3500), 1200), random)
        samples += random.uniform(0.5, 1.5) * stream * swell(length, 12, 0.25, random)
    return samples.astype(np.float32)


def hump(centre_hz: float, width_hz: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda hz: np.exp(-0.5 * ((hz - centre_hz) / width_hz) ** 2)


def shaped_noise(
    length: int, shape: Callable[[np.ndarray], np.ndarray], random: Random
) -> np.ndarray:
    spectrum = scipy.fft.rfft(random.standard_normal(length))
    noise = scipy.fft.irfft(spectrum * shape(scipy.fft.rfftfreq(length, 1 / RATE)), length)
    return noise / noise.std()


def swell(length: int, changes_per_s: float, depth: float, random: Random) -> np.ndarray:
    knots = np.exp(depth * random.standard_normal(2 + int(changes_per_s * length / RATE)))
    return np.interp(np.linspace(0, len(knots) - 1, length), np.arange(len(knots)), knots)
