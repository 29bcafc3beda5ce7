"""CatBoost's parameters in forms that `sklearn.clone` accepts."""

import re
from typing import Any

import numpy as np

from skclimb._boosters.fold_types import UNSET
from skclimb._typing import Params

#: Lists or dicts with a number for each feature, which CatBoost also takes as text.
_BY_FEATURE = (
    *("feature_weights", "monotone_constraints"),
    *("first_feature_use_penalties", "per_object_feature_penalties"),
)


class Positions(list):
    """A list that `sklearn.clone` finds unchanged after CatBoost's deep copy. Pickled as a list."""

    def __deepcopy__(self, memo: Any) -> Positions:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def clonable(settings: Params) -> Params:
    """Return, as tuples or text, the lists and dicts that make `sklearn.clone` raise."""
    params: Params = {}
    for name, given in settings.items():
        value = given.tolist() if isinstance(given, np.ndarray) else given
        if name in ("custom_metric", "custom_loss") and not isinstance(value, str):
            params[name] = UNSET  # CatBoost turns it back into a list; it only adds to the log
        elif name in _BY_FEATURE and isinstance(value, list):
            params[name] = f"({','.join(map(_decimal, value))})"
        elif name in _BY_FEATURE and isinstance(value, dict):
            if all(re.fullmatch(r"\w+", str(key), re.ASCII) for key in value):
                params[name] = ",".join(f"{key}:{_decimal(each)}" for key, each in value.items())
        elif isinstance(value, list) and all(map(np.isscalar, value)):
            params[name] = tuple(
                each.item() if isinstance(each, np.generic) else each for each in value
            )
    weights = settings.get("class_weights")
    if isinstance(weights, dict):
        params["class_names"] = tuple(settings.get("class_names") or sorted(weights))
        params["class_weights"] = tuple(weights[name] for name in params["class_names"])
    return params


def _decimal(number: float) -> str:
    return np.format_float_positional(float(number), trim="-")
