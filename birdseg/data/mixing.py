"""The target of two crops that are mixed."""

import numpy as np

from birdseg.data.targets import IGNORE, OTHER, Target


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
