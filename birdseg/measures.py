"""Where each syllable lies, and how its energy is spread."""

from collections.abc import Sequence

import numpy as np

from birdseg.grid import Grid
from birdseg.regions import Region, joined_ranges

# results.sqlite stores syllables in this layout.
MEASURES = np.dtype(
    [
        *[(name, "<f8") for name in ("start_s", "end_s", "time_5_s", "time_95_s")],
        *[(name, "<f4") for name in ("low_hz", "high_hz", "freq_5_hz", "freq_95_hz", "peak_hz")],
        *[(name, "<f4") for name in ("snr_db", "bird_score")],
        *[(name, "<i4") for name in ("id", "vote", "pixels", "runs")],
    ]
)
LEAST_SNR = 0.01


def measured(regions: Sequence[Region], grid: Grid) -> np.ndarray:
    """One record for each region, with its id left at 0."""
    records = np.zeros(len(regions), MEASURES)
    first, stop, pixels, run_counts = np.array(
        [(r.first, r.stop, r.pixels, len(r.runs)) for r in regions]
    ).T
    runs = np.concatenate([region.runs for region in regions])
    power, noise = np.concatenate([region.levels for region in regions]).T
    lengths, starts = runs[:, 2] - runs[:, 1], pixels.cumsum() - pixels
    rows = runs[:, 0].repeat(lengths)
    frames = joined_ranges(runs[:, 1], lengths)
    owner = np.arange(len(regions)).repeat(pixels)
    low, high = np.minimum.reduceat(rows, starts), np.maximum.reduceat(rows, starts) + 1

    power = power.astype(float) + 1e-300
    energy = np.bincount(owner, power)
    shares = power / energy[owner]
    _, early, late = _spread(frames, shares, owner, first, stop)
    peak, deep, shrill = _spread(rows, shares, owner, low, high)
    snr = energy / np.bincount(owner, noise) - 1

    records["start_s"], records["end_s"] = grid.edge_s(first), grid.edge_s(stop)
    records["time_5_s"], records["time_95_s"] = grid.edge_s(early), grid.edge_s(late)
    records["low_hz"], records["high_hz"] = grid.edge_hz(low), grid.edge_hz(high)
    records["freq_5_hz"], records["freq_95_hz"] = grid.edge_hz(deep), grid.edge_hz(shrill)
    records["peak_hz"] = grid.frequencies()[peak]
    records["snr_db"] = 10 * np.log10(np.maximum(snr, LEAST_SNR))
    records["bird_score"] = [region.bird / region.pixels for region in regions]
    records["vote"] = [region.votes.argmax() if len(region.votes) else 0 for region in regions]
    records["pixels"], records["runs"] = pixels, run_counts
    return records


def _spread(
    position: np.ndarray, shares: np.ndarray, owner: np.ndarray, first: np.ndarray, stop: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Along one axis: each region's strongest pixel, and where 5% and 95% of it lie before."""
    # All the regions' profiles are laid end to end. Each sums to 1.
    widths, regions = stop - first, np.arange(len(first))
    shift = widths.cumsum() - stop
    profile = np.bincount(position + shift[owner], shares, widths.sum())
    total = np.r_[0, profile.cumsum()]
    early, late = (
        np.interp(regions + share, total, np.arange(len(total))) - shift for share in (0.05, 0.95)
    )
    strongest_first = np.lexsort((-profile, regions.repeat(widths)))
    return strongest_first[first + shift] - shift, early, late
