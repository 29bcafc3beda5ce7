"""The CatBoost adapter."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import catboost
import narwhals.stable.v2 as nw
import numpy as np
from catboost.core import is_maximizable_metric
from scipy.stats import loguniform, randint, uniform

from skclimb._boosters.adapter import Adapter, fingerprint, unstoppable
from skclimb._boosters.boosting import UNSET, Boosted, Boosting, Rows
from skclimb._boosters.curves import Curve, loss_weights, own_curve, scorer_curve
from skclimb._boosters.quantiles import Quantile

_REGRESSION = {"rmse": "RMSE", "mae": "MAE"}
_BINARY = {
    "log_loss": "Logloss",
    "accuracy": "Accuracy",
    "auc": "AUC",
    "brier": "BrierScore",
}
#: What the metrics give under each loss. They read raw scores, so a log link allows none.
_COMPUTED = {
    **dict.fromkeys(("RMSE", "MAE", "MAPE", "Quantile", "Expectile", "Huber", "Lq"), _REGRESSION),
    "Logloss": _BINARY,
    "MultiClass": {"log_loss": "MultiClass", "accuracy": "Accuracy"},
}
#: CatBoost's `leaf_estimation_iterations` in a long fit, where not 1, for Newton and Gradient.
_LEAF_STEPS = {
    **dict.fromkeys(("Logloss", "CrossEntropy", "MultiLogloss", "MultiCrossEntropy"), (10, 40)),
    **dict.fromkeys(("MultiClass", "MultiClassOneVsAll"), (1, 10)),
    "Poisson": (10, 1),
    "Expectile": (5, 10),
}
_COLUMN_KINDS = ("cat_features", "text_features", "embedding_features")
#: Parameters of `fit` that go into the pools, or that reporting every round overrides.
_TAKEN_OVER = (*_COLUMN_KINDS, "sample_weight", "baseline", "callbacks", "metric_period")
_BINNING = ("border_count", "feature_border_type", "nan_mode")
_OTHER_BINNING = ("per_float_feature_quantization", "input_borders", "ignored_features")
_CLASS_WEIGHTS = ("class_weights", "auto_class_weights", "scale_pos_weight")
#: Lists or dicts with a number for each feature, which CatBoost also takes as text.
_BY_FEATURE = (
    *("feature_weights", "monotone_constraints"),
    *("first_feature_use_penalties", "per_object_feature_penalties"),
)
_STOPPING = ("od_wait", "od_type", "od_pval", "use_best_model", "best_model_min_trees")
_FITTED_STATE = (
    *("_random_seed", "_learning_rate", "_tree_count", "_n_features_in"),
    *("_prediction_values_change", "_loss_value_change"),
)
#: Above this, `fit` and `Pool.quantize` take their borders from different samples of the rows.
_MAX_QUANTIZED_ROWS = 200_000


class CatBoostAdapter(Adapter):
    """`CatBoostRegressor` and `CatBoostClassifier`."""

    offset_params = frozenset({"baseline"})
    estimator_types = (catboost.CatBoostRegressor, catboost.CatBoostClassifier)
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
    default_rate = 0.03

    def space(self, estimator: Any) -> dict[str, Any]:
        return {
            "learning_rate": loguniform(0.05, 0.3),
            "depth": randint(4, 9),
            "l2_leaf_reg": loguniform(0.5, 10),
            "random_strength": loguniform(0.1, 2),
            "rsm": uniform(0.4, 0.6),
            "one_hot_max_size": [2, 10, 32],
            "leaf_estimation_iterations": [1, 1, 2, 4],
        }

    def defaults(self, estimator: Any) -> dict[str, Any]:
        return {}  # CatBoost stores only what is set

    def settings(self, estimator: Any) -> dict[str, Any]:
        settings = dict(estimator._init_params)
        if "objective" in settings:  # it wins, and the regressor always stores a loss beside it
            settings.pop("loss_function", None)
        return settings

    def store(self, estimator: Any, name: str, value: Any) -> None:
        if name in vars(estimator):  # a subclass's own parameter
            setattr(estimator, name, value)
        elif value is UNSET or value is None or (name == "thread_count" and value == -1):
            estimator._init_params.pop(name, None)
        else:
            estimator._init_params[name] = value
        estimator._canonized_params = None

    def copy(self, estimator: Any) -> Any:
        twin = object.__new__(type(estimator))
        for name, value in vars(estimator).items():
            if name not in _FITTED_STATE and not name.endswith("_"):
                vars(twin)[name] = value
        catboost.CatBoost.__init__(twin, estimator._init_params)
        return twin

    def clone(self, estimator: Any) -> Any:
        twin = self.copy(estimator)
        state = {name: value for name, value in vars(twin).items() if name != "_object"}
        vars(twin).update(copy.deepcopy(state))
        return twin

    def quiet(self, estimator: Any) -> Any:
        files = self.setting(estimator, "train_dir") or self.setting(estimator, "save_snapshot")
        params = {} if files else {"allow_writing_files": False}
        return self.fill(estimator, {"logging_level": "Silent", **params})

    def own_limits(self, estimator: Any) -> tuple[int | None, int | None]:
        patience, rounds = super().own_limits(estimator)
        if patience is None and self.setting(estimator, "od_type") == "Iter":
            patience = 20  # CatBoost's default `od_wait`
        return patience, rounds

    def stoppable(self, estimator: Any, n_classes: int | None = None) -> Any:
        settings = self.settings(estimator)
        _refuse_unstoppable(settings)
        # Left alone, these would follow `iterations`, and the final fit would be another model.
        loss = self._loss(estimator, n_classes)
        steps = _LEAF_STEPS.get(_family(loss), (1, 1))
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
        self.assign(twin, _clonable(settings))
        return twin

    def with_rounds(self, estimator: Any, n_rounds: int) -> Any:
        return self.replace(estimator, _exactly(n_rounds))

    def boost(self, model: Any, boosting: Boosting) -> Boosted:
        train = boosting.train
        pool = self._train_pool(model, boosting)
        labels = np.ravel(train.y) if isinstance(model, catboost.CatBoostClassifier) else ()
        n_classes = boosting.shared("catboost classes", lambda: len(set(labels)))
        loss = self._loss(model, n_classes)
        metric = self.setting(model, "eval_metric")
        curve = None if metric else scorer_curve(boosting, _COMPUTED.get(_family(loss), {}))
        valid = self._without_class_weights(model, boosting, pool) if curve else boosting.valid
        if valid is None or curve is None:
            valid, curve = boosting.valid, _own_curve(boosting, metric or loss)
        elif curve.metric == "AUC" and train.params.get("sample_weight") is not None:
            # It ignores weights unless told, and telling it is an error when there are none.
            curve = curve._replace(metric="AUC:use_weights=true")
        if not isinstance(metric or loss, str):
            computed = metric or UNSET
        else:
            computed = _with_option(curve.metric, "hints", "skip_train~true")
        monitor = _Monitor(curve, loss, boosting)
        params = {
            **_exactly(boosting.max_rounds),
            **dict.fromkeys(("custom_metric", "metric_period", "save_snapshot"), UNSET),
            "use_best_model": False,
            "allow_writing_files": False,  # folds would write over each other
            "eval_metric": computed,
        }
        fit_params = {k: v for k, v in train.params.items() if k not in _TAKEN_OVER}
        callbacks = [monitor, *copy.deepcopy(train.params.get("callbacks") or [])]
        with self.borrowed(model, params), self.thread_limit(model, boosting.n_threads):
            # The loss is read where the class weights apply, and the curve where they cancel.
            sets = [valid] if valid is boosting.valid else [boosting.valid, valid]
            held_out = [self._valid_pool(model, rows, boosting) for rows in sets]
            fit = self.library_class(model).fit
            fit(model, pool, eval_set=held_out, callbacks=callbacks, **fit_params)
        if monitor.error is not None:
            raise monitor.error
        leaves = model.get_tree_leaf_counts()

        def truncate(n_rounds: int) -> Any:
            self.assign(model, _exactly(min(n_rounds, len(leaves))))
            symmetric = self.setting(model, "grow_policy", "SymmetricTree") == "SymmetricTree"
            if symmetric and self._columns(model, train).keys() <= {"cat_features"}:
                model.shrink(min(n_rounds, len(leaves)))
                _forget_validation(model)
            else:  # CatBoost cannot cut other trees, and cutting breaks its text features
                with self.thread_limit(model, boosting.n_threads):
                    fit(model, pool, **fit_params)
            return model

        return Boosted(curve.name, lambda n: int(leaves[:n].sum()), truncate)

    def quantiles(self, estimator: Any) -> list[Quantile]:
        loss = self._loss(estimator, None)
        family = _family(loss)
        if family not in ("Quantile", "MultiQuantile", "LogLinQuantile", "Expectile"):
            return []
        given = re.search(r"alpha=([^;]+)", loss)
        kind: Any = "expectile" if family == "Expectile" else "quantile"
        return [Quantile(kind, float(level)) for level in (given[1] if given else "0.5").split(",")]

    def class_weights(self, model: Any, train: Rows) -> dict[Any, float] | None:
        weights = model.get_all_params().get("class_weights")
        return dict(zip(model.classes_.tolist(), weights, strict=True)) if weights else None

    def encodes_targets(self, estimator: Any, fit_params: Mapping[str, Any]) -> bool:
        return bool(self._columns(estimator, Rows(None, None, dict(fit_params))))

    def default_scoring(self, estimator: Any) -> str | None:
        if type(estimator).score is not self.library_class(estimator).score:
            return None
        return "accuracy" if isinstance(estimator, catboost.CatBoostClassifier) else "r2"

    def suit_features(self, model: Any, X: Any) -> None:
        if not nw.dependencies.is_into_dataframe(X):  # without column names it refuses tuples
            columns = self._columns(model, Rows(X, None, {}))
            self.assign(model, {kind: _Positions(value) for kind, value in columns.items()})
        # With recent polars CatBoost raises once, and crashes the process on the next try.
        if nw.dependencies.is_polars_dataframe(X):
            schema = nw.from_native(X).schema
            if names := [name for name, dtype in schema.items() if dtype == nw.Categorical]:
                raise ValueError(
                    f"CatBoost cannot safely read the polars Categorical columns {names}. "
                    "Cast them to String or Enum."
                )

    def total_leaves(self, model: Any) -> int:
        return int(model.get_tree_leaf_counts().sum())

    def _loss(self, estimator: Any, n_classes: int | None) -> Any:
        default = "RMSE"
        if isinstance(estimator, catboost.CatBoostClassifier):
            binary = n_classes == 2 or self.setting(estimator, "target_border") is not None
            default = "Logloss" if binary else "MultiClass"
        return self.setting(estimator, "loss_function", default)

    def _columns(self, model: Any, train: Rows) -> dict[str, Any]:
        given = {kind: self.setting(model, kind, train.params.get(kind)) for kind in _COLUMN_KINDS}
        return {k: list(v) for k, v in given.items() if v is not None and len(v) > 0}

    def _pool(self, model: Any, rows: Rows, train: Rows, n_threads: int | None) -> catboost.Pool:
        return catboost.Pool(
            rows.X,
            rows.y,
            weight=rows.params.get("sample_weight"),
            baseline=rows.params.get("baseline"),
            thread_count=n_threads or self.setting(model, "thread_count", -1),
            **self._columns(model, train),
        )

    def _train_pool(self, model: Any, boosting: Boosting) -> catboost.Pool:
        train = boosting.train
        columns = self._columns(model, train)
        # Fits write to a quantized pool's table of categories, so such a pool is shared raw.
        quantize = (
            not columns
            and len(train.y) <= _MAX_QUANTIZED_ROWS
            and self.settings(model).keys().isdisjoint(_OTHER_BINNING)
        )
        binning = {name: self.setting(model, name) for name in _BINNING} if quantize else None

        def build() -> catboost.Pool:
            pool = self._pool(model, train, train, boosting.n_threads)
            if binning is not None:
                pool.quantize(**binning)
            return pool

        return boosting.shared(("catboost", fingerprint(columns, binning)), build)

    def _valid_pool(self, model: Any, valid: Rows, boosting: Boosting) -> catboost.Pool:
        build = partial(self._pool, model, valid, boosting.train, boosting.n_threads)
        if valid is not boosting.valid:  # its weights are this candidate's own
            return build()
        columns = self._columns(model, boosting.train)
        return boosting.shared(("catboost validation", fingerprint(columns)), build)

    def _without_class_weights(self, model: Any, boosting: Boosting, pool: Any) -> Rows | None:
        """Return validation rows whose weights cancel the class weights that metrics apply."""
        valid = boosting.valid
        given = [self.setting(model, name) for name in _CLASS_WEIGHTS]
        if all(value is None for value in given):
            return valid

        def resolve() -> dict[Any, float] | None:
            probe = self.with_rounds(model, 1)
            with self.thread_limit(probe, boosting.n_threads):
                self.library_class(probe).fit(probe, pool)
            return self.class_weights(probe, boosting.train)

        key = fingerprint(*given, self.setting(model, "class_names"))
        by_class = boosting.shared(("catboost class weights", key), resolve)
        if by_class is None:
            return valid
        if min(by_class.values()) <= 0:
            return None
        weights = loss_weights(valid, {label: 1 / weight for label, weight in by_class.items()})
        return valid._replace(params={**valid.params, "sample_weight": weights})


class _Positions(list):
    """A list that `sklearn.clone` finds unchanged after CatBoost's deep copy. Pickled as a list."""

    def __deepcopy__(self, memo: Any) -> _Positions:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class _Monitor:
    """Reports the curve, on the last validation set, and the loss, on the first."""

    def __init__(self, curve: Curve, loss: Any, boosting: Boosting) -> None:
        self._curve, self._loss = curve, loss
        self._report = boosting.report
        self._keys: list[tuple[str, str]] = []
        #: Kept for the caller, since CatBoost would turn it into a `CatBoostError`.
        self.error: BaseException | None = None

    def after_iteration(self, info: Any) -> bool:
        logs = info.metrics
        if not self._keys:
            sets = sorted(name for name in logs if name.startswith("validation"))
            self._keys = [(sets[-1], _logged_name(self._curve.metric, logs[sets[-1]]))]
            # A custom loss has no value.
            loss = self._loss if isinstance(self._loss, str) else self._curve.metric
            self._keys.append((sets[0], _logged_name(loss, logs[sets[0]])))
        value, loss = (logs[rows][name][-1] for rows, name in self._keys)
        score = self._curve.convert(value)
        try:
            return bool(self._report(score, -score if self._keys[0] == self._keys[1] else loss))
        except BaseException as error:
            self.error = error
            return False


