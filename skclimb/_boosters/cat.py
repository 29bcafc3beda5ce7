"""The CatBoost adapter."""

import copy
import re
from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any, ClassVar

import catboost
import narwhals.stable.v2 as nw
import numpy as np
from scipy.stats import loguniform, uniform

from skclimb._boosters.adapter import Adapter
from skclimb._boosters.cat_cloning import Positions, clonable
from skclimb._boosters.cat_curve import Monitor, choose_curve, family
from skclimb._boosters.cat_pools import COLUMN_KINDS, make_pool, special_columns, training_pool
from skclimb._boosters.checks import unstoppable
from skclimb._boosters.fold_types import UNSET, Boosted, Boosting, Rows
from skclimb._boosters.quantiles import Quantile
from skclimb._boosters.spaces import Role, Shape
from skclimb._compat import cat as compat
from skclimb._tables.columns import Storage
from skclimb._tables.survey import ColumnFacts, Survey
from skclimb._typing import Estimator, Params, Table

#: CatBoost's `leaf_estimation_iterations` in a long fit, where not 1, for Newton and Gradient.
_LEAF_STEPS = {
    **dict.fromkeys(("Logloss", "CrossEntropy", "MultiLogloss", "MultiCrossEntropy"), (10, 40)),
    **dict.fromkeys(("MultiClass", "MultiClassOneVsAll"), (1, 10)),
    "Poisson": (10, 1),
    "Expectile": (5, 10),
}
#: Parameters of `fit` that go into the pools, or that reporting every round overrides.
_TAKEN_OVER = (
    *(*COLUMN_KINDS, "sample_weight", "baseline", "group_id", "group_weight"),
    *("callbacks", "metric_period"),
)
_STOPPING = ("od_wait", "od_type", "od_pval", "use_best_model", "best_model_min_trees")


