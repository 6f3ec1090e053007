"""Connected regions of a mask, found one window at a time and joined across the windows' edges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise

import numpy as np
import scipy  # its parts load when first used, so that predict's workers start sooner

from birdseg.segmenter import Maps, SpeciesMap

# Some two minutes. A region that is any longer ends at the next window, or memory would grow.
MOST_FRAMES = 16384
VOICE_PIXELS = 40  # the least of a region that a species must be likely in, to get a part of it


@dataclass(frozen=True, eq=False)
class Region:
    """A 4-connected region or one species' part of it, with sums that add up when regions join."""

    runs: np.ndarray  # (run, 3): row, first frame, and the frame after the last
    first: int
    stop: int
    pixels: int
    bird: float  # the sum of p(bird)
    votes: np.ndarray  # (species + 1,): pixels at which each, or none of them, is the most likely
    evidence: np.ndarray  # (species,): the sum of p(bird) x p(species given bird)
    levels: np.ndarray  # (pixel, 2), in the order of the runs: power, and the noise's power
    is_part: bool = False

    @classmethod
    def joining(cls, parts: Sequence["Region"]) -> "Region":
        return cls(
            np.concatenate([part.runs for part in parts]),
            min(part.first for part in parts),
            max(part.stop for part in parts),
            sum(part.pixels for part in parts),
            sum(part.bird for part in parts),
            np.sum([part.votes for part in parts], axis=0),
            np.sum([part.evidence for part in parts], axis=0),
            np.concatenate([part.levels for part in parts]),
            any(part.is_part for part in parts),
        )


def without_specks(mask: np.ndarray, min_pixels: int) -> np.ndarray:
    """The mask less its regions of fewer than `min_pixels`."""
    rows, columns, owner = _connected(mask, min_pixels)
    kept = np.zeros(mask.shape, bool)
    kept[rows, columns] = (np.bincount(owner) >= min_pixels)[owner]
    return kept


