"""Mixing two crops. Powers are over the noise."""

import numpy as np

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
