"""MAE and MAPE."""

from functools import cached_property
from typing import Any

import numpy as np

from skclimb._climb.blender import EPS
from skclimb._climb.metrics.base import CentredMetric, RowIndex
from skclimb._climb.target import Target


class AbsoluteError(CentredMetric):
    def __init__(self, target: Target, *, relative: bool = False) -> None:
        super().__init__(target)
        self.origin = target.values
        self._scales = 1 / np.maximum(abs(target.values), EPS) if relative else None

    def centred_sums(self, differences: np.ndarray, sizes: Any, rows: RowIndex) -> np.ndarray:
        np.abs(differences, out=differences)
        if self._scales is not None:
            differences *= self._scales[:, rows]
        return self._add_up(differences, rows) / sizes

    def centred_gradient(self, differences: np.ndarray, size: int) -> np.ndarray:
        return np.copysign(self._slopes, differences)

    @cached_property
    def _slopes(self) -> np.ndarray:
        scales = np.ones_like(self.origin) if self._scales is None else self._scales.copy()
        return self._averaged(scales)
