"""Mixing other sounds into a crop. Powers are over the noise."""

import numpy as np
from scipy import signal

from birdseg.data.targets import IGNORE, OTHER, Target


def blend(
    first: np.ndarray, second: np.ndarray, share: float, random: np.random.Generator
) -> np.ndarray:
    """The power of two sounds added at random phases. Noise stays noise of the same level."""
    a, b = first * np.float32(share), second * np.float32(1 - share)
    phase = random.random(a.shape, np.float32) * np.float32(np.pi)
    return np.abs(a + b + 2 * np.sqrt(a * b) * np.cos(phase))


def overlay(first: Target, second: Target) -> Target:
    """A bird in either is a bird. Where two species meet, it is an unknown one."""
    bird = np.minimum(first.bird, second.bird)
    bird[(first.bird == 1) | (second.bird == 1)] = 1
    species = np.maximum(first.species, second.species)
    for one, another in (first, second), (second, first):
        species[(one.species == OTHER) & (another.bird == 0)] = OTHER
    in_first, in_second = ((each.bird == 1) | (each.species >= 0) for each in (first, second))
    species[in_first & in_second & (first.species != second.species)] = IGNORE
    return Target(bird, species)


def add_clutter(power: np.ndarray, target: Target, random: np.random.Generator) -> None:
    """Clicks and rustles across the whole band, which few training sets have enough of."""
    rows, frames = power.shape
    onsets = random.random(frames) < 10 ** random.uniform(-2, -0.7)
    strengths = onsets * 10 ** (random.uniform(0, 1.5) + random.uniform(0, 1.5, frames))
    envelope = signal.lfilter([1], [1, -np.exp(-(10 ** random.uniform(-1.1, 0.3)))], strengths)
    # Each has the crop's colour, and a little of its own.
    own = random.uniform(-0.5, 0, (8, frames + 1))[:, onsets.cumsum()]
    bels = random.uniform(-1.2, 0, (8, 1)) + own
    knots = np.maximum(0, 1 - np.abs(np.linspace(0, 7, rows)[:, None] - np.arange(8)))
    level = np.exp(np.log(10) * (knots @ bels), dtype=np.float32) * envelope.astype(np.float32)
    drowned = (level > 1) & (3 * level > power) & (target.bird == 1)
    target.bird[drowned], target.species[drowned] = IGNORE, IGNORE
    power += level * random.standard_exponential(power.shape, np.float32)
