"""What HillClimbRegressor and HillClimbClassifier have in common: nearly everything."""

import copy
import math
import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin, is_classifier
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from skclimb._base import COMMON_CONSTRAINTS, warn_of_unweighted
from skclimb._blend.estimators_param import HasMembers, active, check_names
from skclimb._blend.keeping import Keeper
from skclimb._blend.members import (
    check_member,
    check_member_params,
    members_scorer,
    plan_members,
    searches_splitter,
)
from skclimb._blend.out_of_fold import CrossValidation, Failures, Member, out_of_fold
from skclimb._blend.predicting import Kept, KeptPredictions, pickled_size, predict_member
from skclimb._blend.schedule import Schedule
from skclimb._blend.variants import draw_variants
from skclimb._climb.criterion import default_scoring
from skclimb._climb.options import ClimbOptions
from skclimb._climb.predictions import Predictions
from skclimb._climb.run import check_climb, climb, score_predictions
from skclimb._climb.scoring import wants_rule
from skclimb._climb_warnings import warn_if_no_better_than_constant
from skclimb._compat.estimators import Interval, StrOptions, VisualBlock, check_params
from skclimb._compat.scorers import scorer_for_labels, takes_groups
from skclimb._folds.dataset import Dataset
from skclimb._running.cache import Memory
from skclimb._running.runner import Runner
from skclimb._search.timetable import warn_of_lack_of_time
from skclimb._seeds import Seed
from skclimb._tables.sharing import sharing
from skclimb._training.score_fold import predictions_of
from skclimb._training.scoring_rules import ranks
from skclimb._typing import Column, Cv, Estimator, RandomState, Scoring, SupportsFit, Table, Task
from skclimb.members import default_members
from skclimb.result import HillClimbResult
from skclimb.summary import Summary

_CONSTRAINTS = {
    **COMMON_CONSTRAINTS,
    "estimators": [list, tuple, None],
    "predict_with": [StrOptions({"refit", "folds"})],
    "max_predict_time": [Interval(Real, 0, None, closed="neither"), None],
    "keep_members": [StrOptions({"selected", "all"})],
    "on_error": [StrOptions({"raise", "drop"})],
}


def _score_member(data: Dataset, scoring: Scoring | None, member: Member) -> float:
    return score_predictions(out_of_fold([member], data)[:, 0], data.target(scoring), scoring)


