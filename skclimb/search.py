"""EarlyStoppingRandomSearch."""

import copy
import math
import time
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skclimb._base import CrossValidating, warn_of_unweighted
from skclimb._boosters import find_adapter
from skclimb._climb.criterion import default_scoring
from skclimb._compat.estimators import VisualBlock
from skclimb._compat.scorers import takes_groups
from skclimb._folds.weights import split_off_weights
from skclimb._running.cache import Memory
from skclimb._running.runner import Runner
from skclimb._search.candidate import Candidate
from skclimb._search.plan import MemberSearch, Plan, check_search
from skclimb._search.race import Race
from skclimb._search.results import record_results
from skclimb._search.timetable import Timetable, warn_of_lack_of_time
from skclimb._search.winner import booster_in, importances_by_column, input_of_booster
from skclimb._seeds import Seed
from skclimb._training.configure import find_offsets
from skclimb._training.doubts import warn_of_useless_winner
from skclimb._training.job import Job
from skclimb._training.score_fold import ClimbScorer
from skclimb._training.scoring_rules import ranks
from skclimb._typing import Column, Cv, Estimator, Params, RandomState, Scoring, SupportsFit, Table
from skclimb._wrappers import final_estimator


def _winner_has(method: str) -> Callable[[Any], bool]:
    def check(search: Estimator) -> bool:
        search._check_refitted(method)
        getattr(getattr(search, "best_estimator_", search.estimator), method)
        return True

    return check


