"""Decoys: a species' sound changed into one that it never makes, and taught as a new species.

Telling them all apart takes finer features than a few recordings of each species would call for.
"""

from typing import NamedTuple


class Decoy(NamedTuple):
    backwards: bool = False
    pitch: float = 1.0  # as factors on a crop's own stretch
    pace: float = 1.0


UNCHANGED = Decoy()
DECOYS = Decoy(backwards=True), Decoy(pitch=1.3), Decoy(pitch=1 / 1.3)
