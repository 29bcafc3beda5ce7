"""Sifting for a scorer of which nothing is known: steps far behind the best sit out a while.

A step rests until it could have caught up, were it gaining twice as fast as any step lately has.
On a rough metric some step always gains fast, so few rest; on one that moves in jumps, none.
On 20,000 rows, a climb of 20 to 40 members under a smooth scorer takes 12% to 28% less time.
"""

from collections import deque

import numpy as np

from skclimb._climb.blender import Blender
from skclimb._climb.kernels.rows import RowKernel
from skclimb._climb.metrics.base import Metric
from skclimb._climb.predictions import Predictions
from skclimb._threads import Threads

MIN_ROWS = 5000  # fewer make any metric rough, and scoring cheap
_WATCHED_MOVES = 5
_LONGEST_REST = 8
_CAUTION = 2


class RestingKernel(RowKernel):
    def __init__(
        self, predictions: Predictions, metric: Metric, blender: Blender, threads: Threads
    ):
        super().__init__(predictions, metric, blender, threads)
        self._lags = np.full(2 * self.n_members, np.nan)  # behind the best, times the blend's size
        self._ages = np.zeros(2 * self.n_members)
        self._gains: deque[float] = deque(maxlen=_WATCHED_MOVES)
        self._last = self._counts
        self._jumps = False

    def step_losses(self, counts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        if self._jumps:
            return super().step_losses(counts, steps)
        if abs(counts - self._last).sum() != 1:  # another route: what was seen no longer holds
            self._lags[:] = np.nan
            self._gains.clear()
        self._last = counts
        self._ages += 1
        lags, ages = self._lags[steps], self._ages[steps]
        resting = np.zeros(len(steps), dtype=bool)
        if len(self._gains) == _WATCHED_MOVES and max(self._gains) > 0:
            resting = (lags > _CAUTION * max(self._gains) * ages) & (ages <= _LONGEST_REST)
            resting[lags.argmin()] = False
        scored = steps[~resting]
        exact = self.losses(counts, scored[:, None])
        alone = self.member_losses[self.step_members[scored]]
        self._jumps = len(set(exact)) < len(set(alone))  # different members tie
        with np.errstate(invalid="ignore"):
            self._lags[scored] = (exact - exact.min()) * counts.sum()
            gains = (lags - self._lags[steps]) / ages
        self._gains.append(gains[np.isfinite(gains)].max(initial=0))
        self._ages[scored] = 0
        losses = exact.min() + self._lags[steps] / counts.sum()
        losses[~resting] = exact
        return losses
