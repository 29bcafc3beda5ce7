"""Functions of the mean squared error of each output."""

import numpy as np

from skclimb._climb.metrics.base import RowIndex, SlopedMetric, dot
from skclimb._climb.target import Target


class SquaredError(SlopedMetric):
    """MSE, RMSE, MSLE and RMSLE."""

    def __init__(self, target: Target, *, root: bool = False, log: bool = False) -> None:
        super().__init__(target)
        self.root, self.log = root, log
        self.truth = target.values
        if log:
            with np.errstate(invalid="ignore", divide="ignore"):  # `check` says it better
                self.truth = np.log1p(target.values)

    def check(self) -> None:
        if not np.isfinite(self.truth).all():
            raise ValueError("A squared-log error needs y > -1. Choose another scoring.")

    def sums(self, blends: np.ndarray, rows: RowIndex) -> np.ndarray:
        if self.log:
            np.log1p(blends, out=blends)
        blends -= self.truth[:, rows]
        if self.target.weights is None:
            return dot(blends, blends)
        return self._add_up(np.square(blends, out=blends), rows)

    def finish(self, sums: np.ndarray) -> np.ndarray:
        errors = sums / self.total_weight
        if self.root:
            np.sqrt(errors, out=errors)
        return errors[:, 0] if errors.shape[1] == 1 else errors.mean(axis=1)

    def gradient(self, blend: np.ndarray) -> np.ndarray:
        residuals = (np.log1p(blend) if self.log else blend) - self.truth
        errors = self._add_up(np.square(residuals), slice(None)) / self.total_weight
        residuals *= 2 * self._rates(errors)[:, None]
        if self.log:
            residuals /= 1 + blend
        return self._averaged(residuals)

    def _rates(self, errors: np.ndarray) -> np.ndarray:
        """How fast each output's loss grows with its mean squared error."""
        return 0.5 / np.sqrt(errors.clip(min=1e-300)) if self.root else np.ones_like(errors)


class R2(SquaredError):
    optimum = 1.0

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        means = np.average(self.truth, axis=1, weights=target.weights, keepdims=True)
        variances = np.average(np.square(self.truth - means), axis=1, weights=target.weights)
        self._constant = variances == 0
        self._precisions = 1 / np.where(self._constant, np.inf, variances)

    def finish(self, sums: np.ndarray) -> np.ndarray:
        # As in scikit-learn, a constant output scores 1 if it is met exactly and 0 if not.
        shares = np.where(self._constant, sums > 0, sums * (self._precisions / self.total_weight))
        return np.add.reduce(shares, axis=1) / shares.shape[1]

    def _rates(self, errors: np.ndarray) -> np.ndarray:
        return self._precisions


class Brier(SquaredError):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.truth = target.indicators()

    def finish(self, sums: np.ndarray) -> np.ndarray:
        return np.add.reduce(sums, axis=1) / (self.total_weight * len(self.target.values))

    def _rates(self, errors: np.ndarray) -> np.ndarray:
        return np.full_like(errors, len(errors) / len(self.target.values))
