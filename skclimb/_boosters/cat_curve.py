"""Which curve a CatBoost booster follows, and its report after every round."""

from collections.abc import Mapping
from typing import Any

import catboost

from skclimb._boosters.adapter import Adapter
from skclimb._boosters.curves import Curve, loss_weights, own_curve, scorer_curve
from skclimb._boosters.fold_types import UNSET, Boosting, Rows, sharing_key
from skclimb._compat.cat import is_maximizable_metric
from skclimb._typing import Estimator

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
_CLASS_WEIGHTS = ("class_weights", "auto_class_weights", "scale_pos_weight")


def choose_curve(
    adapter: Adapter, model: Estimator, boosting: Boosting, loss: Any, pool: catboost.Pool
) -> tuple[Curve, Rows]:
    """Return the curve to follow, and the validation rows with the weights that it needs."""
    metric = adapter.setting(model, "eval_metric")
    curve = None if metric else scorer_curve(boosting, _COMPUTED.get(family(loss), {}))
    rows = _without_class_weights(adapter, model, boosting, pool) if curve else None
    if curve is None or rows is None:
        return _own_curve(boosting, metric or loss), boosting.valid
    if curve.metric == "AUC" and boosting.train.params.get("sample_weight") is not None:
        # It ignores weights unless told, and telling it is an error when there are none.
        curve = curve._replace(metric="AUC:use_weights=true")
    return curve, rows


class Monitor:
    """Reports the curve, on the last validation set, and the loss, on the first."""

    def __init__(self, curve: Curve, loss: Any, boosting: Boosting) -> None:
        self._curve, self._loss = curve, loss
        self._report = boosting.report
        self._keys: list[tuple[str, str]] = []
        #: Kept for the caller, since CatBoost would turn it into a `CatBoostError`.
        self.error: BaseException | None = None

    def eval_metric(self, own: Any) -> Any:
        """Return what CatBoost is to compute, given the model's own `eval_metric`."""
        if not isinstance(own or self._loss, str):
            return own or UNSET
        metric = self._curve.metric
        if "hints=" in metric:
            return metric
        # CatBoost would compute it on the training rows too.
        return f"{metric}{';' if ':' in metric else ':'}hints=skip_train~true"

    def after_iteration(self, info: Any) -> bool:
        """Report a round, and return whether to go on."""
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
    named = [key for key in logged if family(key) == family(metric)]
    return min(named or logged, key=lambda key: len(_parts(key) ^ _parts(metric)))


def family(metric: Any) -> str:
    """Return the name of a metric or a loss, without its options."""
    return metric.partition(":")[0] if isinstance(metric, str) else type(metric).__name__


def _parts(metric: str) -> set[str]:
    return set(metric.lower().replace(":", ";").split(";"))


def _own_curve(boosting: Boosting, metric: Any) -> Curve:
    if isinstance(metric, str):
        return own_curve(boosting, metric, is_maximizable_metric(metric))
    if not hasattr(metric, "is_max_optimal"):
        raise ValueError("CatBoost needs an eval_metric with a custom loss_function. Set one.")
    return own_curve(boosting, family(metric), metric.is_max_optimal())


def _without_class_weights(
    adapter: Adapter, model: Estimator, boosting: Boosting, pool: catboost.Pool
) -> Rows | None:
    """Return validation rows whose weights cancel the class weights that metrics apply."""
    valid = boosting.valid
    given = [adapter.setting(model, name) for name in _CLASS_WEIGHTS]
    if all(value is None for value in given):
        return valid

    def resolve() -> dict[Any, float] | None:
        probe = adapter.with_rounds(model, 1)
        with adapter.thread_limit(probe, boosting.n_threads):
            adapter.library_class(probe).fit(probe, pool)
        return adapter.class_weights(probe, boosting.train)

    key = sharing_key(*given, adapter.setting(model, "class_names"))
    by_class = boosting.shared(("catboost class weights", key), resolve)
    if by_class is None:
        return valid
    if min(by_class.values()) <= 0:
        return None
    weights = loss_weights(valid, {label: 1 / weight for label, weight in by_class.items()})
    return valid._replace(params={**valid.params, "sample_weight": weights})
