"""Sharing recordings among training, validation and test, with each group kept whole."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from birdseg.annotations import NOT_SPECIES
from birdseg.data.dataset import Dataset, Recording, Split
from birdseg.errors import BirdsegError


def species_in(recording: Recording) -> frozenset[str]:
    if recording.species is not None:
        return recording.species
    return frozenset(event.label for event in recording.events or ()) - NOT_SPECIES


def groups_of(recordings: Sequence[Recording]) -> list[list[Recording]]:
    groups = defaultdict(list)
    for recording in recordings:
        groups[recording.group or recording.fingerprint].append(recording)
    return list(groups.values())


def held_out(
    recordings: Sequence[Recording], share: float, loss: float
) -> tuple[list[Recording], list[Recording]]:
    """Those kept, and about `share` of them held out. Each species keeps most of its own.

    If every group is the only one with some species, one is still held out, but only if it costs
    no more than the share `loss` of the species.
    """
    groups = groups_of(recordings)
    totals = Counter(name for recording in recordings for name in species_in(recording))
    counts = [Counter(name for r in group for name in species_in(r)) for group in groups]
    wanted = max(1, round(share * len(recordings)))
    order = np.random.default_rng(0).permutation(len(groups)).tolist()
    taken: Counter[str] = Counter()
    held: set[Recording] = set()
    for strain, excess in (max(0.25, share), 1.5), (0.5, 2.0), (0.99, 3.0):
        for at in list(order):
            fits = len(held) < wanted and len(held) + len(groups[at]) <= excess * wanted
            spared = all(taken[name] + n <= strain * totals[name] for name, n in counts[at].items())
            if fits and spared and len(order) > 1:
                order.remove(at)
                held.update(groups[at])
                taken.update(counts[at])
    if not held and len(groups) > 1:
        lost = [sum(n == totals[name] for name, n in count.items()) for count in counts]
        cheapest = min(order, key=lambda at: (lost[at], len(groups[at])))
        if lost[cheapest] <= loss * len(totals):
            held.update(groups[cheapest])
    return [r for r in recordings if r not in held], [r for r in recordings if r in held]


def split_off_validation(
    recordings: Sequence[Recording], test: Sequence[Recording], share: float
) -> Split:
    if not 0 < share < 1:
        raise BirdsegError(f"data.validation_share must lie between 0 and 1, not {share}")
    # A copy of a test recording under another name is still a test recording.
    tested = {recording.fingerprint for recording in test}
    distinct = list({r.fingerprint: r for r in recordings if r.fingerprint not in tested}.values())
    if not distinct:
        raise BirdsegError("no recording is left to train on")
    return Split(*held_out(distinct, share, loss=0.25), list(test))


def cross_validated(
    classes: tuple[str, ...], recordings: list[Recording], folds: int, validation_share: float
) -> Dataset:
    """Group i is tested in fold i mod `folds`. Each fold has validation data of its own."""
    groups = groups_of(recordings)
    if not 2 <= folds <= len(groups):
        raise BirdsegError(
            f"data.folds must be from 2 to {len(groups)}, the number of recordings or groups of "
            f"them, not {folds}"
        )
    tests = [[r for group in groups[fold::folds] for r in group] for fold in range(folds)]
    splits = [split_off_validation(recordings, test, validation_share) for test in tests]
    return Dataset(classes, Split(recordings, [], recordings), splits)
