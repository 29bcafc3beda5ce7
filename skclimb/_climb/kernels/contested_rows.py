"""Accuracy, exactly, from just the rows whose predicted class one more copy could change."""

from functools import cached_property

import numpy as np

from skclimb._climb.kernels.rows import RowKernel

_SLACK = 1e-9  # far above the rounding of a sum of probabilities
_MAX_CONTESTED = 0.2  # gathering a larger share of the rows is slower than reading them all
_GATHERED_CELLS = 2**17


class ContestedKernel(RowKernel):
    """For plain averages of probabilities."""

    retries = 12

    def step_losses(self, counts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        self._move_to(counts)
        total = counts.sum() + 1
        least, most = self._extremes
        lowest, highest = self._sum + least, self._sum + most
        if len(lowest) == 1:
            contested = (lowest[0] < total / 2 + _SLACK) & (highest[0] > total / 2 - _SLACK)
        else:
            rivals = highest > lowest.max(axis=0) - _SLACK
            contested = rivals.sum(axis=0, dtype=np.min_scalar_type(len(rivals))) > 1
        rows = np.flatnonzero(contested)
        if len(rows) > _MAX_CONTESTED * len(contested):
            return super().step_losses(counts, steps)

        # Any member gives the other rows their class; the lowest values stand in for one.
        lowest /= total
        sums = self._metric.sums(lowest[None], slice(None))
        sums = sums - self._metric.sums(lowest[None, :, rows], rows)
        run = max(1, _GATHERED_CELLS // (self.n_members * len(lowest)))
        for start in range(0, max(len(rows), 1), run):
            some = rows[start : start + run]
            blends = self._values.take(some, axis=2) + self._sum.take(some, axis=1)
            blends /= total
            sums = sums + self._metric.sums(blends, some)
        return self._metric.finish(sums[steps])

    @cached_property
    def _extremes(self) -> tuple[np.ndarray, np.ndarray]:
        return self._values.min(axis=0), self._values.max(axis=0)
