"""Accuracy of the most probable class. A tie goes to the first class, as in scikit-learn."""

import numpy as np

from skclimb._climb.metrics.base import Metric, RowIndex


class Accuracy(Metric):
    optimum = 1.0
    continuous = False

    def sums(self, blends: np.ndarray, rows: RowIndex) -> np.ndarray:
        wrong = most_probable(blends) != self.target.values[0, rows]
        if self.target.weights is None and wrong.shape[1] > 1000:  # faster than a sum by axis
            return np.array([[np.count_nonzero(blend)] for blend in wrong], dtype=float)
        return self._add_up(wrong[:, None].astype(np.float64), rows)


def most_probable(blends: np.ndarray) -> np.ndarray:
    """The position of the predicted class, for probabilities of shape (..., width, rows)."""
    if blends.shape[-2] == 1:
        return (blends[..., 0, :] > 0.5).view(np.uint8)
    # argmax along a short axis is several times slower than counting the classes before the top.
    below = blends < blends.max(axis=-2, keepdims=True)
    before = below[..., 0, :]
    positions = before.astype(np.min_scalar_type(blends.shape[-2]))
    for column in range(1, blends.shape[-2] - 1):
        before &= below[..., column, :]
        positions += before
    return positions
