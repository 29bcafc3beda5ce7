"""Score only the steps that could win.

The loss after a step of length t is `loss + t * slope + t**2 * curvature`. One product with
the gradient gives every slope. A curvature is the member's squared distance from the blend, times
a factor that is learnt whenever the step is scored. Steps are scored, most promising first, until
no estimate is within reach of the best exact loss. That reach is set by how wrong the estimates
have lately been, so on a rough metric the sieve opens up to all steps.
"""

import numpy as np

from skclimb._climb.blender import Blender
from skclimb._climb.kernels.rows import RowKernel
from skclimb._climb.metrics.base import SlopedMetric, dot
from skclimb._climb.metrics.likelihood import LogLoss
from skclimb._climb.predictions import Predictions
from skclimb._threads import Threads

_LEAST_BATCH = 2  # fixed, so that the same steps are scored on any number of threads
_FEW_CHANGES = 0.03  # beyond this share, reading every row in order is faster
_SAMPLED_CELLS = 2000  # of each member, for its distance
_ROUNDING = 1e-9
_MEMORY = 0.8  # the share of the estimates' worst error that carries over to the next move


def worth_sifting(predictions: Predictions, metric: SlopedMetric) -> bool:
    n_members, n_rows = len(predictions.members), predictions.n_rows
    if metric.continuous:
        return n_members > 8 and n_members * n_rows > 500_000
    return n_members > 8 and n_rows >= 20_000  # fewer make the loss too rough


class SiftingKernel(RowKernel):
    _metric: SlopedMetric

    def __init__(
        self, predictions: Predictions, metric: SlopedMetric, blender: Blender, threads: Threads
    ) -> None:
        super().__init__(predictions, metric, blender, threads)
        self._factors = np.full(2 * self.n_members, np.nan)
        self._reach = 0.0
        self._latest: dict[bytes, float] = {}  # the loss of the blend that is likely to come next
        # Slopes are only estimates, and 32 bits of a probability are read twice as fast.
        dtype = np.dtype(np.float32) if isinstance(metric, LogLoss) else self._values.dtype
        self._rough = self._values.reshape(self.n_members, -1).astype(dtype, copy=False)
        self._sample = self._rough[:, :: max(self._sum.size // _SAMPLED_CELLS, 10)].astype(float)
        self._sample -= np.median(self._sample, axis=0)  # what the members share would cancel
        self._squares = dot(self._sample, self._sample)
        self._gradient: np.ndarray = np.zeros(self._sum.size, dtype=dtype)
        self._products: np.ndarray = np.zeros(self.n_members)

    def step_losses(self, counts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        signs = self.step_signs[steps]
        lengths = signs / (counts.sum() + signs)
        with np.errstate(all="ignore"):
            loss, slopes = self._loss_and_slopes(counts)
            linear = loss + lengths * slopes[self.step_members[steps]]
            bends = lengths**2 * self._squared_distances(counts)[self.step_members[steps]]
            estimates = linear + bends * self._factors[steps]
        estimates[~np.isfinite(estimates)] = -np.inf

        losses, best, error = estimates.copy(), np.inf, 0.0
        waiting = np.argsort(estimates, kind="stable")
        while len(waiting):
            size = max(_LEAST_BATCH, len(waiting) // 8 if best < np.inf else 0)
            batch, waiting = waiting[:size], waiting[size:]
            exact = losses[batch] = self.losses(counts, steps[batch, None])
            with np.errstate(all="ignore"):
                self._factors[steps[batch]] = (exact - linear[batch]) / bends[batch]
                error = np.fmax.reduce(estimates[batch] - exact, initial=error)
            best = min(best, exact.min())
            waiting = waiting[
                estimates[waiting] <= best + max(error, self._reach * lengths[0] ** 2)
            ]
        self._reach = max(error / lengths[0] ** 2, _MEMORY * self._reach)
        step, after = steps[losses.argmin()], counts.copy()
        after[self.step_members[step]] += self.step_signs[step]
        self._latest = {after.tobytes(): float(best)}
        return losses

    def _loss_and_slopes(self, counts: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and its slope towards each member."""
        self._move_to(counts)
        total = counts.sum()
        if self._centred is not None:
            gradient = self._centred.centred_gradient(self._sum, total)
        else:
            average = self._sum * (1 / total)
            blend = average if self._blender.is_average else self._blender.leave(average.copy())
            gradient = self._blender.pull_back(self._metric.gradient(blend), average, blend)
        products = self._products_with(gradient.ravel().astype(self._rough.dtype, copy=False))
        loss = self._latest.get(counts.tobytes()) or self._loss_of(self._sum.copy(), total)
        return loss, products - products @ counts / total

    def _products_with(self, gradient: np.ndarray) -> np.ndarray:
        """An absolute error's gradient changes only where a sign flips, so few rows are read."""
        values, changed = self._rough, gradient != self._gradient
        if np.count_nonzero(changed) < _FEW_CHANGES * len(gradient):
            cells = np.flatnonzero(changed)
            self._products += values.take(cells, axis=1) @ (gradient[cells] - self._gradient[cells])
        else:
            groups = [values[first : first + 8] for first in range(0, len(values), 8)]
            products = self._scorers.map(lambda group: np.dot(group, gradient), groups)
            self._products = np.concatenate(products, dtype=np.float64)
        self._gradient = gradient
        return self._products

    def _squared_distances(self, counts: np.ndarray) -> np.ndarray:
        weights = counts / counts.sum()
        products = self._sample @ (weights @ self._sample)
        distances = self._squares - 2 * products + products @ weights
        # Rounding is no distance: a factor learnt from it would be any number.
        return distances * (distances > _ROUNDING * self._squares)
