"""What `scoring` means for a target: its name, its metric and how members are blended."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from inspect import Parameter, signature
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names, mean_squared_log_error, root_mean_squared_log_error

from skclimb._climb.blender import Blender
from skclimb._climb.metrics import FAST_METRICS
from skclimb._climb.metrics.base import Metric
from skclimb._climb.metrics.general import called_metric
from skclimb._climb.options import ClimbOptions
from skclimb._climb.target import Target
from skclimb._compat.scorers import ScorerParts, metric_task, scorer_name, scorer_parts

_RANKING = ("roc_auc", "average_precision")


@dataclass(frozen=True)
class Objective:
    name: str
    bind: Callable[[Target], Metric]
    squared_log: bool = False
    takes_scores: bool = False  # any real number will do where a probability is usual
    takes_ranks: bool = True
    rewards_loss: bool = False  # make_scorer was left at its default direction

    def needs_probabilities(self, target: Target, options: ClimbOptions) -> bool:
        return target.classes is not None and (
            not self.takes_scores or target.width > 1 or options.blend_space == "logit"
        )

    def blender(self, target: Target, options: ClimbOptions, *, probabilities: bool) -> Blender:
        space = options.blend_space
        low, high = options.bounds
        if options.allow_negative and probabilities and space != "logit":
            low, high = max(low, 0), min(high, 1)
        if options.allow_negative and self.squared_log:
            low = max(low, 0)
        multiclass = target.classes is not None and target.width > 1
        return Blender(space, self.squared_log or space == "log1p", multiclass, low, high)

    def check(self, target: Target, options: ClimbOptions) -> None:
        """Refuse a blend space or a clip that does not suit the task or the metric."""
        space, (low, high) = options.blend_space, options.bounds
        if space == "logit" and target.classes is None:
            raise ValueError(
                "blend_space='logit' is for class probabilities, but this is a regression. Use "
                "'linear' or 'log1p', or a classification metric such as 'neg_log_loss'."
            )
        if space == "log1p" and (target.classes is not None or target.values.min() < 0):
            raise ValueError("blend_space='log1p' is for regression with y >= 0. Use 'linear'.")
        if space == "rank" and not self.takes_ranks:
            raise ValueError(
                f"blend_space='rank' yields ranks, which {self.name} cannot judge. Use a ranking "
                "metric such as scoring='roc_auc', or another blend_space."
            )
        if self.needs_probabilities(target, options) and (low >= 1 or high <= 0):
            raise ValueError(f"clip={options.clip!r} leaves no room for probabilities.")
        if self.squared_log and high <= 0:
            raise ValueError(f"clip={options.clip!r} leaves no room for {self.name}.")


def resolve(scoring: Any, target: Target) -> Objective:
    classifying = target.classes is not None
    if scoring is None:
        scoring = "neg_log_loss" if classifying else "neg_root_mean_squared_error"
    parts = read_scoring(scoring)
    if parts is None:
        return Objective(_name_of(scoring), called_metric(scoring, None, target))

    known = scorer_name(scoring)
    name = known or ("neg_" if parts.sign < 0 else "") + _name_of(parts.metric)
    task = scoring_task(parts)
    if task is not None and (task == "classification") != classifying:
        example = "neg_log_loss" if classifying else "neg_root_mean_squared_error"
        raise ValueError(
            f"scoring={name!r} is a {task} metric, which does not suit this task. Choose another, "
            f"such as {example!r}."
        )
    if known == "roc_auc" and target.width > 1:
        raise ValueError("scoring='roc_auc' is for two classes. For more, use 'roc_auc_ovr'.")

    bind = FAST_METRICS.get(known or "")
    if known == "average_precision" and target.width == 1 and np.asarray(target.classes)[0] == 1:
        bind = None  # scikit-learn's positive label is 1, here the lesser
    ranking, builtin = name.startswith(_RANKING), metric_task(parts.metric) is not None
    return Objective(
        name,
        bind or called_metric(scoring, parts, target),
        squared_log=parts.metric in (mean_squared_log_error, root_mean_squared_log_error),
        takes_scores=ranking or "decision_function" in parts.response_methods,
        takes_ranks=takes_ranks(parts),
        rewards_loss=builtin and parts.sign > 0 and name.endswith(("error", "loss", "deviance")),
    )


def read_scoring(scoring: Any) -> ScorerParts | None:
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
        name = _name_of(scoring)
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
    return metric_task(parts.metric)


def takes_ranks(parts: ScorerParts | None) -> bool:
    """Whether a scorer may judge by order alone, as any of the user's own may."""
    return (
        parts is None
        or metric_task(parts.metric) is None
        or _name_of(parts.metric).startswith(_RANKING)
    )


_SHORT_NAMES = {
    "rmse": "neg_root_mean_squared_error",
    "mse": "neg_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "mape": "neg_mean_absolute_percentage_error",
    "rmsle": "neg_root_mean_squared_log_error",
    "auc": "roc_auc",
}


def _is_bare_metric(function: Any) -> bool:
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


def _name_of(function: Any) -> str:
    function = getattr(function, "func", function)  # functools.partial
    return getattr(function, "__name__", type(function).__name__)
