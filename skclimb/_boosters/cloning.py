"""Cloning that survives the boosters `sklearn.clone` trips over."""

import copy
from typing import Any

from sklearn.base import BaseEstimator, clone

from skclimb._boosters.registry import library_adapter

_SEQUENCES = (list, tuple, set, frozenset)


def safe_clone(estimator: Any) -> Any:
    """Return what `sklearn.clone` would, letting each booster inside be cloned by its adapter.

    Anything that is not an estimator is deep-copied. skclimb's own estimators may call this from
    `__sklearn_clone__`.
    """
    cls: type = type(estimator)
    if cls is dict:
        return {key: safe_clone(value) for key, value in estimator.items()}
    if cls in _SEQUENCES:
        return cls(safe_clone(item) for item in estimator)
    adapter = library_adapter(cls)
    if adapter is not None:
        return adapter.clone(estimator)
    if not isinstance(estimator, BaseEstimator) or _clones_itself(cls):
        return clone(estimator, safe=False)

    # scikit-learn still does the cloning, so routing requests and output settings carry over.
    nested = {name: value for name, value in vars(estimator).items() if _holds_estimator(value)}
    if nested:
        estimator = copy.copy(estimator)
        vars(estimator).update({name: _Deferred(value) for name, value in nested.items()})
    return BaseEstimator.__sklearn_clone__(estimator)


class _Deferred:
    """Stands in for a parameter, and hands its cloning back to `safe_clone`."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sklearn_clone__(self) -> Any:
        return safe_clone(self.value)


def _clones_itself(cls: Any) -> bool:
    method = cls.__sklearn_clone__
    ours = method.__module__.partition(".")[0] == "skclimb"
    return method is not BaseEstimator.__sklearn_clone__ and not ours


def _holds_estimator(value: Any) -> bool:
    if type(value) is dict:
        return any(map(_holds_estimator, value.values()))
    if type(value) in _SEQUENCES:
        return any(map(_holds_estimator, value))
    return hasattr(type(value), "get_params")
