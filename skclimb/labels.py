"""Any class labels for a booster that accepts only 0..K-1."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from skclimb._boosters.cloning import safe_clone
from skclimb._stand_in import StandIn
from skclimb._typing import Column, Estimator, Table


class LabelEncodedClassifier(ClassifierMixin, StandIn):
    """A classifier trained on the codes 0..K-1 that answers in the original labels.

    skclimb puts it around an ``XGBClassifier`` whose labels are anything but those codes, so
    that `best_estimator_` predicts, clones and refits with the labels you gave.

    Parameters
    ----------
    estimator : classifier
        The classifier to train on the codes.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels; a label's code is its position.
    estimator_ : classifier
        The fitted classifier. Its fitted attributes, such as `feature_importances_`, can be
        read from the wrapper too.

    Examples
    --------
    >>> from xgboost import XGBClassifier
    >>> from skclimb import LabelEncodedClassifier
    >>> X, y = [[0], [1]] * 10, ["no", "yes"] * 10
    >>> LabelEncodedClassifier(XGBClassifier(n_estimators=5)).fit(X, y).predict([[1]]).tolist()
    ['yes']
    """

    def fit(self, X: Table, y: Column, sample_weight: Column | None = None, **params: Any) -> Self:
        """Fit a copy of `estimator` on the codes of `y`, passing on the other arguments."""
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        self.estimator_ = safe_clone(self.estimator).fit(X, codes, **params)
        return self

    def predict(self, X: Table, **params: Any) -> np.ndarray:
        """Predict labels."""
        check_is_fitted(self)
        return self.classes_[self.estimator_.predict(X, **params)]

    def predict_proba(self, X: Table, **params: Any) -> np.ndarray:
        """Predict a probability for each of `classes_`."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X, **params)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def are_codes(classes: np.ndarray) -> bool:
    return classes.dtype.kind in "iuf" and np.array_equal(classes, np.arange(len(classes)))


def decoding(template: Estimator, fitted: Estimator, classes: np.ndarray) -> LabelEncodedClassifier:
    """Wrap a booster that is already fitted on the codes of `classes`."""
    wrapper = LabelEncodedClassifier(template)
    wrapper.estimator_, wrapper.classes_ = fitted, classes
    return wrapper
