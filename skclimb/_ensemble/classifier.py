"""HillClimbClassifier."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from skclimb._ensemble.base import HillClimbEnsemble
from skclimb._training.dataset import Dataset


class HillClimbClassifier(ClassifierMixin, HillClimbEnsemble):
    """A blend of classifiers' probabilities, with integer counts climbed out of fold.

    Parameters and attributes are those of `HillClimbRegressor`, with these differences.

    Parameters
    ----------
    estimators : list
        Classifiers with `predict_proba`. A class that a fold lacks gets probability 0 from it.
    scoring : str or scorer, default=None
        None is log loss.
    cv : int, splitter, iterable of splits or array of fold numbers, default=None
        An integer or None gives stratified folds.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    oof_predictions_ : ndarray of shape (n_samples, n_members[, n_classes])
        With two classes, the probability of the greater label.
    rank_probabilities_ : ndarray of shape (2, n_knots)
        With ``blend_space="rank"``, which takes two classes only: the rising table that turns a
        blended rank back into a probability, distributed as the members' average is.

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
    score = HillClimbEnsemble.score

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the blend's probability for each of `classes_`."""
        predictions = self._member_predictions(X)
        blend = self.result_.blend(predictions)
        if hasattr(self, "rank_probabilities_"):
            blend = np.interp(blend, *self.rank_probabilities_)
        return np.column_stack([1 - blend, blend]) if blend.ndim == 1 else blend

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable label."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _dataset(self, *args: Any) -> Dataset:
        data = super()._dataset(*args)
        if data.classes is None:
            raise ValueError(
                f"y has shape {data.y.shape}, but a blend of classifiers takes one label a row. "
                "Wrap it in MultiOutputClassifier."
            )
        if self.blend_space == "rank" and len(data.classes) > 2:
            raise ValueError(
                "With more than two classes, ranks do not turn back into probabilities. Use "
                "blend_space='logit', or hill_climb if ranks are what you want."
            )
        return data

    def _select(self, *args: Any) -> None:
        super()._select(*args)
        if self.blend_space == "rank":
            selected = self.oof_predictions_[:, self.counts_ != 0]
            selected = selected[~np.isnan(selected[:, 0])]
            average = np.average(selected, axis=1, weights=abs(self.counts_[self.counts_ != 0]))
            self.rank_probabilities_ = _match_quantiles(self.result_.blend(selected.T), average)


def _match_quantiles(ranks: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return a table from ranks to probabilities that rises strictly, and so keeps the AUC."""
    levels = np.linspace(0, 1, 257)
    knots, first = np.unique(np.quantile(ranks, levels), return_index=True)
    knots = np.concatenate([[knots[0] - 1], knots, [knots[-1] + 1]])
    values = np.concatenate([[0], np.quantile(probabilities, levels)[first], [1]])
    return np.array([knots, values * (1 - 1e-6) + np.linspace(0, 1e-6, len(values))])
