"""Any scorer that has no fast kernel: it is called on each blend."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from inspect import Parameter, signature
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from skclimb._climb.metrics.accuracy import most_probable
from skclimb._climb.metrics.base import Metric, RowIndex
from skclimb._climb.rules import labels_of
from skclimb._climb.target import Target
from skclimb._compat.scorers import ScorerParts, metric_task, positive_label
from skclimb._targets import as_text
from skclimb._typing import Scorer


class _Called(Metric):
    additive = False
    continuous = False
    thread_safe = False

    def __init__(self, target: Target, function: Callable[..., Any]) -> None:
        super().__init__(target)
        self._function = function
        self._weights = {} if target.weights is None else {"sample_weight": target.weights}
        if target.classes is not None:
            self._y = target.classes[_by_row(target.values)]
        else:
            self._y = _by_row(target.values).copy()

    def check(self) -> None:
        if self._weights and not _takes(self._function, "sample_weight", or_any=True):
            raise ValueError(
                "sample_weight was given, but the scoring function does not take it. Give it a "
                "sample_weight parameter, or leave the weights out."
            )

    def sums(self, blends: np.ndarray, rows: RowIndex) -> np.ndarray:
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return np.array([[-self._score(blend)] for blend in blends], dtype=np.float64)

    def finish(self, sums: np.ndarray) -> np.ndarray:
        return sums[:, 0]

    @abstractmethod
    def _score(self, blend: np.ndarray) -> float:
        """The score of one blend of shape (width, rows)."""


class MadeScorer(_Called):
    """From `make_scorer`. Its metric is called directly, which saves a stand-in estimator."""

    def __init__(self, target: Target, parts: ScorerParts) -> None:
        super().__init__(target, parts.metric)
        queries = {} if target.queries is None else {"groups": target.queries}
        self._sign, self._kwargs = parts.sign, parts.kwargs | queries
        self._builtin = metric_task(parts.metric) is not None
        self._wants_labels = parts.response_methods[0] == "predict"
        self._flip = False
        self._by_confusion: dict[bytes, float] = {}
        if target.classes is None or target.is_multilabel:
            return
        if self._builtin and not self._wants_labels and _takes(parts.metric, "labels"):
            self._kwargs.setdefault("labels", target.classes)  # some may be absent from y
        if target.width == 1:
            positive = positive_label(parts, target.classes)
            self._flip = positive == target.classes[0]
            if positive is not None:
                self._kwargs["pos_label"] = positive

    def check(self) -> None:
        super().check()
        if not self._builtin:
            return
        try:  # scikit-learn's metrics refuse an unfit target when first called
            self._score(_example_blend(self.target))
        except ValueError as error:
            raise ValueError(f"scoring does not suit this target: {error}") from error

    def _score(self, blend: np.ndarray) -> float:
        classes = self.target.classes
        if classes is None or not self._wants_labels:
            predicted = _by_row(1 - blend if self._flip else blend)
        elif self._builtin and self.target.is_multilabel:  # several times quicker than dense
            return self._score_sparse(csr_array(blend.T > 0.5, dtype=np.int8))
        elif self._builtin:
            return self._score_confusion(most_probable(blend), classes)
        else:
            predicted = labels_of(blend, classes)
        return self._sign * self._function(self._y, predicted, **self._kwargs | self._weights)

    @cached_property
    def _sparse_y(self) -> csr_array:
        return csr_array(self.target.values.T, dtype=np.int8)

    def _score_sparse(self, predicted: csr_array) -> float:
        return self._sign * self._function(
            self._sparse_y, predicted, **self._kwargs | self._weights
        )

    def _score_confusion(self, predicted: np.ndarray, classes: np.ndarray) -> float:
        """scikit-learn's metrics of labels need one weighted row per cell of the confusion."""
        cells = self.target.values[0] * len(classes) + predicted
        confusion = np.bincount(cells, self.target.weights)
        filled = np.flatnonzero(confusion)
        key = filled.tobytes() + confusion[filled].tobytes()
        if key not in self._by_confusion:
            true, chosen = np.divmod(filled, len(classes))
            self._by_confusion[key] = self._sign * self._function(
                classes[true], classes[chosen], sample_weight=confusion[filled], **self._kwargs
            )
        return self._by_confusion[key]


class CallableScorer(_Called):
    """A function of (estimator, X, y). X is the blend, which the estimator hands back."""

    def __init__(self, target: Target, scorer: Scorer) -> None:
        super().__init__(target, scorer)
        classes = target.classes
        self._estimator = _EchoRegressor() if classes is None else _EchoClassifier(classes)

    def _score(self, blend: np.ndarray) -> float:
        return self._function(self._estimator, _by_row(blend), self._y, **self._weights)


def called_metric(
    scorer: Any, parts: ScorerParts | None, target: Target
) -> Callable[[Target], Metric]:
    """How to bind a scorer. Bytes labels become text for one that refuses them, as most do."""

    def bind(target: Target) -> Metric:
        return CallableScorer(target, scorer) if parts is None else MadeScorer(target, parts)

    def bind_to_text(target: Target) -> Metric:
        target = replace(target, classes=as_text(target.classes))
        if parts is None:
            return CallableScorer(target, scorer)
        kwargs = {name: as_text(value) for name, value in parts.kwargs.items()}
        return MadeScorer(target, parts._replace(kwargs=kwargs))

    if target.classes is not None and isinstance(target.classes[0], bytes):
        try:
            bind(target).loss(_example_blend(target))
        except TypeError, ValueError:
            return bind_to_text
    return bind


def _example_blend(target: Target) -> np.ndarray:
    if target.classes is None:
        return np.full(target.values.shape, abs(target.values).max() + 1)
    return np.where(target.indicators(), 0.75, 0.25 / max(target.width - 1, 1))


class _EchoRegressor(RegressorMixin, BaseEstimator):
    def predict(self, X: np.ndarray) -> np.ndarray:
        return X


class _EchoClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, classes_: np.ndarray) -> None:
        self.classes_ = classes_

    def predict(self, X: np.ndarray) -> np.ndarray:
        return labels_of(np.atleast_2d(X.T), self.classes_)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([1 - X, X]) if X.ndim == 1 else X


def _by_row(values: np.ndarray) -> np.ndarray:
    return values[0] if len(values) == 1 else values.T


def _takes(function: Callable[..., Any], name: str, *, or_any: bool = False) -> bool:
    parameters = signature(function).parameters
    return name in parameters or (
        or_any and any(each.kind is Parameter.VAR_KEYWORD for each in parameters.values())
    )
