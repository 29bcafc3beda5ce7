"""The XGBoost adapter."""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

import numpy as np
import xgboost
from scipy.stats import loguniform, randint, uniform
from sklearn.base import is_classifier
from xgboost.callback import EarlyStopping, TrainingCallback

from skclimb._boosters.adapter import Adapter, fingerprint, unstoppable
from skclimb._boosters.boosting import UNSET, Boosted, Boosting, Rows
from skclimb._boosters.curves import (
    Curve,
    log_loss,
    loss_weights,
    n_outputs,
    own_curve,
    scorer_curve,
)
from skclimb._boosters.quantiles import Quantile

_REGRESSION = {"rmse": "rmse", "mae": "mae", "mape": "mape", "rmsle": "rmsle"}
_BINARY = {"log_loss": "logloss", "error": "error", "auc": "auc", "root_brier": "rmse"}
_MULTICLASS = {"log_loss": "mlogloss", "error": "merror"}
#: XGBoost's rule goes by how a name starts. We spare the names that call themselves a loss.
_MAXIMIZED = re.compile(r"(?!.*(error|loss))(auc|pre|map(?!e)|ndcg|ams\b|interval-regression-acc)")
#: The metric of each objective's own loss, where not RMSE.
_LOSSES = {
    **dict.fromkeys(("reg:squaredlogerror", "reg:squaredlog1perror"), "rmsle"),
    **dict.fromkeys(("binary:logistic", "binary:logitraw"), "logloss"),
    "binary:hinge": "error",
    "reg:absoluteerror": "mae",
    "reg:pseudohubererror": "mphe",
    "reg:quantileerror": "quantile",
    "reg:expectileerror": "expectile",
    "reg:gamma": "gamma-deviance",
    "count:poisson": "poisson-nloglik",
    "survival:cox": "cox-nloglik",
}
#: In a model saved as UBJSON, the length of a tree's array of children: its number of nodes.
_NODE_COUNT = re.compile(rb"left_children\[\$l#L(.{8})", re.DOTALL)


