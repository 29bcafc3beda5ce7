"""`cv_results_`, laid out as scikit-learn's searches do, and the choice of the winner."""

from numbers import Integral, Number
from typing import Any

import numpy as np
from scipy.stats import rankdata

from skclimb._search.candidate import Candidate
from skclimb._search.plan import Plan, check_refit, is_multimetric
from skclimb._training.doubts import warn_of_rounds
from skclimb._typing import Estimator, Params


def record_results(search: Estimator, plan: Plan) -> None:
    """Set every fitted attribute of `search` that does not need the refit."""
    candidates = plan.candidates
    complete = next(each.result for each in candidates if each.status == "complete")
    metrics = list(complete.folds[0].scores)
    search.multimetric_ = is_multimetric(search.scoring) or metrics != ["score"]
    search.scorer_ = plan.scorers if is_multimetric(search.scoring) else plan.scorers["score"]
    search.n_splits_ = len(complete.folds)
    search.cv_results_ = results = _cv_results(candidates, metrics, search.error_score)
    curves = [each.result.curves for each in candidates]
    search.learning_curves_ = [each.mean(axis=0) if each.size else np.empty(0) for each in curves]
    search.curve_metric_ = complete.metric
    if search.multimetric_:
        check_refit(search.refit, metrics)
        if search.refit is False:
            return
    if callable(search.refit):
        best = _checked_choice(search.refit(results), candidates)
    else:
        metric = search.refit if search.multimetric_ else "score"
        best = int(results[f"rank_test_{metric}"].argmin())
        search.best_score_ = float(results[f"mean_test_{metric}"][best])
    winner = candidates[best]
    search.best_index_ = best
    search.best_params_ = winner.params
    search.best_n_rounds_ = winner.result.n_rounds or None
    warn_of_rounds(winner.job, winner.result, "The best candidate")


def _checked_choice(index: Any, candidates: list[Candidate]) -> int:
    if not isinstance(index, Integral):
        raise TypeError(f"best_index_ returned by refit is not an integer: {index!r}.")
    if not 0 <= int(index) < len(candidates):
        raise IndexError(f"best_index_ returned by refit is out of range: {index}.")
    status = candidates[index].status
    if status != "complete":
        raise ValueError(
            f"refit chose candidate {index}, whose status is {status!r}. Choose among those "
            "that are 'complete', for example with np.nanargmax."
        )
    return int(index)


def _cv_results(
    candidates: list[Candidate], metrics: list[str], error_score: Any
) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for timing in ("fit_time", "score_time"):
        seconds = [[getattr(fold, timing) for fold in each.result.folds] for each in candidates]
        results[f"mean_{timing}"] = np.array([np.mean(each or np.nan) for each in seconds])
        results[f"std_{timing}"] = np.array([np.std(each or np.nan) for each in seconds])
    sampled = [each.params for each in candidates]
    for name in dict.fromkeys(name for params in sampled for name in params):
        results[f"param_{name}"] = _param_column(name, sampled)
    results["params"] = sampled
    status = np.array([each.status for each in candidates])
    complete = status == "complete"
    for metric in metrics:
        scores = np.full((len(candidates), len(candidates[0].job.folds)), np.nan)
        for at in np.flatnonzero(complete):
            scores[at] = candidates[at].result.scores(metric)
        ranked = np.where(np.isnan(scores).any(axis=1), -np.inf, scores.mean(axis=1))
        if error_score != "raise":
            scores[status == "failed"] = error_score
        results |= {f"split{fold}_test_{metric}": column for fold, column in enumerate(scores.T)}
        results[f"mean_test_{metric}"] = scores.mean(axis=1)
        with np.errstate(invalid="ignore"):  # error_score may be infinite
            results[f"std_test_{metric}"] = scores.std(axis=1)
        results[f"rank_test_{metric}"] = rankdata(-ranked, method="min").astype(np.int32)
    results["n_rounds"] = np.array([each.result.n_rounds for each in candidates])
    results["status"] = status
    return results


def _param_column(name: str, sampled: list[Params]) -> np.ma.MaskedArray:
    values = {at: params[name] for at, params in enumerate(sampled) if name in params}
    is_numeric = all(isinstance(value, Number) for value in values.values())
    dtype = np.array(list(values.values())).dtype if is_numeric else object
    column = np.ma.masked_all(len(sampled), dtype=dtype)
    for at, value in values.items():
        column.data[at], np.ma.getmaskarray(column)[at] = value, False
    return column
