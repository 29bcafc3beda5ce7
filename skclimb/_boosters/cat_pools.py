"""A fold's rows as CatBoost's pools."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

import catboost
import numpy as np
from scipy.sparse import issparse

from skclimb._boosters.adapter import Adapter
from skclimb._boosters.fold_types import Boosting, Rows, Uncut, sharing_key
from skclimb._typing import Estimator, Params

COLUMN_KINDS = ("cat_features", "text_features", "embedding_features")
_BINNING = ("border_count", "feature_border_type", "nan_mode")
_OTHER_BINNING = ("per_float_feature_quantization", "input_borders", "ignored_features")
#: Above this, `fit` and `Pool.quantize` take their borders from different samples of the rows.
_MAX_QUANTIZED_ROWS = 200_000

#: Pools of whole tables, each for as long as a fold has a view of it.
_whole_pools: WeakValueDictionary[tuple[int, int, str], catboost.Pool] = WeakValueDictionary()
_loading = threading.Lock()


def special_columns(adapter: Adapter, model: Estimator, fit_params: Mapping[str, Any]) -> Params:
    """Return the columns of categories, text and embeddings, under their parameters' names."""
    given = {kind: adapter.setting(model, kind, fit_params.get(kind)) for kind in COLUMN_KINDS}
    return {k: list(v) for k, v in given.items() if v is not None and len(v) > 0}


def make_pool(adapter: Adapter, model: Estimator, rows: Rows, boosting: Boosting) -> catboost.Pool:
    """Return a new pool of some of the fold's rows."""
    columns = special_columns(adapter, model, boosting.train.params)
    n_threads = boosting.n_threads or adapter.setting(model, "thread_count", -1)
    stays_raw = _binning(adapter, model, boosting.train) is None
    if boosting.is_large and stays_raw and _are_as_given(rows, columns):
        with suppress(catboost.CatBoostError):  # rows outside the fold may be to blame
            return _view(rows, columns, n_threads)
    return catboost.Pool(
        rows.X,
        rows.y,
        weight=rows.params.get("sample_weight"),
        **{name: rows.params.get(name) for name in ("baseline", "group_id", "group_weight")},
        thread_count=n_threads,
        **columns,
    )


def training_pool(adapter: Adapter, model: Estimator, boosting: Boosting) -> catboost.Pool:
    """Return the training rows, loaded and if possible binned once for the fold."""
    train = boosting.train
    columns = special_columns(adapter, model, train.params)
    binning = _binning(adapter, model, train)

    def build() -> catboost.Pool:
        pool = make_pool(adapter, model, train, boosting)
        if binning is not None:
            pool.quantize(**binning)
        return pool

    return boosting.shared(("catboost", sharing_key(columns, binning)), build)


def _binning(adapter: Adapter, model: Estimator, train: Rows) -> Params | None:
    """Return how to bin the training rows ahead of `fit`; None if they must stay raw."""
    # Fits write to a quantized pool's table of categories, so such a pool is shared raw.
    quantize = (
        not special_columns(adapter, model, train.params)
        and len(train.y) <= _MAX_QUANTIZED_ROWS
        and adapter.settings(model).keys().isdisjoint(_OTHER_BINNING)
    )
    return {name: adapter.setting(model, name) for name in _BINNING} if quantize else None


def _are_as_given(rows: Rows, columns: Params) -> bool:
    """Return whether these are the user's own rows and targets, of numbers and categories."""
    source = rows.source
    return (
        isinstance(source, Uncut)
        and not issparse(source.table)
        and "group_id" not in rows.params
        and columns.keys() <= {"cat_features"}
        and np.array_equal(source.target[source.positions], rows.y)
    )


def _view(rows: Rows, columns: Params, n_threads: int) -> catboost.Pool:
    """Return the rows as a slice of one pool for all folds, which copies no features."""
    source = rows.source
    assert isinstance(source, Uncut)
    key = id(source.table), id(source.target), sharing_key(columns)
    with _loading:
        whole = _whole_pools.get(key)
        if whole is None:
            table = source.table[:]  # CatBoost may make the array that it is given read-only
            whole = catboost.Pool(table, source.target[:], thread_count=n_threads, **columns)
            _whole_pools[key] = whole
    view = whole.slice(source.positions)
    view.held = whole, source  # the ids in the key stay theirs
    if (weights := rows.params.get("sample_weight")) is not None:
        view.set_weight(weights)
    if (baseline := rows.params.get("baseline")) is not None:
        view.set_baseline(baseline)
    return view