class CatBoostAdapter(Adapter):
    """`CatBoostRegressor`, `CatBoostClassifier` and `CatBoostRanker`."""

    offset_params = frozenset({"baseline"})
    estimator_types = (
        catboost.CatBoostRegressor,
        catboost.CatBoostClassifier,
        catboost.CatBoostRanker,
    )
    query_params = ("group_id", "group_weight", "subgroup_id", "pairs", "pairs_weight")
    alias_groups = (
        ("learning_rate", "eta"),
        ("loss_function", "objective"),
        ("border_count", "max_bin"),
        ("depth", "max_depth"),
        ("rsm", "colsample_bylevel"),
        ("random_seed", "random_state"),
        ("l2_leaf_reg", "reg_lambda"),
        ("iterations", "n_estimators", "num_boost_round", "num_trees"),
        ("od_wait", "early_stopping_rounds"),
        ("custom_metric", "custom_loss"),
        ("max_leaves", "num_leaves"),
        ("min_data_in_leaf", "min_child_samples"),
        ("verbose", "silent", "logging_level"),
    )
    validation_params = ("eval_set", "early_stopping_rounds", "use_best_model")
    raw_score_params: ClassVar = {"prediction_type": "RawFormulaVal"}
    resume_params = ("init_model",)
    rounds_param = "iterations"
    threads_param = "thread_count"
    device_param = "task_type"
    categories_param = "cat_features"
    needs_integer_codes = True
    minds_names = False
    default_rate = 0.03
    steered_rates = 0.15, 0.08
    roles: ClassVar = {
        "depth": Role.TREE_SIZE,
        "rsm": Role.COLUMN_SHARE,
        "l2_leaf_reg": Role.L2,
        "one_hot_max_size": Role.ONE_HOT,
        "leaf_estimation_iterations": Role.RARELY_NEEDED,
    }

    def space(self, estimator: Estimator, shape: Shape) -> Params:
        deepest = min(max(shape.depths[-1] - 2, 4), 8)  # its trees are always full
        space = {
            "learning_rate": loguniform(0.05, 0.3),
            "depth": list(range(max(2, deepest - 4), deepest + 1)),
            "l2_leaf_reg": loguniform(0.5, 10),
            "random_strength": loguniform(0.1, 2),
            "rsm": uniform(0.4, 0.6),
            "leaf_estimation_iterations": [1, 1, 2, 4],
        }
        if shape.has_categories or special_columns(self, estimator, {}):
            space["one_hot_max_size"] = [2, 16, 64]
        if self.is_ranker(estimator):  # its losses have scales, and defaults, of their own
            del space["l2_leaf_reg"]
        return space

    def takes_outputs(self, estimator: Estimator) -> bool:
        is_chosen = self._loss(estimator, None) not in ("RMSE", "MultiClass")
        return is_chosen or super().takes_outputs(estimator)

    def with_queries(self, queries: np.ndarray, weights: np.ndarray | None) -> Params:
        return {"group_id": queries} | ({} if weights is None else {"group_weight": weights})

    def defaults(self, estimator: Estimator) -> Params:
        return {}  # CatBoost stores only what is set

    def settings(self, estimator: Estimator) -> Params:
        settings = compat.given_params(estimator)
        if "objective" in settings:  # it wins, and the regressor always stores a loss beside it
            settings.pop("loss_function", None)
        return settings

    def set_one(self, estimator: Estimator, name: str, value: Any) -> None:
        if name in vars(estimator):  # a subclass's own parameter
            setattr(estimator, name, value)
        elif value is UNSET or value is None or (name == "thread_count" and value == -1):
            compat.unset_param(estimator, name)
        else:
            compat.set_param(estimator, name, value)

    def copy(self, estimator: Estimator) -> Estimator:
        return compat.unfitted_copy(estimator)

    def clone(self, estimator: Estimator) -> Estimator:
        return compat.unfitted_copy(estimator, deep=True)

    def quiet(self, estimator: Estimator) -> Estimator:
        files = self.setting(estimator, "train_dir") or self.setting(estimator, "save_snapshot")
        params = {} if files else {"allow_writing_files": False}
        return self.fill(estimator, {"logging_level": "Silent", **params})

    def own_limits(self, estimator: Estimator) -> tuple[int | None, int | None]:
        patience, rounds = super().own_limits(estimator)
        if patience is None and self.setting(estimator, "od_type") == "Iter":
            patience = 20  # CatBoost's default `od_wait`
        return patience, rounds

    def stoppable(self, estimator: Estimator, n_classes: int | None = None) -> Estimator:
        settings = self.settings(estimator)
        _refuse_unstoppable(settings)
        # Left alone, these would follow `iterations`, and the final fit would be another model.
        loss = self._loss(estimator, n_classes)
        steps = _LEAF_STEPS.get(family(loss), (1, 1))
        gradient = settings.get("leaf_estimation_method") == "Gradient"
        pinned = {
            "learning_rate": self.default_rate,
            "leaf_estimation_iterations": steps[gradient],
            "max_ctr_complexity": 4,
        }
        langevin = settings.get("langevin", settings.get("diffusion_temperature"))
        if "monotone_constraints" in settings or langevin:
            pinned["model_shrink_rate"] = 0
        twin = self.fill(estimator, pinned)
        self.assign(twin, clonable(settings))
        return twin

    def with_rounds(self, estimator: Estimator, n_rounds: int) -> Estimator:
        return self.replace(estimator, _exactly(n_rounds))

    def boost(self, model: Estimator, boosting: Boosting) -> Boosted:
        train, valid = boosting.train, boosting.valid
        pool = training_pool(self, model, boosting)
        labels = np.ravel(train.y) if isinstance(model, catboost.CatBoostClassifier) else ()
        # No metric measures a ranking's loss.
        loss = "NDCG" if self.is_ranker(model) else self._loss(model, n_classes=len(set(labels)))
        curve, curve_rows = choose_curve(self, model, boosting, loss, pool)
        monitor = Monitor(curve, loss, boosting)
        params = {
            **_exactly(boosting.max_rounds),
            **dict.fromkeys(("custom_metric", "metric_period", "save_snapshot"), UNSET),
            "use_best_model": False,
            "allow_writing_files": False,  # folds would write over each other
            "eval_metric": monitor.eval_metric(self.setting(model, "eval_metric")),
        }
        fit_params = {k: v for k, v in train.params.items() if k not in _TAKEN_OVER}
        callbacks = [monitor, *copy.deepcopy(train.params.get("callbacks") or [])]
        with self.borrowed(model, params), self.thread_limit(model, boosting.n_threads):
            # The loss is read where the class weights apply, and the curve where they cancel.
            sets = [valid] if curve_rows is valid else [valid, curve_rows]
            held_out = [make_pool(self, model, rows, boosting) for rows in sets]
            fit = self.library_class(model).fit
            fit(model, pool, eval_set=held_out, callbacks=callbacks, **fit_params)
        if monitor.error is not None:
            raise monitor.error
        leaves = model.get_tree_leaf_counts()

        def truncate(n_rounds: int) -> Estimator:
            self.assign(model, _exactly(min(n_rounds, len(leaves))))
            symmetric = self.setting(model, "grow_policy", "SymmetricTree") == "SymmetricTree"
            if symmetric and special_columns(self, model, train.params).keys() <= {"cat_features"}:
                model.shrink(min(n_rounds, len(leaves)))
                compat.forget_validation(model)
            else:  # CatBoost cannot cut other trees, and cutting breaks its text features
                with self.thread_limit(model, boosting.n_threads):
                    fit(model, pool, **fit_params)
            return model

        return Boosted(curve.name, lambda n: int(leaves[:n].sum()), truncate)

    def quantiles(self, estimator: Estimator) -> list[Quantile]:
        loss = self._loss(estimator, None)
        if family(loss) not in ("Quantile", "MultiQuantile", "LogLinQuantile", "Expectile"):
            return []
        given = re.search(r"alpha=([^;]+)", loss)
        kind: Any = "expectile" if family(loss) == "Expectile" else "quantile"
        return [Quantile(kind, float(level)) for level in (given[1] if given else "0.5").split(",")]

    def class_weights(self, model: Estimator, train: Rows) -> dict[Any, float] | None:
        weights = model.get_all_params().get("class_weights")
        return dict(zip(model.classes_.tolist(), weights, strict=True)) if weights else None

    def ignores_weights(self, estimator: Estimator, fit_params: Mapping[str, Any]) -> bool:
        return bool(special_columns(self, estimator, fit_params))

    def default_scoring(self, estimator: Estimator) -> str | None:
        if self.is_overridden(estimator, "score") or self.is_ranker(estimator):
            return None
        return "accuracy" if isinstance(estimator, catboost.CatBoostClassifier) else "r2"

    def takes(self, estimator: Estimator, table: Survey, categories: Collection[int]) -> bool:
        return all(
            _takes_levels(column) if at in categories else _takes_numbers(column, table.library)
            for at, column in enumerate(table.columns)
        )

    def reads_table_itself(self, estimator: Estimator, fit_params: Mapping[str, Any]) -> bool:
        return bool(special_columns(self, estimator, fit_params).keys() - {"cat_features"})

    def most_levels(self, estimator: Estimator) -> int | None:
        return None  # it splits on statistics of the levels

    def suit_features(self, model: Estimator, X: Table) -> None:
        if not nw.dependencies.is_into_dataframe(X):  # without column names it refuses tuples
            columns = special_columns(self, model, {})
            self.assign(model, {kind: Positions(value) for kind, value in columns.items()})
        # With recent polars CatBoost raises once, and crashes the process on the next try.
        if nw.dependencies.is_polars_dataframe(X):
            schema = nw.from_native(X).schema
            names = [name for name, dtype in schema.items() if dtype == nw.Categorical]
            if names:
                raise ValueError(
                    f"CatBoost cannot safely read the polars Categorical columns {names}. "
                    "Cast them to String or Enum."
                )

    def total_leaves(self, model: Estimator) -> int:
        return int(model.get_tree_leaf_counts().sum())

    def _loss(self, estimator: Estimator, n_classes: int | None) -> Any:
        default = "YetiRank" if self.is_ranker(estimator) else "RMSE"
        if isinstance(estimator, catboost.CatBoostClassifier):
            binary = n_classes == 2 or self.setting(estimator, "target_border") is not None
            default = "Logloss" if binary else "MultiClass"
        return self.setting(estimator, "loss_function", default)


