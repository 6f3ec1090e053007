"""The 38 segment features of Briggs et al. (2012)."""

import numpy as np
from scipy import ndimage

from birdseg.baselines.energy import blur

COUNT = 38
DIRECTIONS = 16
LEAST_SQUARED_GRADIENT = 0.01
_REACH = 4  # of the blur and the Sobel filter together


def describe_all(spectrogram: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(segment, 38), for a map that numbers its segments from 1."""
    described = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        rows = slice(max(0, rows.start - _REACH), rows.stop + _REACH)
        mask = labels[rows, columns] == number
        described.append(_describe(spectrogram[rows, columns], mask, rows.start, len(labels)))
    return np.array(described).reshape(-1, COUNT)


def _describe(crop: np.ndarray, mask: np.ndarray, first_row: int, bins: int) -> np.ndarray:
    # The fast front end is negative below the noise, and a profile can't be.
    sound = np.where(mask, crop.clip(min=1e-9), 0).astype(float)
    height, duration = mask.shape
    by_frequency = _profile(sound.sum(axis=1), (first_row + np.arange(height)) / (bins - 1))
    by_time = _profile(sound.sum(axis=0), np.linspace(0, 1, duration))
    lowest, highest = first_row + np.flatnonzero(mask.any(axis=1))[[0, -1]]
    bandwidth, intensity = highest - lowest + 1, sound[mask]
    area, perimeter = len(intensity), _perimeter(mask)
    return np.concatenate(
        [
            np.column_stack([by_frequency, by_time]).ravel(),
            [intensity.mean(), intensity.std(), lowest, highest, bandwidth, duration, area],
            [perimeter, perimeter**2 / area, area / (bandwidth * duration)],
            _gradient_histogram(sound, mask),
        ]
    )


def _profile(sums: np.ndarray, positions: np.ndarray) -> list[float]:
    """Gini, mean, the second to fourth central moments, and the position of the peak."""
    shares = sums / sums.sum()
    mean = shares @ positions
    moments = shares @ np.vander(positions - mean, 5, increasing=True)[:, 2:]
    return [1 - shares @ shares, mean, *moments, positions[shares.argmax()]]


def _perimeter(mask: np.ndarray) -> int:
    """The 2 x 2 blocks that hold both mask and non-mask."""
    framed = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), np.uint8)
    framed[1:-1, 1:-1] = mask
    pairs = framed[1:] + framed[:-1]
    return int(np.count_nonzero((pairs[:, 1:] + pairs[:, :-1]) % 4))


def _gradient_histogram(sound: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Direction 0 points to later times, and direction 4 to higher frequencies."""
    blurred = blur(sound)
    up, later = (ndimage.sobel(blurred, axis, mode="nearest")[mask] for axis in (0, 1))
    strong = up**2 + later**2 >= LEAST_SQUARED_GRADIENT
    direction = np.rint(np.arctan2(up, later)[strong] * DIRECTIONS / (2 * np.pi)).astype(int)
    return np.bincount(direction % DIRECTIONS, minlength=DIRECTIONS) / max(1, strong.sum())
