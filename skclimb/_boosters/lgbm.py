"""The LightGBM adapter."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, NamedTuple

import lightgbm
import narwhals.stable.v2 as nw
import numpy as np
from lightgbm.basic import _ConfigAliases
from lightgbm.callback import CallbackEnv, _EarlyStoppingCallback
from lightgbm.sklearn import _EvalFunctionWrapper
from scipy.special import expit, softmax
from scipy.stats import loguniform, uniform

from skclimb._boosters.adapter import Adapter, fingerprint, unstoppable
from skclimb._boosters.boosting import UNSET, Boosted, Boosting, Rows
from skclimb._boosters.curves import (
    Curve,
    log_loss,
    loss_weights,
    own_curve,
    resolve_class_weight,
    scorer_curve,
)
from skclimb._boosters.quantiles import Quantile

_REGRESSION = {"rmse": "rmse", "mae": "l1"}
_RANKING = {"auc": "auc", "average_precision": "average_precision"}
_BINARY = {"log_loss": "binary_logloss", "error": "binary_error", "brier": "l2", **_RANKING}
_MULTICLASS = {"log_loss": "multi_logloss", "error": "multi_error"}
_NO_METRIC = ("", "none", "null", "na", "custom")
#: The wrapper's state that depends on parameters other than those of binning.
_OWN_STATE = ("_Booster", "_objective", "_other_params")


class _Binned(NamedTuple):
    """A fold as the wrapper's `fit` prepares it."""

    train: lightgbm.Dataset
    valid: lightgbm.Dataset
    #: The attributes that `fit` sets: classes, feature names and the like.
    state: dict[str, Any]


