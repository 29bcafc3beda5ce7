"""Fitting a search, refit included, into the time that is left. Only here does it read the clock.

Estimates from screening runs choose a finalist's rate. They are rough, so the promise does not
rest on them: a booster stops when the time left just covers its refit, at its own measured pace.
"""

from __future__ import annotations

import math
import time
import warnings
from dataclasses import replace

import numpy as np

from skclimb._folds.dataset import Dataset
from skclimb._search.candidate import Candidate
from skclimb._training.job import Allowance, Job, Result

#: The part of the time left that a leg's screening may take.
SCREENING_SHARE = 0.3
#: Beyond this rate, a booster's steps overshoot.
HIGHEST_RATE = 0.5
#: How far to go, beside a screening run's peak, in rate x rounds. A lower rate peaks further on,
#: but a curve is so flat before its peak that the time is better spent on a lower rate still.
REACH_SHARE = 1.0
#: A finalist that needs this rate gains more from rounds than from further screening.
HURRIED_RATE = 0.25
#: With so many times the refit's estimate to spare, its pace no longer matters.
AMPLE_REFITS = 20
#: Scoring the folds, in trainings of one fold.
SCORING_SHARE = 0.25


class Timetable:
    def __init__(self, end: float, data: Dataset, n_cores: int, refits: bool) -> None:
        """`end` is a `time.time()`, or infinite."""
        self._end, self._n_cores = end, n_cores
        self.is_limited = math.isfinite(end)
        self._n_folds = len(data.splits)
        #: How many candidates to train at a time, so as to take stock between them.
        self.wave = math.ceil(n_cores / self._n_folds)
        fold_rows = np.mean([len(rows) for rows, _ in data.splits])
        #: The refit, in trainings of one fold. More cores may not speed it up.
        self._refit_share = refits * data.n_rows / fold_rows
        #: Seconds to prepare a whole fold, which later jobs are spared and the refit is not.
        self._setup = 0.0
        self._longest_fold = 0.0
        #: The best complete candidate's score, and the seconds to keep for its refit.
        self._leader = -math.inf, 0.0
        #: How much slower than estimated the latest finalist's rounds were.
        self._slowness = 1.0

    @property
    def has_winner(self) -> bool:
        return self._leader[0] > -math.inf

    @property
    def has_time_for_a_leg(self) -> bool:
        return self._left() > self._longest_fold + self._setup

    def screening_deadline(self) -> float:
        return time.time() + SCREENING_SHARE * max(self._left(), 0)

    def is_past(self, deadline: float) -> bool:
        return time.time() >= deadline

    def note(self, candidate: Candidate, job: Job, result: Result) -> None:
        """Learn from a job that the candidate has just recorded."""
        if not result.folds or not candidate.is_scored:
            return
        self._longest_fold = max(self._longest_fold, _fold_seconds(result))
        if job.max_rows is None:
            self._setup = max(self._setup, result.setup_time)
        if candidate.status == "complete":
            refit = self._refit_share * (_fold_seconds(result) - result.setup_time + self._setup)
            self._leader = max(self._leader, (candidate.score, refit))
            if candidate.screening:
                self._slowness = _round_seconds(result) / _screened_round_seconds(candidate)

    def seconds_for(self, candidate: Candidate) -> float:
        """Return the least time in which a candidate can be completed and refitted."""
        if candidate.job.stopping is None:
            known = [fold.fit_time + fold.score_time for fold in candidate.folds.values()]
            turns = math.ceil((self._n_folds - len(known)) / self._n_cores)
            # Most such estimators take more than their share of time for more rows.
            return (turns + self._refit_share**1.5) * max(known, default=self._longest_fold)
        if candidate.screening is None:
            return self._n_trainings * self._setup
        n_rounds = _reach(candidate) / max(HIGHEST_RATE, candidate.job.learning_rate)
        return self._n_trainings * (self._setup + n_rounds * self._round_seconds(candidate))

    def has_time_for(self, candidate: Candidate) -> bool:
        is_first_booster = candidate.job.stopping is not None and not self.has_winner
        return not self.is_limited or is_first_booster or self.seconds_for(candidate) < self._left()

    def needed_rate(self, candidate: Candidate) -> float:
        """Return the lowest rate at which a booster gets near its peak in time; 0 for any."""
        stopping = candidate.job.stopping
        if not self.is_limited or stopping is None:
            return 0
        if candidate.screening is None:
            return HIGHEST_RATE if candidate.result.timed_out else 0
        seconds = self._left() / self._n_trainings - self._setup
        n_rounds = max(seconds / self._round_seconds(candidate), 1)
        if n_rounds >= stopping.max_rounds:
            return 0
        return float(f"{min(_reach(candidate) / n_rounds, HIGHEST_RATE):.2g}")

    def is_short_for(self, candidates: list[Candidate]) -> bool:
        """Return whether most of these would have to be hurried."""
        return bool(np.median([self.needed_rate(each) for each in candidates]) >= HURRIED_RATE)

    def timed_refit(self, job: Job) -> Job:
        """Hold the refit to a fold's threads: on a busy machine, more can be many times slower."""
        if self._left() >= AMPLE_REFITS * self._leader[1]:
            return job
        return replace(job, max_threads=max(self._n_cores // self._n_folds, 1))

    def timed(self, job: Job) -> Job:
        """Return a finalist's job, set to stop while there is time for the refit."""
        if not self.is_limited or job.stopping is None:
            return job
        end = self._end - max(self._leader[1], self._refit_share * self._setup)
        return replace(job, allowance=Allowance(end, self._refit_share + SCORING_SHARE))

    @property
    def _n_trainings(self) -> float:
        """A finalist and its refit, in trainings of one fold on one core."""
        return self._n_folds / self._n_cores + self._refit_share + SCORING_SHARE

    def _left(self) -> float:
        return self._end - self._leader[1] - time.time()

    def _round_seconds(self, candidate: Candidate) -> float:
        return self._slowness * _screened_round_seconds(candidate)


def warn_of_overtime(max_time: float | None, seconds: float, n_rounds: int | None) -> None:
    """Warn of a fit that broke the promise, or that overran with a single round."""
    if max_time is not None and seconds > 1.1 * max_time + (n_rounds != 1):
        warnings.warn(
            f"max_time={max_time:g} is too short for this table: completing a candidate took the "
            f"fit to {seconds:.2g} s. Raise max_time, or use fewer folds, fewer rows or a quicker "
            "model.",
            stacklevel=3,
        )


def _fold_seconds(result: Result) -> float:
    return float(np.mean([fold.fit_time for fold in result.folds]))


def _round_seconds(result: Result) -> float:
    seconds = max(_fold_seconds(result) - result.setup_time, 1e-6)
    return seconds / max(result.curves.shape[1] - 1, 1)


def _screened_round_seconds(candidate: Candidate) -> float:
    assert candidate.screening is not None
    return _round_seconds(candidate.screening.result) * _growth(candidate)


def _reach(candidate: Candidate) -> float:
    assert candidate.screening is not None
    return REACH_SHARE * candidate.screening.reach * _growth(candidate) ** 0.5


def _growth(candidate: Candidate) -> float:
    """Return a fold's training rows, as a multiple of those of the screening run."""
    assert candidate.screening is not None
    return candidate.n_rows / candidate.screening.n_rows
