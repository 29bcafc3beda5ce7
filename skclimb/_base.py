"""What the search and the blends share as scikit-learn estimators."""

import os
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import get_tags

from skclimb._boosters import find_adapter, safe_clone
from skclimb._compat.estimators import Interval
from skclimb._compat.rows import take
from skclimb._folds.dataset import Dataset, build_dataset
from skclimb._folds.row_order import warn_of_row_order
from skclimb._folds.weights import scorer_takes_weights, weight_param
from skclimb._progress import Progress
from skclimb._running.cache import Memory, open_cache
from skclimb._running.runner import Runner
from skclimb._seeds import Seed
from skclimb._tables.restoring import (
    dtype_levels,
    number_names,
    with_categories_restored,
    with_numbers_restored,
)
from skclimb._targets import as_text
from skclimb._training.score_fold import suited_scorer
from skclimb._typing import Column, Cv, Estimator, Params, Scorer, Table
from skclimb._wrappers import final_estimator, reached_by_table
from skclimb.labels import LabelEncodedClassifier

COMMON_CONSTRAINTS: dict[str, Any] = {
    "cv": ["cv_object"],
    "max_time": [Interval(Real, 0, None, closed="left"), None],
    "memory": [None, str, os.PathLike, joblib.Memory],
    "n_jobs": [None, Integral],
    "random_state": ["random_state"],
    "verbose": ["verbose"],
}


class CrossValidating(MetaEstimatorMixin, BaseEstimator):
    """An estimator that trains others on folds."""

    # Asked for by default, so that they arrive with metadata routing on as they do with it off.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}
    __metadata_request__score: ClassVar = {"sample_weight": True, "groups": True}

    cv: Cv
    memory: Memory
    n_jobs: int | None
    verbose: int
    _byte_classes: np.ndarray | None = None
    _number_names: Sequence[Hashable] = ()
    _dtype_levels: Mapping[Hashable, list[Any]] = {}

    def __sklearn_clone__(self) -> Self:
        return safe_clone(self)

    def _dataset(
        self,
        X: Table,
        y: Column | None,
        sample_weight: Column | None,
        groups: Column | None,
        params: Params,
        seed: Seed,
    ) -> Dataset:
        cv = self._splitter()
        data = build_dataset(
            X,
            y,
            estimator_type=get_tags(self).estimator_type,
            sample_weight=sample_weight,
            groups=groups,
            params=params,
            cv=cv,
            seed=seed.value if seed.is_given else None,
            ranks=self._ranks(),
        )
        warn_of_row_order(cv, data)
        return data

    def _splitter(self) -> Cv:
        return self.cv

    def _ranks(self) -> bool:
        """Return whether `groups` are queries, to a model or to a metric."""
        raise NotImplementedError

    @contextmanager
    def _runner(self, data: Dataset, seed: Seed) -> Iterator[Runner]:
        cache = open_cache(self.memory, data, seeded=seed.is_given)
        # Libraries change the warning filters for a moment, which threads can make permanent.
        with Progress(self.verbose) as progress, warnings.catch_warnings():
            yield Runner(data, self.n_jobs, cache, progress)

    def _start_fitted_state(self, data: Dataset) -> None:
        """Forget any earlier fit, and note the folds and the features of this one."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        self.cv_, self._byte_classes = data.cv, data.byte_classes
        shape = _shape(data.X)
        if len(shape) > 1:
            self.n_features_in_ = shape[1]
        self._number_names, self._dtype_levels = number_names(data.X), dtype_levels(data.X)
        self._columns = names = _column_names(data.X)
        if names and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)

    def _as_given(self, labels: Any) -> Any:
        """Return labels in the type that `fit` was given."""
        if self._byte_classes is None:
            return labels
        return self._byte_classes[np.searchsorted(as_text(self._byte_classes), labels)]

    def _score_with(
        self,
        scorer: Scorer,
        model: Estimator,
        X: Table,
        y: Column | None,
        sample_weight: Column | None,
        groups: Column | None,
    ) -> Any:
        weighted = sample_weight is not None and scorer_takes_weights(scorer)
        weights = {"sample_weight": sample_weight} if weighted else {}
        y = y if self._byte_classes is None else as_text(np.asarray(y))
        scorer = suited_scorer(scorer, model, y, groups)
        with config_context(enable_metadata_routing=False):
            return scorer(model, self._for_booster(model, self._as_in_fit(X)), y, **weights)

    def _for_booster(self, model: Estimator, X: Table) -> Table:
        """Return X with the dtypes of `fit`, if a booster gets it as it is."""
        model = reached_by_table(model)
        model = model.estimator if isinstance(model, LabelEncodedClassifier) else model
        if (adapter := find_adapter(model)) is None:
            return X
        X = with_numbers_restored(X, self._number_names)
        # A library that takes no gap in a category deals with unseen levels itself.
        return X if adapter.needs_integer_codes else with_categories_restored(X, self._dtype_levels)

    def _as_in_fit(self, X: Table) -> Table:
        """Return X with its columns in the order of `fit`: LightGBM, for one, goes by position."""
        names = _column_names(X)
        shape: Any = getattr(X, "shape", ())
        if names is None or self._columns is None:
            expected = getattr(self, "n_features_in_", None)
            if len(shape) > 1 and expected not in {None, shape[1]}:
                raise ValueError(
                    f"X has {shape[1]} features, but {type(self).__name__} is expecting "
                    f"{expected} features as input."
                )
            return X
        fitted = self._columns
        if names == fitted:
            return X
        missing, unknown = set(fitted) - set(names), set(names) - set(fitted)
        if missing and unknown:
            raise ValueError(
                f"X lacks the columns {sorted(missing, key=str)[:5]} seen in fit, and has others: "
                f"{sorted(map(str, unknown))[:5]}. The feature names should match."
            )
        # A column that is only missing may be one that the user's pipeline drops.
        present = [name for name in fitted if name not in missing]
        return take(X, np.array([names.index(name) for name in present]), axis=1)


def _shape(X: Table) -> tuple[int, ...]:
    if hasattr(X, "shape"):
        return tuple(X.shape)
    return (len(X), len(X[0])) if isinstance(X[0], list | tuple | np.ndarray) else (len(X),)


def _column_names(X: Table) -> list[Any] | None:
    columns = getattr(X, "column_names", None) or getattr(X, "columns", None)
    return None if columns is None else list(getattr(columns, "tolist", lambda: columns)())


def warn_of_unweighted(data: Dataset, estimators: Mapping[str, Estimator]) -> None:
    if data.weights is None:
        return
    names = [name for name, each in estimators.items() if not weight_param(final_estimator(each))]
    if names:
        warnings.warn(
            f"{', '.join(map(repr, names))} cannot take sample_weight: trained unweighted, "
            "without the rows of weight zero. Scores are still weighted.",
            stacklevel=3,
        )
