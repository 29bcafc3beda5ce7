"""What HillClimbRegressor and HillClimbClassifier have in common: nearly everything."""

import copy
import math
import time
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin, is_classifier
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from skclimb._base import COMMON_CONSTRAINTS, warn_of_unweighted
from skclimb._blend.estimators_param import HasMembers, active, check_names
from skclimb._blend.members import (
    check_member,
    check_member_params,
    members_quantile_scorer,
    plan_members,
    searches_splitter,
)
from skclimb._blend.out_of_fold import CrossValidation, Failures, Member, out_of_fold
from skclimb._blend.schedule import Schedule
from skclimb._blend.variants import draw_variants
from skclimb._climb.criterion import default_scoring
from skclimb._climb.options import ClimbOptions
from skclimb._climb.run import check_climb, climb, score_predictions
from skclimb._climb_warnings import warn_if_no_better_than_constant
from skclimb._compat.estimators import StrOptions, VisualBlock, check_params
from skclimb._compat.scorers import scorer_for_labels
from skclimb._folds.dataset import Dataset
from skclimb._running.cache import Memory
from skclimb._running.runner import Runner
from skclimb._search.timetable import warn_of_lack_of_time
from skclimb._seeds import Seed
from skclimb._training.score_fold import predictions_of
from skclimb._typing import Column, Cv, Estimator, RandomState, Scoring, SupportsFit, Table, Task
from skclimb._wrappers import unwrap
from skclimb.members import default_members
from skclimb.result import HillClimbResult
from skclimb.summary import Summary

_CONSTRAINTS = {
    **COMMON_CONSTRAINTS,
    "estimators": [list, tuple, None],
    "predict_with": [StrOptions({"refit", "folds"})],
    "on_error": [StrOptions({"raise", "drop"})],
}


def _predict(model: Estimator, X: Table, classes: np.ndarray | None) -> np.ndarray:
    # A transformer that works in place would spoil the next member's input.
    if unwrap(model) is not None and hasattr(X, "copy"):
        X = X.copy()
    return predictions_of(model, X, classes)


def _score_member(data: Dataset, scoring: Scoring | None, member: Member) -> float:
    return score_predictions(
        out_of_fold([member], data)[:, 0],
        data.y,
        scoring=scoring,
        classes=data.classes,
        sample_weight=data.weights,
    )


