"""The LightGBM adapter."""

import copy
from collections.abc import Collection, Hashable, Mapping
from functools import partial
from numbers import Real
from typing import Any, ClassVar

import lightgbm
import narwhals.stable.v2 as nw
import numpy as np
from lightgbm.callback import CallbackEnv
from scipy.stats import loguniform, uniform

from skclimb._boosters.adapter import Adapter
from skclimb._boosters.checks import unstoppable
from skclimb._boosters.curves import resolve_class_weight
from skclimb._boosters.fold_types import UNSET, Boosted, Boosting, Rows
from skclimb._boosters.lgbm_bins import shared_bins
from skclimb._boosters.lgbm_curve import Monitor
from skclimb._boosters.quantiles import Quantile
from skclimb._boosters.spaces import Role, Shape, steps
from skclimb._compat import lgbm as compat
from skclimb._tables.columns import Storage
from skclimb._tables.survey import Survey
from skclimb._typing import Estimator, Params, Table


class LightGBMAdapter(Adapter):
    """`LGBMRegressor`, `LGBMClassifier` and `LGBMRanker`."""

    offset_params = frozenset({"init_score"})
    estimator_types = (lightgbm.LGBMRegressor, lightgbm.LGBMClassifier, lightgbm.LGBMRanker)
    query_params = ("group",)
    alias_groups = compat.alias_groups()
    validation_params = (
        *("eval_set", "eval_X", "eval_y", "eval_names", "eval_group"),
        *("eval_sample_weight", "eval_class_weight", "eval_init_score"),
    )
    raw_score_params: ClassVar = {"raw_score": True}
    resume_params = ("init_model",)
    categories_param = "categorical_feature"
    default_rate = 0.1
    steered_rates = 0.11, 0.055
    roles: ClassVar = {
        "num_leaves": Role.TREE_SIZE,
        "min_child_samples": Role.LEAF_SIZE,
        "subsample": Role.ROW_SHARE,
        "colsample_bytree": Role.COLUMN_SHARE,
        "reg_lambda": Role.L2,
        "extra_trees": Role.RARELY_NEEDED,
        "max_cat_to_onehot": Role.ONE_HOT,
        "max_cat_threshold": Role.LEVELS_APART,
    }

    def space(self, estimator: Estimator, shape: Shape) -> Params:
        space = {
            "learning_rate": loguniform(0.02, 0.2),
            "num_leaves": shape.leaf_counts(most=128),
            "min_child_samples": steps(2, 2 * shape.largest_leaf),
            "subsample": uniform(0.6, 0.4),
            "subsample_freq": [1],  # here too, so that `best_params_` alone gives the winner
            "colsample_bytree": uniform(0.4, 0.6),
            "reg_lambda": loguniform(0.01, 30),
            "extra_trees": [False, False, False, True],
        }
        if shape.has_categories or self.setting(estimator, "categorical_feature") is not None:
            space |= {
                "max_cat_to_onehot": [4, 16, 256],
                "max_cat_threshold": [2, 4, 8, 16, 32, 64],
                "min_data_per_group": steps(2, 100),
                "cat_smooth": loguniform(1, 50),
            }
        if self.is_ranker(estimator):  # a ranking's leaves weigh so little that it would drown them
            del space["reg_lambda"]
        if self._uses_goss(estimator):
            del space["subsample"], space["subsample_freq"]
        return space

    def with_queries(self, queries: np.ndarray, weights: np.ndarray | None) -> Params:
        sizes = np.unique(queries, return_counts=True)[1]
        return {"group": sizes} | ({} if weights is None else {"sample_weight": weights})

    def settings(self, estimator: Estimator) -> Params:
        listed = self.defaults(estimator)
        extra = compat.keyword_params(estimator).items()
        return super().settings(estimator) | {
            name: value for name, value in extra if name not in listed and value is not None
        }

    def set_one(self, estimator: Estimator, name: str, value: Any) -> None:
        listed = self.defaults(estimator)
        if value is UNSET and name not in listed:
            compat.keyword_params(estimator).pop(name, None)
            vars(estimator).pop(name, None)
        else:
            estimator.set_params(**{name: listed[name] if value is UNSET else value})

    def assign(self, estimator: Estimator, params: Mapping[str, Any]) -> None:
        super().assign(estimator, params)
        # The wrapper always passes on the names it lists, and their defaults beat some aliases.
        listed = self.defaults(estimator)
        for name, value in params.items():
            for alias in self.aliases(name):
                if alias != name and alias in listed:
                    self.set_one(estimator, alias, value)

    def configure(self, estimator: Estimator, params: Mapping[str, Any]) -> Estimator:
        twin = super().configure(estimator, params)
        fractions = ("subsample", "pos_bagging_fraction", "neg_bagging_fraction")
        sampled = any(params.get(alias, 1) < 1 for f in fractions for alias in self.aliases(f))
        chosen = any(alias in params for alias in self.aliases("subsample_freq"))
        if sampled and not chosen and not self._uses_goss(twin):
            # Without a frequency, LightGBM ignores the fraction.
            self.assign(twin, {"subsample_freq": self.setting(twin, "subsample_freq") or 1})
        return twin

    def with_aliases_applied(self, estimator: Estimator) -> Estimator:
        twin, settings = self.copy(estimator), self.settings(estimator)
        for name in self.defaults(estimator).keys() - settings.keys():
            value = self.setting(estimator, name)
            if value is not None:
                self.set_one(twin, name, value)
        return twin

    def quiet(self, estimator: Estimator) -> Estimator:
        return self.fill(estimator, {"verbose": -1})

    def stoppable(self, estimator: Estimator, n_classes: int | None = None) -> Estimator:
        if self._word(estimator, "boosting") == "dart":
            reason = "later rounds rescale earlier trees"
            raise unstoppable("boosting_type='dart'", reason, "Use boosting_type='gbdt'")
        # The filter would tie the bins to `min_child_samples`, so candidates could not share them.
        pinned = {"feature_pre_filter": False}
        if not self.setting(estimator, "force_row_wise"):
            pinned["force_col_wise"] = True  # else a stopwatch chooses, and rounding follows
        return self.fill(estimator, pinned)

    def quantiles(self, estimator: Estimator) -> list[Quantile]:
        if self._word(estimator, "objective") != "quantile":
            return []
        return [Quantile("quantile", float(self.setting(estimator, "alpha", 0.9)))]

    def ignores_weights(self, estimator: Estimator, fit_params: Mapping[str, Any]) -> bool:
        return self._balances(estimator)

    def check_predicts(self, estimator: Estimator) -> None:
        is_custom = callable(self.setting(estimator, "objective"))
        if is_custom and not self.is_overridden(estimator, "predict_proba"):
            raise ValueError(
                "Under a custom objective LGBMClassifier gives raw scores in place of labels and "
                "probabilities. Subclass it with a predict and a predict_proba that apply your "
                "link to predict(X, raw_score=True), or search it with a scorer of raw scores."
            )

    def class_weights(self, model: Estimator, train: Rows) -> dict[Any, float] | None:
        if not isinstance(model, lightgbm.LGBMClassifier):
            return None
        labels = model.classes_
        given = resolve_class_weight(model.class_weight, train) or {}
        weights = np.array([given.get(label, 1.0) for label in labels.tolist()], dtype=float)
        if len(labels) == 2 and self._word(model, "objective") in ("", "binary"):
            weights[1] *= float(self.setting(model, "scale_pos_weight", 1))
            if self._balances(model):
                weights /= np.unique(train.y, return_counts=True)[1]
            if self.setting(model, "subsample_freq"):
                weights *= [self.setting(model, f"{s}_bagging_fraction", 1) for s in ("neg", "pos")]
        return dict(zip(labels.tolist(), weights, strict=True)) if np.ptp(weights) else None

    def boost(self, model: Estimator, boosting: Boosting) -> Boosted:
        before, after = _callbacks(boosting)
        with self.thread_limit(model, boosting.n_threads):
            binned = shared_bins(self, model, boosting)
            vars(model).update(binned.state)
            params = compat.training_params(model)
        for name in (*self.aliases(self.rounds_param), *self.aliases(self.patience_param)):
            params.pop(name, None)
        objective = params["objective"] if callable(params["objective"]) else None
        if objective is not None:
            params["objective"] = "none"

        def start(metric_params: Params) -> lightgbm.Booster:
            booster = lightgbm.Booster(params | metric_params, binned.train)
            return booster.add_valid(binned.valid, "valid_0")

        monitor = Monitor(self, model, boosting, binned.valid)
        monitor.check_metric(start)
        booster = start(monitor.params)
        # A round that finds no split adds no tree, though a later one, sampling anew, may.
        kept = [0]
        for iteration in range(boosting.max_rounds):
            env = partial(CallbackEnv, booster, params, iteration, 0, boosting.max_rounds)
            for callback in before:
                callback(env(None))
            barren = booster.update(fobj=objective)
            kept.append(booster.current_iteration() if barren else kept[-1] + 1)
            evaluations = booster.eval_valid(monitor.functions)
            for callback in after:
                callback(env(evaluations))
            if not monitor.report(evaluations):
                break
        assert monitor.curve is not None
        compat.set_booster(model, booster)

        def n_trees(n_rounds: int) -> int:
            return kept[min(n_rounds, len(kept) - 1)]

        def truncate(n_rounds: int) -> Estimator:
            if boosting.is_kept:  # the trip through text takes a tenth of the training's time
                cut = lightgbm.Booster(model_str=booster.model_to_string(n_trees(n_rounds)))
                cut.params = {k: v for k, v in params.items() if k not in ("metric", "num_threads")}
                compat.set_booster(model, cut)
            else:
                for _ in range(booster.current_iteration() - n_trees(n_rounds)):
                    booster.rollback_one_iter()
            self.assign(model, {self.rounds_param: int(n_rounds), self.patience_param: UNSET})
            return model

        return Boosted(monitor.curve.name, lambda n: _count_leaves(booster, n_trees(n)), truncate)

    def takes(self, estimator: Estimator, table: Survey, categories: Collection[int]) -> bool:
        names = [str(name).replace(" ", "_") for name in table.names]
        if len(set(names)) < len(names) or set("".join(names)) & set('[]{}":,'):
            return False
        if table.library == "numpy":
            return all(column.is_read_from_array for column in table.columns)
        return all(
            # Categories from another library would make it abort the process.
            table.library == "pandas" and column.holds_only(str, Real)
            if column.storage is Storage.CATEGORIES
            else column.storage is Storage.NUMBERS and "pyarrow" not in column.dtype
            for column in table.columns
        )

    def declared_categories(
        self, estimator: Estimator, names: list[Hashable], fit_params: Mapping[str, Any]
    ) -> list[int]:
        if not isinstance(own_names := fit_params.get("feature_name", "auto"), str):
            names = list(own_names)
        given = self.setting(estimator, self.categories_param)
        if isinstance(given, str) and given not in ("", "auto"):  # "0,3" or "name:a,b"
            entries = given.removeprefix("name:").split(",")
            listed = entries if given.startswith("name:") else list(map(int, entries))
            fit_params = {self.categories_param: listed, **fit_params}
        return super().declared_categories(estimator, names, fit_params)

    def with_categories(self, estimator: Estimator, is_category: list[bool]) -> Estimator:
        # Under its usual name, LightGBM would warn that it ignores the parameter.
        positions = np.flatnonzero(is_category).tolist()
        return self.replace(estimator, {"categorical_column": positions or UNSET})

    def suit_features(self, model: Estimator, X: Table) -> None:
        # LightGBM would abort the process.
        if not nw.dependencies.is_into_dataframe(X) or nw.dependencies.is_pandas_dataframe(X):
            return
        schema = nw.from_native(X).schema
        names = [
            name for name, dtype in schema.items() if dtype in (nw.Categorical, nw.Enum, nw.String)
        ]
        if names:
            raise ValueError(
                f"LightGBM reads categories only from pandas, and columns {names} hold categories "
                "or text. Pass a pandas frame with dtype 'category', or encode them in a Pipeline."
            )

    def total_leaves(self, model: Estimator) -> int:
        return _count_leaves(model.booster_, model.booster_.current_iteration())

    def _balances(self, estimator: Estimator) -> bool:
        return self._word(estimator, "is_unbalance") in ("true", "+")

    def _uses_goss(self, estimator: Estimator) -> bool:
        names = ("boosting", "data_sample_strategy")
        return any(self._word(estimator, name) == "goss" for name in names)

    def _word(self, estimator: Estimator, name: str) -> str:
        """Return a setting as LightGBM reads it, which is in lower case."""
        return str(self.setting(estimator, name, "")).lower()


def _count_leaves(booster: lightgbm.Booster, n_iterations: int) -> int:
    if n_iterations == 0:
        return 0
    splits = booster.feature_importance("split", iteration=n_iterations).sum()
    return int(splits) + n_iterations * booster.num_model_per_iteration()


def _callbacks(boosting: Boosting) -> tuple[list[Any], list[Any]]:
    """Return copies of the user's callbacks: those to call before a round, and those after."""
    callbacks = copy.deepcopy(boosting.train.params.get("callbacks") or [])
    stopper = type(lightgbm.early_stopping(1))
    if any(isinstance(callback, stopper) for callback in callbacks):
        raise ValueError(
            "The early_stopping callback is not needed, and would break the final fit on all rows. "
            "Remove it from callbacks, and set the patience with early_stopping_rounds=."
        )
    callbacks = sorted(callbacks, key=lambda callback: getattr(callback, "order", 0))
    before = [callback for callback in callbacks if getattr(callback, "before_iteration", False)]
    return before, [callback for callback in callbacks if callback not in before]


ADAPTER = LightGBMAdapter()
