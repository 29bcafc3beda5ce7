"""Scoring a fold's model on its held-out rows, and keeping its predictions for them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skclimb._climb.run import score_predictions
from skclimb._compat.scorers import scorer_name
from skclimb._folds.dataset import Dataset
from skclimb._folds.preprocessing import features
from skclimb._typing import Column, Estimator, Scoring, Table

# scikit-learn's scorers for these fail when the two sides of a fold differ in their classes.
_NEED_EVERY_CLASS = {"neg_log_loss", "neg_brier_score"}


def predictions_of(model: Estimator, X: Table, classes: np.ndarray | None) -> np.ndarray:
    """Return what a blend averages: values, or probabilities over all of `classes`.

    For two classes that is the probability of the greater one.
    """
    if classes is None:
        values = np.asarray(model.predict(X))
        return values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values
    probabilities = np.asarray(model.predict_proba(X))
    if probabilities.shape[1] != len(classes) or not np.array_equal(model.classes_, classes):
        seen, probabilities = probabilities, np.zeros((len(probabilities), len(classes)))
        probabilities[:, np.searchsorted(classes, model.classes_)] = seen[:, : len(model.classes_)]
    return probabilities[:, 1] if len(classes) == 2 else probabilities


@dataclass(frozen=True)
class ClimbScorer:
    """Scores a model as the climb will, which clips at 0 under a squared-log metric."""

    scoring: Scoring | None
    classes: np.ndarray | None

    def __call__(
        self, model: Estimator, X: Table, y: Column, sample_weight: Column | None = None
    ) -> float:
        predictions = predictions_of(model, X, self.classes)
        return score_predictions(
            predictions, y, scoring=self.scoring, classes=self.classes, sample_weight=sample_weight
        )


def score_fold(
    data: Dataset,
    model_for: Callable[[np.ndarray], Any],
    scorers: dict[str, tuple[Any, bool]],
    rows: np.ndarray,
    train_rows: np.ndarray,
) -> dict[str, float]:
    """Apply each scorer, which comes with whether it takes weights."""
    scores = {}
    for name, (scorer, takes_weights) in scorers.items():
        used, weights = rows, {}
        if data.weights is not None and takes_weights:
            weights = {"sample_weight": data.weights[rows]}
        elif data.weights is not None:
            used = rows[data.weights[rows] > 0]
        model = model_for(used)
        X, y = features(data, model, used, train_rows), data.cut(data.y, used)
        if _lacks_a_class(data, model, y) and scorer_name(scorer) in _NEED_EVERY_CLASS:
            score = score_predictions(
                predictions_of(model, X, data.classes),
                y,
                scoring=scorer,
                classes=data.classes,
                sample_weight=weights.get("sample_weight"),
            )
        else:
            score = scorer(model, X, y, **weights)
        named = score if isinstance(score, dict) else {name: score}
        scores.update({key: float(value) for key, value in named.items()})
    return scores


def _lacks_a_class(data: Dataset, model: Estimator, y: np.ndarray) -> bool:
    if data.classes is None:
        return False
    return min(len(getattr(model, "classes_", data.classes)), len(np.unique(y))) < len(data.classes)
