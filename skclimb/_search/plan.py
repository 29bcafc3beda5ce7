"""A search's candidates and scorers, all checked before anything is trained."""

import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, NamedTuple

from sklearn.metrics import check_scoring

from skclimb._base import COMMON_CONSTRAINTS
from skclimb._boosters import find_adapter
from skclimb._climb.scoring import read_scoring
from skclimb._compat.estimators import HasMethods, Interval, StrOptions, check_params
from skclimb._compat.scorers import scorer_for_labels, scorer_parts
from skclimb._folds.dataset import Dataset
from skclimb._folds.encoded import check_table
from skclimb._folds.weights import warn_of_unweighted_scorer
from skclimb._search.candidate import Candidate
from skclimb._search.sampling import built_in_space, own_spaces, sample_candidates
from skclimb._search.screening import Screener
from skclimb._search.space import Space
from skclimb._search.steering import LEG, TOLERANCE, Steering
from skclimb._seeds import Seed
from skclimb._training.configure import (
    check_fit_params,
    check_outputs,
    check_predicts,
    check_trainable,
    find_undriven_booster,
    own_limits,
    round_limit,
    settle,
    with_params,
    with_stopping,
)
from skclimb._training.job import Job
from skclimb._training.scoring_rules import check_folds_can_rank, followed_name, implied_scorer
from skclimb._typing import Estimator, Params, Scorer, Scoring
from skclimb._wrappers import final_estimator, final_prefix, is_per_output

_POSITIVE = Interval(Integral, 1, None, closed="left")
_CONSTRAINTS = {
    **COMMON_CONSTRAINTS,
    "estimator": [HasMethods(["fit"])],
    "param_distributions": [dict, list, tuple, None],
    "n_iter": [_POSITIVE, None],
    "scoring": [str, callable, list, tuple, set, dict, None],
    "early_stopping_rounds": [_POSITIVE, None],
    "max_rounds": [_POSITIVE, None],
    "race": ["boolean"],
    "steer": ["boolean", StrOptions({"auto"})],
    "refit": ["boolean", str, callable],
    "error_score": [StrOptions({"raise"}), Real],
}


class MemberSearch(NamedTuple):
    """A search in a blend, checked and ready to run."""

    #: Stands for all its candidates when time is estimated.
    first_job: Job
    #: Takes the `time.time()` by which to be over, and returns the candidates completed.
    run: Callable[[float], list[Candidate]]


