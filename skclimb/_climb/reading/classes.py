"""Tell classification from regression when there is no estimator to ask."""

import numpy as np

from skclimb._climb.criterion import make_criterion
from skclimb._climb.predictions import Predictions
from skclimb._climb.target import read_target
from skclimb._targets import label_column, multilabel_classes, sorted_classes
from skclimb._typing import Column, Scoring


def find_classes(
    predictions: Predictions,
    y: Column,
    scoring: Scoring | None,
    sample_weight: Column | None,
    *,
    task: str | None,
) -> np.ndarray | None:
    """The sorted labels if this is a classification, else None. `task` is the scoring's own."""
    values = np.asarray(y)
    if task is None:
        one_column = values.ndim == 1 or values.shape[1:] == (1,)
        if not one_column or not (
            predictions.width > 1
            or _holds_labels(values)
            or _wants_labels(scoring, predictions, values, sample_weight)
        ):
            return None
    elif task == "regression":
        return None
    flags = multilabel_classes(y)
    if flags is not None and (values.sum(axis=1) != 1).any():  # else it is one-hot, and refused
        return flags
    labels = label_column(y)
    if labels.dtype.kind == "f" and (labels != labels.round()).any():
        raise ValueError(
            "y is continuous, but the scoring or the predictions' third axis calls for class "
            "labels. For a regression, pass a regression metric and one column per output."
        )
    classes = sorted_classes(labels)
    if (
        classes.dtype.kind in "iu"
        and predictions.width > 2
        and (classes[0], classes[-1]) == (0, predictions.width - 1)
    ):
        return np.arange(predictions.width)  # the labels number the columns, so some may be absent
    return classes


def _holds_labels(values: np.ndarray) -> bool:
    if values.dtype.kind == "O":
        return any(isinstance(value, str | bytes | bool | np.bool_) for value in values.flat)
    return values.dtype.kind in "bUST"


def _wants_labels(
    scoring: Scoring | None, predictions: Predictions, y: np.ndarray, sample_weight: Column | None
) -> bool:
    """Whether the user's own scorer, on a target of two numbers, cannot judge a regression.

    Such a scorer either refuses probabilities or, comparing them with labels, cannot tell them
    apart. Without a scorer, labels that RMSE would mistake for amounts are an error.
    """
    if len(set(y.flat[:50].tolist())) > 2:  # spares most regressions a pass over y
        return False
    target = read_target(y, None, sample_weight)
    low, high = target.values.min(), target.values.max()
    if low == high or (scoring is None and low >= 0 and high <= 1):
        return False
    greater = target.values == high
    if not (greater | (target.values == low)).all():
        return False
    if any((member < 0).any() or (member > 1).any() for member in predictions.members):
        return False
    if scoring is None:
        raise ValueError(
            f"y holds only {low:g} and {high:g}, and the predictions look like probabilities, "
            "which the default RMSE would compare with those numbers. Pass scoring, such as "
            "'neg_log_loss' or 'roc_auc', or 'neg_root_mean_squared_error' for a regression."
        )
    metric = make_criterion(scoring, target).bind(target)
    try:
        right, wrong = (metric.loss(np.where(hits, 0.9, 0.1)) for hits in (greater, ~greater))
    except ValueError, TypeError, IndexError, AttributeError:
        return True
    return not abs(right - wrong) > 0
