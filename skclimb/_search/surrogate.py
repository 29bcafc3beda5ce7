"""A smooth guess at how good each position of a space is, from noisy screening runs."""

from __future__ import annotations

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern

#: The distance over which scores stay alike, for a cube of one side. Forty noisy runs cannot
#: tell this, or the noise, better than these constants do.
SMOOTHNESS = 0.53
#: The variance of a run's noise, as a share of that of all the scores.
NOISE = 0.2
#: Runs whose samples differ by this many doublings are as unlike as those at that distance.
DOUBLINGS = 6
#: What is expected to be lost, in SDs of the scores, a side's length away from the first start.
DISTANCE_LOSS = 1.2
#: What a position must gain, in SDs of the scores, to be worth e times the work.
PRICE = 0.6
_IGNORED = 1e9


class Surrogate:
    """A Gaussian process of the scores, in their SDs and less a price for the work."""

    def __init__(
        self,
        positions: np.ndarray,
        scores: np.ndarray,
        costs: np.ndarray,
        n_rows: np.ndarray,
        start: np.ndarray,
        hidden_gains: np.ndarray,
    ) -> None:
        """`n_rows` are the runs' training rows. Guesses are for the most of them."""
        self._start, self._hidden_gains = start, hidden_gains
        gains = _standardized(_centred(scores, n_rows)) - PRICE * _centred(np.log(costs), n_rows)
        n_sides = positions.shape[1]
        likeness = Matern([*[SMOOTHNESS * n_sides**0.5] * n_sides, DOUBLINGS], nu=2.5)
        offset_by_sample = 3 * RBF([*[_IGNORED] * n_sides, 1e-3])
        self._process = GaussianProcessRegressor(
            likeness + offset_by_sample, alpha=NOISE, optimizer=None
        ).fit(np.column_stack([positions, np.log2(n_rows)]), gains - self._prior(positions))
        self._size = np.log2(n_rows.max())

    def merit(self, positions: np.ndarray) -> np.ndarray:
        sized = np.column_stack([positions, np.full(len(positions), self._size)])
        screened = self._process.predict(sized) + self._prior(positions)
        return screened + positions @ self._hidden_gains

    def _prior(self, positions: np.ndarray) -> np.ndarray:
        return -DISTANCE_LOSS * ((positions - self._start) ** 2).sum(axis=1)


def _centred(values: np.ndarray, n_rows: np.ndarray) -> np.ndarray:
    """Take out what is due to the size of the sample."""
    medians = {size: np.median(values[n_rows == size]) for size in set(n_rows)}
    return values - np.array([medians[size] for size in n_rows])


def _standardized(values: np.ndarray) -> np.ndarray:
    # A run that diverged would flatten the differences between all the others.
    typical = np.median(np.abs(values)) or np.inf
    values = np.maximum(values, -8 * typical)
    return values / (values.std() or 1)
