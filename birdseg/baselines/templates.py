"""How much each segment resembles each template (the thesis's section 4.2.2)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from birdseg.regions import find_runs, joined_ranges

PEAKS = 3


@dataclass(frozen=True)
class Shapes:
    runs: np.ndarray  # (run, 3): row, first column, and the column after the last
    run_counts: np.ndarray  # (shape,): each shape's runs follow those of the one before
    peaks: np.ndarray  # (shape, PEAKS, 2): row and column

    @classmethod
    def of(cls, spectrogram: np.ndarray, label_maps: Iterable[np.ndarray]) -> "Shapes":
        """The segments of each map in turn. Local maxima come first as peaks, strongest first."""
        is_peak = spectrogram == ndimage.maximum_filter(spectrogram, 3)
        parts = []
        for labels in label_maps:
            rows, columns = np.divmod(np.flatnonzero(labels > 0), labels.shape[1])
            owner = labels[rows, columns] - 1
            order = np.lexsort((-spectrogram[rows, columns], ~is_peak[rows, columns], owner))
            sizes = np.bincount(owner)[:, None]
            best = order[sizes.cumsum(axis=0) - sizes + np.arange(PEAKS) % sizes]
            parts.append(
                cls(*find_runs(rows, columns, owner), np.dstack([rows[best], columns[best]]))
            )
        return cls.joining(parts)

    @classmethod
    def joining(cls, parts: Sequence["Shapes"]) -> "Shapes":
        return cls(
            *map(
                np.concatenate, zip(*((p.runs, p.run_counts, p.peaks) for p in parts), strict=True)
            )
        )

    def __len__(self) -> int:
        return len(self.peaks)

    def take(self, chosen: np.ndarray) -> "Shapes":
        counts = self.run_counts[chosen]
        runs = self.runs[joined_ranges(self.run_counts.cumsum()[chosen] - counts, counts)]
        return Shapes(runs, counts, self.peaks[chosen])

    def totals(self, by_run: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_run, self.run_counts.cumsum() - self.run_counts)


def resemblance(segments: Shapes, templates: Shapes, tolerance_rows: float) -> np.ndarray:
    """(segment, template): the best Jaccard index over nine alignments (eqs. 4.4 and 4.5)."""
    result = np.zeros((len(segments), len(templates)))
    sizes = segments.totals(segments.runs[:, 2] - segments.runs[:, 1])
    for number in range(len(templates)):
        template = templates.take(np.array([number]))
        # With running sums along the template's rows, a run's overlap is two look-ups.
        corner = template.runs[:, :2].min(axis=0) - 1
        sums = np.zeros((template.runs[:, 0].max() + 2, template.runs[:, 2].max()) - corner, int)
        for row, first, stop in (template.runs - corner[[0, 1, 1]]).tolist():
            sums[row, first:stop] = 1
        sums, size = sums.cumsum(axis=1), sums.sum()

        shifts = template.peaks[0] - segments.peaks[:, :, None]
        near = np.abs(shifts[..., 0]) < tolerance_rows
        segment = near.nonzero()[0]
        moved = segments.take(segment)
        runs = moved.runs + (shifts[near] - corner)[:, [0, 1, 1]].repeat(moved.run_counts, axis=0)
        rows = runs[:, 0].clip(0, len(sums) - 1)
        before, after = (runs[:, 1:] - 1).clip(0, sums.shape[1] - 1).T
        shared = moved.totals(sums[rows, after] - sums[rows, before])
        np.maximum.at(result[:, number], segment, shared / (sizes[segment] + size - shared))
    return result
