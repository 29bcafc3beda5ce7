"""The arguments of one `fit`, checked, with the folds drawn."""

import math
import uuid
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import indexable

from skclimb._boosters import find_adapter
from skclimb._boosters.raw_tables import Needs, needs_if_refused
from skclimb._climb.target import Target, read_target, with_queries
from skclimb._compat.rows import count_rows, take
from skclimb._folds.built_once import BuiltOnce
from skclimb._folds.kept import KeptFolds
from skclimb._folds.splits import Split, draw_folds
from skclimb._queries import read_queries
from skclimb._tables.encoding import table_columns
from skclimb._tables.kinds import TextKinds, find_text_kinds
from skclimb._tables.survey import Survey, survey_table
from skclimb._targets import (
    as_text,
    classifier_classes,
    multilabel_classes,
    read_for_estimator,
    read_numbers,
    read_weights,
)
from skclimb._typing import Column, Cv, Estimator, Params, Scoring, Table
from skclimb._wrappers import reached_by_table

#: Up to this many cells, a table's folds take less memory than the libraries' own code.
LARGE_CELLS = 1_000_000
# A worker process is not told when a fit ends, so it keeps the latest fit's folds only.
_in_worker = BuiltOnce(capacity=1)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Sent whole to each worker. X stays as the user gave it; the rest is NumPy."""

    X: Table
    #: An array; None for an unsupervised estimator.
    y: Any
    weights: np.ndarray | None
    groups: np.ndarray | None
    params: Params
    splits: list[Split]
    #: Gives `splits` again.
    cv: Cv
    #: The sorted labels of a single classification target, else None.
    classes: np.ndarray | None
    #: The labels as given, if they were bytes. scikit-learn refuses those, so `y` holds text.
    byte_classes: np.ndarray | None
    #: 0 and 1, for a classification whose `y` has several columns of them.
    multilabel_classes: np.ndarray | None = None
    #: The codes of `groups`, if rows are ranked within them.
    queries: np.ndarray | None = None
    #: Tells a worker that what it preprocessed for an earlier job still applies.
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    #: The sets of declared categories with which the table has been checked for encoding.
    checked: set[frozenset[int]] = field(default_factory=set)
    #: The folds that jobs in this process have preprocessed.
    preprocessed: KeptFolds = field(init=False)

    def __post_init__(self) -> None:
        vars(self)["preprocessed"] = KeptFolds(len(self.splits))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "preprocessed"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()
        vars(self)["preprocessed"] = _in_worker(self.token, lambda: self.preprocessed)

    @property
    def n_rows(self) -> int:
        return count_rows(self.X)

    @property
    def n_fold_rows(self) -> int:
        """The training rows of the last fold, which has the most in a time series."""
        return len(self.splits[-1][0])

    @property
    def is_large(self) -> bool:
        return is_large(self.X)

    @cached_property
    def survey(self) -> Survey | None:
        return survey_table(self.X)

    @cached_property
    def text_kinds(self) -> TextKinds:
        """Like dtypes, they are the whole table's: a fold on its own might be read another way."""
        return find_text_kinds(table_columns(self.X))

    @property
    def folds(self) -> tuple[int, ...]:
        return tuple(range(len(self.splits)))

    def target(self, scoring: Scoring | None) -> Target:
        """Return what the climb's metrics need to know of the rows."""
        classes = self.multilabel_classes if self.classes is None else self.classes
        return with_queries(read_target(self.y, classes, self.weights), self.queries, scoring)

    def params_for(self, prefix: str) -> dict[str, Any]:
        """Return the fit parameters addressed to one member, or all of them for no prefix."""
        return {
            name.removeprefix(prefix): value
            for name, value in self.params.items()
            if name.startswith(prefix)
        }

    def encoding_needs(self, estimator: Estimator, params: Params) -> Needs | None:
        """Return None unless X itself reaches a booster that cannot take it."""
        booster = reached_by_table(estimator)
        if (adapter := find_adapter(booster)) is None:
            return None
        params = {name.rpartition("__")[2]: value for name, value in params.items()}
        return needs_if_refused(adapter, booster, self.survey, params)

    def cut(self, value: Any, rows: np.ndarray) -> Any:
        """Return `value` at `rows` if it has an entry for each row, else unchanged."""
        is_array = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
        if is_array and count_rows(value) == self.n_rows:
            return take(indexable(value)[0], rows)
        return value


def is_large(X: Table, n_rows: int | None = None) -> bool:
    """Return whether a table, or `n_rows` of it, is so large that memory is worth some time."""
    table: Any = X
    width = table.nnz / count_rows(X) if issparse(X) else math.prod(getattr(X, "shape", ())[1:])
    return bool((n_rows or count_rows(X)) * width > LARGE_CELLS)


def build_dataset(
    X: Table,
    y: Any,
    *,
    estimator_type: str | None,
    sample_weight: Column | None,
    groups: Column | None,
    params: Params,
    cv: Cv,
    seed: int | None,
    ranks: bool = False,
) -> Dataset:
    """Check the data and draw the folds. `estimator_type` is as in scikit-learn's tags."""
    X = _check_features(X)
    n_rows = count_rows(X)
    estimator_type = estimator_type or ("regressor" if ranks else None)
    supervised = estimator_type in {"classifier", "regressor"}
    if y is None and supervised:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    byte_classes = None
    if estimator_type == "classifier" and isinstance(next(np.asarray(y).flat, None), bytes):
        byte_classes, y = np.unique(np.asarray(y, dtype=bytes)), as_text(np.asarray(y))
    if y is not None:
        y = read_for_estimator(y, n_rows, estimator_type)
    weights = read_weights(sample_weight, n_rows)
    classes = classifier_classes(y) if estimator_type == "classifier" and y.ndim == 1 else None
    flags = multilabel_classes(y) if estimator_type == "classifier" else None
    queries = read_queries(groups, read_numbers(y, parse_text=False), weights) if ranks else None
    cv, splits = draw_folds(cv, y, groups, classifier=classes is not None, random_state=seed, X=X)
    for fold, sides in enumerate(splits):
        if weights is not None and not all(weights[rows].any() for rows in sides):
            raise ValueError(
                f"All training or all held-out rows of fold {fold} have weight zero. Drop the "
                "rows of weight zero, or use a cv that shuffles."
            )
    groups = None if groups is None else np.asarray(groups).ravel()
    return Dataset(X, y, weights, groups, params, splits, cv, classes, byte_classes, flags, queries)


def _check_features(X: Table) -> Table:
    if isinstance(nw.from_native(X, pass_through=True), nw.LazyFrame):
        raise ValueError("X is a lazy frame, whose rows cannot be split. Collect it first.")
    (X,) = indexable(X)
    shape = getattr(X, "shape", (count_rows(X),))
    if 0 in shape[:2]:
        what = "sample" if shape[0] == 0 else "feature"
        raise ValueError(
            f"Found X with 0 {what}(s) (shape={shape}) while a minimum of 1 is required. "
            "Check how the table was read and filtered."
        )
    return X