class XGBoostAdapter(Adapter):
    """`XGBRegressor` and `XGBClassifier`."""

    needs_encoded_labels = True
    offset_params = frozenset({"base_margin"})
    estimator_types = (xgboost.XGBRegressor, xgboost.XGBClassifier)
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
    validation_params = ("eval_set", "sample_weight_eval_set", "base_margin_eval_set")
    resume_params = ("xgb_model",)
    default_rate = 0.3

    def space(self, estimator: Any) -> dict[str, Any]:
        # A row weighs 1 under squared error, and at most 1/4 under log loss.
        classifier = isinstance(estimator, xgboost.XGBClassifier)
        return {
            "learning_rate": loguniform(0.02, 0.2),
            "max_depth": randint(3, 11),
            "min_child_weight": loguniform(0.1, 8) if classifier else loguniform(1, 40),
            "subsample": uniform(0.6, 0.4),
            "colsample_bytree": uniform(0.4, 0.6),
            "reg_lambda": loguniform(0.1, 20),
            "reg_alpha": loguniform(0.001, 1),
        }

    def has_rounds(self, estimator: Any) -> bool:
        # By name, since XGBoost has deprecated its forests.
        forest = any(cls.__name__.startswith("XGBRF") for cls in type(estimator).__mro__)
        return super().has_rounds(estimator) and not forest

    def known_params(self, estimator: Any) -> set[str]:
        objectives = {"reg:squarederror", str(estimator.objective)}
        return super().known_params(estimator).union(*map(_configured_params, objectives))

    def quantiles(self, estimator: Any) -> list[Quantile]:
        for kind in ("quantile", "expectile"):
            if estimator.objective == f"reg:{kind}error":
                levels = np.ravel(self.setting(estimator, f"{kind}_alpha", ()))
                return [Quantile(kind, float(str(level))) for level in levels]  # 0.9 in float32 too
        return []

    def class_weights(self, model: Any, train: Rows) -> dict[Any, float] | None:
        weight = self.setting(model, "scale_pos_weight", 1)
        is_logistic = is_classifier(model) and model.objective in (
            "binary:logistic",
            "reg:logistic",
            None,
        )
        return {1: weight} if weight != 1 and is_logistic and _is_binary(train) else None

    def settings(self, estimator: Any) -> dict[str, Any]:
        extra = getattr(estimator, "kwargs", None) or {}
        return super().settings(estimator) | {k: v for k, v in extra.items() if v is not None}

    def store(self, estimator: Any, name: str, value: Any) -> None:
        if name in vars(estimator):
            super().store(estimator, name, value)
        elif value is UNSET:
            estimator.kwargs.pop(name, None)
        else:
            vars(estimator).setdefault("kwargs", {})[name] = value

    def clone(self, estimator: Any) -> Any:
        # XGBoost's `get_params` draws from a generator given as the seed.
        shell = copy.copy(estimator)
        shell.random_state = copy.deepcopy(estimator.random_state)
        return super().clone(shell)

    def copy(self, estimator: Any) -> Any:
        twin = super().copy(estimator)
        twin.callbacks = copy.deepcopy(twin.callbacks)
        return twin

    def own_limits(self, estimator: Any) -> tuple[int | None, int | None]:
        patience, rounds = super().own_limits(estimator)
        stopper = _stopper(estimator)
        return patience if stopper is None else int(stopper.rounds), rounds

    def stoppable(self, estimator: Any, n_classes: int | None = None) -> Any:
        settings = self.settings(estimator)
        booster = settings.get("booster")
        if booster in ("dart", "gblinear"):
            reason = "later rounds change what earlier ones learnt"
            raise unstoppable(f"booster={booster!r}", reason, "Use booster='gbtree'")
        for name in ("rate_drop", "one_drop"):
            if settings.get(name):
                reason = "dart's later rounds rescale earlier trees"
                raise unstoppable(f"{name}={settings[name]!r}", reason, f"Remove {name}")
        return self.copy(estimator)

    def with_rounds(self, estimator: Any, n_rounds: int) -> Any:
        twin = super().with_rounds(estimator, n_rounds)
        twin.callbacks = _other_callbacks(twin) or None
        return twin

    @contextmanager
    def thread_limit(self, estimator: Any, n_threads: int | None) -> Iterator[None]:
        def tell_booster() -> None:  # a fitted booster has its own copy of the setting
            if n_threads and hasattr(estimator, "_Booster"):
                estimator._Booster.set_param("nthread", self.setting(estimator, "n_jobs", 0))

        with super().thread_limit(estimator, n_threads):
            tell_booster()
            yield
        tell_booster()

    def boost(self, model: Any, boosting: Boosting) -> Boosted:
        train, valid = boosting.train, boosting.valid
        monitor = _Monitor(model, boosting)
        params = {
            "n_estimators": boosting.max_rounds,
            "early_stopping_rounds": UNSET,
            "eval_metric": monitor.eval_metric,
            "disable_default_eval_metric": UNSET,
            "callbacks": [*copy.deepcopy(_other_callbacks(model)), monitor],
        }
        fit_params = {"verbose": False, **train.params, "eval_set": [(valid.X, valid.y)]}
        for name in ("sample_weight", "base_margin"):
            if valid.params.get(name) is not None:
                fit_params[f"{name}_eval_set"] = [valid.params[name]]
        with self.borrowed(model, params), self.thread_limit(model, boosting.n_threads):
            model._create_dmatrix = monitor.noting(partial(_shared_matrix, model, boosting))
            self.library_class(model).fit(model, train.X, train.y, **fit_params)
            del model._create_dmatrix
        vars(model).pop("evals_result_", None)
        grown = model.get_booster()
        n_grown = grown.num_boosted_rounds()
        leaves = cache(lambda: _tree_leaves(grown).reshape(n_grown, -1).sum(axis=1))

        def truncate(n_rounds: int) -> Any:
            if "c" in (grown.feature_types or ()):
                # A slice forgets the categories, by which `predict` recodes those of new rows.
                grown.best_iteration = min(n_rounds, n_grown) - 1
            else:
                model._Booster = grown[: min(n_rounds, n_grown)]
            model.callbacks = _other_callbacks(model) or None
            self.assign(model, {"n_estimators": int(n_rounds), "early_stopping_rounds": UNSET})
            return model

        return Boosted(monitor.curve.name, lambda n: int(leaves()[:n].sum()), truncate)

    def predict_with_offsets(self, model: Any, method: str, X: Any, offsets: Any) -> Any:
        return getattr(model, method)(X, base_margin=np.asarray(offsets))

    def total_leaves(self, model: Any) -> int:
        return int(_tree_leaves(model.get_booster()).sum())


