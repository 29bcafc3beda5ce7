"""The adapter for scikit-learn's HistGradientBoosting."""

from collections.abc import Callable, Collection, Hashable
from typing import Any, ClassVar

import numpy as np
from scipy.stats import loguniform, uniform
from sklearn.base import is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import check_scoring

from skclimb._boosters.adapter import Adapter
from skclimb._boosters.curves import loss_weights, own_curve, resolve_class_weight, scorer_curve
from skclimb._boosters.fold_types import Boosted, Boosting, Rows, sharing_key
from skclimb._boosters.quantiles import Quantile
from skclimb._boosters.spaces import Role, Shape, steps
from skclimb._compat import hist
from skclimb._compat.scorers import scorer_for_labels
from skclimb._tables.columns import Storage
from skclimb._tables.survey import ColumnFacts, Survey
from skclimb._typing import Estimator, Params

#: The quantity that each loss measures, and its conversion to that quantity.
_LOSSES: dict[str, tuple[str, Callable[[float], float]]] = {
    "squared_error": ("rmse", lambda half_mse: (2 * half_mse) ** 0.5),
    "absolute_error": ("mae", float),
    "log_loss": ("log_loss", float),
}


class HistAdapter(Adapter):
    """`HistGradientBoostingRegressor` and `HistGradientBoostingClassifier`."""

    prefers_processes = True  # its trees are grown from Python, holding the GIL half of the time
    has_fixed_default_seed = False
    estimator_types = (HistGradientBoostingRegressor, HistGradientBoostingClassifier)
    validation_params = ("X_val", "y_val", "sample_weight_val")
    rounds_param = "max_iter"
    patience_param = "n_iter_no_change"
    threads_param = None
    bins_param = None  # `max_bins` also limits the number of categories
    categories_param = "categorical_features"
    default_rate = 0.1
    steered_rates = 0.08, 0.05
    roles: ClassVar = {
        "max_leaf_nodes": Role.TREE_SIZE,
        "min_samples_leaf": Role.LEAF_SIZE,
        "max_features": Role.COLUMN_SHARE,
        "l2_regularization": Role.L2,
    }

    def space(self, estimator: Estimator, shape: Shape) -> Params:
        return {
            "learning_rate": loguniform(0.03, 0.2),
            "max_leaf_nodes": shape.leaf_counts(most=64),
            "min_samples_leaf": steps(2, 2 * shape.largest_leaf),
            "l2_regularization": loguniform(0.01, 30),
            "max_features": uniform(0.2, 0.8),
        }

    def own_limits(self, estimator: Estimator) -> tuple[int | None, int | None]:
        patience, rounds = super().own_limits(estimator)
        if estimator.early_stopping != "auto":
            patience = int(estimator.n_iter_no_change) if estimator.early_stopping else None
        return patience, rounds

    def stoppable(self, estimator: Estimator, n_classes: int | None = None) -> Estimator:
        return self.copy(estimator)

    def with_rounds(self, estimator: Estimator, n_rounds: int) -> Estimator:
        return self.replace(estimator, _exactly(n_rounds))

    def quantiles(self, estimator: Estimator) -> list[Quantile]:
        aims = estimator.loss == "quantile" and estimator.quantile is not None
        return [Quantile("quantile", float(estimator.quantile))] if aims else []

    def takes(self, estimator: Estimator, table: Survey, categories: Collection[int]) -> bool:
        by_dtype = "categorical_features" not in self.settings(estimator)
        return all(
            _takes_levels(column, estimator.max_bins)
            if at in categories or (by_dtype and column.storage is Storage.CATEGORIES)
            else _takes_numbers(column, table.library)
            for at, column in enumerate(table.columns)
        )

    def most_levels(self, estimator: Estimator) -> int | None:
        return int(estimator.max_bins)

    def class_weights(self, model: Estimator, train: Rows) -> dict[Any, float] | None:
        return resolve_class_weight(getattr(model, "class_weight", None), train)

    def boost(self, model: Estimator, boosting: Boosting) -> Boosted:
        train, valid = boosting.train, boosting.valid
        class_weights = self.class_weights(model, train)
        weights = loss_weights(valid, class_weights)
        name, measure, is_loss = _choose_measure(model, boosting, weights)

        def report(state: hist.Round) -> bool:
            value = measure(state)
            same = is_loss and class_weights is None
            return boosting.report(value, -value if same else state.loss(weights))

        names = ("max_bins", "categorical_features", "class_weight", "random_state")
        key = "hist", sharing_key(*(getattr(model, name, None) for name in names))
        params = {"max_iter": boosting.max_rounds, "early_stopping": True, "scoring": "loss"}

        def shared(part: Hashable, build: Callable[[], Any]) -> Any:
            return boosting.shared((key, part), build)

        with (
            self.borrowed(model, params),
            hist.sharing_bins(model, shared, lambda training: (train if training else valid).X),
            hist.watching_rounds(model, report),
        ):
            self.library_class(model).fit(
                model,
                train.head,
                train.y,
                **train.params,
                X_val=valid.head,
                y_val=valid.y,
                sample_weight_val=valid.params.get("sample_weight"),
            )
        leaves = hist.leaves_by_round(model)

        def truncate(n_rounds: int) -> Estimator:
            hist.keep_rounds(model, n_rounds)
            self.assign(model, _exactly(n_rounds))
            return model

        return Boosted(name, lambda n: sum(leaves[:n]), truncate)

    def total_leaves(self, model: Estimator) -> int:
        return sum(hist.leaves_by_round(model))


def _takes_levels(column: ColumnFacts, max_bins: int) -> bool:
    return column.n_levels <= max_bins and not (column.dtype == "string" and column.has_gaps)


def _takes_numbers(column: ColumnFacts, library: str) -> bool:
    is_temporal = column.storage in (Storage.DATES, Storage.TIMES)
    return column.casts_to_floats or (is_temporal and library == "polars")


def _exactly(n_rounds: int) -> Params:
    return {"max_iter": int(n_rounds), "early_stopping": False}


def _choose_measure(
    model: Estimator, boosting: Boosting, training_weights: np.ndarray | None
) -> tuple[str, Callable[[hist.Round], float], bool]:
    """Return the curve's name, the function that gives its value, and whether it is the loss."""
    scoring = model.scoring
    if scoring == "loss":
        quantity, to_quantity = _LOSSES.get(model.loss, ("", float))
        curve = scorer_curve(boosting, {quantity: "loss"})
        if curve is not None:
            return (
                curve.name,
                lambda state: curve.convert(to_quantity(state.loss(state.weights))),
                True,
            )
        if boosting.scoring is None:
            own = own_curve(boosting, model.loss if isinstance(model.loss, str) else "loss", False)
            return own.name, lambda state: own.convert(state.loss(training_weights)), True
        scoring = boosting.scoring

    classes = np.unique(boosting.train.y) if is_classifier(model) else None
    scorer = check_scoring(model, scorer_for_labels(scoring, classes))
    X, y, params = boosting.valid.X, boosting.valid.y, boosting.valid.params
    weights = {k: v for k, v in params.items() if k == "sample_weight" and v is not None}

    def measure(state: hist.Round) -> float:
        try:
            return float(scorer(state.estimator(X), X, y, **weights))
        except ValueError:
            if str(scoring).endswith("log_error"):  # undefined while a prediction is below -1
                return float("nan")
            raise

    name = scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score")
    return name, measure, False


ADAPTER = HistAdapter()