def _logged_name(metric: str, logged: Mapping[str, Any]) -> str:
    """CatBoost respells a metric's options."""
    named = [key for key in logged if _family(key) == _family(metric)]
    return min(named or logged, key=lambda key: len(_parts(key) ^ _parts(metric)))


def _family(metric: Any) -> str:
    return metric.partition(":")[0] if isinstance(metric, str) else type(metric).__name__


def _parts(metric: str) -> set[str]:
    return set(metric.lower().replace(":", ";").split(";"))


def _with_option(metric: str, name: str, value: str) -> str:
    if f"{name}=" in metric:
        return metric
    return f"{metric}{';' if ':' in metric else ':'}{name}={value}"


def _own_curve(boosting: Boosting, metric: Any) -> Curve:
    if isinstance(metric, str):
        return own_curve(boosting, metric, is_maximizable_metric(metric))
    if not hasattr(metric, "is_max_optimal"):
        raise ValueError("CatBoost needs an eval_metric with a custom loss_function. Set one.")
    return own_curve(boosting, _family(metric), metric.is_max_optimal())


def _exactly(n_rounds: int) -> dict[str, Any]:
    return {"iterations": int(n_rounds), **dict.fromkeys(_STOPPING, UNSET)}


def _clonable(settings: dict[str, Any]) -> dict[str, Any]:
    """Return, as tuples or text, the lists and dicts that make `sklearn.clone` raise."""
    params: dict[str, Any] = {}
    for name, given in settings.items():
        value = given.tolist() if isinstance(given, np.ndarray) else given
        if name in ("custom_metric", "custom_loss") and not isinstance(value, str):
            params[name] = UNSET  # CatBoost turns it back into a list; it only adds to the log
        elif name in _BY_FEATURE and isinstance(value, list):
            params[name] = f"({','.join(map(_decimal, value))})"
        elif name in _BY_FEATURE and isinstance(value, dict):
            if all(re.fullmatch(r"\w+", str(key), re.ASCII) for key in value):
                params[name] = ",".join(f"{key}:{_decimal(each)}" for key, each in value.items())
        elif isinstance(value, list) and all(map(np.isscalar, value)):
            params[name] = tuple(
                each.item() if isinstance(each, np.generic) else each for each in value
            )
    if isinstance(weights := settings.get("class_weights"), dict):
        params["class_names"] = tuple(settings.get("class_names") or sorted(weights))
        params["class_weights"] = tuple(weights[name] for name in params["class_names"])
    return params


def _decimal(number: float) -> str:
    return np.format_float_positional(float(number), trim="-")


def _refuse_unstoppable(settings: dict[str, Any]) -> None:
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


def _forget_validation(model: Any) -> None:
    """Drop the validation predictions, the curves and the importances of the rounds cut off."""
    del model.get_metadata()["training"]
    saved = model._serialize_model()
    model._object = type(model._object)()
    model._load_from_string(saved)
    if vars(model).pop("_prediction_values_change", None) is not None:
        model.get_feature_importance(type="PredictionValuesChange", thread_count=1)


ADAPTER = CatBoostAdapter()