class _Monitor(TrainingCallback):
    """Chooses the curve, and reports it with the loss after every round."""

    curve: Curve

    def __init__(self, model: Any, boosting: Boosting) -> None:
        super().__init__()
        self._session = boosting
        self._stopper = _stopper(model)
        self._exact: dict[str, float] = {}
        self._scores: set[str] = set()
        self._chosen = False
        self._loss = _loss_metric(model, boosting.train)
        class_weights = ADAPTER.class_weights(model, boosting.train)
        #: XGBoost's own log loss leaves the class weights out.
        self._weights = (
            None if class_weights is None else loss_weights(boosting.valid, class_weights)
        )

        own = model.eval_metric
        metrics = [] if own is None else list(own) if isinstance(own, list | tuple) else [own]
        metrics = [self._recorded(metric) if callable(metric) else metric for metric in metrics]
        if class_weights is not None and metrics == [self._loss]:
            metrics = []  # it asks for no more than the loss, and would get the wrong one
        named = self._stopper is not None and self._stopper.metric_name
        curve = None if metrics or named else scorer_curve(boosting, _computed(model, boosting))
        if curve is not None:
            self.curve, self._chosen, metrics = curve, True, [curve.metric]
        self._follows_loss = not metrics and not named
        # Beside a function, XGBoost computes the loss unasked.
        if any(isinstance(metric, str) for metric in metrics) and self._loss not in metrics:
            metrics.insert(0, self._loss)
        self.eval_metric: Any = metrics[0] if len(metrics) == 1 else metrics or UNSET

    def noting(self, create_matrix: Callable[..., Any]) -> Callable[..., Any]:
        """Remember the last matrix that `fit` creates, which is of the validation rows."""

        def create(**kwargs: Any) -> Any:
            self._matrix = create_matrix(**kwargs)
            return self._matrix

        return create

    def _recorded(self, metric: Callable[..., float]) -> Callable[..., float]:
        """Keep a custom metric's value, which XGBoost would round to six decimals."""
        name = getattr(metric, "__name__", "custom")
        # XGBoost minimises every function, but scikit-learn's scores are known to rise.
        if name.endswith("_score") and metric.__module__.startswith("sklearn."):
            self._scores.add(name)

        def recorded(*args: Any, **kwargs: Any) -> float:
            self._exact[name] = float(metric(*args, **kwargs))
            return self._exact[name]

        recorded.__name__ = name
        return recorded

    def _own_curve(self, logged: list[str]) -> Curve:
        """Choose as XGBoost's own early stopping does."""
        name = getattr(self._stopper, "metric_name", None) or logged[-1]
        if name not in logged:
            raise ValueError(
                f"The EarlyStopping callback watches {name!r}, but the booster computes {logged}. "
                "Add it to eval_metric."
            )
        maximize = getattr(self._stopper, "maximize", None)
        if maximize is None:
            maximize = name in self._scores or _MAXIMIZED.match(name) is not None
        return own_curve(self._session, name, maximize)

    def before_training(self, model: Any) -> Any:
        # The names were checked on construction; XGBoost would fetch them twice more each round.
        model._assign_dmatrix_features = lambda data: None
        return model

    def after_training(self, model: Any) -> Any:
        vars(model).pop("_assign_dmatrix_features", None)
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        log = evals_log["validation_0"]
        if not self._chosen:
            self.curve, self._chosen = self._own_curve(list(log)), True
        _, metric, convert = self.curve
        loss = log.get(self._loss, log[metric])[-1]
        if self._weights is not None:
            probabilities = model.predict(self._matrix, validate_features=False)
            loss = log_loss(self._session.valid.y, probabilities, self._weights)
        value = convert(loss if self._follows_loss else self._exact.get(metric, log[metric][-1]))
        has_own_loss = self._loss in log and (metric != self._loss or self._weights is not None)
        return not self._session.report(value, loss if has_own_loss else -value)


