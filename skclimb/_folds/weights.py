"""Which estimators and scorers take sample weights, and under what name."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

from sklearn import get_config
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from skclimb._boosters import find_adapter
from skclimb._compat.scorers import scorer_parts, self_scoring_estimator
from skclimb._folds.dataset import Dataset
from skclimb._typing import Column, Estimator, Params, Scorer
from skclimb._wrappers import final_estimator, final_prefix, nested_estimators, unwrap


def weight_param(estimator: Estimator) -> str | None:
    """Return the argument through which `fit` takes weights with routing off, if it does."""
    if (link := unwrap(estimator)) is not None:
        name = weight_param(link[1])
        return f"{link[0]}__{name}" if name and isinstance(estimator, Pipeline) else name
    if _declines(estimator, "fit") or not _accepts(estimator.fit):
        return None
    if "sample_weight" in inspect.signature(estimator.fit).parameters:
        return "sample_weight"
    # Only **params. Of scikit-learn's meta-estimators these hand them on; others refuse them.
    if isinstance(estimator, GridSearchCV | RandomizedSearchCV | RFE):
        return weight_param(estimator.estimator)
    members = [member for _, member in getattr(estimator, "estimators", ()) if member != "drop"]
    if not members and estimator.fit.__module__.startswith("sklearn."):
        return None
    takes = all(weight_param(member) == "sample_weight" for member in members)
    return "sample_weight" if takes else None


def needs_weightless_rows_dropped(estimator: Estimator, fit_params: Params) -> bool:
    """Whether some part of the estimator would learn from rows of weight zero.

    Otherwise they stay, so that a plain `fit` with the same weights gives the same model.
    """
    final = final_estimator(estimator)
    if weight_param(final) is None:
        return True
    if get_tags(estimator).input_tags.pairwise:
        return False  # it predicts from a column for every training row
    params = {name.rpartition("__")[2]: value for name, value in fit_params.items()}
    for path, part in nested_estimators(estimator):
        adapter = find_adapter(part)
        if adapter is not None and adapter.ignores_weights(part, params):
            return True
        if isinstance(vars(part).get("class_weight"), str):  # "balanced" may count every row
            return True
        if path and (hasattr(part, "transform") or hasattr(part, "fit_resample")):
            return True
    return False


def scorer_takes_weights(scorer: Scorer) -> bool:
    if (estimator := self_scoring_estimator(scorer)) is not None:
        final = final_estimator(estimator, through_outputs=False)
        return not _declines(final, "score") and _accepts(getattr(final, "score", estimator.score))
    parts = scorer_parts(scorer)
    return not _declines(scorer, "score") and _accepts(scorer if parts is None else parts.metric)


def split_off_weights(
    estimator: Estimator, sample_weight: Column | None, params: Params
) -> tuple[Any, dict[str, Any]]:
    """Take ``model__sample_weight``, as `RandomizedSearchCV` needs it, for `sample_weight`."""
    names = {f"{final_prefix(estimator)}sample_weight", weight_param(estimator)} & set(params)
    if sample_weight is not None and names:
        raise ValueError(f"fit got sample_weight and {names.pop()}. Pass only sample_weight.")
    rest = {name: value for name, value in params.items() if name not in names}
    return next((value for name, value in params.items() if name in names), sample_weight), rest


def warn_of_unweighted_scorer(scorer: Scorer, data: Dataset) -> None:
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
    try:
        request = getattr(get_routing_for_object(consumer), method, None)
    except NotImplementedError:  # it knows nothing of routing, as AdaBoost does not
        return False
    return request is not None and request.requests.get("sample_weight") is False