def _takes_levels(column: ColumnFacts) -> bool:
    crashes = column.is_polars_categorical
    return column.holds_only(str, Integral) and not column.has_gaps and not crashes


def _takes_numbers(column: ColumnFacts, library: str) -> bool:
    if column.storage is Storage.OBJECTS:
        return column.casts_to_floats and (library != "polars" or str not in column.types)
    return column.storage is Storage.NUMBERS and not (column.dtype == "boolean" and column.has_gaps)


def _exactly(n_rounds: int) -> Params:
    return {"iterations": int(n_rounds), **dict.fromkeys(_STOPPING, UNSET)}


def _refuse_unstoppable(settings: Params) -> None:
    for name in ("model_shrink_rate", "posterior_sampling"):
        if settings.get(name):
            reason = "later rounds rescale earlier trees"
            raise unstoppable(f"{name}={settings[name]!r}", reason, f"Remove {name}")
    if settings.get("task_type") == "GPU":
        raise unstoppable("task_type='GPU'", "it does not report its rounds", "Train on the CPU")
    if settings.get("counter_calc_method") == "Full":
        reason = "it would count categories in the held-out rows"
        raise unstoppable("counter_calc_method='Full'", reason, "Use 'SkipTest'")
    if settings.get("eval_fraction"):
        reason = "it holds out rows of its own"
        raise unstoppable("eval_fraction", reason, "Remove eval_fraction")


ADAPTER = CatBoostAdapter()
