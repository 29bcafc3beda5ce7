"""Scoring a booster together with the starting scores that its held-out rows were given.

Without them, a booster that learnt only what the offsets leave over would be judged on the whole.
"""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier

from skclimb._boosters.adapter import Adapter
from skclimb._typing import Column, Estimator, Table


class _WithOffsets(BaseEstimator):
    def __init__(self, adapter: Adapter, model: Estimator, offsets: Column) -> None:
        self.adapter = adapter
        self.model = model
        self.offsets = offsets

    def fit(self, X: Table, y: Column) -> None:
        raise NotImplementedError("It stands in for a fitted booster, for scoring only.")

    def __sklearn_is_fitted__(self) -> bool:
        return True


class _Regressor(RegressorMixin, _WithOffsets):
    def predict(self, X: Table) -> np.ndarray:
        return self.adapter.predict_with_offsets(self.model, "predict", X, self.offsets)


class _Classifier(ClassifierMixin, _WithOffsets):
    @property
    def classes_(self) -> np.ndarray:
        return self.model.classes_

    def predict_proba(self, X: Table) -> np.ndarray:
        return self.adapter.predict_with_offsets(self.model, "predict_proba", X, self.offsets)

    def predict(self, X: Table) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def with_offsets(adapter: Adapter, model: Estimator, offsets: Column) -> Estimator:
    """Return a stand-in for a fitted booster, for exactly the rows that `offsets` belong to."""
    return (_Classifier if is_classifier(model) else _Regressor)(adapter, model, offsets)
