"""The mean NDCG of queries."""

import numpy as np

from skclimb._climb.metrics.base import Metric, RowIndex
from skclimb._climb.target import Target
from skclimb._queries import Ndcg


class MeanNdcg(Metric):
    optimum = 1.0
    additive = continuous = False

    def __init__(self, target: Target, k: int | None = None) -> None:
        super().__init__(target)
        self._ndcg = Ndcg(target.values[0], target.queries, target.weights, k)

    def sums(self, blends: np.ndarray, rows: RowIndex) -> np.ndarray:
        return np.array([[1 - self._ndcg(blend[0])] for blend in blends])

    def finish(self, sums: np.ndarray) -> np.ndarray:
        return sums[:, 0]
