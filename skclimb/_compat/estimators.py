"""Parameter validation, composition and diagrams, as scikit-learn's own estimators do them."""

import sys
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.multiclass import _ConstantPredictor
from sklearn.pipeline import _name_estimators as name_estimators
from sklearn.preprocessing import TargetEncoder
from sklearn.utils._param_validation import (
    HasMethods,
    Interval,
    StrOptions,
    validate_parameter_constraints,
)
from sklearn.utils._repr_html.estimator import _VisualBlock as VisualBlock

from skclimb._typing import Estimator

__all__ = [
    "HasMethods",
    "Interval",
    "StrOptions",
    "VisualBlock",
    "check_own_params",
    "check_params",
    "full_repr",
    "hidden_shuffle",
    "name_estimators",
]


def check_params(estimator: Estimator, constraints: dict[str, Any]) -> None:
    validate_parameter_constraints(
        constraints, estimator.get_params(deep=False), type(estimator).__name__
    )


def check_own_params(estimator: Estimator) -> None:
    """Run the check with which a scikit-learn estimator's `fit` begins."""
    if hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()


def full_repr(estimator: BaseEstimator) -> str:
    """Return the repr without the cut that scikit-learn makes in the middle of a long one."""
    if type(estimator).__repr__ is BaseEstimator.__repr__:
        return estimator.__repr__(N_CHAR_MAX=sys.maxsize)
    return repr(estimator)


def hidden_shuffle(estimator: Estimator, seed: int, classifier: bool) -> Any:
    """Return the seeded `cv` for an estimator that shuffles with no seed to set, else None.

    TargetEncoder takes its seed through a splitter, or through a deprecated parameter.
    """
    if not isinstance(estimator, TargetEncoder) or not isinstance(estimator.cv, int):
        return None
    if getattr(estimator, "random_state", "deprecated") != "deprecated":
        return None
    if not getattr(estimator, "shuffle", True):
        return None
    stratify = classifier and estimator.target_type != "continuous"
    return (StratifiedKFold if stratify else KFold)(estimator.cv, shuffle=True, random_state=seed)


def is_constant(estimator: Estimator) -> bool:
    """Whether it stands in for the model of an output that has one class only."""
    return isinstance(estimator, DummyClassifier | _ConstantPredictor)
