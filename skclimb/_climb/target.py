"""The target and its weights, checked and laid out for the metrics."""

from dataclasses import dataclass, replace

import numpy as np

from skclimb._compat.scorers import takes_groups
from skclimb._queries import read_queries
from skclimb._targets import label_column, read_labels, read_numbers, read_weights, sorted_classes
from skclimb._typing import Column, Scoring


@dataclass(frozen=True)
class Target:
    """`values` is (outputs, rows): of float64, or of positions in `classes`."""

    values: np.ndarray
    classes: np.ndarray | None
    weights: np.ndarray | None
    #: Each row's query, for a metric that ranks within them.
    queries: np.ndarray | None = None

    @property
    def n_rows(self) -> int:
        return self.values.shape[1]

    @property
    def is_multiclass(self) -> bool:
        return self.classes is not None and len(self.classes) > 2

    @property
    def is_multilabel(self) -> bool:
        return self.classes is not None and len(self.values) > 1

    @property
    def width(self) -> int:
        """How many numbers a member must predict for a row."""
        return len(np.asarray(self.classes) if self.is_multiclass else self.values)

    @property
    def total_weight(self) -> float:
        return self.n_rows if self.weights is None else float(self.weights.sum())

    def indicators(self) -> np.ndarray:
        """(width, rows): True where the row has the class that the column predicts."""
        return self.values == (np.arange(self.width)[:, None] if self.is_multiclass else 1)

    def take(self, rows: np.ndarray) -> Target:
        weights = None if self.weights is None else self.weights[rows]
        queries = None if self.queries is None else self.queries[rows]
        return Target(self.values.take(rows, axis=1), self.classes, weights, queries)


def read_target(
    y: Column, classes: np.ndarray | None, sample_weight: Column | None = None
) -> Target:
    if classes is None:
        numbers = read_numbers(y, parse_text=False)
        if numbers.ndim not in (1, 2) or not numbers.size:
            raise ValueError(f"y has shape {numbers.shape}; expected (rows,) or (rows, outputs).")
        values = np.ascontiguousarray(np.atleast_2d(numbers.T), dtype=np.float64)
    elif len(classes) == 2 and np.shape(y)[1:] > (1,):
        values = np.ascontiguousarray(np.transpose(y), dtype=np.intp)
    else:
        classes = sorted_classes(read_labels(classes))
        values = _encode(label_column(y), classes)[None]
    return Target(values, classes, read_weights(sample_weight, values.shape[1]))


def with_queries(target: Target, groups: Column | None, scoring: Scoring | None) -> Target:
    """Return the target with the groups as its queries, if the metric ranks within them."""
    if not takes_groups(scoring):
        return target
    relevance = target.values[0] if len(target.values) == 1 else target.values
    return replace(target, queries=read_queries(groups, relevance, target.weights))


def _encode(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    codes = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    unknown = classes[codes] != labels
    if unknown.any():
        raise ValueError(f"y holds {labels[unknown][0]!r}, which is not among {classes.tolist()}.")
    return codes
