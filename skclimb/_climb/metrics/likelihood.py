"""Log loss, and Poisson and gamma deviance."""

from typing import Any

import numpy as np
from scipy.special import xlogy

from skclimb._climb.blender import EPS
from skclimb._climb.metrics.base import CentredMetric, RowIndex, SlopedMetric
from skclimb._climb.target import Target

_FACTORS = 16  # EPS ** 16 is still a normal float64


class LogLoss(CentredMetric):
    """Of several classes, a blend may hold all, or just each row's own. Labels count equally."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        # |blend - this| is the probability of the row's own class.
        self.origin = np.zeros((1, target.n_rows)) if target.is_multiclass else 1.0 - target.values

    def sums(self, blends: np.ndarray, rows: RowIndex) -> np.ndarray:
        if blends.shape[1] > len(self.origin):
            blends = np.take_along_axis(blends, self.target.values[None, :, rows], axis=1)
        return super().sums(blends, rows)

    def centred_sums(self, differences: np.ndarray, sizes: Any, rows: RowIndex) -> np.ndarray:
        own, sizes = np.abs(differences, out=differences), np.reshape(sizes, (-1, 1, 1)) * 1.0
        if not own.min(initial=np.inf) > EPS * sizes.max():  # quicker to ask than to do
            np.maximum(own, EPS * sizes, out=own)
        if self.target.weights is None:
            # A logarithm costs as much as a dozen multiplications, so take it of products.
            whole = own.shape[-1] // _FACTORS * _FACTORS
            factors = own[..., :whole].reshape(*own.shape[:2], _FACTORS, -1)
            products = np.multiply.reduce(factors, 2) / sizes**_FACTORS
            own = np.concatenate([products, own[..., whole:] / sizes], axis=-1)
        else:
            own /= sizes
        return -self._add_up(np.log(own, out=own), rows)

    def centred_gradient(self, differences: np.ndarray, size: int) -> np.ndarray:
        n_classes = len(differences) // len(self.origin)
        derivatives = -n_classes * size / differences
        derivatives[(differences <= EPS * size) & (differences >= -EPS * size)] = 0  # clipped
        if n_classes > 1:
            derivatives *= self.target.indicators()
        return self._averaged(derivatives)


class PoissonDeviance(SlopedMetric):
    """Infinite for a blend that is not positive everywhere, as is the gamma deviance."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._offsets = xlogy(target.values, target.values) - target.values

    def check(self) -> None:
        if self.target.values.min() < 0:
            raise ValueError("Poisson deviance needs y >= 0. Choose another scoring.")

    def sums(self, blends: np.ndarray, rows: RowIndex) -> np.ndarray:
        logs = np.log(blends)
        logs *= self.target.values[:, rows]
        blends -= logs
        blends += self._offsets[:, rows]
        return 2 * self._add_up(blends, rows)

    def gradient(self, blend: np.ndarray) -> np.ndarray:
        return self._averaged(2 - 2 * self.target.values / blend)


class GammaDeviance(SlopedMetric):
    def check(self) -> None:
        if self.target.values.min() <= 0:
            raise ValueError("Gamma deviance needs y > 0. Choose another scoring.")

    def sums(self, blends: np.ndarray, rows: RowIndex) -> np.ndarray:
        ratios = np.divide(self.target.values[:, rows], blends, out=blends)
        logs = np.log(ratios)
        ratios -= 1
        ratios -= logs
        return 2 * self._add_up(ratios, rows)

    def gradient(self, blend: np.ndarray) -> np.ndarray:
        return self._averaged(2 * (1 - self.target.values / blend) / blend)
