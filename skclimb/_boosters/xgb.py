"""The XGBoost adapter."""

import copy
import json
import weakref
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from numbers import Integral
from typing import Any, ClassVar, cast

import numpy as np
import xgboost
from scipy.stats import loguniform, uniform
from sklearn.base import is_classifier
from xgboost.callback import EarlyStopping

from skclimb._boosters.adapter import Adapter
from skclimb._boosters.checks import unstoppable
from skclimb._boosters.curves import n_outputs
from skclimb._boosters.fold_types import UNSET, Boosted, Boosting, Rows, sharing_key
from skclimb._boosters.quantiles import Quantile
from skclimb._boosters.spaces import Role, Shape
from skclimb._boosters.xgb_curve import LOGISTIC, Monitor, is_multiclass
from skclimb._compat import xgb as compat
from skclimb._tables.columns import Storage
from skclimb._tables.survey import Survey
from skclimb._typing import Column, Estimator, Params, Table

#: Shallower trees have few histograms, and XGBoost's own limit holds for deeper ones.
_LEAST_DEEP, _MOST_DEEP = 8, 16
#: The histograms of one column that a waiting fold may keep: about 100 MB. XGBoost builds those of
#: up to 512 nodes at once, so a smaller cache than that would save nothing.
_MOST_HISTOGRAMS, _NODES_AT_ONCE = 25_000, 512