class Plan:
    """A search's candidates, and the rules by which they are trained and ranked."""

    def __init__(
        self,
        search: Estimator,
        data: Dataset,
        seed: Seed,
        as_member: Job | None = None,
        *,
        follows_scoring: bool = True,
    ) -> None:
        """For a blend, `as_member` is a job that says what each candidate is to keep and score."""
        self._search, self._data, self._seed = search, data, seed
        self._template = as_member or Job(search.estimator)
        self.for_blend = as_member is not None
        self.raises = search.error_score == "raise"
        self.refits = bool(search.refit) and not self.for_blend
        self.candidates: list[Candidate] = []
        # A race needs one score to run by; a callable refit chooses by a rule of its own.
        has_one_aim = isinstance(search.refit, str) or (
            not callable(search.refit)
            and (not is_multimetric(search.scoring) or len(search.scoring) == 1)
        )
        self.races = search.race and has_one_aim
        is_built_in = search.param_distributions is None
        self._spaces = (
            [built_in_space(search.estimator, data)]
            if is_built_in
            else own_spaces(search.param_distributions)
        )
        self._adapter = find_adapter(final_estimator(search.estimator))
        #: None where candidates are drawn at random.
        self.steering = self._choose_steering(is_built_in)
        # Accuracy is too coarse to steer by. Only in a built-in space are all losses alike.
        by_curve = is_built_in and search.scoring is None
        self.screener = Screener(data, self._adapter if self.steering else None, by_curve=by_curve)

        params = self._draw()
        estimators = _configured(search, params, seed)
        check_fit_params(estimators[0], data.params_for(self._template.prefix))
        check_outputs(estimators[0], data, data.params_for(self._template.prefix))
        check_table(data, estimators[0], self._template.prefix)
        scorers = _scorers(search, estimators, data)
        #: The score that ranks candidates; None for the first or only one.
        self.primary = search.refit if isinstance(search.refit, str) else None
        deciding = scorers.get(self.primary or "", next(iter(scorers.values())))
        check_folds_can_rank(deciding, data)
        self._followed = (
            followed_name(deciding, data)
            if follows_scoring and search.scoring is not None
            else None
        )
        self.scorers = {
            name: scorer_for_labels(each, data.classes) for name, each in scorers.items()
        }
        for scorer in self.scorers.values():
            warn_of_unweighted_scorer(scorer, data)
            _check_predicts_for(scorer, search, estimators[0])
        self._add(params, estimators)

    @property
    def has_rounds(self) -> bool:
        return all(each.job.stopping is not None for each in self.candidates)

    def grow(self) -> bool:
        """Add the next candidates, and return whether there were any."""
        if params := self._draw():
            self._add(params, _configured(self._search, params, self._seed))
        return bool(params)

    def set_rate(self, candidate: Candidate, rate: float) -> None:
        """Change a booster's learning rate, in its parameters as in its job."""
        name = _rate_name(candidate.job.estimator, candidate.params)
        candidate.params = candidate.params | {name: rate}
        [estimator] = _configured(self._search, [candidate.params], self._seed)
        candidate.job = self._job_of(estimator)

    def _choose_steering(self, is_built_in: bool) -> Steering | None:
        search = self._search
        if search.steer != "auto" and search.steer:
            _check_can_steer(search, self._spaces, self.races)
        elif not (search.steer and is_built_in and self.races):
            return None
        [distributions], estimator = self._spaces, search.estimator
        space = Space(distributions, _rate_name(estimator, distributions))
        if not space.names:
            return None  # a screening run says nothing of the rate
        adapter, prefix = self._adapter, final_prefix(estimator)
        assert adapter is not None
        roles = [adapter.roles.get(name.removeprefix(prefix)) for name in space.names]
        max_rounds = round_limit(estimator, search.max_rounds)
        known = roles if is_built_in else None
        return Steering(space, known, adapter.steered_rates, max_rounds, self._seed.value)

    def _draw(self) -> list[Params]:
        n_iter, n_drawn = self._search.n_iter, len(self.candidates)
        if n_drawn == n_iter:
            return []
        if self.steering is not None:
            return self.steering.draw(self.candidates, (n_iter or math.inf) - n_drawn)
        # Without a number, the field grows by half at a time, so as not to be sampled too often.
        wanted = n_iter or n_drawn + max(LEG, n_drawn // 2)
        drawn = sample_candidates(self._spaces, wanted, self._seed.value, may_grow=n_iter is None)
        return drawn[n_drawn:]

    def _add(self, params: list[Params], estimators: list[Estimator]) -> None:
        _check_limits_are_free(self._search, estimators)
        n_rows = self._data.n_fold_rows
        for own, estimator in zip(params, estimators, strict=True):
            job = self._job_of(estimator)
            self.candidates.append(Candidate(len(self.candidates), own, job, self.primary, n_rows))

    def _job_of(self, configured: Estimator) -> Job:
        estimator, stopping = with_stopping(
            configured,
            self._data,
            scoring=self._followed,
            patience=self._search.early_stopping_rounds,
            max_rounds=self._search.max_rounds,
        )
        if stopping is not None and self.steering is not None:
            stopping = replace(stopping, tolerance=TOLERANCE)
        return replace(
            self._template,
            estimator=estimator,
            folds=self._data.folds,
            stopping=stopping,
            scorers=self._template.scorers or self.scorers,
        )


def check_search(search: Estimator) -> None:
    check_trainable(search.estimator, "The estimator")
    check_params(search, _CONSTRAINTS)
    if search.n_iter is None and (search.max_time is None or math.isinf(search.max_time)):
        raise ValueError("n_iter=None searches until max_time is used. Set one of the two.")


def sample_estimators(search: Estimator, seed: Seed) -> list[Any]:
    """Return estimators drawn at random from the user's own space."""
    spaces = own_spaces(search.param_distributions)
    return _configured(search, sample_candidates(spaces, search.n_iter or LEG, seed.value), seed)


def _configured(search: Estimator, params: list[Params], seed: Seed) -> list[Any]:
    checked: set[Any] = set()
    return [settle(with_params(search.estimator, each, checked), seed) for each in params]


def _rate_name(estimator: Estimator, params: Params) -> str:
    """Return the name that `params` have for a booster's rate, else the usual one."""
    adapter, prefix = find_adapter(final_estimator(estimator)), final_prefix(estimator)
    assert adapter is not None
    names = (prefix + alias for alias in adapter.aliases("learning_rate"))
    return next((name for name in names if name in params), f"{prefix}learning_rate")


def _check_can_steer(search: Estimator, spaces: list[Params], races: bool) -> None:
    sample_candidates(spaces, 1, seed=0)  # for its errors
    prefix = final_prefix(search.estimator)
    if not races:
        need = "the race: race=True, and one score that picks the winner"
    elif find_adapter(final_estimator(search.estimator)) is None or prefix[:-2] in spaces[0]:
        need = "one gradient booster that the search can stop"
    elif len(spaces) > 1:
        need = "one dict of param_distributions"
    elif any(hasattr(each, "rvs") and not hasattr(each, "ppf") for each in spaces[0].values()):
        need = "lists, or distributions that have a ppf as scipy's do"
    else:
        return
    raise ValueError(f"steer=True needs {need}. Otherwise remove steer.")


def is_multimetric(scoring: Scoring | None) -> bool:
    return isinstance(scoring, list | tuple | set | dict)


def check_refit(refit: Any, names: list[str]) -> None:
    if refit is not False and not callable(refit) and refit not in names:
        raise ValueError(
            f"For multi-metric scoring, refit must name the metric that picks the winner, one of "
            f"{names}, or be a callable or False; got {refit!r}."
        )


def _scorers(search: Estimator, estimators: list[Estimator], data: Dataset) -> dict[str, Any]:
    scoring, estimator = search.scoring, estimators[0]
    if scoring is None:
        scoring = implied_scorer(estimators, "candidates")
    if scoring is None and data.multilabel_classes is not None and is_per_output(estimator):
        scoring = "accuracy"  # as the wrapper's own `score`, which may take no weights
    if not is_multimetric(scoring):
        return {"score": _scorer(estimator, scoring)}
    if not isinstance(scoring, dict):
        scoring = {name: name for name in (sorted(scoring) if type(scoring) is set else scoring)}
    scorers = {name: _scorer(estimator, each) for name, each in scoring.items()}
    check_scoring(estimator, search.scoring)  # refuses an empty list, repeats and the like
    check_refit(search.refit, list(scorers))
    return scorers


def _scorer(estimator: Estimator, scoring: Scoring | None) -> Scorer:
    booster = final_estimator(estimator)
    if scoring is not None:
        read_scoring(scoring)  # for its errors, which say what to write instead
    elif (adapter := find_adapter(booster)) and not is_per_output(estimator):
        scoring = adapter.default_scoring(booster)
    return check_scoring(estimator, scoring)


def _check_predicts_for(scorer: Scorer, search: Estimator, estimator: Estimator) -> None:
    parts = scorer_parts(scorer)
    if parts is None:
        takes_raw_scores = search.scoring is not None  # the user's own function may
    else:
        takes_raw_scores = parts.response_methods[0] == "decision_function" and hasattr(
            estimator, "decision_function"
        )
    if not takes_raw_scores:
        check_predicts(estimator)


def _check_limits_are_free(search: Estimator, estimators: list[Estimator]) -> None:
    names = "early_stopping_rounds", "max_rounds"
    if all(getattr(search, name) is None for name in names):
        return
    for estimator in estimators:
        if (booster := find_undriven_booster(estimator)) is not None:
            raise ValueError(
                f"The search cannot count or stop the rounds of this {type(booster).__name__}, so "
                "max_rounds and early_stopping_rounds would be ignored. It stops a booster of "
                "XGBoost, LightGBM, CatBoost or HistGradientBoosting: bare, at the end of a "
                "Pipeline, or directly in a MultiOutput or OneVsRest wrapper. Leave both unset, "
                "and set or search the booster's own rounds."
            )
    for name, limits in zip(names, zip(*map(own_limits, estimators), strict=True), strict=True):
        if getattr(search, name) is not None and len(set(limits) - {None}) > 1:
            raise ValueError(
                f"The search's {name} would override the values searched for the booster's own. "
                f"Leave {name} unset, or take that parameter out of param_distributions."
            )