class HillClimbEnsemble(TransformerMixin, HasMembers):
    # For pickles of releases without them.
    max_time: float | None = None
    max_predict_time: float | None = None
    keep_members = "selected"
    _unselected: Mapping[str, Kept] = {}

    #: Only a classifier has it as a parameter.
    tune_decision = True

    def __init__(
        self,
        estimators: Sequence[SupportsFit | tuple[str, SupportsFit | str]] | None = None,
        *,
        scoring: Scoring | None = None,
        cv: Cv = None,
        max_size: int = 100,
        lookahead: int = 2,
        patience: int | None = None,
        tol: float = 1e-7,
        max_members: int | None = None,
        allow_negative: bool = False,
        n_bags: int = 1,
        blend_space: str = "auto",
        clip: tuple[float | None, float | None] | None = None,
        max_time: float | None = None,
        max_predict_time: float | None = None,
        predict_with: str = "refit",
        keep_members: str = "selected",
        on_error: str = "raise",
        memory: Memory = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int = 0,
    ) -> None:
        self.estimators = estimators
        self.scoring = scoring
        self.cv = cv
        self.max_size = max_size
        self.lookahead = lookahead
        self.patience = patience
        self.tol = tol
        self.max_members = max_members
        self.allow_negative = allow_negative
        self.n_bags = n_bags
        self.blend_space = blend_space
        self.clip = clip
        self.max_time = max_time
        self.max_predict_time = max_predict_time
        self.predict_with = predict_with
        self.keep_members = keep_members
        self.on_error = on_error
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Table,
        y: Column,
        sample_weight: Column | None = None,
        groups: Column | None = None,
        **params: Any,
    ) -> Self:
        """Cross-validate the members, climb, and refit those selected.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or list
            Reaches the members as given, except that text, dates and the like are encoded for a
            booster that could not take them. Rows go by position.
        y : array-like
            The target.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights for training, stopping, scoring and the climb.
        groups : array-like of shape (n_samples,), default=None
            Rows with the same label stay on one side of every fold. For rankers, the queries.
        **params
            ``name__param`` for the `fit` of one member. Those with a value per row are split
            with the rows.

        Returns
        -------
        self
        """
        start = time.time()
        self._check_members()
        seed = Seed.draw(self.random_state)
        data = self._dataset(X, y, sample_weight, groups, params, seed)
        are_default = self.estimators is None
        if are_default and data.weights is not None:  # their penalties suit weights of about 1
            data = replace(data, weights=data.weights / data.weights[data.weights > 0].mean())
        scoring, entries = self._chosen_scoring(), self._entries(data)
        climbed = default_scoring(is_classifier(self)) if scoring is None else scoring
        target = data.target(climbed)
        check_climb(self._options(), climbed, target, len(entries))
        failures = Failures("drop" if are_default else self.on_error)
        max_time = math.inf if self.max_time is None else self.max_time
        is_limited, refits = math.isfinite(max_time), self.predict_with == "refit"
        with self._runner(data, seed) as runner:
            # A booster with class weights would be stopped by the plain log loss before it has
            # learnt them, so by default a classifier's own loss stops it.
            # It does so under a decision rule too, which is not known until the climb.
            decides = self.tune_decision and wants_rule(scoring, target)
            followed = climbed if not is_classifier(self) else None if decides else scoring
            keep_models = is_limited or not refits
            planned, searches = plan_members(
                entries, runner, seed, followed, keep_models=keep_models
            )
            given = {name: each for name, each in active(self.estimators) if name not in searches}
            warn_of_unweighted(data, given)
            score = partial(_score_member, data, scoring) if self.verbose else None
            training = CrossValidation(runner, failures, score)
            schedule = Schedule(start, max_time, runner, refits=refits)
            if is_limited:
                schedule.run(planned, training)
            else:
                training.run_all(planned)
            if is_limited and are_default:
                schedule.run_variants(draw_variants(planned, data, seed.value), training)
            members = training.members_in_order(planned)
            self._select(members, runner, seed, scoring, failures, schedule)
        self._scoring = scoring
        self.searches_ = {name: each for name, each in searches.items() if training.ended.get(name)}
        self.skipped_ = [name for name in planned if name not in training.ended]
        self.failures_ = failures.reasons
        failures.warn()
        best_name = self.member_names_[self.member_scores_.argmax()]
        best = next((each.job, each.result) for each in members if each.name == best_name)
        warn_of_lack_of_time(self.max_time, time.time() - start, best)
        self._warn_of_slow_predictions()
        advice = "X and y belong together, and that no class weights skew the probabilities"
        warn_if_no_better_than_constant(self.result_, advice)
        return self

    def _check_members(self) -> None:
        check_params(self, _CONSTRAINTS)
        if self.estimators is not None:
            check_names(self.estimators, self.get_params(deep=False))
        for name, estimator in active(self.estimators):
            check_member(name, estimator, classifier=is_classifier(self))
            if self.on_error == "raise":
                check_member_params(name, estimator)

    def _entries(self, data: Dataset) -> list[tuple[str, Estimator]]:
        if self.estimators is not None:
            return active(self.estimators)
        task: Task = "classification" if is_classifier(self) else "regression"
        return default_members(data.X, data.y, task, scoring=self.scoring)

    def _splitter(self) -> Cv:
        return searches_splitter(active(self.estimators)) if self.cv is None else self.cv

    def _ranks(self) -> bool:
        return takes_groups(self.scoring) or any(ranks(each) for _, each in active(self.estimators))

    def _chosen_scoring(self) -> Scoring | None:
        """Return `scoring` or the metric that the members imply; None leaves it to the task."""
        if self.scoring is None and not is_classifier(self):
            return members_scorer(active(self.estimators))
        return self.scoring

    def _options(self, deadline: float = math.inf, costs: np.ndarray | None = None) -> ClimbOptions:
        names = (each.name for each in fields(ClimbOptions) if hasattr(self, each.name))
        options = ClimbOptions(**{name: getattr(self, name) for name in names}, deadline=deadline)
        if self.max_predict_time is None or costs is None:
            return options
        # If no member is quick enough, the quickest is better than losing them all.
        return replace(options, costs=costs, max_cost=max(self.max_predict_time, costs.min()))

    def _select(
        self,
        members: list[Member],
        runner: Runner,
        seed: Seed,
        scoring: Scoring | None,
        failures: Failures,
        schedule: Schedule,
    ) -> None:
        """Climb, and fit what is kept; climb again if a member then fails, or proves too slow."""
        data, keeper = runner.data, Keeper(runner, failures, schedule)
        while True:
            members = [member for member in members if member.name not in failures.reasons]
            failures.check_some_remain(members)
            names, predictions = [each.name for each in members], out_of_fold(members, data)
            times = keeper.predict_times(members)
            found = climb(
                Predictions.from_matrix(predictions, names),
                data.target(scoring),
                scoring=scoring,
                options=self._options(schedule.climb_deadline(members), times),
                heldout_folds=[rows for _, rows in data.splits],
                n_jobs=self.n_jobs,
                random_state=seed.value,
                progress=runner.progress,
            )
            result = HillClimbResult(**found)
            selected = [members[at] for at in np.flatnonzero(result.counts)]
            keeper.keep(selected)
            keeper.keep(members if self.keep_members == "all" else [])
            expected, times = times, keeper.predict_times(members)
            is_slower = self.max_predict_time and (times > expected)[result.counts != 0].any()
            if failures.reasons.keys().isdisjoint(names) and not is_slower:
                break

        self._start_fitted_state(data)
        if data.classes is not None:
            self.classes_ = self._as_given(data.classes)
        elif data.multilabel_classes is not None:
            self.classes_ = [data.multilabel_classes] * data.y.shape[1]
        self.result_ = result
        self.oof_predictions_ = predictions
        self.member_params_ = [member.params for member in members]
        self.member_n_rounds_ = np.array([member.result.n_rounds for member in members])
        self.member_fit_times_ = np.array([member.fit_time for member in members])
        self.member_predict_times_ = times
        self.member_names_ = np.array(result.names, dtype=object)
        self.member_scores_ = result.member_scores
        self.counts_ = result.counts
        self.weights_ = result.weights
        self.oof_score_ = result.score
        self.heldout_score_ = result.heldout_score
        self.history_ = result.history
        self.estimators_ = [keeper.models[member.name] for member in selected]
        self.named_estimators_ = Bunch(**{each.name: keeper.models[each.name] for each in selected})
        others = names if self.keep_members == "all" else []
        self._unselected = {
            name: keeper.models[name] for name in others if name not in self.named_estimators_
        }

    def _warn_of_slow_predictions(self) -> None:
        if (least := self.member_predict_times_.min()) > (self.max_predict_time or math.inf):
            warnings.warn(
                f"No member predicts 1,000 rows within max_predict_time={self.max_predict_time:g}, "
                f"so the blend is the quickest alone, at {least:.2g} s. Raise max_predict_time, or "
                "add a quicker member.",
                stacklevel=3,
            )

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
