"""A fold's LightGBM datasets, binned once for all the candidates that bin alike."""

from typing import Any, NamedTuple

import lightgbm
import numpy as np
from sklearn.preprocessing import LabelEncoder

from skclimb._boosters.adapter import Adapter
from skclimb._boosters.fold_types import Boosting, sharing_key
from skclimb._compat import lgbm as compat
from skclimb._typing import Estimator


class Binned(NamedTuple):
    """A fold as the wrapper's `fit` prepares it."""

    train: lightgbm.Dataset
    valid: lightgbm.Dataset
    #: The attributes that `fit` sets: classes, feature names and the like.
    state: dict[str, Any]


def shared_bins(adapter: Adapter, model: Estimator, boosting: Boosting) -> Binned:
    """Return the fold as `model` would bin it."""
    names = ["seed", "class_weight", "device_type"]
    if adapter.setting(model, "feature_pre_filter", True):
        names.append("min_data_in_leaf")
    dataset_params = lightgbm.Dataset(None, params=adapter.settings(model)).get_params()
    values = [adapter.setting(model, name) for name in names]
    key = "lightgbm", sharing_key(sorted(dataset_params.items()), *values)
    return boosting.shared(key, lambda: _bin(adapter, model, boosting))


def _bin(adapter: Adapter, model: Estimator, boosting: Boosting) -> Binned:
    """Let the wrapper fit one round, and keep the data and the attributes that it makes."""
    train, valid = boosting.train, boosting.valid
    probe = adapter.with_rounds(model, 1)
    before = dict(vars(probe))
    datasets: list[lightgbm.Dataset] = []
    params = {**train.params, "eval_metric": None}
    params["callbacks"] = [lambda env: datasets.append(env.model.train_set)]
    adapter.library_class(probe).fit(probe, train.X, train.y, **params)
    target = np.ravel(valid.y)
    if isinstance(probe, lightgbm.LGBMClassifier):
        target = LabelEncoder().fit(probe.classes_).transform(target)
    X = valid.X
    held_out = datasets[0].create_valid(
        np.asarray(X) if isinstance(X, list) else X,
        label=target,
        weight=valid.params.get("sample_weight"),
        group=valid.params.get("group"),
        init_score=valid.params.get("init_score"),
        params=dict(datasets[0].params or {}),
    )
    held_out.set_feature_name(train.params.get("feature_name", "auto"))  # categories may go by them
    return Binned(datasets[0], held_out.construct(), compat.learnt_from_rows(probe, before))
