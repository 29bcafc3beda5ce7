"""What HillClimbRegressor and HillClimbClassifier share: their parameters and their fit."""

import math
import time
import warnings
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Bunch

from skclimb._base import COMMON_CONSTRAINTS, warn_of_unweighted
from skclimb._blend.estimators_param import active, check_names
from skclimb._blend.fitted import FittedBlend
from skclimb._blend.keeping import Keeper
from skclimb._blend.members import (
    check_member,
    check_member_params,
    members_scorer,
    plan_members,
    searches_splitter,
)
from skclimb._blend.out_of_fold import CrossValidation, Failures, Member, out_of_fold
from skclimb._blend.schedule import Schedule
from skclimb._blend.variants import draw_variants
from skclimb._climb.criterion import default_scoring
from skclimb._climb.options import ClimbOptions
from skclimb._climb.predictions import Predictions
from skclimb._climb.run import check_climb, climb, score_predictions
from skclimb._climb.scoring import wants_rule
from skclimb._climb_warnings import warn_if_no_better_than_constant
from skclimb._compat.estimators import Interval, StrOptions, check_params
from skclimb._compat.scorers import takes_groups
from skclimb._folds.dataset import Dataset
from skclimb._running.cache import Memory
from skclimb._running.runner import Runner
from skclimb._search.timetable import warn_of_lack_of_time
from skclimb._seeds import Seed
from skclimb._training.scoring_rules import ranks
from skclimb._typing import Column, Cv, Estimator, RandomState, Scoring, SupportsFit, Table, Task
from skclimb.members import default_members
from skclimb.result import HillClimbResult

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


class HillClimbEnsemble(FittedBlend):
    # For pickles of releases without them.
    max_time: float | None = None
    max_predict_time: float | None = None
    keep_members = "selected"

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
