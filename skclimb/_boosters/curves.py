"""Turning a library's metric into a validation curve on which greater is better."""

import operator
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from skclimb._boosters.fold_types import Boosting, Rows


class Curve(NamedTuple):
    """What to ask a library for each round, and how to report it."""

    name: str
    #: The library's name for what it is to compute.
    metric: str
    convert: Callable[[float], float]


def _negative_square(value: float) -> float:
    return -value * value


def _complement(value: float) -> float:
    return 1.0 - value


#: Scorer -> the quantities that determine it, each with its conversion to the scorer's units.
_SOURCES: dict[str, dict[str, Callable[[float], float]]] = {
    "neg_mean_squared_error": {"rmse": _negative_square},
    "neg_root_mean_squared_error": {"rmse": operator.neg},
    "neg_mean_absolute_error": {"mae": operator.neg},
    "neg_mean_absolute_percentage_error": {"mape": operator.neg},
    "neg_mean_squared_log_error": {"rmsle": _negative_square},
    "neg_root_mean_squared_log_error": {"rmsle": operator.neg},
    "neg_log_loss": {"log_loss": operator.neg},
    "neg_brier_score": {"root_brier": _negative_square, "brier": operator.neg},
    "accuracy": {"error": _complement, "accuracy": float},
    "roc_auc": {"auc": float},
    "average_precision": {"average_precision": float},
}
#: Libraries pool the errors of all outputs; these scorers average a score per output.
_PER_OUTPUT = {"r2", "neg_root_mean_squared_error", "neg_root_mean_squared_log_error"}
_RANKS = re.compile(r"(roc_|pr)?auc|average_precision", re.IGNORECASE)


def own_curve(boosting: Boosting, metric: str, maximize: bool) -> Curve:
    """Return the curve of a metric that keeps the library's units, negated if it is a loss."""
    if _RANKS.match(metric) and len(np.unique(boosting.valid.y)) < 2:
        raise ValueError(
            f"The held-out rows are all of one class, so the booster's metric {metric} is "
            "undefined. Use fewer folds or stratified ones, or another metric."
        )
    if maximize:
        return Curve(metric, metric, float)
    return Curve(f"neg_{metric}", metric, operator.neg)


def scorer_curve(boosting: Boosting, computed: Mapping[str, str]) -> Curve | None:
    """Return the curve of the boosting's scorer, if the library can compute it.

    `computed` maps quantities, named as in `_SOURCES`, to the library's names for them.
    """
    scoring = boosting.scoring or ""
    if scoring in _PER_OUTPUT and n_outputs(boosting.valid) > 1:
        return None
    if scoring == "r2" and "rmse" in computed:
        variance = _variance(boosting.valid)
        return Curve(scoring, computed["rmse"], lambda rmse: 1.0 - rmse * rmse / variance)
    for quantity, convert in _SOURCES.get(scoring, {}).items():
        if quantity in computed:
            return Curve(scoring, computed[quantity], convert)
    return None


def loss_weights(valid: Rows, class_weights: Mapping[Any, float] | None) -> np.ndarray | None:
    """Return the weights that training would give the validation rows."""
    weights = valid.params.get("sample_weight")
    if class_weights is None:
        return weights
    by_class = np.array([class_weights.get(label, 1.0) for label in np.ravel(valid.y).tolist()])
    return by_class if weights is None else by_class * weights


def resolve_class_weight(class_weight: Any, train: Rows) -> dict[Any, float] | None:
    """Return each label's weight under scikit-learn's `class_weight` parameter."""
    if class_weight is None or isinstance(class_weight, dict):
        return class_weight
    labels, counts = np.unique(train.y, return_counts=True)
    return dict(zip(labels.tolist(), counts.mean() / counts, strict=True))


def log_loss(codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None) -> float:
    """As scikit-learn's, whose checks would take longer than a round of boosting."""
    if probabilities.ndim == 1:
        own = np.where(codes == 1, probabilities, 1 - probabilities)
    else:
        own = probabilities[np.arange(len(codes)), codes]
    return -float(np.average(np.log(np.maximum(own, 1e-16), dtype=np.float64), weights=weights))


def n_outputs(rows: Rows) -> int:
    """Return the number of target columns."""
    shape = np.shape(rows.y)
    return shape[1] if len(shape) > 1 else 1


def _variance(rows: Rows) -> float:
    y = np.asarray(rows.y, dtype=np.float64).ravel()
    weights = rows.params.get("sample_weight")
    variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    # A constant target has no R², but its squared error still tells the rounds apart.
    return float(variance) or 1.0
