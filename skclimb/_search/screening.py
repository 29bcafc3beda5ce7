"""The cheap stand-in for a booster's training: a high rate, few bins and a sample of the rows."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skclimb._boosters import Adapter, find_adapter
from skclimb._folds.dataset import Dataset
from skclimb._search.candidate import Candidate
from skclimb._search.steering import batch_of, is_semifinalist
from skclimb._training.job import Job
from skclimb._wrappers import final_estimator, with_final


class Fidelity(NamedTuple):
    """How closely a screening run follows the candidate's own training."""

    rate: float
    patience: int
    #: Its share of a fold's training rows.
    share: float
    #: Without a limit, a setting that only slows learning down passes for a better one.
    most_rounds: float = math.inf


#: Random candidates are judged by one run each, so they need the same sample, and a large one.
RANDOM = Fidelity(0.3, 5, 1 / 4)
#: By batch. A surrogate averages over the runs, so rough ones serve it well.
STEERED = [Fidelity(0.35, 3, share, most_rounds=60) for share in (1 / 16, 1 / 8, 1 / 4)]
#: The last few of a steered leg are judged by one run each, so it is close to the real thing.
SEMIFINAL = Fidelity(0.15, 8, 1, most_rounds=200)
#: The fewest rows of a sample, for random and for steered candidates.
LEAST_RANDOM_ROWS, LEAST_STEERED_ROWS = 50_000, 12_500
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


class Screener:
    """Makes the screening jobs of a search."""

    def __init__(self, data: Dataset, steered: Adapter | None, *, by_curve: bool) -> None:
        """`steered` is the adapter of the booster that is steered, if one is.

        With `by_curve`, the peak of a run's curve is its score, whatever the scorer.
        """
        self._is_steered, self._by_curve = steered is not None, by_curve
        self._fold_groups = fold_groups(data)
        self.least_rows = _least_rows(data, steered)

    def stop_sampling(self) -> None:
        self.least_rows = math.inf

    def job_for(self, candidate: Candidate) -> Job:
        fidelity, batch = RANDOM, 0
        if self._is_steered:
            batch = batch_of(candidate.number)
            rough = STEERED[min(batch, len(STEERED) - 1)]
            fidelity = SEMIFINAL if is_semifinalist(candidate.number) else rough
        # Each batch gets other folds, so that no fold's quirks steer them all.
        job = candidate.partial_job(self._fold_groups[batch % len(self._fold_groups)])
        all_rows = candidate.n_rows
        n_rows = round(min(max(fidelity.share * all_rows, self.least_rows), all_rows))
        return replace(
            _hurried(job, fidelity, is_coarse=n_rows <= MOST_COARSE_ROWS),
            scorers={} if self._by_curve else job.scorers,
            max_rows=n_rows if n_rows < all_rows else None,
        )


def fold_groups(data: Dataset) -> list[tuple[int, ...]]:
    """Return the folds that a run may train on at a time, last first.

    In a time series, only the last folds have enough training rows for a fair view.
    """
    size = math.ceil(len(data.folds) / N_FOLD_GROUPS)
    n_rows = [len(rows) for rows, _ in data.splits]
    ends = range(len(n_rows), size - 1, -size)
    return [data.folds[end - size : end] for end in ends if n_rows[end - 1] >= 0.9 * n_rows[-1]]


def _least_rows(data: Dataset, steered: Adapter | None) -> float:
    least: float = LEAST_RANDOM_ROWS
    if steered:
        least = steered.screening_share * min(LEAST_STEERED_ROWS, data.n_fold_rows)
        least = max(least, SMALLEST_SAMPLE)
    if data.classes is not None:
        n_rare = data.n_rows - int(np.unique(data.y, return_counts=True)[1].max())
        least = max(least, LEAST_RARE_ROWS * data.n_rows / max(n_rare, 1))
    return least


def _hurried(job: Job, fidelity: Fidelity, *, is_coarse: bool) -> Job:
    own, booster = job.stopping, final_estimator(job.estimator)
    adapter = find_adapter(booster)
    assert adapter is not None and own is not None
    # It may go as far, in rate x rounds, as the limit on rounds lets the candidate go.
    reach = job.learning_rate * own.max_rounds
    rate = max(job.learning_rate, min(fidelity.rate, reach / LEAST_SCREENING_ROUNDS))
    max_rounds = min(round(reach / rate) or own.max_rounds, own.max_rounds, fidelity.most_rounds)
    booster = adapter.configure(booster, {"learning_rate": rate})
    patience = min(fidelity.patience, own.patience)
    return replace(
        job,
        estimator=with_final(job.estimator, adapter.coarsen(booster) if is_coarse else booster),
        stopping=replace(own, patience=patience, max_rounds=int(max_rounds)),
    )
