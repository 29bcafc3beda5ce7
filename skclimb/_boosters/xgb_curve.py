"""Which curve an XGBoost booster follows, and its report after every round."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import xgboost
from xgboost.callback import EarlyStopping, TrainingCallback

from skclimb._boosters.adapter import Adapter
from skclimb._boosters.curves import (
    Curve,
    log_loss,
    loss_weights,
    n_outputs,
    own_curve,
    scorer_curve,
)
from skclimb._boosters.fold_types import UNSET, Boosting, Rows
from skclimb._typing import Estimator

#: The objectives under which a binary classifier predicts probabilities.
LOGISTIC = ("binary:logistic", "reg:logistic", None)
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
    "reg:normal": "normal-nloglik",
    "reg:gamma": "gamma-deviance",
    "count:poisson": "poisson-nloglik",
    "survival:cox": "cox-nloglik",
}


class Monitor(TrainingCallback):
    """Says what XGBoost is to compute, and reports the curve and the loss from that."""

    #: To be set before the first round.
    valid_matrix: xgboost.DMatrix

    def __init__(
        self, adapter: Adapter, model: Estimator, boosting: Boosting, stopper: EarlyStopping | None
    ) -> None:
        super().__init__()
        self._boosting = boosting
        self._stopper = stopper
        #: The latest value of each of the user's functions, and which of them rise.
        self._exact: dict[str, float] = {}
        self._scores: set[str] = set()
        self._loss = loss_metric(adapter, model, boosting.train)
        class_weights = adapter.class_weights(model, boosting.train)
        #: Set where we compute the loss: XGBoost's own log loss leaves the class weights out.
        self._weights = (
            None if class_weights is None else loss_weights(boosting.valid, class_weights)
        )

        metrics = self._own_metrics(model)
        user_chose = bool(metrics or getattr(stopper, "metric_name", None))
        #: Unless it is the scorer's, the curve is None until the first round describes it.
        self.curve: Curve | None = None
        if not user_chose:
            self.curve = scorer_curve(boosting, _computed(adapter, model, boosting))
            metrics = [] if self.curve is None else [self.curve.metric]
        self._follows_loss = not user_chose and self.curve is None
        if adapter.is_ranker(model):
            metrics = metrics or [self._loss]
        # Beside a function, XGBoost computes the loss unasked.
        elif any(isinstance(metric, str) for metric in metrics) and self._loss not in metrics:
            metrics.insert(0, self._loss)
        #: For the model's parameter of this name.
        self.eval_metric: Any = metrics[0] if len(metrics) == 1 else metrics or UNSET

    def after_iteration(self, model: xgboost.Booster, epoch: int, evals_log: Any) -> bool:
        """Report a round, and return whether to stop."""
        log = evals_log["validation_0"]
        if self.curve is None:
            self.curve = self._own_curve(list(log))
        _, metric, convert = self.curve
        if self._weights is None:
            loss = log.get(self._loss, log[metric])[-1]
        else:
            probabilities = model.predict(self.valid_matrix, validate_features=False)
            loss = log_loss(self._boosting.valid.y, probabilities, self._weights)
        value = convert(loss if self._follows_loss else self._exact.get(metric, log[metric][-1]))
        has_own_loss = self._loss in log and (metric != self._loss or self._weights is not None)
        return not self._boosting.report(value, loss if has_own_loss else -value)

    def _own_metrics(self, model: Estimator) -> list[Any]:
        """Return the names and the functions in the model's `eval_metric`."""
        own = model.eval_metric
        if own is None:
            return []
        metrics = list(own) if isinstance(own, list | tuple) else [own]
        if self._weights is not None and metrics == [self._loss]:
            return []  # it asks for no more than the loss, and would get the wrong one
        return [self._recorded(metric) if callable(metric) else metric for metric in metrics]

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
        return own_curve(self._boosting, name, maximize)


def is_multiclass(train: Rows) -> bool:
    return bool(np.max(np.asarray(train.y)) > 1)


def loss_metric(adapter: Adapter, model: Estimator, train: Rows) -> str:
    """Return the metric that XGBoost computes by default: the loss being trained."""
    objective = model.objective if isinstance(model.objective, str) else None
    if isinstance(model, xgboost.XGBClassifier):
        if is_multiclass(train) or str(objective).startswith("multi:"):
            return "mlogloss"
        objective = objective or "binary:logistic"
    if adapter.is_ranker(model):
        return "ndcg"  # no metric measures a ranking's loss
    if objective == "reg:tweedie":
        return f"tweedie-nloglik@{adapter.setting(model, 'tweedie_variance_power', 1.5):g}"
    return _LOSSES.get(objective or "", "rmse")


def _computed(adapter: Adapter, model: Estimator, boosting: Boosting) -> dict[str, str]:
    """Return the quantities that XGBoost's metrics give for this model and target."""
    if adapter.is_ranker(model):
        return {}
    if not isinstance(model, xgboost.XGBClassifier):
        levels = [adapter.setting(model, name) for name in ("quantile_alpha", "expectile_alpha")]
        if model.objective == "reg:normal" or any(np.size(level) > 1 for level in levels):
            return {}  # several predictions for one target
        # Percentage errors are infinite at a target of zero.
        zeros = not np.all(np.asarray(boosting.valid.y))
        return {k: v for k, v in _REGRESSION.items() if not (zeros and k == "mape")}
    if n_outputs(boosting.train) > 1:
        return {}
    if is_multiclass(boosting.train):
        return _MULTICLASS
    probabilities = model.objective in LOGISTIC
    return _BINARY if probabilities or callable(model.objective) else {}
