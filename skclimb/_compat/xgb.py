"""The private parts of XGBoost, and the one place that reads its binary model."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import xgboost
from xgboost.callback import TrainingCallback

from skclimb._typing import Estimator

#: In a model saved as UBJSON, the length of a tree's array of children: its number of nodes.
_NODE_COUNT = re.compile(rb"left_children\[\$l#L(.{8})", re.DOTALL)


@contextmanager
def matrices_from(model: Estimator, make: Callable[..., xgboost.DMatrix]) -> Iterator[None]:
    """Have `fit`, which takes no ready matrix, get each from `make(ref=..., **contents)`.

    `ref` is None for the training rows, and the training matrix for the validation rows.
    """
    model._create_dmatrix = model._create_ltr_dmatrix = make
    try:
        yield
    finally:
        del model._create_dmatrix, model._create_ltr_dmatrix


def own_matrix(model: Estimator, ref: xgboost.DMatrix | None, **contents: Any) -> xgboost.DMatrix:
    """Return the matrix that `fit` would make."""
    cls: Any = type(model)
    return cls._create_dmatrix(model, ref=ref, **contents)


def predicts_fast_from_bins(matrix: xgboost.DMatrix) -> bool:
    """With values missing, that takes several times as long as from raw values."""
    return matrix.num_nonmissing() == matrix.num_row() * matrix.num_col()


def set_booster(model: Estimator, booster: xgboost.Booster) -> None:
    """Make `booster` the one that the wrapper predicts with; `load_model` rewrites parameters."""
    model._Booster = booster


def leaves_by_tree(booster: xgboost.Booster) -> np.ndarray:
    """Return each tree's number of leaves. Reading a public dump would slow a search by a tenth."""
    nodes = np.frombuffer(b"".join(_NODE_COUNT.findall(booster.save_raw("ubj"))), dtype=">i8")
    return (nodes + 1) // 2


class SkipNameChecks(TrainingCallback):
    """Spares fetching the features' names twice a round. They were checked on construction."""

    def before_training(self, model: Estimator) -> Any:
        model._assign_dmatrix_features = lambda data: None
        return model

    def after_training(self, model: Estimator) -> Any:
        vars(model).pop("_assign_dmatrix_features", None)
        return model
