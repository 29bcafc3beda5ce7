"""From the entries of `estimators` to the work that they need, all checked before training."""

from __future__ import annotations

import copy
from collections import Counter
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from skclimb._boosters import safe_clone
from skclimb._climb.engine import score_predictions
from skclimb._compat.estimators import check_own_params, full_repr
from skclimb._folds.dataset import Dataset
from skclimb._nesting import final_estimator, final_prefix, nested_estimators, with_final
from skclimb._running.fingerprint.digests import passing_fingerprint
from skclimb._search.plan import Plan, check_search, plan_search, sample_estimators
from skclimb._seeds import Seed, draw_seed
from skclimb._training.configure import (
    check_fit_params,
    check_predicts,
    check_trainable,
    find_offsets,
    own_limits,
    settle,
    with_stopping,
)
from skclimb._training.evaluate import predictions_of
from skclimb._training.job import Job
from skclimb._training.scoring import check_folds_can_rank, followed_name, quantile_scorer
from skclimb.search import EarlyStoppingRandomSearch


@dataclass(frozen=True)
class SearchEntry:
    #: Our own copy, which will hold the results.
    search: EarlyStoppingRandomSearch
    plan: Plan
    #: The plan, with jobs that keep what the blend needs.
    blend_plan: Plan


@dataclass(frozen=True)
class _BlendScorer:
    """Scores a candidate as the climb will, which clips at 0 under a squared-log metric."""

    scoring: Any
    classes: np.ndarray | None

    def __call__(self, model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        predictions = predictions_of(model, X, self.classes)
        return score_predictions(
            predictions, y, scoring=self.scoring, classes=self.classes, sample_weight=sample_weight
        )


def check_member(name: str, estimator: Any, *, classifier: bool) -> None:
    label = f"Member {name!r}"
    check_trainable(estimator, label)
    if isinstance(search := final_estimator(estimator), EarlyStoppingRandomSearch):
        check_search(search)
        estimator = search.estimator
    if not (is_classifier if classifier else is_regressor)(estimator):
        kind, other = ("classifier", "Regressor") if classifier else ("regressor", "Classifier")
        raise ValueError(
            f"{label} ({type(final_estimator(estimator)).__name__}) is not a {kind}. Replace it "
            f"with a {kind}, or use HillClimb{other} if that is the task."
        )
    if classifier and not hasattr(estimator, "predict_proba"):
        raise ValueError(
            f"{label} has no predict_proba, and a blend averages probabilities. Wrap it in "
            "CalibratedClassifierCV."
        )
    check_predicts(estimator)


def check_member_params(name: str, estimator: Any) -> None:
    """Find now a wrong parameter value that would otherwise surface mid-way through training."""
    if isinstance(final_estimator(estimator), EarlyStoppingRandomSearch):
        return  # the search may replace the value, and has its own rules for failures
    for _, part in nested_estimators(estimator):
        try:
            check_own_params(part)
        except ValueError as error:
            raise type(error)(f"Member {name!r}: {error}") from error


def searches_splitter(entries: list[tuple[str, Any]]) -> Any:
    """Return the splitter that the searches ask for: default folds in its place could leak."""
    searches = {name: final_estimator(estimator) for name, estimator in entries}
    splitters = {
        name: search.cv
        for name, search in searches.items()
        if isinstance(search, EarlyStoppingRandomSearch)
        and not isinstance(search.cv, Integral | None)
    }
    if len(splitters) > 1 and len(set(map(passing_fingerprint, splitters.values()))) > 1:
        raise ValueError(
            f"The searches {list(splitters)} have different splitters, but all members share the "
            "blend's folds. Set cv on the blend."
        )
    return next(iter(splitters.values()), None)


def members_quantile_scorer(entries: list[tuple[str, Any]]) -> Any:
    """Return the scorer of the quantile that all members fit, if they fit one."""
    estimators = []
    for _, estimator in entries:
        search = final_estimator(estimator)
        if isinstance(search, EarlyStoppingRandomSearch):  # its space may set the quantile
            estimators += sample_estimators(search, Seed(0, is_given=False))[1]
        else:
            estimators.append(estimator)
    return quantile_scorer(estimators, "members")


def plan_entries(
    entries: list[tuple[str, Any]], data: Dataset, seed: Seed, scoring: Any, *, keep_models: bool
) -> dict[str, Job | SearchEntry]:
    names = [name for name, _ in entries]
    for key in data.params:
        if not key.startswith(tuple(f"{name}__" for name in names)):
            raise ValueError(
                f"fit got {key!r}. Besides sample_weight and groups, it takes parameters for one "
                f"member, as '{names[0]}__name'. No eval_set is needed."
            )
    planned: dict[str, Job | SearchEntry] = {}
    twins: Counter[str] = Counter()
    for name, estimator in entries:
        # Equal members must differ by seed, yet a new member must not change the others' seeds.
        likeness = full_repr(estimator)
        own_seed = seed._replace(value=draw_seed(seed.value + twins[likeness]))
        twins[likeness] += 1
        is_search = isinstance(final_estimator(estimator), EarlyStoppingRandomSearch)
        inner = final_estimator(estimator).estimator if is_search else estimator
        if find_offsets(inner, data.params_for(f"{name}__")) is not None:
            raise ValueError(
                f"Member {name!r} was given offsets, which the blend's predict could not supply. "
                "Make them a feature, or subtract them from y."
            )
        plan = _plan_search if is_search else _plan_member
        planned[name] = plan(estimator, data, own_seed, scoring, f"{name}__", keep_models)
    return planned


def _plan_member(
    estimator: Any, data: Dataset, seed: Seed, scoring: Any, prefix: str, keep_models: bool
) -> Job:
    estimator, stopping = settle(safe_clone(estimator), seed), None
    check_fit_params(estimator, data.params_for(prefix))
    if own_limits(estimator)[0] is not None:
        check_folds_can_rank(scoring, data)
        estimator, stopping = with_stopping(estimator, data, scoring=followed_name(scoring, data))
    return _for_blend(Job(estimator, data.folds, stopping, prefix=prefix), keep_models)


def _plan_search(
    estimator: Any, data: Dataset, seed: Seed, scoring: Any, prefix: str, keep_models: bool
) -> SearchEntry:
    search = _search_outermost(safe_clone(estimator))
    inherits_scoring = search.scoring is None
    if inherits_scoring:
        search.scoring = scoring
    if search.random_state is not None:
        seed = Seed.draw(search.random_state)
    plan = plan_search(search, data, seed, prefix)
    jobs = [_for_blend(job, keep_models) for job in plan.jobs]
    if inherits_scoring:
        jobs = [
            replace(job, scorers={"score": _BlendScorer(scoring, data.classes)}) for job in jobs
        ]
    return SearchEntry(search, plan, replace(plan, jobs=jobs))


def _for_blend(job: Job, keep_models: bool) -> Job:
    return replace(job, keep_predictions=True, keep_models=keep_models)


def _search_outermost(estimator: Any) -> EarlyStoppingRandomSearch:
    """Turn a Pipeline that ends in a search into a search of that Pipeline."""
    search, prefix = copy.copy(final_estimator(estimator)), final_prefix(estimator)
    search.estimator = with_final(estimator, search.estimator)
    if prefix and (spaces := search.param_distributions) is not None:
        search.param_distributions = [
            {prefix + name: values for name, values in space.items()}
            for space in ([spaces] if isinstance(spaces, dict) else spaces)
        ]
    return search