class XGBoostAdapter(Adapter):
    """`XGBRegressor`, `XGBClassifier` and `XGBRanker`."""

    needs_encoded_labels = True
    minds_names = False
    offset_params = frozenset({"base_margin"})
    estimator_types = (xgboost.XGBRegressor, xgboost.XGBClassifier, xgboost.XGBRanker)
    query_params = ("qid", "group")
    alias_groups = (
        ("learning_rate", "eta"),
        ("reg_alpha", "alpha"),
        ("reg_lambda", "lambda"),
        ("min_split_loss", "gamma"),
        ("seed", "random_state"),
        ("nthread", "n_jobs"),
    )
    extra_params = (
        *("aft_loss_distribution", "aft_loss_distribution_scale", "expectile_alpha"),
        *("huber_slope", "quantile_alpha", "tweedie_variance_power", "num_class", "num_target"),
        *("normalize_type", "one_drop", "rate_drop", "sample_type", "skip_drop"),
        *("feature_selector", "top_k", "updater", "process_type", "refresh_leaf"),
        *("boost_from_average", "default_direction", "disable_default_eval_metric"),
        *("max_cached_hist_node", "opt_dense_col", "seed_per_iteration", "sparse_threshold"),
    )
    validation_params = (
        *("eval_set", "sample_weight_eval_set", "base_margin_eval_set"),
        *("eval_qid", "eval_group"),
    )
    resume_params = ("xgb_model",)
    categories_param = "feature_types"
    default_rate = 0.3
    screening_share = 0.4  # steers as well as all rows do, at half the cost
    roles: ClassVar = {
        "max_depth": Role.TREE_SIZE,
        "min_child_weight": Role.LEAF_SIZE,
        "subsample": Role.ROW_SHARE,
        "colsample_bytree": Role.COLUMN_SHARE,
        "colsample_bynode": Role.COLUMN_SHARE,
        "reg_lambda": Role.L2,
        "max_cat_to_onehot": Role.ONE_HOT,
        "max_cat_threshold": Role.LEVELS_APART,
    }

    def space(self, estimator: Estimator, shape: Shape) -> Params:
        if estimator.objective == "reg:normal":
            raise ValueError(
                "The built-in space does not suit objective='reg:normal', under which a row weighs "
                "1 / variance in min_child_weight and reg_lambda. Pass param_distributions."
            )
        # A row weighs 1 under squared error, and at most 1/4 under a logistic loss.
        is_logistic = is_classifier(estimator) or self.is_ranker(estimator)
        lightest, row = (0.03, 1 / 4) if is_logistic else (1, 1)
        space = {
            "learning_rate": loguniform(0.02, 0.2),
            "max_depth": shape.depths,
            "min_child_weight": loguniform(lightest, row * shape.largest_leaf),
            "subsample": uniform(0.6, 0.4),
            "colsample_bytree": uniform(0.4, 0.6),
            "colsample_bynode": uniform(0.5, 0.5),
            "reg_lambda": loguniform(0.1, 30),
        }
        if estimator.tree_method == "exact":  # it cannot sample columns by node
            del space["colsample_bynode"]
        elif estimator.enable_categorical and (
            shape.has_categories or "c" in (estimator.feature_types or ())
        ):
            space |= {"max_cat_to_onehot": [4, 16, 256], "max_cat_threshold": [2, 4, 8, 16, 32, 64]}
        return space

    def has_rounds(self, estimator: Estimator) -> bool:
        # By name, since XGBoost has deprecated its forests.
        forest = any(cls.__name__.startswith("XGBRF") for cls in type(estimator).__mro__)
        return super().has_rounds(estimator) and not forest

    def takes_outputs(self, estimator: Estimator) -> bool:
        return True

    def with_queries(self, queries: np.ndarray, weights: np.ndarray | None) -> Params:
        firsts = np.unique(queries, return_index=True)[1]
        return {"qid": queries} | ({} if weights is None else {"sample_weight": weights[firsts]})

    def suit_features(self, model: Estimator, X: Table) -> None:
        if self.is_ranker(model) and "qid" in getattr(X, "columns", ()):
            raise ValueError(
                "XGBRanker would take the column 'qid' for the queries. Drop it from X, and pass "
                "it as groups."
            )

    def known_params(self, estimator: Estimator) -> set[str]:
        objectives = {"reg:squarederror", str(estimator.objective)}
        return super().known_params(estimator).union(*map(_configured_params, objectives))

    def quantiles(self, estimator: Estimator) -> list[Quantile]:
        for kind in ("quantile", "expectile"):
            if estimator.objective == f"reg:{kind}error":
                levels = np.ravel(self.setting(estimator, f"{kind}_alpha", ()))
                return [Quantile(kind, float(str(level))) for level in levels]  # 0.9 in float32 too
        return []

    def class_weights(self, model: Estimator, train: Rows) -> dict[Any, float] | None:
        weight = self.setting(model, "scale_pos_weight", 1)
        is_logistic = is_classifier(model) and model.objective in LOGISTIC
        return {1: weight} if weight != 1 and is_logistic and _is_binary(train) else None

    def takes(self, estimator: Estimator, table: Survey, categories: Collection[int]) -> bool:
        if table.library == "polars" and find_spec("pyarrow") is None:
            return False
        for column in table.columns:
            if column.storage is Storage.CATEGORIES:
                is_plain = column.holds_only(str, Integral) and bool not in column.types
                is_read = is_plain and not column.is_polars_categorical
            elif table.library == "numpy":
                is_read = column.is_read_from_array
            else:
                is_read = column.storage is Storage.NUMBERS
            if not is_read or column.has_infinity or set(str(column.name)) & set("[]<"):
                return False
        return True

    def reads_table_itself(self, estimator: Estimator, fit_params: Mapping[str, Any]) -> bool:
        missing = self.setting(estimator, "missing", np.nan)  # it must be no level's code
        return not estimator.enable_categorical or missing >= 0 or missing == -np.inf

    def declared_categories(
        self, estimator: Estimator, names: list[Hashable], fit_params: Mapping[str, Any]
    ) -> list[int]:
        types = self.setting(estimator, "feature_types", ())
        return [at for at, kind in enumerate(types) if kind == "c"]

    def with_categories(self, estimator: Estimator, is_category: list[bool]) -> Estimator:
        types = ["c" if each else "q" for each in is_category]
        return self.replace(estimator, {"feature_types": types})

    def settings(self, estimator: Estimator) -> Params:
        extra = getattr(estimator, "kwargs", None) or {}
        return super().settings(estimator) | {k: v for k, v in extra.items() if v is not None}

    def set_one(self, estimator: Estimator, name: str, value: Any) -> None:
        if name in vars(estimator):
            super().set_one(estimator, name, value)
        elif value is UNSET:
            estimator.kwargs.pop(name, None)
        else:
            vars(estimator).setdefault("kwargs", {})[name] = value

    def clone(self, estimator: Estimator) -> Estimator:
        # XGBoost's `get_params` draws from a generator given as the seed.
        shell = copy.copy(estimator)
        shell.random_state = copy.deepcopy(estimator.random_state)
        return super().clone(shell)

    def copy(self, estimator: Estimator) -> Estimator:
        twin = super().copy(estimator)
        twin.callbacks = copy.deepcopy(twin.callbacks)
        return twin

    def own_limits(self, estimator: Estimator) -> tuple[int | None, int | None]:
        patience, rounds = super().own_limits(estimator)
        stopper = _stopper(estimator)
        return patience if stopper is None else int(stopper.rounds), rounds

    def stoppable(self, estimator: Estimator, n_classes: int | None = None) -> Estimator:
        settings = self.settings(estimator)
        booster = settings.get("booster")
        if booster in ("dart", "gblinear"):
            reason = "later rounds change what earlier ones learnt"
            raise unstoppable(f"booster={booster!r}", reason, "Use booster='gbtree'")
        if estimator.objective == "binary:logitraw" and estimator.eval_metric is None:
            reason = "XGBoost takes its margins for probabilities in the log loss"
            raise unstoppable("objective='binary:logitraw'", reason, "Use 'binary:logistic'")
        for name in ("rate_drop", "one_drop"):
            if settings.get(name):
                reason = "dart's later rounds rescale earlier trees"
                raise unstoppable(f"{name}={settings[name]!r}", reason, f"Remove {name}")
        return self.copy(estimator)

    def with_rounds(self, estimator: Estimator, n_rounds: int) -> Estimator:
        twin = super().with_rounds(estimator, n_rounds)
        twin.callbacks = _other_callbacks(twin) or None
        return twin

    @contextmanager
    def thread_limit(self, estimator: Estimator, n_threads: int | None) -> Iterator[None]:
        def tell_booster() -> None:  # a fitted booster has its own copy of the setting
            if n_threads and estimator.__sklearn_is_fitted__():
                estimator.get_booster().set_param("nthread", self.setting(estimator, "n_jobs", 0))

        with super().thread_limit(estimator, n_threads):
            tell_booster()
            yield
        tell_booster()

    def boost(self, model: Estimator, boosting: Boosting) -> Boosted:
        train, valid = boosting.train, boosting.valid
        monitor = Monitor(self, model, boosting, _stopper(model))
        params = {
            "n_estimators": boosting.max_rounds,
            "early_stopping_rounds": UNSET,
            "eval_metric": monitor.eval_metric,
            "disable_default_eval_metric": UNSET,
            "callbacks": [
                *copy.deepcopy(_other_callbacks(model)),
                monitor,
                compat.SkipNameChecks(),
            ],
        }
        if boosting.is_large:
            params |= self._not_set(
                model, self._smaller_cache(model, np.shape(cast(Any, train.head))[1])
            )
        fit_params = {"verbose": False, **train.params, "eval_set": [(valid.head, valid.y)]}
        for name in ("sample_weight", "base_margin"):
            if valid.params.get(name) is not None:
                fit_params[f"{name}_eval_set"] = [valid.params[name]]
        if self.is_ranker(model):
            fit_params["eval_qid"] = [valid.params["qid"]]

        def matrix(ref: xgboost.DMatrix | None, **contents: Any) -> xgboost.DMatrix:
            made = _shared_matrix(model, boosting, ref, contents)
            if ref is not None:
                monitor.valid_matrix = made
            return made

        # `fit` would hold its rows to the end, so they go straight to the matrices.
        with (
            self.borrowed(model, params),
            self.thread_limit(model, boosting.n_threads),
            compat.matrices_from(model, matrix),
        ):
            self.library_class(model).fit(model, train.head, train.y, **fit_params)
        vars(model).pop("evals_result_", None)
        grown = model.get_booster()
        n_grown = grown.num_boosted_rounds()
        assert monitor.curve is not None
        leaves = cache(lambda: compat.leaves_by_tree(grown).reshape(n_grown, -1).sum(axis=1))

        def truncate(n_rounds: int) -> Estimator:
            compat.set_booster(model, grown[: min(n_rounds, n_grown)])
            model.callbacks = _other_callbacks(model) or None
            self.assign(model, {"n_estimators": int(n_rounds), "early_stopping_rounds": UNSET})
            return model

        return Boosted(monitor.curve.name, lambda n: int(leaves()[:n].sum()), truncate)

    def _smaller_cache(self, model: Estimator, n_columns: int) -> Params:
        """Have a deep tree's last level reuse the histograms above it, or more levels if wide."""
        depth = self.setting(model, "max_depth")
        is_deep = isinstance(depth, Integral) and _LEAST_DEEP <= int(depth) <= _MOST_DEEP
        if not is_deep or not _uses_hist(model) or model.grow_policy == "lossguide":
            return {}
        most = max(_MOST_HISTOGRAMS // n_columns, _NODES_AT_ONCE)
        return {"max_cached_hist_node": min(2 ** (int(depth) - 1), most)}

    def predict_with_offsets(self, model: Estimator, method: str, X: Table, offsets: Column) -> Any:
        return getattr(model, method)(X, base_margin=np.asarray(offsets))

    def total_leaves(self, model: Estimator) -> int:
        return int(compat.leaves_by_tree(model.get_booster()).sum())


def _is_binary(train: Rows) -> bool:
    return n_outputs(train) == 1 and not is_multiclass(train)


@cache
def _configured_params(objective: str) -> frozenset[str]:
    """Return the parameters in XGBoost's own account of a booster, new ones included."""
    names: set[str] = set()
    with suppress(ValueError):  # a function, or it needs more to be set
        one_cell = xgboost.DMatrix(np.zeros((1, 1)))  # the booster does not keep it alive
        booster = xgboost.Booster({"objective": objective}, [one_cell])
        json.loads(booster.save_config(), object_hook=lambda part: names.update(part))
    return frozenset(names)


def _shared_matrix(
    model: Estimator, boosting: Boosting, ref: xgboost.DMatrix | None, contents: Params
) -> xgboost.DMatrix:
    """Return the training matrix if `ref` is None, else the validation one; built once a fold."""

    # Raw values take three times the memory of bins, but are quicker to load and to predict from.
    is_binned = ref is None or (boosting.is_large and compat.predicts_fast_from_bins(ref))

    def build() -> xgboost.DMatrix:
        filled = contents | {"data": (boosting.train if ref is None else boosting.valid).X}
        if is_binned:
            return compat.own_matrix(model, ref, **filled)
        return xgboost.DMatrix(nthread=model.n_jobs, **filled)

    if not _uses_hist(model):
        return build()  # the other methods write to their matrix as they train
    binning = (model.max_bin, contents.get("feature_weights")) if ref is None else ()
    reading = (model.missing, model.enable_categorical, model.feature_types)
    cuts_from = weakref.ref(ref) if ref is not None and is_binned else None
    return boosting.shared(("xgboost", sharing_key(*reading, *binning), cuts_from), build)


def _uses_hist(model: Estimator) -> bool:
    is_hist = model.tree_method in (None, "auto", "hist") and model.device in (None, "cpu")
    return is_hist and "updater" not in getattr(model, "kwargs", ())


def _stopper(estimator: Estimator) -> EarlyStopping | None:
    return next((c for c in estimator.callbacks or () if isinstance(c, EarlyStopping)), None)


def _other_callbacks(estimator: Estimator) -> list[Any]:
    return [c for c in estimator.callbacks or () if not isinstance(c, EarlyStopping)]


ADAPTER = XGBoostAdapter()