class EarlyStoppingRandomSearch(CrossValidating):
    """Random search that stops a gradient booster early in every fold, and races the candidates.

    A drop-in for `RandomizedSearchCV`. Each fold's held-out rows both stop and score. A candidate
    gets one round count for all folds, the best of their mean validation curve, so
    ``cross_val_score(clone(best_estimator_), X, y, cv=cv_)`` gives `best_score_`.

    Parameters
    ----------
    estimator : estimator
        An XGBoost, LightGBM, CatBoost or HistGradientBoosting model, bare or at the end of
        Pipelines, `TransformedTargetRegressor`, `MultiOutputRegressor`, `MultiOutputClassifier`
        and `OneVsRestClassifier`. Any other estimator is searched without stopping.
    param_distributions : dict or list of dicts, default=None
        Parameter names with scipy distributions, lists or arrays. None takes the booster's
        built-in space.
    n_iter : int or None, default=40
        Candidates to sample. A larger value keeps those of a smaller one. None searches until
        `max_time` is used.
    scoring : str, callable, list or dict, default=None
        One or several scikit-learn scorers. None uses the estimator's `score` or, for a model of
        a quantile or an expectile, that loss; for a ranker, `skclimb.metrics.mean_ndcg`.
    cv : int, splitter, iterable of splits or array of fold numbers, default=None
        None is five shuffled folds; an integer does not shuffle. Both are stratified for
        classifiers, and by group if `fit` gets `groups`. Fold number -1 is never held out.
    early_stopping_rounds : int, default=None
        Rounds in which neither the curve nor the loss improves before stopping. None takes the
        booster's own, else 20.
    max_rounds : int, default=None
        The most rounds. None takes the booster's own, else 10,000.
    race : bool, default=True
        Drop hopeless candidates early. There is no race if `refit` is a callable, or is False
        with several metrics.
    steer : bool or "auto", default="auto"
        Draw a booster's later candidates near the best of the earlier ones, rather than at random.
        "auto" does so in a built-in space, starting from known good settings. Needs the race.
    max_time : float, default=None
        Seconds for the whole fit, refit included. To keep to it the search takes fewer candidates,
        then a higher learning rate, then fewer rounds. One candidate always completes.
    refit : bool, str or callable, default=True
        Refit the winner on all rows. With several metrics, the name of the one that decides.
        A callable gets `cv_results_` and returns the winner's index.
    error_score : float or "raise", default=np.nan
        The score shown for a failed candidate, which never wins.
    memory : path or joblib.Memory, default=None
        Where finished work is kept, so that the same call resumes. Needs `random_state`.
    n_jobs : int, default=None
        Cores for everything, boosters' threads included; -1 is all. None divides among a booster's
        folds the cores that it would take alone, and trains other estimators one at a time.
    random_state : int or RandomState, default=None
        Seeds the sampling, the folds, and copies of any estimator or splitter left unseeded.
    verbose : int, default=0
        1 shows a progress bar, 2 a line for each candidate.

    Attributes
    ----------
    cv_results_ : dict
        As in `RandomizedSearchCV`, plus `n_rounds` and `status` ("complete", "pruned", "failed"
        or "skipped"). Only complete candidates have scores.
    best_estimator_ : estimator
        The winner, fitted on all rows for `best_n_rounds_` with stopping off.
    best_booster_ : estimator
        The library's own fitted model inside `best_estimator_`, for `save_model` or SHAP. It
        takes `booster_input(X)`.
    feature_importances_ : ndarray of shape (n_features_in_,)
        The winner's own importances, by the columns of `X`. A date has the sum of its parts.
    best_params_ : dict
        The winner's sampled parameters, with any learning rate that `max_time` raised.
    best_score_ : float
        Its mean held-out score. Not set if `refit` is a callable.
    best_index_ : int
        Its row in `cv_results_`.
    best_n_rounds_ : int or None
        Its round count; None for an estimator without rounds.
    learning_curves_ : list of ndarray
        Each candidate's mean validation value by round, greater being better. For a pruned
        candidate it is that of its screening run.
    curve_metric_ : str or None
        The metric of those curves.
    scorer_ : callable or dict
        The scorer, or the scorers by name.
    multimetric_ : bool
        Whether there are several metrics.
    cv_ : splitter or list of splits
        Gives the folds that were used.
    n_splits_ : int
        The number of folds.
    refit_time_ : float
        Seconds that the refit took.
    classes_, n_features_in_, feature_names_in_
        As usual in scikit-learn.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from xgboost import XGBRegressor
    >>> from skclimb import EarlyStoppingRandomSearch
    >>> X, y = load_diabetes(return_X_y=True)
    >>> search = EarlyStoppingRandomSearch(XGBRegressor(), n_iter=5, cv=3, random_state=0)
    >>> search.fit(X, y).best_estimator_.n_estimators == search.best_n_rounds_
    True
    """

    best_estimator_: Any
    best_index_: int
    multimetric_: bool
    scorer_: Any
    steer: bool | Literal["auto"] = "auto"  # pickles of releases without it

    def __init__(
        self,
        estimator: SupportsFit,
        param_distributions: Params | Sequence[Params] | None = None,
        *,
        n_iter: int | None = 40,
        scoring: Scoring | Collection[str] | dict[str, Scoring] | None = None,
        cv: Cv = None,
        early_stopping_rounds: int | None = None,
        max_rounds: int | None = None,
        race: bool = True,
        steer: bool | Literal["auto"] = "auto",
        max_time: float | None = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        error_score: float | str = np.nan,
        memory: Memory = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int = 0,
    ) -> None:
        self.estimator: Any = estimator
        self.param_distributions = param_distributions
        self.n_iter = n_iter
        self.scoring = scoring
        self.cv = cv
        self.early_stopping_rounds = early_stopping_rounds
        self.max_rounds = max_rounds
        self.race = race
        self.steer = steer
        self.max_time = max_time
        self.refit = refit
        self.error_score = error_score
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Table,
        y: Column | None = None,
        sample_weight: Column | None = None,
        groups: Column | None = None,
        **params: Any,
    ) -> Self:
        """Search, then refit the winner on all rows.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or list
            Reaches the estimator as given, except that text, dates and the like are encoded for a
            booster that could not take them. Rows go by position.
        y : array-like
            The target.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights for training, stopping and scoring.
        groups : array-like of shape (n_samples,), default=None
            Rows with the same label stay on one side of every fold. For a ranker, the queries.
        **params
            For the final estimator's `fit`, or ``step__name`` for a step of a Pipeline. Those
            with a value per row are split with the rows.

        Returns
        -------
        self
        """
        check_search(self)
        start, deadline = time.time(), self._deadline()
        seed = Seed.draw(self.random_state)
        sample_weight, params = split_off_weights(self.estimator, sample_weight, params)
        data = self._dataset(X, y, sample_weight, groups, params, seed)
        plan = Plan(self, data, seed)
        last_steps = (final_estimator(each.job.estimator) for each in plan.candidates)
        warn_of_unweighted(data, {type(step).__name__: step for step in last_steps})
        with self._runner(data, seed) as runner:
            race = Race(plan, runner, "search", deadline)
            race.run()
            self._start_fitted_state(data)
            self._has_offsets = find_offsets(self.estimator, params) is not None
            record_results(self, plan)
            winner = plan.candidates[self.best_index_] if hasattr(self, "best_index_") else None
            if winner is not None:
                self._finish(winner, runner, race.timetable)
        best = None if winner is None else (winner.job, winner.result)
        warn_of_lack_of_time(self.max_time, time.time() - start, best)
        return self

    def _ranks(self) -> bool:
        scorers: Any = self.scoring.values() if isinstance(self.scoring, dict) else [self.scoring]
        return ranks(self.estimator) or any(map(takes_groups, scorers))

    def _deadline(self) -> float:
        return math.inf if self.max_time is None else time.time() + self.max_time

    def _finish(self, winner: Candidate, runner: Runner, timetable: Timetable) -> None:
        """Warn of a useless winner, and refit it."""
        scorers = winner.job.scorers
        name = winner.primary if winner.primary in scorers else "score"
        if name in scorers:
            warn_of_useless_winner(winner.result, name, scorers[name], runner.data)
        if not self.refit:
            return
        start = time.perf_counter()
        runner.progress.expect(1, "refit")
        job = timetable.timed_refit(winner.job.on_all_rows(winner.result.n_rounds))
        [(_, result)] = runner.run({winner: job})
        if result.error is not None:
            raise result.as_exception(f"The winner failed {result.describe_error()}")
        runner.progress.step(f"[refit] candidate {winner.number}")
        self.best_estimator_ = result.folds[0].model
        self.refit_time_ = time.perf_counter() - start

    def _as_member(
        self, name: str, member: Job, scoring: Scoring | None, runner: Runner, seed: Seed
    ) -> MemberSearch:
        """Prepare to search on a blend's folds, keeping the predictions of those completed.

        The checks run now and the training later, so that a blend can check all its members
        first. The blend's `scoring` and `seed` serve where the search has none, and its runner's
        cores and cache where it has any. A `scoring` of None is a classifier's default: log loss
        ranks the candidates, and their own loss stops them. Call it on a copy of the search.
        """
        follows_scoring = scoring is not None or self.scoring is not None
        if self.scoring is None:
            self.scoring = scoring or default_scoring(classifying=True)
            member = replace(member, scorers={"score": ClimbScorer(scoring, runner.data.classes)})
        seed = seed if self.random_state is None else Seed.draw(self.random_state)
        plan = Plan(self, runner.data, seed, as_member=member, follows_scoring=follows_scoring)
        warn_of_unweighted(runner.data, {name: plan.candidates[0].job.estimator})
        runner = runner.with_fallbacks(self.n_jobs, self.memory, seeded=seed.is_given)

        def search(deadline: float) -> list[Candidate]:
            Race(plan, runner, name, min(deadline, self._deadline())).run()
            record_results(self, plan)
            self.cv_, self.refit = runner.data.cv, False  # the blend refits those that it selects
            return [each for each in plan.candidates if each.status == "complete"]

        return MemberSearch(plan.candidates[0].job, search)

    def score(
        self,
        X: Table,
        y: Column | None = None,
        sample_weight: Column | None = None,
        groups: Column | None = None,
    ) -> float:
        """Score `best_estimator_` with the scorer that picked it. A ranking needs `groups`."""
        self._check_refitted("score")
        check_is_fitted(self)
        self._warn_of_missing_offsets()
        if self.multimetric_ and not isinstance(self.refit, str):
            raise ValueError("With several metrics, score needs refit to name one. Use scorer_.")
        scorer = self.scorer_[self.refit] if isinstance(self.scorer_, dict) else self.scorer_
        score = self._score_with(scorer, self.best_estimator_, X, y, sample_weight, groups)
        return score[self.refit] if isinstance(score, dict) else score

    @available_if(_winner_has("predict"))
    def predict(self, X: Table, **params: Any) -> Any:
        """Call `predict` of `best_estimator_`."""
        predictions = self._ask_winner("predict", X, params)
        # CatBoost gives a column of labels, which `predictions == y` would broadcast.
        is_column = getattr(predictions, "shape", ())[1:] == (1,)
        return self._as_given(
            np.ravel(predictions) if is_column and is_classifier(self) else predictions
        )

    @available_if(_winner_has("predict_proba"))
    def predict_proba(self, X: Table, **params: Any) -> Any:
        """Call `predict_proba` of `best_estimator_`."""
        return self._ask_winner("predict_proba", X, params)

    @available_if(_winner_has("predict_log_proba"))
    def predict_log_proba(self, X: Table) -> Any:
        """Call `predict_log_proba` of `best_estimator_`."""
        return self._ask_winner("predict_log_proba", X, {})

    @available_if(_winner_has("decision_function"))
    def decision_function(self, X: Table) -> Any:
        """Call `decision_function` of `best_estimator_`."""
        return self._ask_winner("decision_function", X, {})

    @available_if(_winner_has("score_samples"))
    def score_samples(self, X: Table) -> Any:
        """Call `score_samples` of `best_estimator_`."""
        return self._ask_winner("score_samples", X, {})

    @available_if(_winner_has("transform"))
    def transform(self, X: Table) -> Any:
        """Call `transform` of `best_estimator_`."""
        return self._ask_winner("transform", X, {})

    @available_if(_winner_has("inverse_transform"))
    def inverse_transform(self, X: Table) -> Any:
        """Call `inverse_transform` of `best_estimator_`."""
        check_is_fitted(self)
        return self.best_estimator_.inverse_transform(X)

    @property
    def classes_(self) -> np.ndarray:
        return self._as_given(self.best_estimator_.classes_)

    @property
    def best_booster_(self) -> Any:
        return booster_in(self.best_estimator_)

    @property
    def feature_importances_(self) -> np.ndarray:
        names = getattr(self, "feature_names_in_", None)
        return importances_by_column(self.best_estimator_, names, self.n_features_in_)

    def booster_input(self, X: Table) -> Table:
        """Return what `best_booster_` takes for a raw table: X after any Pipeline and encoding."""
        self._check_refitted("booster_input")
        check_is_fitted(self)
        return input_of_booster(self.best_estimator_, self._for_winner(X))

    def get_metadata_routing(self) -> Any:
        """Return the requests of `fit` and `score`: weights, groups and the booster's offsets."""
        request = copy.deepcopy(super().get_metadata_routing())
        adapter = find_adapter(final_estimator(self.estimator))
        for name in adapter.offset_params if adapter else ():
            request.fit.add_request(param=name, alias=True)
        return request

    def _ask_winner(self, method: str, X: Table, params: Params) -> Any:
        check_is_fitted(self)
        if not params:
            self._warn_of_missing_offsets()
        return getattr(self.best_estimator_, method)(self._for_winner(X), **params)

    def _for_winner(self, X: Table) -> Table:
        return self._for_booster(self.best_estimator_, self._as_in_fit(X))

    def _warn_of_missing_offsets(self) -> None:
        if self._has_offsets:
            warnings.warn(
                "The booster was fitted on top of offsets, and predicts here without them. Pass "
                "the new rows' offsets to predict, or ask it for raw scores and add them.",
                stacklevel=3,
            )

    def _check_refitted(self, method: str) -> None:
        if not self.refit:
            raise AttributeError(f"{method} needs a refitted winner, but refit=False.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_" if self.refit else "cv_results_")

    def __sklearn_tags__(self) -> Any:
        tags = copy.deepcopy(get_tags(self.estimator))
        tags.array_api_support = False
        tags.requires_fit = True
        return tags

    def _sk_visual_block_(self) -> Any:
        name = "best_estimator_" if hasattr(self, "best_estimator_") else "estimator"
        shown = getattr(self, name)
        return VisualBlock(
            "parallel",
            [shown],
            names=[f"{name}: {type(shown).__name__}"],
            name_details=[str(shown)],
        )
