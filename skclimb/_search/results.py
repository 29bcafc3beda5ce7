"""`cv_results_`, laid out as scikit-learn's searches do, and the choice of the winner."""

from __future__ import annotations

from numbers import Integral, Number
from typing import Any

import numpy as np
from scipy.stats import rankdata

from skclimb._search.plan import Plan, check_refit, is_multimetric
from skclimb._search.track import Record
from skclimb._training.doubts import warn_of_rounds


def record_results(search: Any, plan: Plan, records: list[Record]) -> None:
    """Set every fitted attribute of `search` that does not need the refit."""
    complete = next(record.result for record in records if record.status == "complete")
    metrics = list(complete.folds[0].scores)
    search.multimetric_ = is_multimetric(search.scoring) or metrics != ["score"]
    search.scorer_ = plan.scorers if is_multimetric(search.scoring) else plan.scorers["score"]
    search.n_splits_ = len(complete.folds)
    search.cv_results_ = results = _table(plan, records, metrics, search.error_score)
    search.learning_curves_ = [
        record.result.curves.mean(axis=0) if record.result.curves.size else np.empty(0)
        for record in records
    ]
    search.curve_metric_ = complete.metric
    if search.multimetric_:
        check_refit(search.refit, metrics)
        if search.refit is False:
            return
    if callable(search.refit):
        best = _checked_choice(search.refit(results), records)
    else:
        metric = search.refit if search.multimetric_ else "score"
        best = int(results[f"rank_test_{metric}"].argmin())
        search.best_score_ = float(results[f"mean_test_{metric}"][best])
    search.best_index_ = best
    search.best_params_ = plan.params[best]
    search.best_n_rounds_ = records[best].result.n_rounds or None
    warn_of_rounds(plan.jobs[best], records[best].result, "The best candidate")


def _checked_choice(index: Any, records: list[Record]) -> int:
    if not isinstance(index, Integral):
        raise TypeError(f"best_index_ returned by refit is not an integer: {index!r}.")
    if not 0 <= int(index) < len(records):
        raise IndexError(f"best_index_ returned by refit is out of range: {index}.")
    if (status := records[index].status) != "complete":
        raise ValueError(
            f"refit chose candidate {index}, whose status is {status!r}. Choose among those "
            "that are 'complete', for example with np.nanargmax."
        )
    return int(index)


def _table(
    plan: Plan, records: list[Record], metrics: list[str], error_score: Any
) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for timing in ("fit_time", "score_time"):
        seconds = [[getattr(fold, timing) for fold in each.result.folds] for each in records]
        table[f"mean_{timing}"] = np.array([np.mean(each or np.nan) for each in seconds])
        table[f"std_{timing}"] = np.array([np.std(each or np.nan) for each in seconds])
    for name in dict.fromkeys(name for params in plan.params for name in params):
        table[f"param_{name}"] = _param_column(name, plan.params)
    table["params"] = plan.params
    status = np.array([record.status for record in records])
    complete = status == "complete"
    for metric in metrics:
        scores = np.full((len(records), len(plan.jobs[0].folds)), np.nan)
        for at in np.flatnonzero(complete):
            scores[at] = [fold.scores[metric] for fold in records[at].result.folds]
        ranked = np.where(np.isnan(scores).any(axis=1), -np.inf, scores.mean(axis=1))
        if error_score != "raise":
            scores[status == "failed"] = error_score
        table |= {f"split{fold}_test_{metric}": column for fold, column in enumerate(scores.T)}
        table[f"mean_test_{metric}"] = scores.mean(axis=1)
        with np.errstate(invalid="ignore"):  # error_score may be infinite
            table[f"std_test_{metric}"] = scores.std(axis=1)
        table[f"rank_test_{metric}"] = rankdata(-ranked, method="min").astype(np.int32)
    table["n_rounds"] = np.array([record.result.n_rounds for record in records])
    table["status"] = status
    return table


def _param_column(name: str, candidates: list[dict[str, Any]]) -> np.ma.MaskedArray:
    values = {at: params[name] for at, params in enumerate(candidates) if name in params}
    is_numeric = all(isinstance(value, Number) for value in values.values())
    dtype = np.array(list(values.values())).dtype if is_numeric else object
    column = np.ma.masked_all(len(candidates), dtype=dtype)
    for at, value in values.items():
        column.data[at], column.mask[at] = value, False
    return column
