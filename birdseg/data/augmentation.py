"""What distance, woods and other sounds would do to a crop. Powers are over the noise."""

import numpy as np
from scipy import signal

from birdseg.data.targets import IGNORE, OTHER, Target

ABOVE_NOISE = np.float32(3)  # a power that noise alone seldom reaches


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


def recolour(power: np.ndarray, most: float, random: np.random.Generator) -> None:
    """Scales the decibels above the noise, by a factor that drifts with frequency."""
    knots = most * (random.uniform(-1, 1) + random.uniform(-1, 1, 6))
    change = np.interp(np.linspace(0, 5, len(power)), np.arange(6), knots).astype(np.float32)
    power *= np.exp(np.log(np.maximum(power / ABOVE_NOISE, 1)) * change[:, None])


def add_echo(power: np.ndarray, target: Target, random: np.random.Generator) -> None:
    """A tail that dies away over 3 to 16 frames. Nobody said whether a tail is bird."""
    keep, strength = np.exp(-1 / random.uniform(3, 16)), 10 ** random.uniform(-1.5, 0)
    taps = np.float32([0, strength * (1 - keep)]), np.float32([1, -keep])
    tail = signal.lfilter(*taps, np.maximum(power - ABOVE_NOISE, 0) * (target.bird != 0))
    power += tail * random.standard_exponential(power.shape, np.float32)
    target.bird[(tail > 1) & (target.bird == 0)] = IGNORE


def add_gaps(power: np.ndarray, target: Target, random: np.random.Generator) -> None:
    """Hides a band and a stretch under noise, so that no one detail has to name the species."""
    for axis, longest in (0, len(power) // 8), (1, power.shape[1] // 5):
        first = random.integers(power.shape[axis])
        gap = (slice(None),) * axis + (slice(first, first + random.integers(longest)),)
        power[gap] = random.standard_exponential(power[gap].shape, np.float32)
        target.bird[gap], target.species[gap] = 0, IGNORE
