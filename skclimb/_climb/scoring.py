"""Read the `scoring` argument, and tell what it asks for before any target is known."""

from collections.abc import Callable
from difflib import get_close_matches
from inspect import Parameter, signature

from sklearn.metrics import get_scorer_names, precision_score, recall_score

from skclimb._climb.target import Target
from skclimb._compat.scorers import ScorerParts, metric_task, scorer_parts
from skclimb._typing import Scoring

RANKING = ("roc_auc", "average_precision")
_SHORT_NAMES = {
    "rmse": "neg_root_mean_squared_error",
    "mse": "neg_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "mape": "neg_mean_absolute_percentage_error",
    "rmsle": "neg_root_mean_squared_log_error",
    "auc": "roc_auc",
}


def read_scoring(scoring: Scoring) -> ScorerParts | None:
    """A scorer's parts, or None for a function of (estimator, X, y). Refuses all else."""
    parts = scorer_parts(scoring)
    if parts is not None:
        return parts
    if isinstance(scoring, str):
        names = get_scorer_names()
        close = get_close_matches(_SHORT_NAMES.get(scoring.lower(), scoring), names, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise ValueError(
            f"scoring={scoring!r} is not one of sklearn.metrics.get_scorer_names().{hint}"
        )
    if not callable(scoring):
        raise ValueError(f"scoring must be one scorer or one scorer's name; got {scoring!r}.")
    if _is_bare_metric(scoring):
        name = name_of(scoring)
        raise ValueError(
            f"scoring={name} is a metric function, so its direction is unknown. Pass "
            f"make_scorer({name}, greater_is_better=False) for a loss or make_scorer({name}) for "
            "a score, adding response_method='predict_proba' if it takes probabilities."
        )
    return None


def scoring_task(parts: ScorerParts) -> str | None:
    """Whether a scorer is for "regression" or "classification"; None if it does not say."""
    if "predict" not in parts.response_methods:
        return "classification"
    return "regression" if parts.needs_groups else metric_task(parts.metric)


def wants_rule(scoring: Scoring | None, target: Target) -> bool:
    """Whether a classification's scorer reads labels, and a decision rule could serve it.

    Precision alone would be best with almost no row chosen, and recall with all, unless it counts
    every class.
    """
    parts = scorer_parts(scoring)
    if parts is None or target.classes is None or parts.response_methods[0] != "predict":
        return False
    if parts.metric is recall_score:
        is_averaged = parts.kwargs.get("average", "binary") != "binary"
        return is_averaged and parts.kwargs.get("labels") is None and not target.is_multilabel
    return parts.metric is not precision_score


def takes_ranks(parts: ScorerParts | None) -> bool:
    """Whether a scorer may judge by order alone, as any of the user's own may."""
    return (
        parts is None
        or metric_task(parts.metric) is None
        or name_of(parts.metric).startswith(RANKING)
    )


def _is_bare_metric(function: Callable[..., object]) -> bool:
    """A scorer needs three arguments, (estimator, X, y); a metric needs two."""
    parameters = signature(function).parameters.values()
    if any(each.kind is Parameter.VAR_POSITIONAL for each in parameters):
        return False
    positional = [each for each in parameters if each.kind <= Parameter.POSITIONAL_OR_KEYWORD]
    return (
        len(positional) < 3
        or positional[0].name in ("y", "y_true")
        or (positional[2].default is not Parameter.empty and positional[1].name.upper() != "X")
    )


def name_of(function: object) -> str:
    function = getattr(function, "func", function)  # functools.partial
    return getattr(function, "__name__", type(function).__name__)