def find_runs(
    rows: np.ndarray, columns: np.ndarray, owner: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pixels, row by row within each region, as runs sorted by region, and how many each has."""
    goes_on = (np.diff(columns) == 1) & (np.diff(rows) == 0) & (np.diff(owner) == 0)
    starts = np.flatnonzero(np.r_[True, ~goes_on][: len(rows)])
    firsts = columns[starts]
    runs = np.column_stack([rows[starts], firsts, firsts + np.diff(starts, append=len(rows))])
    return runs[np.argsort(owner[starts], kind="stable")], np.bincount(owner[starts])


def _connected(mask: np.ndarray, min_pixels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, column and region of each pixel, region by region.

    Specks are left out, unless they touch the first or last column and so may grow. Birds fill
    few pixels, so linking their runs is far quicker than labelling the whole map.
    """
    width = mask.shape[1] + 1  # with a gap after each row
    flat = np.zeros(1 + len(mask) * width, bool)
    flat[1:].reshape(-1, width)[:, :-1] = mask
    starts, stops = np.flatnonzero(flat[1:] != flat[:-1]).reshape(-1, 2).T
    if not len(starts):
        return starts, starts, starts
    # The runs in the row below that each one touches.
    first = np.searchsorted(stops, starts + width, "right")
    touched = np.searchsorted(starts, stops + width) - first
    links = np.ones(touched.sum()), joined_ranges(first, touched), np.r_[0, touched.cumsum()]
    graph = scipy.sparse.csr_array(links, (len(starts), len(starts)))
    _, region = scipy.sparse.csgraph.connected_components(graph)
    lengths, at_edge = stops - starts, (starts % width == 0) | (stops % width == width - 1)
    is_kept = (np.bincount(region, lengths) >= min_pixels) | (np.bincount(region, at_edge) > 0)
    order = np.argsort(region, kind="stable")
    order = order[is_kept[region[order]]]
    (rows, firsts), lengths = np.divmod(starts[order], width), lengths[order]
    owner = is_kept.cumsum()[region[order]] - 1
    return rows.repeat(lengths), joined_ranges(firsts, lengths), owner.repeat(lengths)


def joined_ranges(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The whole numbers of each, one range after another."""
    return np.arange(lengths.sum()) + (firsts + lengths - lengths.cumsum()).repeat(lengths)


def find_regions(
    maps: Maps,
    power_over_noise: np.ndarray,
    noise: np.ndarray,
    first_frame: int,
    second_voice: float | None = None,
    min_pixels: int = 0,
) -> list[Region]:
    """`noise` is each row's power."""
    rows, columns, owner = _connected(maps.mask, min_pixels)
    if not len(owner):
        return []
    bird, count = maps.foreground[rows, columns], owner[-1] + 1

    votes = evidence = np.zeros((count, 0))
    is_part = np.zeros(count, bool)
    if maps.species:
        patch = maps.species.patch[rows, columns]
        is_used = np.bincount(patch) > 0
        used, patch = np.flatnonzero(is_used), is_used.cumsum()[patch] - 1
        probabilities = maps.species.probabilities[used]
        species = replace(maps.species, patch=patch, probabilities=probabilities)
        if second_voice is not None:
            owner, is_part = _divided(owner, species, second_voice)
            count = len(is_part)
        choices = probabilities.shape[1] + 1
        ballots = owner * choices + species.with_others().argmax(1)[patch]
        votes = np.bincount(ballots, minlength=count * choices).reshape(count, choices)
        evidence = (
            scipy.sparse.coo_array((bird, (owner, patch)), (count, len(used))) @ probabilities
        )

    runs, run_counts = find_runs(rows, columns + first_frame, owner)
    bounds = run_counts.cumsum() - run_counts
    fields = (
        _pieces(runs, run_counts),
        np.minimum.reduceat(runs[:, 1], bounds).tolist(),
        np.maximum.reduceat(runs[:, 2], bounds).tolist(),
        np.bincount(owner).tolist(),
        np.bincount(owner, bird).tolist(),
    )
    order = np.argsort(owner, kind="stable") if is_part.any() else slice(None)
    rows, columns = rows[order], columns[order]
    levels = np.column_stack([power_over_noise[rows, columns] * noise[rows], noise[rows]])
    own_levels = _pieces(levels, np.bincount(owner))
    return list(map(Region, *fields, votes, evidence, own_levels, is_part.tolist()))


def _divided(owner: np.ndarray, species: SpeciesMap, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's new owner, and whether each owner is only part of a region.

    Where several species are each likely in some of a region, its pixels go to the likeliest of
    those. A part need not be connected: a whistle that another bird crosses is still one.
    """
    patch, probabilities = species.patch, species.probabilities
    classes = probabilities.shape[1]
    best = probabilities.argmax(axis=1)
    is_likely = (probabilities[np.arange(len(best)), best] >= least)[patch]
    ballots = (owner * classes + best[patch])[is_likely]
    support = np.bincount(ballots, minlength=(owner.max() + 1) * classes)
    voices = support.reshape(-1, classes) >= VOICE_PIXELS
    is_shared = voices.sum(axis=1) > 1
    (shared,) = np.nonzero(is_shared[owner])
    keys = owner * classes
    keys[shared] += (probabilities[patch[shared]] * voices[owner[shared]]).argmax(axis=1)
    is_used = np.bincount(keys) > 0
    return is_used.cumsum()[keys] - 1, is_shared[np.flatnonzero(is_used) // classes]


def _pieces(array: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    return [array[first:stop] for first, stop in pairwise([0, *lengths.cumsum().tolist()])]


def _may_join(one: Region, other: Region) -> bool:
    """Or a whole region on one side of an edge would reunite two parts on the other."""
    return not (one.is_part or other.is_part) or one.votes.argmax() == other.votes.argmax()


class RegionJoiner:
    """Takes each window's regions in turn, and gives back those that can grow no more."""

    def __init__(self) -> None:
        self._open: list[Region] = []

    def add(self, frames: range, regions: list[Region]) -> list[Region]:
        edge = frames.start
        pieces = self._open + [region for region in regions if region.first == edge]
        regions = [region for region in regions if region.first != edge]
        # Pieces on either side of the edge are one region if they meet it in the same row.
        met_by: dict[int, int] = {}
        groups = np.arange(len(pieces))
        for at, piece in enumerate(pieces):
            for row in piece.runs[(piece.runs[:, 1:] == edge).any(axis=1), 0].tolist():
                other = met_by.setdefault(row, at)
                if groups[at] != groups[other] and _may_join(piece, pieces[other]):
                    earlier, later = sorted(groups[[at, other]])
                    groups[groups == later] = earlier
        for group in np.unique(groups):
            regions.append(Region.joining([pieces[at] for at in np.flatnonzero(groups == group)]))
        grows = [r.stop == frames.stop and r.stop - r.first < MOST_FRAMES for r in regions]
        self._open = list(compress(regions, grows))
        return [region for region, is_open in zip(regions, grows, strict=True) if not is_open]

    def settled_until(self, frames: range) -> int:
        """After the window `frames`, no region is still to come that starts before this frame."""
        return min((region.first for region in self._open), default=frames.stop)

    def finish(self) -> list[Region]:
        finished, self._open = self._open, []
        return finished
