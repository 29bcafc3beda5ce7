"""What the kernels ask of a metric."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from skclimb._climb.target import Target

RowIndex = slice | np.ndarray


class Metric(ABC):
    """A loss bound to one target. Its score, where greater is better, is `optimum - loss`."""

    optimum = 0.0
    additive = True  # `sums` may be given a run of rows, and the runs' sums added up
    continuous = True  # rounding in a blend cannot make the loss jump
    thread_safe = True

    def __init__(self, target: Target) -> None:
        self.target = target
        self.total_weight = target.total_weight

    @abstractmethod
    def sums(self, blends: np.ndarray, rows: RowIndex) -> np.ndarray:
        """Reduce (blends, width, rows), which may be overwritten, to (blends, any)."""

    def finish(self, sums: np.ndarray) -> np.ndarray:
        """One loss per blend, from the sums over all rows."""
        return np.add.reduce(sums, axis=-1) / (self.total_weight * sums.shape[-1])

    def check(self) -> None:  # noqa: B027 (most metrics take any target)
        """Raise a ValueError if the metric is undefined for this target."""

    def loss(self, blend: np.ndarray) -> float:
        """The loss of one blend, of shape (width, rows), which may be overwritten."""
        return float(self.finish(self.sums(blend[None], slice(None)))[0])

    def _add_up(self, losses: np.ndarray, rows: RowIndex) -> np.ndarray:
        """The weighted sum along the last axis."""
        if self.target.weights is None:
            return np.add.reduce(losses, axis=-1)
        return dot(losses, self.target.weights[rows])


class SlopedMetric(Metric):
    """A metric with a gradient, by which moves can be sifted before they are scored."""

    @abstractmethod
    def gradient(self, blend: np.ndarray) -> np.ndarray:
        """The loss's derivative by each cell of a blend of shape (width, rows)."""

    def _averaged(self, derivatives: np.ndarray) -> np.ndarray:
        """Turn derivatives of each cell's own loss, in place, into those of the mean loss."""
        if self.target.weights is not None:
            derivatives *= self.target.weights
        derivatives /= self.total_weight * len(derivatives)
        return derivatives


class CentredMetric(SlopedMetric):
    """A loss of the blend less some `origin`, which can be read off a sum without dividing it."""

    #: (width, rows)
    origin: np.ndarray

    @abstractmethod
    def centred_sums(self, differences: np.ndarray, sizes: Any, rows: RowIndex) -> np.ndarray:
        """As `sums`, of `sizes * (blends - origin)`. `sizes` is 1, or of shape (blends, 1)."""

    @abstractmethod
    def centred_gradient(self, differences: np.ndarray, size: int) -> np.ndarray:
        """As `gradient`, from `size * (blend - origin)`, which is not changed."""

    def gradient(self, blend: np.ndarray) -> np.ndarray:
        return self.centred_gradient(blend - self.origin, 1)

    def sums(self, blends: np.ndarray, rows: RowIndex) -> np.ndarray:
        blends -= self.origin[:, rows]
        return self.centred_sums(blends, 1, rows)


def dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Along the last axis. BLAS would round differently with each number of threads."""
    return np.einsum("...i,...i->...", left, right)
