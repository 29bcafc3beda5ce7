"""Which curve a LightGBM booster follows, and its report after every round."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import lightgbm
import numpy as np
from scipy.special import expit, softmax

from skclimb._boosters.adapter import Adapter
from skclimb._boosters.curves import Curve, log_loss, loss_weights, own_curve, scorer_curve
from skclimb._boosters.fold_types import Boosting
from skclimb._typing import Estimator, Params

#: LightGBM's name for a metric, or a function as the wrapper's `eval_metric` takes it.
type Metric = str | Callable[..., Any]

_REGRESSION = {"rmse": "rmse", "mae": "l1"}
_RANKING = {"auc": "auc", "average_precision": "average_precision"}
_BINARY = {"log_loss": "binary_logloss", "error": "binary_error", "brier": "l2", **_RANKING}
_MULTICLASS = {"log_loss": "multi_logloss", "error": "multi_error"}
_NO_METRIC = ("", "none", "null", "na", "custom")
#: LightGBM refuses a query of more rows.
_ALL_PLACES = 10_000


class Monitor:
    """Says what LightGBM is to compute, and reports the curve and the loss from that."""

    def __init__(
        self, adapter: Adapter, model: Estimator, boosting: Boosting, valid: lightgbm.Dataset
    ) -> None:
        self._boosting = boosting
        loss = _loss_metric(adapter, model, boosting, valid)
        #: Unless it is the scorer's, the curve is None until the first round describes it.
        metric, self.curve = _choose_metric(adapter, model, boosting, loss)
        if (metric, loss) == ("rmse", "regression"):  # one quantity
            loss = metric
        self._metric, self._loss = metric, loss

        metrics = list(dict.fromkeys([metric, loss]))
        names = [each for each in metrics if isinstance(each, str)]
        #: For the booster's constructor.
        self.params: Params = {"metric": names or "none"}
        if self.curve is not None:  # accuracy is the top-1 error
            self.params["multi_error_top_k"] = 1
        if adapter.is_ranker(model):  # by default it would follow the first place alone
            places = adapter.setting(model, "eval_at", boosting.train.params.get("eval_at"))
            self.params["eval_at"] = _ALL_PLACES if places is None else np.ravel(places).tolist()[0]
        #: For the booster's `eval_valid`.
        self.functions: list[Any] = [_on_dataset(each) for each in metrics if callable(each)]
        # Evaluations come for the names first, and then for the functions.
        self._metric_at, self._loss_at = (len(names), 0) if callable(metric) and names else (0, -1)

    def check_metric(self, start: Callable[[Params], lightgbm.Booster]) -> None:
        """Refuse a name that LightGBM would pass over, reporting the loss instead."""
        metric = self._metric
        is_users_name = self.curve is None and isinstance(metric, str) and metric is not self._loss
        if is_users_name and not start({"metric": [metric]}).eval_valid():
            raise ValueError(
                f"LightGBM has no metric {metric!r}. See its list of metrics, or remove it and "
                "set the search's scoring."
            )

    def report(self, evaluations: Sequence[Any]) -> bool:
        """Report a round from what `eval_valid` returned, and return whether to go on."""
        _, name, value, maximize = evaluations[self._metric_at][:4]
        if self.curve is None:
            # LightGBM's Python side does not know that its r2 rises.
            is_r2 = name == "r2" and not callable(self._metric)
            self.curve = own_curve(self._boosting, name, maximize or is_r2)
        score = self.curve.convert(float(value))
        has_own_loss = len(evaluations) > 1 and self._metric != self._loss
        loss = float(evaluations[self._loss_at][2]) if has_own_loss else -score
        return self._boosting.report(score, loss)


def _loss_metric(
    adapter: Adapter, model: Estimator, boosting: Boosting, valid: lightgbm.Dataset
) -> Metric:
    """Return what measures the loss being trained."""
    objective = model.objective_
    class_weights = adapter.class_weights(model, boosting.train)
    if adapter.is_ranker(model):
        return "ndcg"  # no metric measures a ranking's loss
    if not isinstance(model, lightgbm.LGBMClassifier):
        return "l2" if callable(objective) else objective
    if not callable(objective) and not class_weights:
        return objective
    # LightGBM's own leaves the class weights out, and takes raw scores for probabilities.
    codes = np.asarray(valid.get_label(), dtype=np.intp)
    weights = loss_weights(boosting.valid, class_weights)

    def weighted_log_loss(_: np.ndarray, predicted: np.ndarray) -> tuple[str, float, bool]:
        if callable(objective):
            predicted = expit(predicted) if predicted.ndim == 1 else softmax(predicted, axis=1)
        return "logloss", log_loss(codes, predicted, weights), False

    return weighted_log_loss


def _choose_metric(
    adapter: Adapter, model: Estimator, boosting: Boosting, loss: Metric
) -> tuple[Metric, Curve | None]:
    """Return the metric to follow, and its curve unless LightGBM is to describe it."""
    classifier = isinstance(model, lightgbm.LGBMClassifier)
    computed = {} if adapter.is_ranker(model) else _REGRESSION
    if classifier:
        multiclass = model.n_classes_ > 2 or adapter.setting(model, "num_class", 1) > 1
        computed = _MULTICLASS if multiclass else _BINARY
    given = (boosting.train.params.get("eval_metric"), adapter.setting(model, "metric"))
    metric = next((own for own in map(_first_metric, given) if own is not None), None)
    if classifier and isinstance(metric, str):  # as the wrapper fits these to the task
        kind = metric.lower().removeprefix("binary_").removeprefix("multi_")
        metric = computed.get({"logloss": "log_loss"}.get(kind, kind), metric)
    # Where the loss is not LightGBM's own log loss, asking for that would get the wrong one.
    if metric is not None and not (callable(loss) and metric == computed["log_loss"]):
        return metric, None
    if classifier and callable(model.objective_):
        computed = _RANKING if computed is _BINARY else {}
    curve = scorer_curve(boosting, computed)
    return (curve.metric, curve) if curve else (loss, None)


def _first_metric(given: Any) -> Metric | None:
    if isinstance(given, str):
        given = [name.strip() for name in given.split(",")]
    elif isinstance(given, set | frozenset):
        given = sorted(given)
    elif not isinstance(given, list | tuple):
        given = [given]
    return next((metric for metric in given if str(metric).lower() not in _NO_METRIC), None)


def _on_dataset(metric: Callable[..., Any]) -> Callable[[np.ndarray, lightgbm.Dataset], Any]:
    """Turn a function of (y, predictions[, weights[, groups]]) into one that a `Booster` takes."""
    n_args = len(inspect.signature(metric).parameters)
    if n_args not in (2, 3, 4):
        raise TypeError(f"An eval_metric function takes 2, 3 or 4 arguments, not {n_args}.")

    def evaluate(predicted: np.ndarray, rows: lightgbm.Dataset) -> Any:
        optional = (rows.get_weight, rows.get_group)[: n_args - 2]
        return metric(rows.get_label(), predicted, *(get() for get in optional))

    return evaluate