class LightGBMAdapter(Adapter):
    """`LGBMRegressor` and `LGBMClassifier`."""

    offset_params = frozenset({"init_score"})
    estimator_types = (lightgbm.LGBMRegressor, lightgbm.LGBMClassifier)
    alias_groups = tuple(_ConfigAliases._get_all_param_aliases().values())
    validation_params = (
        *("eval_set", "eval_X", "eval_y", "eval_names"),
        *("eval_sample_weight", "eval_class_weight", "eval_init_score"),
    )
    raw_score_params: ClassVar = {"raw_score": True}
    resume_params = ("init_model",)
    default_rate = 0.1

    def space(self, estimator: Any) -> dict[str, Any]:
        space = {
            "learning_rate": loguniform(0.02, 0.2),
            "num_leaves": [6, 8, 12, 16, 24, 32, 48, 64, 96, 128],
            "min_child_samples": [3, 5, 10, 20, 30, 50],
            "subsample": uniform(0.6, 0.4),
            "subsample_freq": [1],  # here too, so that `best_params_` alone gives the winner
            "colsample_bytree": uniform(0.4, 0.6),
            "reg_lambda": loguniform(0.01, 20),
            "extra_trees": [False, False, False, True],
        }
        if self._uses_goss(estimator):
            del space["subsample"], space["subsample_freq"]
        return space

    def settings(self, estimator: Any) -> dict[str, Any]:
        listed = self.defaults(estimator)
        extra = estimator._other_params.items()
        return super().settings(estimator) | {
            name: value for name, value in extra if name not in listed and value is not None
        }

    def store(self, estimator: Any, name: str, value: Any) -> None:
        listed = self.defaults(estimator)
        if value is UNSET and name not in listed:
            estimator._other_params.pop(name, None)
            vars(estimator).pop(name, None)
        else:
            estimator.set_params(**{name: listed[name] if value is UNSET else value})

    def assign(self, estimator: Any, params: Mapping[str, Any]) -> None:
        super().assign(estimator, params)
        # The wrapper always passes on the names it lists, and their defaults beat some aliases.
        listed = self.defaults(estimator)
        for name, value in params.items():
            for alias in self.aliases(name):
                if alias != name and alias in listed:
                    self.store(estimator, alias, value)

    def configure(self, estimator: Any, params: Mapping[str, Any]) -> Any:
        twin = super().configure(estimator, params)
        fractions = ("subsample", "pos_bagging_fraction", "neg_bagging_fraction")
        sampled = any(params.get(alias, 1) < 1 for f in fractions for alias in self.aliases(f))
        chosen = any(alias in params for alias in self.aliases("subsample_freq"))
        if sampled and not chosen and not self._uses_goss(twin):
            # Without a frequency, LightGBM ignores the fraction.
            self.assign(twin, {"subsample_freq": self.setting(twin, "subsample_freq") or 1})
        return twin

    def with_aliases_applied(self, estimator: Any) -> Any:
        twin, settings = self.copy(estimator), self.settings(estimator)
        for name in self.defaults(estimator).keys() - settings.keys():
            if (value := self.setting(estimator, name)) is not None:
                self.store(twin, name, value)
        return twin

    def quiet(self, estimator: Any) -> Any:
        return self.fill(estimator, {"verbose": -1})

    def stoppable(self, estimator: Any, n_classes: int | None = None) -> Any:
        if self._word(estimator, "boosting") == "dart":
            reason = "later rounds rescale earlier trees"
            raise unstoppable("boosting_type='dart'", reason, "Use boosting_type='gbdt'")
        # The filter would tie the bins to `min_child_samples`, so candidates could not share them.
        pinned = {"feature_pre_filter": False}
        if not self.setting(estimator, "force_row_wise"):
            pinned["force_col_wise"] = True  # else a stopwatch chooses, and rounding follows
        return self.fill(estimator, pinned)

    def quantiles(self, estimator: Any) -> list[Quantile]:
        if self._word(estimator, "objective") != "quantile":
            return []
        return [Quantile("quantile", float(self.setting(estimator, "alpha", 0.9)))]

    def check_predicts(self, estimator: Any) -> None:
        predicts_as_library = type(estimator).predict_proba is lightgbm.LGBMClassifier.predict_proba
        if predicts_as_library and callable(self.setting(estimator, "objective")):
            raise ValueError(
                "Under a custom objective LGBMClassifier gives raw scores in place of labels and "
                "probabilities. Subclass it with a predict and a predict_proba that apply your "
                "link to predict(X, raw_score=True), or search it with a scorer of raw scores."
            )

    def class_weights(self, model: Any, train: Rows) -> dict[Any, float] | None:
        if not isinstance(model, lightgbm.LGBMClassifier):
            return None
        labels, counts = np.unique(train.y, return_counts=True)
        given = resolve_class_weight(model.class_weight, train) or {}
        weights = np.array([given.get(label, 1.0) for label in labels.tolist()], dtype=float)
        if len(labels) == 2 and self._word(model, "objective") in ("", "binary"):
            weights[1] *= float(self.setting(model, "scale_pos_weight", 1))
            if self._word(model, "is_unbalance") in ("true", "+"):
                weights /= counts
            if self.setting(model, "subsample_freq"):
                weights *= [self.setting(model, f"{s}_bagging_fraction", 1) for s in ("neg", "pos")]
        return dict(zip(labels.tolist(), weights, strict=True)) if np.ptp(weights) else None

    def boost(self, model: Any, boosting: Boosting) -> Boosted:
        before, after = _callbacks(boosting)
        with self.thread_limit(model, boosting.n_threads):
            binned = boosting.shared(
                self._binning(model, boosting), lambda: self._bin(model, boosting)
            )
            vars(model).update(binned.state)
            params = model._process_params(stage="fit")
        for name in (*self.aliases(self.rounds_param), *self.aliases(self.patience_param)):
            params.pop(name, None)
        objective = params["objective"] if callable(params["objective"]) else None
        params["objective"] = "none" if objective else params["objective"]

        def start(metrics: list[str]) -> lightgbm.Booster:
            own = params | {"metric": metrics or "none"}
            if curve is not None:  # accuracy is the top-1 error
                own["multi_error_top_k"] = 1
            return lightgbm.Booster(own, binned.train).add_valid(binned.valid, "valid_0")

        loss = self._loss_metric(model, boosting, binned, custom_objective=objective is not None)
        metric, curve = self._choose_metric(model, boosting, loss, objective is not None)
        if (metric, loss) == ("rmse", "regression"):  # one quantity
            loss = metric
        # LightGBM passes over a name that it does not know, and would report the loss instead.
        if (
            curve is None
            and isinstance(metric, str)
            and metric is not loss
            and not start([metric]).eval_valid()
        ):
            raise ValueError(
                f"LightGBM has no metric {metric!r}. See its list of metrics, or remove it and "
                "set the search's scoring."
            )
        metrics = list(dict.fromkeys([metric, loss]))
        names = [each for each in metrics if isinstance(each, str)]
        functions: Any = [_EvalFunctionWrapper(each) for each in metrics if callable(each)]
        booster = start(names)
        # Results come for the names first, and then for the functions.
        metric_at, loss_at = (len(names), 0) if callable(metric) and names else (0, -1)

        # A round that finds no split adds no tree, though a later one, sampling anew, may.
        kept = [0]
        for iteration in range(boosting.max_rounds):
            env = partial(CallbackEnv, booster, params, iteration, 0, boosting.max_rounds)
            for callback in before:
                callback(env(None))
            barren = booster.update(fobj=objective)
            kept.append(booster.current_iteration() if barren else kept[-1] + 1)
            results = booster.eval_valid(functions)
            for callback in after:
                callback(env(results))
            _, name, value, maximize = results[metric_at][:4]
            # LightGBM's Python side does not know that its r2 rises.
            curve = curve or own_curve(
                boosting, name, maximize or (name == "r2" and not callable(metric))
            )
            score = curve.convert(float(value))
            if not boosting.report(
                score, float(results[loss_at][2]) if len(results) > 1 and metric != loss else -score
            ):
                break
        assert curve is not None
        model._Booster = booster

        def n_trees(n_rounds: int) -> int:
            return kept[min(n_rounds, len(kept) - 1)]

        def truncate(n_rounds: int) -> Any:
            model._Booster = lightgbm.Booster(model_str=booster.model_to_string(n_trees(n_rounds)))
            model._Booster.params = {
                name: value
                for name, value in params.items()
                if name not in ("metric", "num_threads")
            }
            self.assign(model, {self.rounds_param: int(n_rounds), self.patience_param: UNSET})
            return model

        return Boosted(curve.name, lambda n: _count_leaves(booster, n_trees(n)), truncate)

    def suit_features(self, model: Any, X: Any) -> None:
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

    def total_leaves(self, model: Any) -> int:
        return _count_leaves(model.booster_, model.booster_.current_iteration())

    def _uses_goss(self, estimator: Any) -> bool:
        names = ("boosting", "data_sample_strategy")
        return any(self._word(estimator, name) == "goss" for name in names)

    def _word(self, estimator: Any, name: str) -> str:
        """Return a setting as LightGBM reads it, which is in lower case."""
        return str(self.setting(estimator, name, "")).lower()

    def _binning(self, model: Any, boosting: Boosting) -> tuple[str, str]:
        """Return a key that is equal for the models that can share a `Dataset`."""
        names = ["seed", "class_weight", "device_type"]
        if self.setting(model, "feature_pre_filter", True):
            names.append("min_data_in_leaf")
        dataset_params = lightgbm.Dataset(None, params=self.settings(model)).get_params()
        values = [self.setting(model, name) for name in names]
        return "lightgbm", fingerprint(sorted(dataset_params.items()), *values)

    def _bin(self, model: Any, boosting: Boosting) -> _Binned:
        """Let the wrapper fit one round, and keep the data and the attributes that it makes."""
        train, valid = boosting.train, boosting.valid
        probe = self.with_rounds(model, 1)
        before = dict(vars(probe))
        datasets: list[lightgbm.Dataset] = []
        params = {**train.params, "eval_metric": None}
        params["callbacks"] = [lambda env: datasets.append(env.model.train_set)]
        self.library_class(probe).fit(probe, train.X, train.y, **params)
        state = {
            name: value
            for name, value in vars(probe).items()
            if name not in _OWN_STATE and before.get(name, UNSET) is not value
        }
        classifier = isinstance(probe, lightgbm.LGBMClassifier)
        held_out = datasets[0].create_valid(
            np.asarray(valid.X) if isinstance(valid.X, list) else valid.X,
            label=probe._le.transform(np.ravel(valid.y)) if classifier else np.ravel(valid.y),
            weight=valid.params.get("sample_weight"),
            init_score=valid.params.get("init_score"),
            params=dict(datasets[0].params or {}),
        )
        return _Binned(datasets[0], held_out.construct(), state)

    def _loss_metric(
        self, model: Any, boosting: Boosting, binned: _Binned, custom_objective: bool
    ) -> Any:
        """Return the name or the function that measures the loss being trained."""
        classifier = isinstance(model, lightgbm.LGBMClassifier)
        class_weights = self.class_weights(model, boosting.train)
        if not classifier or not (custom_objective or class_weights):
            return "l2" if custom_objective else model._objective
        # LightGBM's own leaves the class weights out, and takes raw scores for probabilities.
        codes = np.asarray(binned.valid.get_label(), dtype=np.intp)
        weights = loss_weights(boosting.valid, class_weights)

        def weighted_log_loss(_: np.ndarray, predicted: np.ndarray) -> tuple[str, float, bool]:
            if custom_objective:
                predicted = expit(predicted) if predicted.ndim == 1 else softmax(predicted, axis=1)
            return "logloss", log_loss(codes, predicted, weights), False

        return weighted_log_loss

    def _choose_metric(
        self, model: Any, boosting: Boosting, loss: Any, custom_objective: bool
    ) -> tuple[Any, Curve | None]:
        """Return the metric to follow, and its curve unless LightGBM is to describe it."""
        classifier = isinstance(model, lightgbm.LGBMClassifier)
        computed = _REGRESSION
        if classifier:
            multiclass = model._n_classes > 2 or self.setting(model, "num_class", 1) > 1
            computed = _MULTICLASS if multiclass else _BINARY
        given = (boosting.train.params.get("eval_metric"), self.setting(model, "metric"))
        metric = next((own for own in map(_first_metric, given) if own is not None), None)
        if classifier and isinstance(metric, str):  # as the wrapper fits these to the task
            kind = metric.lower().removeprefix("binary_").removeprefix("multi_")
            metric = computed.get({"logloss": "log_loss"}.get(kind, kind), metric)
        # Where the loss is not LightGBM's own log loss, asking for that would get the wrong one.
        if metric is not None and not (callable(loss) and metric == computed["log_loss"]):
            return metric, None
        if classifier and custom_objective:
            computed = _RANKING if computed is _BINARY else {}
        curve = scorer_curve(boosting, computed)
        return (curve.metric, curve) if curve else (loss, None)


