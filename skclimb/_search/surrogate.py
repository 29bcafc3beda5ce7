"""A smooth guess at how good each position of a space is, from noisy screening runs."""

from collections.abc import Sequence

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern

from skclimb._search.candidate import Screening
from skclimb._search.forecast import screening_cost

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
#: What training in full gains a run that took one unit of rate x rounds to peak, in SDs of the
#: scores. As in the forecast, quick peaks are the mark of noisy trees, which a low rate averages.
PEAK_CREDIT, MOST_PEAK_CREDIT = 5, 1.5
#: A sample favours small trees. What the largest gain on the smallest, in SDs of the scores, for
#: each unseen doubling from the largest sample to all rows.
GROWTH_GAIN = 0.8
#: A sample that is so many doublings short of all rows did not measurably mislead.
HARMLESS_DOUBLINGS = 1.4
_IGNORED = 1e9


class Surrogate:
    """A Gaussian process of the scores, in their SDs and less a price for the work."""

    def __init__(
        self,
        positions: np.ndarray,
        runs: Sequence[Screening],
        groups: np.ndarray,
        start: np.ndarray,
        is_tree_size: np.ndarray,
        n_rows: int,
    ) -> None:
        """Runs are compared within `groups`, which count from 0. Guesses are for `n_rows`.

        `is_tree_size` marks the sides that more rows would raise.
        """
        self._start = start
        scores = _standardized(_centred(np.array([run.score for run in runs]), groups))
        costs = _centred(np.log([screening_cost(run) for run in runs]), groups)
        sizes = np.log2([run.n_rows for run in runs])
        self._size = sizes.max()
        self._growth_gains = GROWTH_GAIN * unseen_doublings(runs, n_rows) * is_tree_size

        n_sides = positions.shape[1]
        likeness = Matern([*[SMOOTHNESS * n_sides**0.5] * n_sides, DOUBLINGS, _IGNORED], nu=2.5)
        offset_by_group = 3 * RBF([*[_IGNORED] * (n_sides + 1), 1e-3])
        self._process = GaussianProcessRegressor(
            likeness + offset_by_group, alpha=NOISE, optimizer=None
        ).fit(
            np.column_stack([positions, sizes, groups]),
            scores + _peak_credits(runs, scores, groups) - PRICE * costs - self._prior(positions),
        )

    def merit(self, positions: np.ndarray) -> np.ndarray:
        in_no_group = np.tile([self._size, -1], (len(positions), 1))
        screened = self._process.predict(np.hstack([positions, in_no_group]))
        return screened + self._prior(positions) + positions @ self._growth_gains

    def _prior(self, positions: np.ndarray) -> np.ndarray:
        return -DISTANCE_LOSS * ((positions - self._start) ** 2).sum(axis=1)


def unseen_doublings(runs: Sequence[Screening], n_rows: int) -> float:
    """Return how far the largest sample falls short of `n_rows`, beyond what is harmless."""
    return max(np.log2(n_rows / max(run.n_rows for run in runs)) - HARMLESS_DOUBLINGS, 0)


def _peak_credits(runs: Sequence[Screening], scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    credits = PEAK_CREDIT * _centred(np.array([run.reach**-0.5 for run in runs]), groups)
    # A run that learns nothing peaks at once too, and must not pass for a good one.
    has_learnt = np.array([run.result.n_rounds > 1 for run in runs]) & (scores > -MOST_PEAK_CREDIT)
    return np.clip(credits, -MOST_PEAK_CREDIT, MOST_PEAK_CREDIT * has_learnt)


def _centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    medians = np.array([np.median(values[groups == group]) for group in range(groups.max() + 1)])
    return values - medians[groups]


def _standardized(values: np.ndarray) -> np.ndarray:
    # A run that diverged would flatten the differences between all the others.
    typical = np.median(np.abs(values)) or np.inf
    values = np.maximum(values, -8 * typical)
    return values / (values.std() or 1)
