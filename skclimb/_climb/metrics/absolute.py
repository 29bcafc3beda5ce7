"""MAE and MAPE."""

import numpy as np

from skclimb._climb.blender import EPS
from skclimb._climb.metrics.base import RowIndex, SlopedMetric
from skclimb._climb.target import Target


class AbsoluteError(SlopedMetric):
    def __init__(self, target: Target, *, relative: bool = False) -> None:
        super().__init__(target)
        self._scales = 1 / np.maximum(abs(target.values), EPS) if relative else None

    def sums(self, blends: np.ndarray, rows: RowIndex) -> np.ndarray:
        blends -= self.target.values[:, rows]
        np.abs(blends, out=blends)
        if self._scales is not None:
            blends *= self._scales[:, rows]
        return self._add_up(blends, rows)

    def gradient(self, blend: np.ndarray) -> np.ndarray:
        residuals = blend - self.target.values
        scales = 1.0 if self._scales is None else self._scales
        return self._averaged(np.copysign(scales, residuals, out=residuals))