class HillClimbEnsemble(TransformerMixin, HasMembers):
    max_time: float | None = None  # pickles of releases without it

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
        predict_with: str = "refit",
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
        self.predict_with = predict_with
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
            Rows with the same label stay on one side of every fold.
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
        check_climb(
            self._options(),
            climbed,
            data.y,
            classes=data.classes,
            n_members=len(entries),
            sample_weight=data.weights,
        )
        failures = Failures("drop" if are_default else self.on_error)
        max_time = math.inf if self.max_time is None else self.max_time
        is_limited, refits = math.isfinite(max_time), self.predict_with == "refit"
        with self._runner(data, seed) as runner:
            # A booster with class weights would be stopped by the plain log loss before it has
            # learnt them, so by default a classifier's own loss stops it.
            followed = scoring if is_classifier(self) else climbed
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

    def _chosen_scoring(self) -> Scoring | None:
        """Return `scoring` or the members' quantile loss; None leaves it to the task."""
        if self.scoring is None and not is_classifier(self):
            return members_quantile_scorer(active(self.estimators))
        return self.scoring

    def _options(self, deadline: float = math.inf) -> ClimbOptions:
        names = (each.name for each in fields(ClimbOptions) if each.name != "deadline")
        return ClimbOptions(**{name: getattr(self, name) for name in names}, deadline=deadline)

    def _select(
        self,
        members: list[Member],
        runner: Runner,
        seed: Seed,
        scoring: Scoring | None,
        failures: Failures,
        schedule: Schedule,
    ) -> None:
        """Climb, and fit what was selected; climb again if a member drops out at that point."""
        data, models = runner.data, dict[str, Any]()
        while True:
            members = [member for member in members if member.name not in failures.reasons]
            failures.check_some_remain(members)
            predictions = out_of_fold(members, data)
            found = climb(
                predictions,
                data.y,
                names=[member.name for member in members],
                classes=data.classes,
                scoring=scoring,
                sample_weight=data.weights,
                options=self._options(schedule.climb_deadline(members)),
                heldout_folds=[rows for _, rows in data.splits],
                n_jobs=self.n_jobs,
                random_state=seed.value,
                progress=runner.progress,
            )
            result = HillClimbResult(**found)
            selected = [members[at] for at in np.flatnonzero(result.counts)]
            needed = [member for member in selected if member.name not in models]
            models |= self._models(needed, runner, failures, schedule)
            if all(member.name in models for member in selected):
                break

        self._start_fitted_state(data)
        if data.classes is not None:
            self.classes_ = self._as_given(data.classes)
        self.result_ = result
        self.oof_predictions_ = predictions
        self.member_params_ = [member.params for member in members]
        self.member_n_rounds_ = np.array([member.result.n_rounds for member in members])
        self.member_fit_times_ = np.array([member.fit_time for member in members])
        self.member_names_ = np.array(result.names, dtype=object)
        self.member_scores_ = result.member_scores
        self.counts_ = result.counts
        self.weights_ = result.weights
        self.oof_score_ = result.score
        self.heldout_score_ = result.heldout_score
        self.history_ = result.history
        self.estimators_ = [models[member.name] for member in selected]
        self.named_estimators_ = Bunch(**{member.name: models[member.name] for member in selected})

    def _models(
        self, members: list[Member], runner: Runner, failures: Failures, schedule: Schedule
    ) -> dict[str, Any]:
        """Return each member refitted or, if that is not wanted or not in time, its fold models."""
        models: dict[str, Any] = {
            each.name: [fold.model for fold in each.result.folds] for each in members
        }
        if self.predict_with == "folds":
            return models
        # The slowest first, so that workers end together.
        jobs = schedule.refits(sorted(members, key=lambda member: -member.fit_time))
        runner.progress.expect(len(jobs), "refit")
        for name, result in runner.run(jobs):
            if result.error is not None:
                failures.add_result(name, result)
                del models[name]
            elif result.folds:
                models[name] = result.folds[0].model
            runner.progress.step(f"[refit] {name}")
        return models

    def _member_predictions(self, X: Table) -> list[np.ndarray]:
        check_is_fitted(self)
        X, classes = self._as_in_fit(X), self.result_.classes
        predictions = []
        for name, models in self.named_estimators_.items():
            table = self._for_booster(models[0] if isinstance(models, list) else models, X)
            if isinstance(models, list):
                folds = (_predict(each, table, classes).astype(np.float64) for each in models)
                values = np.asarray(sum(folds)) / len(models)
            else:
                values = _predict(models, table, classes)
            finite = np.isfinite(values)
            if not finite.all():
                rows = np.flatnonzero(~finite.reshape(len(values), -1).all(axis=1))
                raise ValueError(
                    f"Member {name!r} predicted NaN or infinity for {len(rows):,} of "
                    f"{len(values):,} rows (first: row {rows[0]}). Impute its input."
                )
            predictions.append(values)
        return predictions

    def score(self, X: Table, y: Column, sample_weight: Column | None = None) -> float:
        """Score the blend by `scoring`, or its members' quantile loss, or else R² or accuracy."""
        check_is_fitted(self)
        scoring = getattr(self, "_scoring", self.scoring)  # a pickle of 0.1.0 has only the latter
        if scoring is None:
            scoring = "accuracy" if is_classifier(self) else "r2"
        classes = self.result_.classes
        model = copy.copy(self)
        if classes is not None:
            model.classes_ = classes  # text, where bytes were given
        return float(
            self._score_with(scorer_for_labels(scoring, classes), model, X, y, sample_weight)
        )

    def transform(self, X: Table) -> np.ndarray:
        """Return the selected members' predictions, side by side.

        A member has one column, or one for each output or, beyond two, each class. On the
        training rows these are in-sample: to train on them, use `oof_predictions_`.
        """
        return np.column_stack(self._member_predictions(X)).astype(np.float64, copy=False)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        check_is_fitted(self)
        names = list(self.named_estimators_)
        if self.oof_predictions_.ndim == 3:
            parts = getattr(self, "classes_", range(self.oof_predictions_.shape[2]))
            names = [f"{name}_{part}" for name in names for part in parts]
        return np.array(names, dtype=object)

    def summary(self) -> Summary:
        """Tabulate the members, and set the blend beside the best of them and their average.

        Returns
        -------
        Summary
            Each member's own score, count, weight, the score lost by dropping it, and the
            seconds that its folds took to fit.
        """
        check_is_fitted(self)
        return self.result_.summary().with_column("fit_time", self.member_fit_times_)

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
