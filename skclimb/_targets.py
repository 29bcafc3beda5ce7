"""Checking targets, labels and weights, for the estimators and the climb alike."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.preprocessing import LabelEncoder
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from skclimb._typing import Column


def read_for_estimator(y: Column, n_rows: int, estimator_type: str | None) -> np.ndarray:
    """Return the target of a scikit-learn estimator of that type, for a table of `n_rows`."""
    if issparse(y):
        raise ValueError("y is sparse. Pass a dense array: use .toarray().")
    values = np.asarray(y)
    if values.ndim not in {1, 2} or len(values) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {n_rows:,} rows and y has "
            f"shape {values.shape}. Give a dense y with one row for each row of X."
        )
    if values.ndim == 2 and values.shape[1] == 1:
        values = column_or_1d(values, warn=True)
    if estimator_type == "regressor":
        return read_numbers(values, parse_text=True)
    if estimator_type == "classifier":
        return read_labels(values)
    check_no_missing(values, "y")
    return values


def classifier_classes(y: np.ndarray) -> np.ndarray:
    label_type = type_of_target(y)
    if label_type not in {"binary", "multiclass"}:
        raise ValueError(
            f"Unknown label type: {label_type}. A classifier needs class labels in y; for a "
            "continuous target use a regressor."
        )
    return sorted_classes(y)


def multilabel_classes(y: Column) -> np.ndarray | None:
    """Return 0 and 1, in y's type, if it has several columns of nothing else."""
    values = np.asarray(y)
    if values.ndim != 2 or values.shape[1] < 2:
        return None
    values = read_labels(values)
    is_flags = values.dtype.kind in "biuf" and ((values == 0) | (values == 1)).all()
    return np.array([0, 1], values.dtype) if is_flags else None


def label_column(y: Column) -> np.ndarray:
    labels = read_labels(y)
    if labels.ndim != 1 and labels.shape[1:] != (1,):
        raise ValueError(
            f"y has shape {labels.shape}, but classification takes one label per row. If it is "
            "one-hot, pass y.argmax(axis=1)."
        )
    return labels.ravel()


def read_numbers(y: Column, *, parse_text: bool) -> np.ndarray:
    """Return a regression's target. Integers stay integers.

    Text such as "1.5" is parsed only where an estimator has said that y is no labels.
    """
    values = as_floats(y, "y") if np.ma.isMaskedArray(y) else np.asarray(y)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported in y.")
    check_no_missing(values, "y")
    if values.dtype.kind in "iuf":
        return values
    try:
        numbers = values.astype(np.float64) if parse_text else as_floats(values, "y")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"A regression needs a numeric y: {error}. Clean it or, for class labels, use a "
            "classifier, or a classification metric such as scoring='neg_log_loss'."
        ) from error
    check_no_missing(numbers, "y")  # infinity shows only once it is a float
    return numbers


def read_labels(y: Column) -> np.ndarray:
    """Return class labels in a form that sorts, and that scikit-learn's metrics take."""
    labels = np.asarray(y)
    check_no_missing(labels, "y")
    if labels.dtype != object:
        return labels
    are_text = {issubclass(kind, str) for kind in set(map(type, labels.flat))}
    if len(are_text) > 1:
        raise ValueError("y mixes text and numbers. Convert all its labels to one type.")
    # Numbers or booleans held as objects, as pandas leaves them once gaps are dropped.
    return labels if True in are_text else np.array(labels.tolist())


def sorted_classes(labels: np.ndarray) -> np.ndarray:
    """Return the distinct labels, of which there must be two."""
    # np.unique would sort every row, which is slow for Python strings.
    classes = np.unique(np.array(list(set(labels)), object) if labels.dtype == object else labels)
    if len(classes) < 2:
        raise ValueError(
            f"y holds one class only, {classes.tolist()}; classification needs two or more."
        )
    return classes


def read_weights(sample_weight: Column | None, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    given = np.asarray(sample_weight)
    is_text = given.dtype.kind == "U" or isinstance(next(given.flat, None), str)
    weights = as_floats(given.astype(np.float64) if is_text else sample_weight, "sample_weight")
    weights = weights.astype(np.float64, copy=False)
    if weights.shape not in {(n_rows,), (n_rows, 1)}:
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but there are {n_rows:,} rows. Give one "
            "weight a row."
        )
    check_no_missing(weights, "sample_weight")
    if weights.min() < 0:
        raise ValueError("sample_weight has negative values. Weights must be non-negative.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. At least one weight must be non-zero.")
    return weights.ravel()


def group_codes(groups: Column, n_rows: int) -> np.ndarray:
    labels = np.asarray(groups)
    if labels.shape not in {(n_rows,), (n_rows, 1)}:
        raise ValueError(
            f"groups has shape {labels.shape} but there are {n_rows:,} rows. Give one label a row."
        )
    check_no_missing(labels, "groups")
    return LabelEncoder().fit_transform(labels.ravel())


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


def as_floats(values: Any, what: str) -> np.ndarray:
    """An array of float32 or float64, with NaN for any kind of missing value."""
    if issparse(values):
        raise ValueError(f"{what} is sparse. Pass a dense array: use .toarray().")
    if hasattr(values, "collect"):
        raise ValueError(f"{what} is lazy. Call .collect() on it.")
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O" and hasattr(values, "isna"):  # pandas.NA is no float
            array = np.where(np.asarray(values.isna()), np.nan, array)
        if array.dtype.kind not in "fiubO" or (
            array.dtype.kind == "O" and any(isinstance(item, str | bytes) for item in array.flat)
        ):
            raise ValueError(f"it holds text or other values, such as {array.ravel()[:1].tolist()}")
        narrow = array.dtype.kind == "f" and array.dtype.itemsize <= 4
        return array.astype(np.float32 if narrow else np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{what} is not an array of numbers: {error}. Drop it if it is an id or the target; "
            "otherwise convert it to numbers."
        ) from None


def check_no_missing(values: np.ndarray, name: str) -> None:
    """Refuse NaN, infinity, None and pandas' NA."""
    if values.dtype.kind == "f":
        missing = ~np.isfinite(values)
    elif values.dtype.kind == "O":
        # NaN and NaT differ from themselves; comparing pandas' NA gives NA, not a boolean.
        is_missing = np.frompyfunc(
            lambda value: value is None or str(value == value) != "True", 1, 1
        )
        missing = is_missing(values).astype(bool)
    else:
        return
    rows = np.flatnonzero(missing.reshape(len(values), -1).any(axis=1))
    if len(rows):
        raise ValueError(
            f"Input {name} contains NaN, infinity or a missing value in {len(rows):,} of "
            f"{len(values):,} rows (first: row {rows[0]}). Drop or fill those rows."
        )
