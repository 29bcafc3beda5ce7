"""The cheap stand-in for a booster's training: a high rate, few bins and a sample of the rows."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skclimb._boosters import Adapter, find_adapter
from skclimb._folds.dataset import Dataset
from skclimb._search.candidate import Candidate
from skclimb._search.steering import is_semifinalist
from skclimb._training.job import Job
from skclimb._wrappers import final_estimator, with_final


class Fidelity(NamedTuple):
    """How closely a screening run follows the candidate's own training."""

    rate: float
    patience: int
    #: Its share of a fold's training rows, by the tens of the candidate's number.
    shares: tuple[float, ...]
    least_rows: float
    #: Without a limit, a setting that only slows learning down passes for a better one.
    most_rounds: float = math.inf
    #: Whether each ten candidates get other folds, so that no fold's quirks steer them all.
    rotates: bool = False
    #: Whether the peak of its curve is its score, whatever the scorer.
    by_curve: bool = False


#: Random candidates are judged by one run each, so they need the same sample, and a large one.
RANDOM = Fidelity(0.3, 5, (1 / 4,), 50_000)
#: A surrogate averages over the runs, so rougher ones serve it as well.
STEERED = Fidelity(0.35, 3, (1 / 16, 1 / 8, 1 / 4), 12_500, most_rounds=60, rotates=True)
#: The last few of a steered leg are judged by one run each, so it is close to the real thing.
SEMIFINAL = Fidelity(0.15, 8, (1,), 0, most_rounds=200)
#: A library that screens on a share of that is still given so many rows.
SMALLEST_SAMPLE = 1000
#: A sample is large enough to hold so many rows outside the commonest class.
LEAST_RARE_ROWS = 300
#: Many folds are small folds, so they are taken a fifth at a time.
N_FOLD_GROUPS = 5
#: Fewer, longer steps than this no longer resemble the candidate's own.
LEAST_SCREENING_ROUNDS = 10
#: Beyond this many rows it is rows, not bins, that cost time.
MOST_COARSE_ROWS = 50_000


def choose_fidelity(data: Dataset, steered: Adapter | None, *, by_curve: bool) -> Fidelity:
    """`steered` is the adapter of the booster that is steered, if one is."""
    fidelity = STEERED._replace(by_curve=by_curve) if steered else RANDOM
    least = min(fidelity.least_rows, data.n_fold_rows)
    if steered:
        least = max(steered.screening_share * least, SMALLEST_SAMPLE)
    if data.classes is not None:
        n_rare = data.n_rows - np.unique(data.y, return_counts=True)[1].max()
        least = max(least, LEAST_RARE_ROWS * data.n_rows / max(n_rare, 1))
    return fidelity._replace(least_rows=least)


def fold_groups(data: Dataset) -> list[tuple[int, ...]]:
    """Return the folds that a run may train on at a time, last first.

    In a time series, only the last folds have enough training rows for a fair view.
    """
    size = math.ceil(len(data.folds) / N_FOLD_GROUPS)
    n_rows = [len(rows) for rows, _ in data.splits]
    ends = range(len(n_rows), size - 1, -size)
    return [data.folds[end - size : end] for end in ends if n_rows[end - 1] >= 0.9 * n_rows[-1]]


def screening_job(candidate: Candidate, groups: list[tuple[int, ...]], fidelity: Fidelity) -> Job:
    if fidelity.rotates and is_semifinalist(candidate.number):
        fidelity = SEMIFINAL._replace(by_curve=fidelity.by_curve)
    ten = (candidate.number + 1) // 10  # steering's batches open at 9, 19, ...
    job = candidate.partial_job(groups[ten % len(groups) if fidelity.rotates else 0])
    own, booster = job.stopping, final_estimator(job.estimator)
    adapter = find_adapter(booster)
    assert adapter is not None and own is not None
    # It may go as far, in rate x rounds, as the limit on rounds lets the candidate go.
    reach = job.learning_rate * own.max_rounds
    rate = max(job.learning_rate, min(fidelity.rate, reach / LEAST_SCREENING_ROUNDS))
    booster = adapter.configure(booster, {"learning_rate": rate})
    share, all_rows = fidelity.shares[min(ten, len(fidelity.shares) - 1)], candidate.n_rows
    n_rows = min(round(max(share * all_rows, fidelity.least_rows)), all_rows)
    if n_rows <= MOST_COARSE_ROWS:
        booster = adapter.coarsen(booster)
    return replace(
        job,
        estimator=with_final(job.estimator, booster),
        stopping=replace(
            own,
            patience=min(fidelity.patience, own.patience),
            max_rounds=int(
                min(round(reach / rate) or own.max_rounds, own.max_rounds, fidelity.most_rounds)
            ),
        ),
        scorers={} if fidelity.by_curve else job.scorers,
        max_rows=n_rows if n_rows < all_rows else None,
    )
