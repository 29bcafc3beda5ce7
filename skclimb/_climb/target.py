"""The target and its weights, checked and laid out for the metrics."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skclimb._climb.inputs import as_floats
from skclimb._folds import check_no_missing


@dataclass(frozen=True)
class Target:
    """`values` is (outputs, rows) of float64, or (1, rows) of positions in `classes`."""

    values: np.ndarray
    classes: np.ndarray | None
    weights: np.ndarray | None

    @property
    def n_rows(self) -> int:
        return self.values.shape[1]

    @property
    def width(self) -> int:
        """How many numbers a member must predict for a row."""
        if self.classes is None:
            return len(self.values)
        return len(self.classes) if len(self.classes) > 2 else 1

    @property
    def total_weight(self) -> float:
        return self.n_rows if self.weights is None else float(self.weights.sum())

    def indicators(self) -> np.ndarray:
        """(width, rows): True where the row has the class that the column predicts."""
        return self.values == (np.arange(self.width)[:, None] if self.width > 1 else 1)

    def take(self, rows: np.ndarray) -> Target:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, values=self.values.take(rows, axis=1), weights=weights)


def read_target(y: Any, classes: Any, sample_weight: Any = None) -> Target:
    if classes is None:
        values = _read_numbers(y)
    else:
        classes = read_labels(classes)
        values = _encode(read_labels(y), classes)[None]
    return Target(values, classes, read_weights(sample_weight, values.shape[1]))


def read_labels(y: Any) -> np.ndarray:
    labels = np.asarray(y)
    if labels.shape[1:] == (1,):
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(
            f"y has shape {labels.shape}, but classification takes one label per row. If it is "
            "one-hot, pass y.argmax(axis=1)."
        )
    check_no_missing(labels, "y")
    if labels.dtype == object and not any(isinstance(label, str) for label in labels):
        return np.array(labels.tolist())  # scikit-learn's metrics refuse numbers held as objects
    return labels


def as_text(labels: Any) -> Any:
    """Bytes, or a sequence of them, as text that sorts alike. Anything else is left as it is."""
    items = labels.flat if isinstance(labels, np.ndarray) else labels
    first = next(iter(items), None) if isinstance(items, list | tuple | np.flatiter) else items
    if not isinstance(first, bytes):
        return labels
    try:
        return np.char.decode(np.asarray(labels, dtype=bytes), "utf-8")[()]
    except UnicodeDecodeError:
        return np.char.decode(np.asarray(labels, dtype=bytes), "latin-1")[()]


def _encode(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    if len(classes) < 2:
        raise ValueError(
            f"y holds one class only, {classes.tolist()}; classification needs two or more."
        )
    codes = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    unknown = classes[codes] != labels
    if unknown.any():
        raise ValueError(f"y holds {labels[unknown][0]!r}, which is not among {classes.tolist()}.")
    return codes


def _read_numbers(y: Any) -> np.ndarray:
    try:
        values = as_floats(y, "y")
    except ValueError:
        raise ValueError(
            "y must be numeric for a regression metric. For class labels, choose a "
            "classification metric such as scoring='neg_log_loss'."
        ) from None
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(f"y has shape {values.shape}; expected (rows,) or (rows, outputs).")
    check_no_missing(values, "y")
    return np.ascontiguousarray(np.atleast_2d(values.T), dtype=np.float64)


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = as_floats(sample_weight, "sample_weight").astype(np.float64, copy=False)
    if weights.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; expected one weight for each of the "
            f"{n_rows:,} rows."
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise ValueError("sample_weight must be finite and non-negative, and not all zero.")
    return weights.ravel()