def _is_binary(train: Rows) -> bool:
    return n_outputs(train) == 1 and bool(np.max(np.asarray(train.y)) <= 1)


def _loss_metric(model: Any, train: Rows) -> str:
    """Return the metric that XGBoost computes by default: the loss being trained."""
    objective = model.objective if isinstance(model.objective, str) else None
    if isinstance(model, xgboost.XGBClassifier):
        if np.max(np.asarray(train.y)) > 1 or str(objective).startswith("multi:"):
            return "mlogloss"
        objective = objective or "binary:logistic"
    if objective == "reg:tweedie":
        return f"tweedie-nloglik@{ADAPTER.setting(model, 'tweedie_variance_power', 1.5):g}"
    return _LOSSES.get(objective or "", "rmse")


@cache
def _configured_params(objective: str) -> frozenset[str]:
    """Return the parameters in XGBoost's own account of a booster, new ones included."""
    names: set[str] = set()
    with suppress(xgboost.core.XGBoostError):  # a function, or it needs more to be set
        booster = xgboost.Booster(
            {"objective": objective, "num_feature": 1, "validate_parameters": False}
        )
        json.loads(booster.save_config(), object_hook=lambda part: names.update(part))
    return frozenset(names)


def _computed(model: Any, boosting: Boosting) -> dict[str, str]:
    """Return the quantities that XGBoost's metrics give for this model and target."""
    if not isinstance(model, xgboost.XGBClassifier):
        levels = [ADAPTER.setting(model, name) for name in ("quantile_alpha", "expectile_alpha")]
        if any(np.size(level) > 1 for level in levels):
            return {}  # several predictions for one target
        # Percentage errors are infinite at a target of zero.
        zeros = not np.all(np.asarray(boosting.valid.y))
        return {k: v for k, v in _REGRESSION.items() if not (zeros and k == "mape")}
    if n_outputs(boosting.train) > 1:
        return {}
    if np.max(np.asarray(boosting.train.y)) > 1:
        return _MULTICLASS
    probabilities = model.objective in ("binary:logistic", "reg:logistic", None)
    return _BINARY if probabilities or callable(model.objective) else {}


def _shared_matrix(model: Any, boosting: Boosting, ref: Any, **kwargs: Any) -> Any:
    """Stand in for the wrapper's `_create_dmatrix`, building each matrix once for a fold."""
    if ref is None:
        build = partial(type(model)._create_dmatrix, model, ref=None, **kwargs)
    else:
        # Trees predict faster from raw values than from bins.
        build = partial(xgboost.DMatrix, nthread=model.n_jobs, **kwargs)
    hist = model.tree_method in (None, "auto", "hist") and model.device in (None, "cpu")
    if not hist or "updater" in getattr(model, "kwargs", ()):
        return build()  # the other methods write to their matrix as they train
    binning = (model.max_bin, kwargs.get("feature_weights")) if ref is None else ()
    reading = (model.missing, model.enable_categorical, model.feature_types)
    return boosting.shared(("xgboost", fingerprint(*reading, *binning)), build)


def _stopper(estimator: Any) -> EarlyStopping | None:
    return next((c for c in estimator.callbacks or () if isinstance(c, EarlyStopping)), None)


def _other_callbacks(estimator: Any) -> list[Any]:
    return [c for c in estimator.callbacks or () if not isinstance(c, EarlyStopping)]


def _tree_leaves(booster: xgboost.Booster) -> np.ndarray:
    nodes = np.frombuffer(b"".join(_NODE_COUNT.findall(booster.save_raw("ubj"))), dtype=">i8")
    return (nodes + 1) // 2


ADAPTER = XGBoostAdapter()
