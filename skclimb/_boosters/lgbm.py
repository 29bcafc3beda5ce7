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
from scipy.special import logsumexp
from scipy.stats import loguniform, uniform

from skclimb._boosters.base import BaseAdapter, fingerprint, unstoppable
from skclimb._boosters.curves import Curve, own_curve, scorer_curve
from skclimb._boosters.protocol import UNSET, Session, Trained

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


class LightGBMAdapter(BaseAdapter):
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

    def quiet(self, estimator: Any) -> Any:
        return self.fill(estimator, {"verbose": -1})

    def stoppable(self, estimator: Any, n_classes: int | None = None) -> Any:
        if self.setting(estimator, "boosting") == "dart":
            reason = "later rounds rescale earlier trees"
            raise unstoppable("boosting_type='dart'", reason, "Use boosting_type='gbdt'")
        # The filter would tie the bins to `min_child_samples`, so candidates could not share them.
        pinned = {"feature_pre_filter": False}
        if not self.setting(estimator, "force_row_wise"):
            pinned["force_col_wise"] = True  # else a stopwatch chooses, and rounding follows
        return self.fill(estimator, pinned)

    def learning_rate(self, estimator: Any) -> float:
        return float(estimator.learning_rate or self.default_rate)  # the wrapper ignores `eta`

    def boost(self, model: Any, session: Session) -> Trained:
        before, after = _callbacks(session)
        with self.thread_limit(model, session.n_threads):
            binned = session.shared(
                self._binning(model, session), lambda: self._bin(model, session)
            )
            vars(model).update(binned.state)
            params = model._process_params(stage="fit")
        for name in (*self.aliases(self.rounds_param), *self.aliases(self.patience_param)):
            params.pop(name, None)
        objective = params["objective"] if callable(params["objective"]) else None
        metric, curve = self._choose_metric(model, session, custom_objective=objective is not None)
        function: Any = _EvalFunctionWrapper(metric) if callable(metric) else None
        params["metric"] = "none" if function else metric
        params["objective"] = "none" if objective else params["objective"]
        booster = lightgbm.Booster(params, binned.train).add_valid(binned.valid, "valid_0")

        # A round that finds no split adds no tree, though a later one, sampling anew, may.
        kept = [0]
        for iteration in range(session.max_rounds):
            env = partial(CallbackEnv, booster, params, iteration, 0, session.max_rounds)
            for callback in before:
                callback(env(None))
            barren = booster.update(fobj=objective)
            kept.append(booster.current_iteration() if barren else kept[-1] + 1)
            results = booster.eval_valid(function)
            for callback in after:
                callback(env(results))
            curve = curve or own_curve(results[0][1], maximize=results[0][3])
            if not session.report(curve.convert(float(results[0][2]))):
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

        return Trained(curve.name, lambda n: _count_leaves(booster, n_trees(n)), truncate)

    def check_features(self, X: Any) -> None:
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
        return any(self.setting(estimator, name) == "goss" for name in names)

    def _binning(self, model: Any, session: Session) -> tuple[str, str]:
        """Return a key that is equal for the models that can share a `Dataset`."""
        names = ["seed", "class_weight", "device_type"]
        if self.setting(model, "feature_pre_filter", True):
            names.append("min_data_in_leaf")
        dataset_params = lightgbm.Dataset(None, params=self.settings(model)).get_params()
        values = [self.setting(model, name) for name in names]
        return "lightgbm", fingerprint(sorted(dataset_params.items()), *values)

    def _bin(self, model: Any, session: Session) -> _Binned:
        """Let the wrapper fit one round, and keep the data and the attributes that it makes."""
        train, valid = session.train, session.valid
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

    def _choose_metric(
        self, model: Any, session: Session, custom_objective: bool
    ) -> tuple[Any, Curve | None]:
        """Return the one metric to compute, and its curve unless LightGBM is to describe it."""
        classifier = isinstance(model, lightgbm.LGBMClassifier)
        computed = _REGRESSION
        if classifier:
            multiclass = model._n_classes > 2 or self.setting(model, "num_class", 1) > 1
            computed = _MULTICLASS if multiclass else _BINARY
        for given in (session.train.params.get("eval_metric"), self.setting(model, "metric")):
            metric = _first_metric(given)
            if classifier and isinstance(metric, str):  # as the wrapper fits these to the task
                kind = metric.removeprefix("binary_").removeprefix("multi_")
                metric = computed.get({"logloss": "log_loss"}.get(kind, kind), metric)
            if metric is not None:
                return metric, None
        if classifier and custom_objective:
            # LightGBM would take the raw scores for probabilities.
            curve = scorer_curve(session, _RANKING) if computed is _BINARY else None
            return (curve.metric, curve) if curve else (_margin_log_loss, None)
        if curve := scorer_curve(session, computed):
            return curve.metric, curve
        return "l2" if custom_objective else model._objective, None


def _count_leaves(booster: lightgbm.Booster, n_iterations: int) -> int:
    if n_iterations == 0:
        return 0
    splits = booster.feature_importance("split", iteration=n_iterations).sum()
    return int(splits) + n_iterations * booster.num_model_per_iteration()


def _callbacks(session: Session) -> tuple[list[Any], list[Any]]:
    """Return copies of the user's callbacks: those to call before a round, and those after."""
    callbacks = copy.deepcopy(session.train.params.get("callbacks") or [])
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


def _margin_log_loss(y: np.ndarray, margin: np.ndarray, weight: Any) -> tuple[str, float, bool]:
    if margin.ndim == 1:
        losses = np.logaddexp(0, margin) - y * margin
    else:
        losses = logsumexp(margin, axis=1) - margin[np.arange(len(y)), y.astype(int)]
    return "logloss", float(np.average(losses, weights=weight)), False


ADAPTER = LightGBMAdapter()
