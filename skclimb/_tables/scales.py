"""Bringing columns of numbers to one scale, whatever their units and tails."""

import numpy as np

from skclimb._tables.encoding import LARGEST

#: Values stay nearly linear up to this many typical distances from the median.
_LINEAR_RANGE = 3
_MOST_ROWS = 50_000


def learn_scales(matrix: np.ndarray) -> np.ndarray:
    """Return four rows: each column's least and greatest value, its median and its unit."""
    scales = np.tile([[0.0], [0.0], [0.0], [1.0]], matrix.shape[1])
    for scale, column in zip(scales.T, matrix.T, strict=True):
        known = column[abs(column) < LARGEST].astype(float)
        if len(known):
            sample = known[:: len(known) // _MOST_ROWS + 1]
            median = np.median(sample)
            # Of the values that differ, so that flags and mostly empty columns have a unit too.
            distances = abs(sample[sample != median] - median)
            unit = np.median(distances) if len(distances) else np.ptp(known) or 1
            scale[:] = known.min(), known.max(), median, _LINEAR_RANGE * unit
    return scales


def squash(matrix: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return values within the range learnt: linear near the median, logarithmic in the tails."""
    least, greatest, median, unit = scales
    squashed = np.empty_like(matrix)
    # In blocks, since only 64 bits hold every quotient.
    for start in range(0, len(matrix), _MOST_ROWS):
        rows = slice(start, start + _MOST_ROWS)
        squashed[rows] = 2 * np.arcsinh((np.clip(matrix[rows], least, greatest) - median) / unit)
    return squashed
