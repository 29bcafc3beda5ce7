"""Tell classification from regression when there is no estimator to ask."""

from __future__ import annotations

from typing import Any

import numpy as np

from skclimb._climb.library import Library
from skclimb._climb.objective import read_scoring, scoring_task
from skclimb._climb.target import read_labels
from skclimb._compat.scorers import ScorerParts


def find_classes(library: Library, y: Any, scoring: Any) -> np.ndarray | None:
    """The sorted labels if this is a classification, else None."""
    parts = None if scoring is None else read_scoring(scoring)
    task = None if parts is None else scoring_task(parts)
    values = np.asarray(y)
    if task is None:
        one_column = values.ndim == 1 or values.shape[1:] == (1,)
        if not one_column or not (
            library.width > 1
            or _holds_labels(values)
            or (parts is not None and _wants_labels(parts, library, values.ravel()))
        ):
            return None
    elif task == "regression":
        return None
    labels = read_labels(y)
    if labels.dtype.kind == "f" and (labels != labels.round()).any():
        raise ValueError(
            "y is continuous, but the scoring or the predictions' third axis calls for class "
            "labels. For a regression, pass a regression metric and one column per output."
        )
    try:
        # np.unique would sort every row, which is slow for Python strings.
        classes = np.unique(
            np.array(list(set(labels)), object) if labels.dtype == object else labels
        )
    except TypeError:
        raise ValueError("y mixes labels of several types. Convert them all to one.") from None
    if (
        classes.dtype.kind in "iu"
        and library.width > 2
        and (classes[0], classes[-1]) == (0, library.width - 1)
    ):
        return np.arange(library.width)  # the labels number the columns, so some may be absent
    return classes


def _holds_labels(values: np.ndarray) -> bool:
    if values.dtype.kind == "O":
        return any(isinstance(value, str | bool | np.bool_) for value in values.flat)
    return values.dtype.kind in "bUST"


def _wants_labels(parts: ScorerParts, library: Library, y: np.ndarray) -> bool:
    """Whether the user's own metric, on a target of two numbers, cannot read probabilities.

    Such a metric either refuses them or, comparing them with labels, cannot tell them apart.
    """
    if y.dtype.kind not in "iuf" or len(np.unique(y)) != 2:
        return False
    member = library.members[0]
    if (member < 0).any() or (member > 1).any():
        return False
    right = np.where(y == y.max(), 0.9, 0.1)
    try:
        scores = [parts.metric(y, trial, **parts.kwargs) for trial in (right, 1 - right)]
    except (ValueError, TypeError, IndexError):
        return True
    return not abs(scores[0] - scores[1]) > 0
