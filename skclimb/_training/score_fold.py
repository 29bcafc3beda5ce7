"""Scoring a fold's model on its held-out rows, and keeping its predictions for them."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from skclimb._climb.run import score_predictions
from skclimb._climb.target import read_target, with_queries
from skclimb._compat.scorers import scorer_name, scorer_parts, with_groups
from skclimb._folds.dataset import Dataset
from skclimb._folds.preprocessing import features
from skclimb._targets import multilabel_classes
from skclimb._typing import Column, Estimator, Scorer, Scoring, Table

# scikit-learn's scorers for these fail when the two sides of a fold differ in their classes.
_NEED_EVERY_CLASS = {"neg_log_loss", "neg_brier_score"}


#: The rows for which a time to predict is given.
TIMED_ROWS = 1000
#: Beside so many seconds, what a call costs whatever its rows is negligible.
_LONG_PREDICTION = 0.1


def predictions_of(
    model: Estimator, X: Table, classes: np.ndarray | None, is_multilabel: bool = False
) -> np.ndarray:
    """Return what a blend averages: values, or probabilities over all of `classes`.

    For two classes that is the probability of the greater one. A multilabel target, which has no
    `classes`, has that for each label.
    """
    if classes is None and not is_multilabel:
        values = np.asarray(model.predict(X))
        return values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values
    probabilities = model.predict_proba(X)
    if classes is not None:
        return _over_classes(np.asarray(probabilities), model.classes_, classes)
    if not isinstance(probabilities, list):
        return np.asarray(probabilities)
    by_label = zip(probabilities, model.classes_, strict=True)
    return np.column_stack([_over_classes(*each, np.arange(2)) for each in by_label])


def _over_classes(probabilities: np.ndarray, seen: np.ndarray, classes: np.ndarray) -> np.ndarray:
    if probabilities.shape[1] != len(classes) or not np.array_equal(seen, classes):
        given, probabilities = probabilities, np.zeros((len(probabilities), len(classes)))
        probabilities[:, np.searchsorted(classes, seen)] = given[:, : len(seen)]
    return probabilities[:, 1] if len(classes) == 2 else probabilities


def timed_predictions(
    data: Dataset, model: Estimator, rows: np.ndarray, train_rows: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the predictions for some rows, and the seconds that they took for every 1,000."""
    X, start = features(data, model, rows, train_rows), time.perf_counter()
    predictions = predictions_of(model, X, data.classes, data.multilabel_classes is not None)
    return predictions, (time.perf_counter() - start) * TIMED_ROWS / len(rows)


def predict_time(
    data: Dataset, model: Estimator, rows: np.ndarray, train_rows: np.ndarray, estimate: float
) -> float:
    """Return the seconds for 1,000 rows, given an estimate from the first call, on `rows`."""
    if len(rows) >= TIMED_ROWS or estimate * len(rows) / TIMED_ROWS < _LONG_PREDICTION:
        with suppress(Exception):  # repeated rows repeat their index, which a model may refuse
            return timed_predictions(data, model, np.resize(rows, TIMED_ROWS), train_rows)[1]
    return estimate


@dataclass(frozen=True)
class ClimbScorer:
    """Scores a model as the climb will, which clips at 0 under a squared-log metric."""

    scoring: Scoring | None
    classes: np.ndarray | None
    #: The rows' groups, which a ranking metric needs.
    groups: np.ndarray | None = None

    def __call__(
        self, model: Estimator, X: Table, y: Column, sample_weight: Column | None = None
    ) -> float:
        is_multilabel = self.classes is None and is_classifier(model)
        target = read_target(
            y, multilabel_classes(y) if is_multilabel else self.classes, sample_weight
        )
        predictions = predictions_of(model, X, self.classes, is_multilabel)
        return score_predictions(
            predictions, with_queries(target, self.groups, self.scoring), self.scoring
        )


def suited_scorer(scorer: Scorer, model: Estimator, y: Any, groups: Any) -> Scorer:
    """Return the scorer for these rows.

    scikit-learn's would take a multilabel target's probabilities for those of classes.
    """
    if isinstance(scorer, ClimbScorer):
        return replace(scorer, groups=groups)
    parts = scorer_parts(scorer)
    reads_probabilities = parts is not None and "predict_proba" in parts.response_methods
    if (
        reads_probabilities
        and multilabel_classes(y) is not None
        and hasattr(model, "predict_proba")
    ):
        return ClimbScorer(scorer, None)
    return with_groups(scorer, groups)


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
        model, queries = model_for(used), data.cut(data.queries, used)
        X, y = features(data, model, used, train_rows), data.cut(data.y, used)
        if _lacks_a_class(data, model, y) and scorer_name(scorer) in _NEED_EVERY_CLASS:
            scorer = ClimbScorer(scorer, data.classes)
        score = suited_scorer(scorer, model, y, queries)(model, X, y, **weights)
        named = score if isinstance(score, dict) else {name: score}
        scores.update({key: float(value) for key, value in named.items()})
    return scores


def _lacks_a_class(data: Dataset, model: Estimator, y: np.ndarray) -> bool:
    if data.classes is None:
        return False
    return min(len(getattr(model, "classes_", data.classes)), len(np.unique(y))) < len(data.classes)
