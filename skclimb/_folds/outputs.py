"""A booster for each output: what `MultiOutputRegressor` and its like would hand to each."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.multiclass import OneVsRestClassifier

from skclimb._boosters import Rows
from skclimb._typing import Column, Estimator, Table
from skclimb._wrappers import rewrap

#: Every output of every fold trains in a thread of its own, on bins of its own.
MOST_OUTPUTS = 200


class OutputTargets(NamedTuple):
    train: np.ndarray
    #: None unless a booster needs it for stopping.
    valid: np.ndarray | None


class _Probe(BaseEstimator):
    def fit(self, X: Table, y: Column) -> Self:
        self.received_, self.classes_ = np.asarray(y), np.unique(y)
        return self

    def predict(self, X: Table) -> Any:
        return X


def count_outputs(y: np.ndarray, classes: np.ndarray | None) -> int:
    if classes is None:
        return int(np.prod(y.shape[1:]))
    return len(classes) if len(classes) > 2 else 1


def split_outputs(
    unfitted: Estimator, train: Rows, valid: Rows | None
) -> tuple[Estimator, list[OutputTargets | None]]:
    """Return the wrapper, fitted but for its boosters, and each one's targets.

    An output of one class has None: it needs no booster, and some would refuse it.
    """
    wrapper = rewrap(unfitted, _Probe())
    wrapper.n_jobs = None
    wrapper.fit(train.head, train.y)
    wrapper.n_jobs = unfitted.n_jobs
    held_out = None if valid is None else np.asarray(valid.y)
    if held_out is not None and isinstance(wrapper, OneVsRestClassifier):
        held_out = wrapper.label_binarizer_.transform(held_out).toarray()
    targets: list[OutputTargets | None] = [None] * len(wrapper.estimators_)
    for at, probe in enumerate(wrapper.estimators_):
        if not isinstance(probe, _Probe):
            continue
        y, valid_y = probe.received_, None if held_out is None else held_out[:, at]
        if is_classifier(wrapper) and len(probe.classes_) == 1:
            wrapper.estimators_[at] = DummyClassifier().fit(y[:, None], y)
            continue
        if is_classifier(wrapper) and valid_y is not None and not np.isin(valid_y, y).all():
            raise ValueError(
                f"Output {at} has a class that only held-out rows have, so its booster cannot be "
                "stopped on them. Merge the rare classes, or choose folds that spread them."
            )
        targets[at] = OutputTargets(y, valid_y)
    if not any(targets):
        raise ValueError("Every output has one class only, so there is nothing to learn.")
    return wrapper, targets


def with_boosters(wrapper: Estimator, template: Estimator, boosters: list[Estimator]) -> Estimator:
    """Return a copy of what `split_outputs` gave, with its fitted boosters in their places."""
    whole, remaining = rewrap(wrapper, template), iter(boosters)
    whole.estimators_ = [
        next(remaining) if isinstance(each, _Probe) else each for each in wrapper.estimators_
    ]
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(boosters[0], name):
            setattr(whole, name, getattr(boosters[0], name))
    return whole
