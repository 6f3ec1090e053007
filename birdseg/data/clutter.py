"""Made-up field noise with no birds in it: rain, knocks, gusts, engines and MP3's artefacts."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import soundfile

from birdseg.annotations import NOT_BIRD, Event
from birdseg.data.dataset import Recording
from birdseg.data.synthetic import RATE, Random, background, hump, raindrops, shaped_noise, swell

DURATION_S = 10

Sounds = Iterator[tuple[float, np.ndarray]]  # each one's start, and its samples


def clutter_scene(number: int) -> Recording:
    random = np.random.default_rng(number)
    samples = background(DURATION_S * RATE, random)
    kinds = _rain, _knocks, _gusts, _engine
    for kind in kinds[number % len(kinds)], kinds[random.integers(len(kinds))]:
        for start_s, sound in kind(random):
            stretch = samples[round(start_s * RATE) :][: len(sound)]
            stretch += sound[: len(stretch)]
    samples *= 0.5 / np.abs(samples).max()
    if number % 5 == 0:
        samples = _through_mp3(samples, random.uniform(0.6, 0.95))
    scene = Recording.read(f"clutter{number:02}", (samples, RATE))
    return replace(scene, events=(Event(0, DURATION_S, NOT_BIRD),), species=frozenset())


def _rain(random: Random) -> Sounds:
    for _, start_s, splash, level_db in raindrops(DURATION_S, random):
        yield start_s, splash * 10 ** (level_db / 20) / 2


def _knocks(random: Random) -> Sounds:
    """Twigs and handling: bursts of clicks that reach down to the lowest frequencies."""
    corner_hz, ring_hz = random.uniform(1000, 9000), random.uniform(800, 5000)
    for burst_s in random.uniform(0, DURATION_S, 6):
        for start_s in burst_s + random.exponential(0.08, random.integers(1, 12)).cumsum():
            decay = np.exp(-np.arange(RATE // 10) / (random.uniform(0.001, 0.012) * RATE))
            body = shaped_noise(len(decay), _below(corner_hz), random)
            ring = shaped_noise(len(decay), hump(ring_hz, 500), random)
            yield start_s, (body + random.random() * ring) * decay * 10 ** random.uniform(0.2, 1.3)


def _gusts(random: Random) -> Sounds:
    for start_s in random.uniform(0, DURATION_S, 4):
        length, corner_hz = round(random.uniform(0.3, 2) * RATE), 10 ** random.uniform(2.2, 3.5)
        gust = shaped_noise(length, _below(corner_hz), random)
        yield start_s, gust * np.hanning(length) * swell(length, 20, 0.5, random) * 3


def _engine(random: Random) -> Sounds:
    """Several resonances, from a low one upwards, that last for seconds."""
    length = round(random.uniform(3, 6) * RATE)
    centres_hz = random.uniform(100, 700), *random.uniform(700, 5500, random.integers(2, 6))
    width_hz = 10 ** random.uniform(0.8, 2.3)
    bands = [random.random() * shaped_noise(length, hump(c, width_hz), random) for c in centres_hz]
    drone = np.sum(bands, axis=0) * np.hanning(length) ** 0.3 * swell(length, 3, 0.3, random)
    yield random.uniform(0, 4), drone * random.uniform(0.5, 2) * np.sqrt(width_hz / 200)


def _below(corner_hz: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda hz: 1 / (1 + (hz / corner_hz) ** 2)


def _through_mp3(samples: np.ndarray, compression: float) -> np.ndarray:
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, format="MP3", compression_level=compression)
    return soundfile.read(io.BytesIO(file.getvalue()), dtype="float32")[0][: len(samples)]
