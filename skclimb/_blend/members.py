"""From the entries of `estimators` to the jobs that they need, all checked before training."""

import copy
from collections import Counter
from dataclasses import replace
from numbers import Integral

from sklearn.base import is_classifier, is_regressor

from skclimb._boosters import safe_clone
from skclimb._compat.estimators import check_own_params, full_repr
from skclimb._folds.dataset import Dataset
from skclimb._folds.encoded import check_table
from skclimb._running.fingerprint.digests import passing_fingerprint
from skclimb._running.runner import Runner
from skclimb._search.plan import MemberSearch, check_search, sample_estimators
from skclimb._search.steering import TOLERANCE
from skclimb._seeds import Seed, draw_seed
from skclimb._training.configure import (
    check_fit_params,
    check_outputs,
    check_predicts,
    check_trainable,
    find_offsets,
    own_limits,
    settle,
    with_stopping,
)
from skclimb._training.job import Job
from skclimb._training.scoring_rules import (
    check_folds_can_rank,
    followed_name,
    implied_scorer,
    ranks,
)
from skclimb._typing import Cv, Estimator, Scorer, Scoring
from skclimb._wrappers import final_estimator, final_prefix, nested_estimators, with_final
from skclimb.member_parts import Patience
from skclimb.search import EarlyStoppingRandomSearch

#: What each entry of `estimators` needs done, by name.
type Planned = dict[str, Job | MemberSearch]


def check_member(name: str, estimator: Estimator, *, classifier: bool) -> None:
    label = f"Member {name!r}"
    check_trainable(estimator, label)
    search = final_estimator(estimator)
    if isinstance(search, EarlyStoppingRandomSearch):
        check_search(search)
        estimator = search.estimator
    if not (
        is_classifier(estimator) if classifier else is_regressor(estimator) or ranks(estimator)
    ):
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


def check_member_params(name: str, estimator: Estimator) -> None:
    """Find now a wrong parameter value that would otherwise surface mid-way through training."""
    if isinstance(final_estimator(estimator), EarlyStoppingRandomSearch):
        return  # the search may replace the value, and has its own rules for failures
    for _, part in nested_estimators(estimator):
        try:
            check_own_params(part)
        except ValueError as error:
            raise type(error)(f"Member {name!r}: {error}") from error


def searches_splitter(entries: list[tuple[str, Estimator]]) -> Cv:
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


def members_scorer(entries: list[tuple[str, Estimator]]) -> Scorer | None:
    """Return the scorer of any rankers, or of the quantile that all members fit."""
    estimators = []
    for _, estimator in entries:
        search = final_estimator(estimator)
        # The user's own space may set the quantile; a built-in one does not.
        if isinstance(search, EarlyStoppingRandomSearch) and search.param_distributions:
            estimators += sample_estimators(search, Seed(0, is_given=False))
        else:
            estimators.append(estimator)
    return implied_scorer(estimators, "members")


def plan_members(
    entries: list[tuple[str, Estimator]],
    runner: Runner,
    seed: Seed,
    scoring: Scoring | None,
    *,
    keep_models: bool,
) -> tuple[Planned, dict[str, EarlyStoppingRandomSearch]]:
    """Return each member's job or search; and our copies of the searches."""
    data, names = runner.data, [name for name, _ in entries]
    for key in data.params:
        if not key.startswith(tuple(f"{name}__" for name in names)):
            raise ValueError(
                f"fit got {key!r}. Besides sample_weight and groups, it takes parameters for one "
                f"member, as '{names[0]}__name'. No eval_set is needed."
            )
    planned: Planned = {}
    searches = {}
    twins: Counter[str] = Counter()
    for name, given in entries:
        # Equal members must differ by seed, yet a new member must not change the others' seeds.
        likeness = full_repr(given)
        own_seed = seed._replace(value=draw_seed(seed.value + twins[likeness]))
        twins[likeness] += 1
        estimator = safe_clone(given)
        if isinstance(final_estimator(estimator), EarlyStoppingRandomSearch):
            searches[name] = _search_outermost(estimator)
            estimator = searches[name].estimator
        job = Job(
            estimator,
            data.folds,
            keep_predictions=True,
            keep_models=keep_models,
            prefix=f"{name}__",
        )
        if find_offsets(estimator, data.params_for(job.prefix)) is not None:
            raise ValueError(
                f"Member {name!r} was given offsets, which the blend's predict could not supply. "
                "Make them a feature, or subtract them from y."
            )
        if name in searches:
            planned[name] = searches[name]._as_member(name, job, scoring, runner, own_seed)
        else:
            planned[name] = _configured(job, data, own_seed, scoring)
    return planned, searches


def _configured(job: Job, data: Dataset, seed: Seed, scoring: Scoring | None) -> Job:
    estimator, stopping = settle(job.estimator, seed), None
    check_fit_params(estimator, data.params_for(job.prefix))
    check_outputs(estimator, data, data.params_for(job.prefix))
    check_table(data, estimator, job.prefix)
    if (patience := own_limits(estimator)[0]) is not None:
        check_folds_can_rank(scoring, data)
        estimator, stopping = with_stopping(estimator, data, scoring=followed_name(scoring, data))
    if stopping is not None and isinstance(patience, Patience):
        # On few rows a small gain means less, and can take as many rounds.
        stopping = replace(stopping, tolerance=max(TOLERANCE, 0.5 / data.n_rows))
    return replace(job, estimator=estimator, stopping=stopping)


def _search_outermost(estimator: Estimator) -> EarlyStoppingRandomSearch:
    """Turn a Pipeline that ends in a search into a search of that Pipeline."""
    search, prefix = copy.copy(final_estimator(estimator)), final_prefix(estimator)
    assert isinstance(search, EarlyStoppingRandomSearch)
    search.estimator = with_final(estimator, search.estimator)
    spaces = search.param_distributions
    if prefix and spaces is not None:
        search.param_distributions = [
            {prefix + name: values for name, values in space.items()}
            for space in ([spaces] if isinstance(spaces, dict) else spaces)
        ]
    return search
