"""What a fitted blend answers: its members' predictions, its score and its summary."""

import copy
import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin, is_classifier
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from skclimb._blend.estimators_param import HasMembers, active
from skclimb._blend.predicting import Kept, KeptPredictions, pickled_size, predict_member
from skclimb._compat.estimators import VisualBlock
from skclimb._compat.scorers import scorer_for_labels
from skclimb._tables.sharing import sharing
from skclimb._training.score_fold import predictions_of
from skclimb._typing import Column, Scoring, Table
from skclimb.result import HillClimbResult
from skclimb.summary import Summary


class FittedBlend(TransformerMixin, HasMembers):
    scoring: Scoring | None
    result_: HillClimbResult
    named_estimators_: Bunch
    counts_: np.ndarray
    member_names_: np.ndarray
    member_fit_times_: np.ndarray
    oof_predictions_: np.ndarray
    #: The members that are kept though not selected. A pickle of 0.1.0 has none.
    _unselected: Mapping[str, Kept] = {}

    def member_predictions(self, X: Table | None = None) -> dict[str, np.ndarray]:
        """Return the members' predictions by name, as `hill_climb` takes them.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or list, default=None
            New rows, for the members that `keep_members` has kept. None gives every member's
            out-of-fold predictions.

        Returns
        -------
        dict of ndarray
            Values or probabilities, of shape (n_samples,) or (n_samples, n_classes or n_outputs).
            With two classes, the probability of the greater label.
        """
        check_is_fitted(self)
        if X is None:
            columns = self.oof_predictions_.swapaxes(0, 1).copy()
            return dict(zip(self.member_names_, columns, strict=True))
        kept = self._kept()
        return KeptPredictions(zip(kept, self._predictions(kept, X), strict=True))

    def _kept(self) -> dict[str, Kept]:
        kept = {**self._unselected, **self.named_estimators_}
        return {name: kept[name] for name in self.member_names_ if name in kept}

    def _selected_predictions(self, X: Table) -> list[np.ndarray]:
        check_is_fitted(self)
        return self._predictions(self.named_estimators_, X)

    def _predictions(self, members: Mapping[str, Kept], X: Table) -> list[np.ndarray]:
        X, is_multilabel = self._as_in_fit(X), self._is_multilabel()
        classes = None if is_multilabel else self.result_.classes
        ask = partial(predictions_of, classes=classes, is_multilabel=is_multilabel)
        table_for = partial(self._for_booster, X=X)
        with sharing(X):
            return [predict_member(*member, table_for, ask) for member in members.items()]

    def _is_multilabel(self) -> bool:
        return isinstance(getattr(self, "classes_", None), list)

    def score(
        self,
        X: Table,
        y: Column,
        sample_weight: Column | None = None,
        groups: Column | None = None,
    ) -> float:
        """Score the blend by `scoring`, or the metric that its members imply, or R² or accuracy.

        A ranking needs `groups`.
        """
        check_is_fitted(self)
        scoring = getattr(self, "_scoring", self.scoring)  # a pickle of 0.1.0 has only the latter
        if scoring is None:
            scoring = "accuracy" if is_classifier(self) else "r2"
        model, classes = copy.copy(self), self.result_.classes
        scorer = scorer_for_labels(scoring, classes)
        if not self._is_multilabel() and classes is not None:
            model.classes_ = classes  # text, where bytes were given
        return float(self._score_with(scorer, model, X, y, sample_weight, groups))

    def transform(self, X: Table) -> np.ndarray:
        """Return the selected members' predictions, side by side.

        A member has one column, or one for each output or, beyond two, each class. On the
        training rows these are in-sample: to train on them, use `oof_predictions_`.
        """
        return np.column_stack(self._selected_predictions(X)).astype(np.float64, copy=False)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        check_is_fitted(self)
        names = list(self.named_estimators_)
        if self.oof_predictions_.ndim == 3:
            outputs = range(self.oof_predictions_.shape[2])
            parts = outputs if self._is_multilabel() else getattr(self, "classes_", outputs)
            names = [f"{name}_{part}" for name in names for part in parts]
        return np.array(names, dtype=object)

    def summary(self) -> Summary:
        """Tabulate the members, and set the blend beside the best of them and their average.

        Returns
        -------
        Summary
            Each member's own score, count and weight, the score lost by dropping it, the seconds
            that its folds took to fit and that it takes to predict 1,000 rows, and the megabytes
            of its pickle if it is kept.
        """
        check_is_fitted(self)
        kept, names = self._kept(), self.member_names_
        sizes = [pickled_size(kept[name]) / 1e6 if name in kept else math.nan for name in names]
        # A pickle of 0.1.0 has no times.
        times = getattr(self, "member_predict_times_", np.full(len(names), math.nan))
        summary = self.result_.summary().with_column("fit_time", self.member_fit_times_)
        return summary.with_column("predict_time", times).with_column("size_mb", sizes)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def _sk_visual_block_(self) -> Any:
        members = active(self.estimators)
        if not members and not hasattr(self, "result_"):
            return VisualBlock("single", self, names=type(self).__name__, name_details=str(self))
        if hasattr(self, "result_"):
            counts = self.counts_[self.counts_ != 0]
            members = [
                (f"{name}: {count} of {counts.sum()}", model[0] if type(model) is list else model)
                for (name, model), count in zip(self.named_estimators_.items(), counts, strict=True)
            ]
        return VisualBlock(
            "parallel", [each for _, each in members], names=[name for name, _ in members]
        )
