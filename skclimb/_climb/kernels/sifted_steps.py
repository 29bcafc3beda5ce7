"""Score only the steps that could win.

The loss after a step of length t is `loss + t * slope + t**2 * curvature`. One product with
the gradient gives every slope. A step's curvature is learnt whenever it is scored, and trusted
less the further the blend has moved since. Steps are scored, most promising first, until no
estimate is within reach of the best exact loss. That reach is set by how wrong the estimates
have lately been, so on a rough metric the sieve opens up to all steps.
"""

import numpy as np

from skclimb._climb.blender import Blender
from skclimb._climb.kernels.rows import RowKernel
from skclimb._climb.metrics.base import SlopedMetric
from skclimb._climb.predictions import Predictions
from skclimb._threads import Threads

_FIRST_BATCH = 2  # fixed, so that the same steps are scored on any number of threads
_FEW_CHANGES = 0.03  # beyond this share, reading every row in order is faster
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
        self._curvatures = np.full(2 * self.n_members, np.nan)
        self._learnt_at = np.zeros(2 * self.n_members, dtype=np.intp)
        self._visits: list[np.ndarray] = []  # the counts from which steps were scored
        self._reach = 0.0
        self._gradient: np.ndarray = np.zeros(self._sum.size, dtype=self._values.dtype)
        self._products: np.ndarray = np.zeros(self.n_members)

    def step_losses(self, counts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        signs = self.step_signs[steps]
        lengths = signs / (counts.sum() + signs)
        with np.errstate(all="ignore"):
            loss, slopes = self._loss_and_slopes(counts)
            linear = loss + lengths * slopes[self.step_members[steps]]
            estimates = linear + lengths**2 * self._least_curvatures(counts, steps)
        estimates[~np.isfinite(estimates)] = -np.inf

        losses, best, error = estimates.copy(), np.inf, 0.0
        waiting, size = np.argsort(estimates, kind="stable"), _FIRST_BATCH
        while len(waiting):
            batch, waiting = waiting[:size], waiting[size:]
            exact = losses[batch] = self.losses(counts, steps[batch, None])
            with np.errstate(all="ignore"):
                self._curvatures[steps[batch]] = (exact - linear[batch]) / lengths[batch] ** 2
                error = np.fmax.reduce(estimates[batch] - exact, initial=error)
            self._learnt_at[steps[batch]] = len(self._visits) - 1
            best = min(best, exact.min())
            waiting = waiting[
                estimates[waiting] <= best + max(error, self._reach * lengths[0] ** 2)
            ]
            size += _FIRST_BATCH
        self._reach = max(error / lengths[0] ** 2, _MEMORY * self._reach)
        return losses

    def _loss_and_slopes(self, counts: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and its slope towards each member."""
        self._move_to(counts)
        total = counts.sum()
        average = self._sum / total
        blend = average if self._blender.is_average else self._blender.leave(average.copy())
        gradient = self._blender.pull_back(self._metric.gradient(blend), average, blend)
        products = self._products_with(gradient.ravel().astype(self._values.dtype, copy=False))
        return self._metric.loss(blend), products - products @ counts / total

    def _products_with(self, gradient: np.ndarray) -> np.ndarray:
        """An absolute error's gradient changes only where a sign flips, so few rows are read."""
        values = self._values.reshape(self.n_members, -1)
        changed = gradient != self._gradient
        if np.count_nonzero(changed) < _FEW_CHANGES * len(gradient):
            cells = np.flatnonzero(changed)
            self._products += values.take(cells, axis=1) @ (gradient[cells] - self._gradient[cells])
        else:
            groups = [values[first : first + 8] for first in range(0, len(values), 8)]
            products = self._scorers.map(lambda group: np.dot(group, gradient), groups)
            self._products = np.concatenate(products, dtype=np.float64)
        self._gradient = gradient
        return self._products

    def _least_curvatures(self, counts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Curvature is a squared distance from the blend, which may since have come closer."""
        self._visits.append(counts)
        visits, which = np.unique(self._learnt_at[steps], return_inverse=True)
        then = np.array([self._visits[visit] / self._visits[visit].sum() for visit in visits])
        moved = abs(then - counts / counts.sum()).sum(axis=1) / 2
        doubt = 1 - np.square(1 - moved.clip(max=1))
        curvatures = self._curvatures[steps]
        return curvatures - abs(curvatures) * doubt[which]
