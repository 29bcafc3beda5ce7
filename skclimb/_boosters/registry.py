"""Which adapter serves which estimator."""

from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

from skclimb._boosters.adapter import Adapter

#: (package, class) -> the module whose `ADAPTER` serves it. By name, so that nothing is imported.
_ADAPTER_MODULES = {
    ("xgboost", "XGBModel"): "xgb",
    ("lightgbm", "LGBMModel"): "lgbm",
    ("catboost", "CatBoost"): "cat",
    ("sklearn", "HistGradientBoostingRegressor"): "hist",
    ("sklearn", "HistGradientBoostingClassifier"): "hist",
}


@lru_cache(maxsize=256)
def library_adapter(cls: type) -> Adapter | None:
    """Return the adapter of the library that `cls` comes from, even if it has no rounds."""
    for base in cls.__mro__:
        module = _ADAPTER_MODULES.get((base.__module__.partition(".")[0], base.__name__))
        if module is not None:
            return import_module(f"{__package__}.{module}").ADAPTER
    return None


def installed_adapter(package: str) -> Adapter | None:
    """Return the adapter of a boosting library, importing that; None if it is not installed."""
    module = next(module for (own, _), module in _ADAPTER_MODULES.items() if own == package)
    return import_module(f"{__package__}.{module}").ADAPTER if find_spec(package) else None


def is_booster(estimator: Any) -> bool:
    """Whether it is a gradient booster, with an adapter or without."""
    cls: type = type(estimator)
    is_classic = isinstance(estimator, GradientBoostingRegressor | GradientBoostingClassifier)
    return is_classic or library_adapter(cls) is not None


def is_ranker(estimator: Any) -> bool:
    adapter = find_adapter(estimator)
    return adapter is not None and adapter.is_ranker(estimator)


def find_adapter(estimator: Any) -> Adapter | None:
    """Return the adapter of a bare boosting regressor, classifier or ranker, else None."""
    cls: type = type(estimator)
    adapter = library_adapter(cls)
    return adapter if adapter is not None and adapter.has_rounds(estimator) else None
