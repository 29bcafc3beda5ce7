"""A fold's rows as CatBoost's pools."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import catboost

from skclimb._boosters.adapter import Adapter
from skclimb._boosters.fold_types import Boosting, Rows, sharing_key
from skclimb._typing import Estimator, Params

COLUMN_KINDS = ("cat_features", "text_features", "embedding_features")
_BINNING = ("border_count", "feature_border_type", "nan_mode")
_OTHER_BINNING = ("per_float_feature_quantization", "input_borders", "ignored_features")
#: Above this, `fit` and `Pool.quantize` take their borders from different samples of the rows.
_MAX_QUANTIZED_ROWS = 200_000


def special_columns(adapter: Adapter, model: Estimator, fit_params: Mapping[str, Any]) -> Params:
    """Return the columns of categories, text and embeddings, under their parameters' names."""
    given = {kind: adapter.setting(model, kind, fit_params.get(kind)) for kind in COLUMN_KINDS}
    return {k: list(v) for k, v in given.items() if v is not None and len(v) > 0}


def make_pool(adapter: Adapter, model: Estimator, rows: Rows, boosting: Boosting) -> catboost.Pool:
    """Return a new pool of some of the fold's rows."""
    return catboost.Pool(
        rows.X,
        rows.y,
        weight=rows.params.get("sample_weight"),
        baseline=rows.params.get("baseline"),
        thread_count=boosting.n_threads or adapter.setting(model, "thread_count", -1),
        **special_columns(adapter, model, boosting.train.params),
    )


def training_pool(adapter: Adapter, model: Estimator, boosting: Boosting) -> catboost.Pool:
    """Return the training rows, loaded and if possible binned once for the fold."""
    train = boosting.train
    columns = special_columns(adapter, model, train.params)
    # Fits write to a quantized pool's table of categories, so such a pool is shared raw.
    quantize = (
        not columns
        and len(train.y) <= _MAX_QUANTIZED_ROWS
        and adapter.settings(model).keys().isdisjoint(_OTHER_BINNING)
    )
    binning = {name: adapter.setting(model, name) for name in _BINNING} if quantize else None

    def build() -> catboost.Pool:
        pool = make_pool(adapter, model, train, boosting)
        if binning is not None:
            pool.quantize(**binning)
        return pool

    return boosting.shared(("catboost", sharing_key(columns, binning)), build)
