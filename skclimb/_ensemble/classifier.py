"""HillClimbClassifier."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from skclimb._ensemble.base import HillClimbEnsemble


class HillClimbClassifier(ClassifierMixin, HillClimbEnsemble):
    """A blend of classifiers' probabilities, with integer counts climbed out of fold.

    Parameters and attributes are those of `HillClimbRegressor`, with these differences.

    Parameters
    ----------
    estimators : list
        Classifiers with `predict_proba`. A class that a fold lacks gets probability 0 from it.
    scoring : str or scorer, default=None
        None is log loss.
    cv : int, splitter or iterable of splits, default=None
        An integer or None gives stratified folds.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    oof_predictions_ : ndarray of shape (n_samples, n_members[, n_classes])
        With two classes, the probability of the greater label.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from skclimb import HillClimbClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> blend = HillClimbClassifier([GaussianNB(), KNeighborsClassifier()]).fit(X, y)
    >>> blend.predict_proba(X[:2]).shape
    (2, 3)
    """

    __module__ = "skclimb"
    _default_scoring = "neg_log_loss"

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the blend's probability for each of `classes_`."""
        predictions = self._member_predictions(X)
        blend = self.result_.blend(predictions)
        return np.column_stack([1 - blend, blend]) if blend.ndim == 1 else blend

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable label."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
