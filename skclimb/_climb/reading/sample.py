"""Some rows of a ready-made table beside y, so that checks cost the same on any number of rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skclimb._climb.predictions import Predictions, sum_slack

GLANCE = 256  # rows enough to clear nearly every honest column


@dataclass(frozen=True)
class Sample:
    """Columns are numbered through the table, member by member. Any value may be NaN."""

    predictions: Predictions
    y: np.ndarray
    rows: np.ndarray  # ascending

    def draw(self, size: int) -> Sample:
        """The same rows every time, but no stride, which could keep step with the folds."""
        if size >= len(self.rows):
            return self
        chosen = np.random.default_rng(0).choice(len(self.rows), size, replace=False)
        return Sample(self.predictions, self.y, self.rows[np.sort(chosen)])

    def whole_column(self, index: int) -> np.ndarray:
        """On all of the table's rows."""
        member, part = divmod(index, self.predictions.width)
        values = self.predictions.members[member]
        return values if values.ndim == 1 else values[:, part]

    def column(self, index: int) -> np.ndarray:
        return self.whole_column(index)[self.rows].astype(np.float64, copy=False)

    @cached_property
    def columns(self) -> np.ndarray:
        """(columns, rows): a copy, so for small samples only."""
        blocks = [block for _, block in self.predictions.take(self.rows).blocks()]
        return np.concatenate(blocks, axis=2, dtype=np.float64).reshape(-1, len(self.rows))

    @cached_property
    def truth(self) -> np.ndarray:
        """(outputs, rows): y's numbers, or its labels numbered in sorted order."""
        values = self.y[self.rows].reshape(len(self.rows), -1).T
        try:
            return values.astype(np.float64)
        except TypeError, ValueError:
            texts = [str(label) for label in values.flat]
            return np.unique(texts, return_inverse=True)[1].reshape(values.shape).astype(np.float64)


def are_class_probabilities(columns: np.ndarray) -> bool:
    """Whether (classes, rows) vary within [0, 1] and sum to 1, as far as a file's rounding lets."""
    columns = columns[:, np.isfinite(columns).all(axis=0)]
    return bool(
        len(columns) > 1
        and (columns != columns[:, :1]).any()
        and columns.min() >= 0
        and abs(columns.sum(axis=0) - 1).max() <= sum_slack(len(columns))
    )


def correlations(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Of (rows,) with each of (others, rows). Missing values and constants count for nothing."""
    return _standardised(others) @ _standardised(values[None])[0]


def _standardised(columns: np.ndarray) -> np.ndarray:
    known = np.isfinite(columns)
    means = columns.sum(axis=1, where=known, keepdims=True) / known.sum(axis=1, keepdims=True)
    centred = np.where(known, columns - means, 0)
    return np.nan_to_num(centred / np.linalg.norm(centred, axis=1, keepdims=True))
