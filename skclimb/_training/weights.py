"""Which estimators and scorers take sample weights, and under what name."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable
from typing import Any

from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from skclimb._boosters.chain import final_prefix, unwrap
from skclimb._compat.scorers import scorer_parts
from skclimb._training.dataset import Dataset


def weight_param(estimator: Any) -> str | None:
    """Return the argument through which `fit` takes weights with routing off, if it does."""
    if (link := unwrap(estimator)) is not None:
        name = weight_param(link[1])
        return f"{link[0]}__{name}" if name and isinstance(estimator, Pipeline) else name
    if _declines(estimator, "fit") or not _accepts(estimator.fit):
        return None
    if "sample_weight" in inspect.signature(estimator.fit).parameters:
        return "sample_weight"
    # Only **params: a meta-estimator hands them on, so it depends on what is inside.
    if hasattr(getattr(estimator, "estimator", None), "fit"):
        return weight_param(estimator.estimator)
    members = [member for _, member in getattr(estimator, "estimators", ()) if member != "drop"]
    takes = all(weight_param(member) == "sample_weight" for member in members)
    return "sample_weight" if takes else None


def scorer_takes_weights(scorer: Any) -> bool:
    parts = scorer_parts(scorer)
    return not _declines(scorer, "score") and _accepts(scorer if parts is None else parts.metric)


def split_off_weights(
    estimator: Any, sample_weight: Any, params: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Take ``model__sample_weight``, as `RandomizedSearchCV` needs it, for `sample_weight`."""
    names = {f"{final_prefix(estimator)}sample_weight", weight_param(estimator)} & set(params)
    if sample_weight is not None and names:
        raise ValueError(f"fit got sample_weight and {names.pop()}. Pass only sample_weight.")
    rest = {name: value for name, value in params.items() if name not in names}
    return next((value for name, value in params.items() if name in names), sample_weight), rest


def check_scorer(scorer: Any, data: Dataset) -> None:
    """Refuse a scorer that cannot work, or that would silently ignore the weights."""
    parts = scorer_parts(scorer)
    if parts is None and "y_true" in list(inspect.signature(scorer).parameters)[:1]:
        raise ValueError(
            f"scoring={scorer!r} looks like a metric, whose direction is unknown. Pass "
            "make_scorer(metric, greater_is_better=...)."
        )
    weighted = data.weights is not None and not _declines(scorer, "score")
    if weighted and not scorer_takes_weights(scorer):
        warnings.warn(
            f"The scorer {scorer!r} cannot take sample_weight: it scores unweighted, without the "
            "rows of weight zero.",
            stacklevel=4,
        )


def _accepts(function: Callable[..., Any]) -> bool:
    return any(
        parameter.name == "sample_weight" or parameter.kind is parameter.VAR_KEYWORD
        for parameter in inspect.signature(function).parameters.values()
    )


def _declines(consumer: Any, method: str) -> bool:
    """Whether the user said `set_fit_request(sample_weight=False)`, or the like."""
    if not get_config()["enable_metadata_routing"]:
        return False
    request = getattr(get_routing_for_object(consumer), method, None)
    return request is not None and request.requests.get("sample_weight") is False
