"""The private parts of CatBoost.

Its `get_params` deep-copies, its `set_params` refuses a fitted model and cannot take a parameter
out, and its `copy` keeps the trees and loses a subclass's attributes.
"""

import copy
from typing import Any

import catboost
from catboost.core import is_maximizable_metric

from skclimb._typing import Estimator, Params

__all__ = [
    "forget_validation",
    "given_params",
    "is_maximizable_metric",
    "set_param",
    "unfitted_copy",
    "unset_param",
]

#: What `fit` sets, besides the names that end in an underscore.
_FITTED_STATE = (
    *("_random_seed", "_learning_rate", "_tree_count", "_n_features_in"),
    *("_prediction_values_change", "_loss_value_change"),
)


def given_params(estimator: Estimator) -> Params:
    """Return the parameters that are set, with the very objects that they were set to."""
    return dict(estimator._init_params)


def set_param(estimator: Estimator, name: str, value: Any) -> None:
    """Set a parameter in place, fitted or not."""
    estimator._init_params[name] = value
    estimator._canonized_params = None


def unset_param(estimator: Estimator, name: str) -> None:
    """Take a parameter out in place, fitted or not."""
    estimator._init_params.pop(name, None)
    estimator._canonized_params = None


def unfitted_copy(estimator: Estimator, deep: bool = False) -> Estimator:
    """Return an unfitted copy, which shares the values of its parameters unless `deep`."""
    state = {
        name: value
        for name, value in vars(estimator).items()
        if name not in (*_FITTED_STATE, "_object") and not name.endswith("_")
    }
    twin = object.__new__(type(estimator))
    vars(twin).update(copy.deepcopy(state) if deep else state)
    catboost.CatBoost.__init__(twin, twin._init_params)
    return twin


def forget_validation(model: Estimator) -> None:
    """Drop the validation predictions, the curves and the importances of the rounds cut off."""
    del model.get_metadata()["training"]
    saved = model._serialize_model()
    model._object = type(model._object)()
    model.load_model(blob=saved)
    if vars(model).pop("_prediction_values_change", None) is not None:
        model.get_feature_importance(type="PredictionValuesChange", thread_count=1)
