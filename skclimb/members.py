"""default_members."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from skclimb._boosters.registry import installed_adapter
from skclimb._compat.rows import count_rows
from skclimb._compat.scorers import scorer_parts
from skclimb._tables.encoding import table_columns
from skclimb._tables.free_text import free_text_names
from skclimb._tables.strengths import check_task
from skclimb._targets import (
    classifier_classes,
    label_column,
    multilabel_classes,
    read_for_estimator,
)
from skclimb._typing import Column, Estimator, Params, Scoring, Table, Task
from skclimb.encoder import TableEncoder
from skclimb.features import EngineeredFeatures
from skclimb.member_parts import Discriminant, KernelFeatures, Patience

#: The boosters' settings are given for a table of so many rows, and at most so many columns.
_USUAL_ROWS, _USUAL_COLUMNS, _LEAST_BINS = 10_000, 100, 32
#: Beyond this, boosters leave other models nothing to add, and neighbours take too long to find.
_MOST_ROWS_FOR_OTHERS = 30_000
#: With fewer amounts above zero, a fold might have none, which the Tweedie loss refuses.
_LEAST_AMOUNTS = 30
#: A discriminant needs more rows than components, and in every fold two of each class.
_LEAST_DISCRIMINANT_ROWS, _LEAST_ROWS_A_CLASS = 1000, 5
#: Limits on memory: a table's flags of levels, and a tree's leaves times its classes.
_MOST_FLAGS, _MOST_LEAF_VALUES = 100_000_000, 400_000
_ABSOLUTE_ERRORS = (
    metrics.mean_absolute_error,
    metrics.median_absolute_error,
    metrics.mean_absolute_percentage_error,
)
_LOG_ERRORS = (metrics.mean_squared_log_error, metrics.root_mean_squared_log_error)


def default_members(
    X: Table, y: Column, task: Task, *, scoring: Scoring | None = None
) -> list[tuple[str, Estimator]]:
    """Return the members that a blend with ``estimators=None`` uses for this table.

    They are several boosters with different settings, one or two of them on `EngineeredFeatures`,
    and a few models that err differently. All take the raw table. The choice and the settings
    follow the rows, columns, classes and any free text. LightGBM and CatBoost join if installed.

    Parameters
    ----------
    X : array, DataFrame, sparse matrix or list
        The table, as it will go to `fit`.
    y : array-like
        The target.
    task : {"regression", "classification"}
        How to read `y`.
    scoring : str or scorer, default=None
        The blend's. An absolute error, a pinball loss or a squared log error adds a booster that
        aims at it, where the others aim at the mean.

    Returns
    -------
    list of (name, estimator)
        Unfitted, with the best value for its time first. Edit it, and pass it as `estimators`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skclimb import default_members
    >>> members = dict(default_members(*load_diabetes(return_X_y=True), "regression"))
    >>> members["xgb"].max_depth
    6
    """
    check_task(task)
    n_rows, is_regression = count_rows(X), task == "regression"
    target = read_for_estimator(y, n_rows, "regressor" if is_regression else "classifier")
    is_multilabel = not is_regression and multilabel_classes(target) is not None
    if is_multilabel:
        n_classes = 2 * target.shape[1]
    else:
        n_classes = 0 if is_regression else len(classifier_classes(label_column(target)))
    columns = [] if issparse(X) else table_columns(X)
    table: Any = X
    make = _Maker(task, n_rows, len(columns) or table.shape[1], n_classes, is_multilabel)
    members: dict[str, Estimator | None]
    if issparse(X):
        linear = make_pipeline(MaxAbsScaler(), make.linear())
        members = {"xgb_shallow": make.xgb_shallow(), "linear": linear, "xgb": make.xgb()}
    elif target.ndim > 1:
        members = {"xgb_shallow": make.xgb_shallow(), "xgb": make.xgb(), "forest": make.forest()}
        members["linear"] = make.encoded(make.linear())
    elif is_regression:
        members = _for_regression(make, target)
    else:
        members = _for_two_classes(make) if n_classes == 2 else _for_more_classes(make, target)
    if is_regression and target.ndim == 1:
        members = {"xgb_scoring": _aimed_at(scoring, make, target)} | members
    pairs = [(name, member) for name, member in members.items() if member is not None]
    if names := free_text_names(columns):
        encoder = make.encoder(text_columns=names).set_output(transform="default")  # sparse
        pairs.insert(1, ("text", make_pipeline(encoder, make.linear(penalty=0.3))))
    # Free text alone leaves the others no column to learn from.
    return pairs[:2] if names and len(names) == len(columns) else pairs


def _aimed_at(scoring: Scoring | None, make: _Maker, y: np.ndarray) -> Estimator | None:
    metric, _, options, _ = scorer_parts(scoring) or (None, 0, {}, ())
    if metric is metrics.mean_pinball_loss:
        return make.xgb(objective="reg:quantileerror", quantile_alpha=options.get("alpha", 0.5))
    if metric in _ABSOLUTE_ERRORS:
        return make.xgb(objective="reg:absoluteerror")
    if metric in _LOG_ERRORS and y.min() > -1:
        on_log_scale = {"func": np.log1p, "inverse_func": np.expm1, "check_inverse": False}
        return TransformedTargetRegressor(make.xgb(), **on_log_scale)
    return None


def _for_regression(make: _Maker, y: np.ndarray) -> dict[str, Estimator | None]:
    # In counts and prices effects tend to multiply, as they do under the Tweedie loss.
    are_amounts = y.min() >= 0 and np.count_nonzero(y) >= _LEAST_AMOUNTS
    tweedie: Params = {"tweedie_variance_power": 1.3} if are_amounts else {}
    if installed_adapter("lightgbm") is None:
        tweedie |= {"objective": "reg:tweedie"} if are_amounts else {}
        leafwise = make.xgb(8, 0.07, grow_policy="lossguide", max_leaves=make.n_leaves, **tweedie)
        first = {"xgb_leafwise": leafwise, "xgb_features": make.xgb_features()}
    else:
        tweedie |= {"objective": "tweedie", "reg_lambda": 0} if are_amounts else {}
        on_features = make.on_features(make.lgbm(0.3, max_bin=make.bins(63), **tweedie))
        first = {"lgbm": make.lgbm(**tweedie), "lgbm_features": on_features}
    return first | {
        "linear_features": make.on_features(make.encoded(make.linear(10))),
        "xgb": make.xgb(),
        "kernel_features": make.on_features(make.kernel(0.2, make.linear(0.03))),
        "cat": make.cat(),
        "forest": make.forest(),
    }


def _for_two_classes(make: _Maker) -> dict[str, Estimator | None]:
    lgbm = make.lgbm_random()
    return {
        "xgb_shallow": make.xgb_shallow(),
        "xgb_features": make.xgb_features(),
        "linear": make.encoded(make.linear()),
        "cat_features": make.on_features(make.cat(0.25, 64)),
        "linear_features": make.on_features(make.encoded(make.linear(10))),
        "kernel": make.kernel(1, make.linear(0.03)),
        "lgbm": lgbm,
        "xgb": make.xgb() if lgbm is None else None,
    }


def _for_more_classes(make: _Maker, y: np.ndarray) -> dict[str, Estimator | None]:
    """A booster grows a tree for each class, so other models give more for their time."""
    has_rare_class = np.unique(y, return_counts=True)[1].min() < _LEAST_ROWS_A_CLASS
    has_few_rows = has_rare_class or len(y) < _LEAST_DISCRIMINANT_ROWS
    # It is too sure of itself, which offsets the forest and the neighbours.
    discriminant = make.kernel(1, Discriminant("lsqr", 0.001), n_components=600)
    return {
        "xgb": make.xgb(),
        "discriminant": None if has_few_rows else discriminant,
        "knn": make.knn(),
        "forest": make.forest(),
        "kernel": make.kernel(2, make.linear(0.003)),
        "lgbm": make.lgbm_random(),
    }


@dataclass(frozen=True)
class _Maker:
    """Makes members for a table of one size. None is one that does not suit it, or is absent."""

    task: Task
    n_rows: int
    n_columns: int
    n_classes: int
    is_multilabel: bool = False

    @property
    def n_leaves(self) -> int:
        return int(np.clip(self.n_rows / 250, 8, 0.75 * 2 ** self._depth(6)))

    def xgb(self, depth: int = 6, rate: float = 0.06, share: float = 0.6, **more: Any) -> Any:
        return self._booster(
            "xgboost",
            rate,
            max_depth=self._depth(depth),
            min_child_weight=3 if self.task == "regression" else 0.3,
            reg_lambda=2,
            subsample=0.8,
            colsample_bytree=self._column_share(share),
            **{"max_bin": self.bins(256), "max_cat_to_onehot": 8, "max_cat_threshold": 8} | more,
        )

    def xgb_shallow(self) -> Estimator:
        return self.xgb(3, 0.12, max_cat_to_onehot=256)

    def xgb_features(self) -> Estimator | None:
        return self.on_features(self.xgb(4, 0.08, 0.3, max_bin=self.bins(64)))

    def lgbm(self, share: float = 0.6, leaf_share: float = 1, **more: Any) -> Estimator | None:
        return self._booster(
            "lightgbm",
            0.07,
            num_leaves=self.n_leaves,
            min_child_samples=int(np.clip(leaf_share * self.n_rows**0.5 / 8, 2, 100)),
            subsample=0.8,
            subsample_freq=1,
            colsample_bytree=self._column_share(share),
            max_cat_to_onehot=8,
            max_cat_threshold=8,
            min_data_per_group=20,
            **{"max_bin": self.bins(255), "reg_lambda": 1} | more,
        )

    def lgbm_random(self) -> Estimator | None:
        return self.lgbm(0.9, 1 / 3, extra_trees=True)

    def cat(self, share: float = 0.6, n_borders: int = 128) -> Estimator | None:
        return self._booster(
            "catboost",
            0.1,
            depth=self._depth(6),
            rsm=self._column_share(share),
            border_count=self.bins(n_borders),
            leaf_estimation_iterations=1,
            one_hot_max_size=64,
            max_ctr_complexity=1,
        )

    def linear(self, penalty: float = 1) -> Estimator:
        if self.task == "regression":
            return Ridge(penalty)
        model = LogisticRegression(alpha=penalty, max_iter=1000)
        return OneVsRestClassifier(model) if self.is_multilabel else model

    def kernel(self, gamma: float, model: Estimator, n_components: int = 400) -> Estimator | None:
        features = KernelFeatures(gamma=gamma, n_components=n_components)
        return self.encoded(features, model, weighs=True)

    def knn(self) -> Estimator | None:
        n_neighbours = int(np.clip(self.n_rows // 20, 1, 10))
        return self.encoded(KNeighborsClassifier(n_neighbours, weights="distance"), weighs=True)

    def forest(self) -> Estimator | None:
        forest = ExtraTreesRegressor if self.task == "regression" else ExtraTreesClassifier
        leaf = 1 + self.n_rows * self.n_classes // _MOST_LEAF_VALUES
        return self.encoded(forest(60, max_features=self._column_share(0.4), min_samples_leaf=leaf))

    def encoded(self, *steps: Estimator, weighs: bool = False) -> Estimator | None:
        if self.n_rows > _MOST_ROWS_FOR_OTHERS:
            return None
        return make_pipeline(self.encoder(weigh_for=self.task if weighs else None), *steps)

    def encoder(self, **params: Any) -> TableEncoder:
        n_levels = int(np.clip(_MOST_FLAGS // (self.n_rows * self.n_columns), 1, 32))
        return TableEncoder(n_levels, **params)

    def on_features(self, model: Estimator | None) -> Estimator | None:
        if model is None:
            return None
        # Boosters share a fold's features only if their steps are named alike.
        steps = model.steps if isinstance(model, Pipeline) else [("booster", model)]
        return Pipeline([("features", EngineeredFeatures(self.task)), *steps])

    def _booster(self, package: str, rate: float, **params: Any) -> Estimator | None:
        if (adapter := installed_adapter(package)) is None:
            return None
        # More rows take more rounds, and more classes more trees, unless the rate rises with them.
        size = self.n_rows / _USUAL_ROWS * max(self.n_classes / 2, 1)
        rate *= np.clip(size**0.25, 0.6, 3)
        return adapter.estimator_types[self.task == "classification"](
            learning_rate=float(f"{rate:.2g}"), early_stopping_rounds=Patience(30), **params
        )

    def _depth(self, usual: int) -> int:
        return usual + int(np.clip(np.log10(self.n_rows / _USUAL_ROWS) + 0.5, 0, 2))

    def bins(self, usual: int) -> int:
        """On a wide table, a tree's time goes on the bins of its columns, not on the rows."""
        return max(min(usual, usual * _USUAL_COLUMNS // self.n_columns), _LEAST_BINS)

    def _column_share(self, usual: float) -> float:
        return round(usual * min(_USUAL_COLUMNS / self.n_columns, 1) ** 0.5, 3)