def _count_leaves(booster: lightgbm.Booster, n_iterations: int) -> int:
    if n_iterations == 0:
        return 0
    splits = booster.feature_importance("split", iteration=n_iterations).sum()
    return int(splits) + n_iterations * booster.num_model_per_iteration()


def _callbacks(boosting: Boosting) -> tuple[list[Any], list[Any]]:
    """Return copies of the user's callbacks: those to call before a round, and those after."""
    callbacks = copy.deepcopy(boosting.train.params.get("callbacks") or [])
    if any(isinstance(callback, _EarlyStoppingCallback) for callback in callbacks):
        raise ValueError(
            "The early_stopping callback is not needed, and would break the final fit on all rows. "
            "Remove it from callbacks, and set the patience with early_stopping_rounds=."
        )
    callbacks = sorted(callbacks, key=lambda callback: getattr(callback, "order", 0))
    before = [callback for callback in callbacks if getattr(callback, "before_iteration", False)]
    return before, [callback for callback in callbacks if callback not in before]


def _first_metric(given: Any) -> Any:
    if isinstance(given, str):
        given = [name.strip() for name in given.split(",")]
    elif isinstance(given, set | frozenset):
        given = sorted(given)
    elif not isinstance(given, list | tuple):
        given = [given]
    return next((metric for metric in given if str(metric).lower() not in _NO_METRIC), None)


ADAPTER = LightGBMAdapter()
