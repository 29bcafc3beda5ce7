"""Log loss, and Poisson and gamma deviance."""

import numpy as np
from scipy.special import xlogy

from skclimb._climb.blender import EPS
from skclimb._climb.metrics.base import RowIndex, SlopedMetric
from skclimb._climb.target import Target

_FACTORS = 16  # EPS ** 16 is still a normal float64


class LogLoss(SlopedMetric):
    """Of several classes, a blend may hold all, or just each row's own."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._codes = target.values[0]
        # With two classes, |blend - this| is the probability of the row's own class.
        self._wrong = 1.0 - self._codes if target.width == 1 else None

    def sums(self, blends: np.ndarray, rows: RowIndex) -> np.ndarray:
        if blends.shape[1] > 1:
            blends = np.take_along_axis(blends, self._codes[None, None, rows], axis=1)
        elif self._wrong is not None:
            blends -= self._wrong[rows]
            np.abs(blends, out=blends)
        np.maximum(blends, EPS, out=blends)
        if self.target.weights is not None:
            return -self._add_up(np.log(blends, out=blends), rows)
        # A logarithm costs as much as a dozen multiplications, so take it of products.
        whole = blends.shape[-1] // _FACTORS * _FACTORS
        factors = blends[..., :whole].reshape(len(blends), 1, _FACTORS, -1)
        products = np.concatenate([np.multiply.reduce(factors, 2), blends[..., whole:]], axis=-1)
        return -self._add_up(np.log(products, out=products), rows)

    def gradient(self, blend: np.ndarray) -> np.ndarray:
        derivatives = blend.copy() if self._wrong is None else blend - self._wrong
        derivatives[(derivatives <= EPS) & (derivatives >= -EPS)] = np.inf  # flat where clipped
        np.divide(-len(blend), derivatives, out=derivatives)
        if len(blend) > 1:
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
