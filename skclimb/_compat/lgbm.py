"""The private parts of LightGBM's scikit-learn wrapper, whose `fit` takes no ready `Dataset`."""

from typing import Any

import lightgbm
from lightgbm.basic import _ConfigAliases

from skclimb._typing import Estimator, Params

#: What `fit` sets that depends on parameters other than those of binning.
_OWN_STATE = ("_Booster", "_objective", "_other_params")


def alias_groups() -> tuple[list[str], ...]:
    """Return every parameter's names."""
    return tuple(_ConfigAliases._get_all_param_aliases().values())


def keyword_params(estimator: Estimator) -> Params:
    """Return the very dict that holds `**kwargs` and all that `set_params` was given.

    No public call takes a parameter out again.
    """
    return estimator._other_params


def training_params(model: Estimator) -> Params:
    """Return what `fit` would hand to `lightgbm.train`, and settle `objective_` as it would."""
    return model._process_params(stage="fit")


def learnt_from_rows(fitted: Estimator, before: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes that `fit` has set and that any candidate would get from these rows."""
    return {
        name: value
        for name, value in vars(fitted).items()
        if name not in _OWN_STATE and (name not in before or before[name] is not value)
    }


def set_booster(model: Estimator, booster: lightgbm.Booster) -> None:
    """Make `booster` the one that the wrapper predicts with."""
    model._Booster = booster
