"""Fitting a search, refit included, into the time that is left. Only here does it read the clock.

Estimates from screening runs choose a finalist's rate. They are rough, so the promise does not
rest on them: a booster stops when the time left just covers its refit, at its own measured pace.
"""

import math
import time
import warnings
from collections import defaultdict
from dataclasses import replace

import numpy as np

from skclimb._folds.dataset import Dataset
from skclimb._search.candidate import Candidate
from skclimb._training.job import Allowance, Job, Result

#: The part of the spare time that boosters' screening may take, and one step of a halving.
SCREENING_SHARE, HALVING_SHARE = 0.3, 0.5
#: Beyond this rate, a booster's steps overshoot.
HIGHEST_RATE = 0.5
#: With time for fewer rounds than this, it hardly matters which candidate gets them.
FEW_ROUNDS = 30
#: How far a finalist should get, in rate x rounds: its screening run's peak or at least this, times
#: a power of the growth in rows. Large trees peak misleadingly soon on a sample, and stopping
#: short costs more than a rate that is too high.
LEAST_REACH, REACH_EXPONENT = 6, 0.75
#: Short of this, in rate x rounds, a booster has not yet taken in even the plainest effects.
LEAST_USEFUL_REACH = 2
#: With so many times the refit's estimate to spare, its pace no longer matters.
AMPLE_REFITS = 20
#: Most estimators without rounds take more than their share of time for more rows.
REFIT_EXPONENT = 1.5
#: Predicting a fold's held-out rows, beside training on the fold.
PREDICTION_SHARE = 0.07


class Timetable:
    def __init__(self, end: float, data: Dataset, n_cores: int, refits: bool) -> None:
        """`end` is a `time.time()`, or infinite."""
        self._end, self._n_cores, self._n_folds = end, n_cores, len(data.splits)
        self.is_limited = math.isfinite(end)
        self.has_winner = False
        #: How many candidates to train at a time, so as to take stock between them.
        self.wave = math.ceil(n_cores / self._n_folds)
        #: The refit, in trainings of one fold. More cores may not speed it up.
        self._refit_share = refits * data.n_rows / np.mean([len(rows) for rows, _ in data.splits])
        #: The seconds kept for the slowest refit of a complete candidate.
        self._refit = 0.0
        #: The times until a booster's first round was done, by the share of a fold's rows.
        self._setups: defaultdict[float, list[float]] = defaultdict(list)
        self._longest_fold = 0.0
        #: How much slower than estimated the latest finalist's rounds were.
        self._slowness = 1.0

    @property
    def has_time_for_a_leg(self) -> bool:
        return self._left() > self._longest_fold + self._setup

    def screening_deadline(self, leader: Candidate) -> float:
        """Return the end of a share of the time that completing `leader` would leave."""
        share = HALVING_SHARE if leader.job.stopping is None else SCREENING_SHARE
        return time.time() + share * max(self._left() - self.seconds_for(leader), 0)

    def note(self, candidate: Candidate, job: Job, result: Result) -> None:
        """Learn from a job that the candidate has just recorded."""
        if not result.folds or not candidate.is_scored:
            return
        self._longest_fold = max(self._longest_fold, _fold_seconds(result))
        setups = self._setups[(job.max_rows or candidate.n_rows) / candidate.n_rows]
        setups[:] = min([*setups, result.setup_time]), max([*setups, result.setup_time])
        if candidate.status == "complete":
            self.has_winner = True
            fold_seconds = _fold_seconds(result) - result.setup_time + self._setup
            self._refit = max(self._refit, self._refit_share * fold_seconds)
            if candidate.screening:
                self._slowness = _round_seconds(result) / _screened_round_seconds(candidate)

    def seconds_for(self, candidate: Candidate) -> float:
        """Return the least time in which a candidate can be completed and refitted."""
        if candidate.job.stopping is None:
            known = [fold.fit_time + fold.score_time for fold in candidate.folds.values()]
            turns = math.ceil((self._n_folds - len(known)) / self._n_cores)
            fold_seconds = max(known, default=self._longest_fold)
            return (turns + self._refit_share**REFIT_EXPONENT) * fold_seconds
        seconds = self._setup
        if candidate.screening is not None:
            seconds += FEW_ROUNDS * self._slowness * _screened_round_seconds(candidate)
        return self._n_trainings(candidate) * seconds + self._scoring(candidate)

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
        n_rounds = self.affordable_rounds(candidate)
        if n_rounds >= stopping.max_rounds:
            return 0
        return float(f"{min(_reach(candidate) / n_rounds, HIGHEST_RATE):.2g}")

    def is_short_for(self, candidates: list[Candidate]) -> bool:
        """Return whether these would gain more from rounds than from further screening."""
        n_rounds = [self.affordable_rounds(each) for each in candidates if each.screening]
        return bool(np.median(n_rounds or math.inf) < FEW_ROUNDS)

    def timed(self, candidate: Candidate) -> Job:
        """Return a finalist's job, set to stop while there is time to score and refit it."""
        if not self.is_limited or candidate.job.stopping is None:
            return candidate.job
        # Folds prepared for an earlier job are missing from this one's times, not from the refit's.
        prepared = self._setup if 1 in self._setups else 0
        end = self._end - max(self._refit, self._refit_share * prepared) - self._scoring(candidate)
        return replace(candidate.job, allowance=Allowance(end, self._n_afterwards(candidate)))

    def timed_refit(self, job: Job, seconds: float | None = None) -> Job:
        """Hold the refit to a fold's threads: on a busy machine, more can be many times slower.

        `seconds` is its estimate, if that does not come from the candidates noted.
        """
        if self._left() >= AMPLE_REFITS * (seconds or self._refit):
            return job
        return replace(job, max_threads=max(self._n_cores // self._n_folds, 1))

    @property
    def _setup(self) -> float:
        """The seconds to prepare a whole fold. Only a sample's first job pays for its rows."""
        share = max(self._setups, default=1)
        least, most = self._setups.get(share, (0, 0))
        fixed = least if least < most else 0
        return fixed + (most - fixed) / share

    def affordable_rounds(self, candidate: Candidate) -> float:
        seconds = (self._left() - self._scoring(candidate)) / self._n_trainings(candidate)
        round_seconds = self._slowness * _screened_round_seconds(candidate)
        return max((seconds - self._setup) / round_seconds, 1)

    def _n_trainings(self, candidate: Candidate) -> float:
        """A finalist and all that follows it, in trainings of one fold on one core."""
        return self._n_folds / self._n_cores + self._n_afterwards(candidate)

    def _n_afterwards(self, candidate: Candidate) -> float:
        return self._refit_share + PREDICTION_SHARE * self._n_scorings(candidate)

    def _n_scorings(self, candidate: Candidate) -> int:
        job = candidate.job
        return math.ceil(self._n_folds / self._n_cores) * (len(job.scorers) + job.keep_predictions)

    def _scoring(self, candidate: Candidate) -> float:
        """The seconds that scoring a finalist takes, however few its rounds."""
        if candidate.screening is None:
            return 0
        measured = max(fold.score_time for fold in candidate.screening.result.folds)
        # A fold holds out about so many rows, and its sample no more than it trains on.
        growth = max(_growth(candidate) / max(self._n_folds - 1, 1), 1)
        return self._n_scorings(candidate) * measured * growth

    def _left(self) -> float:
        return self._end - self._refit - time.time()


def warn_of_lack_of_time(
    max_time: float | None, seconds: float, best: tuple[Job, Result] | None
) -> None:
    """Warn of a fit that broke the promise, or that kept it with a model of little use."""
    if max_time is None:
        return
    problems = [f"the fit took {seconds:.2g} s"] if seconds > 1.1 * max_time + 1 else []
    if best is not None:
        job, result = best
        if result.timed_out and result.curves.shape[1] * job.learning_rate < LEAST_USEFUL_REACH:
            problems.append(f"the best model was stopped after {result.n_rounds} round(s)")
    if problems:
        warnings.warn(
            f"max_time={max_time:g} is too short for this table: {', and '.join(problems)}. Raise "
            "max_time, or use fewer folds, fewer rows or a quicker model.",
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
    return max(candidate.screening.reach, LEAST_REACH) * _growth(candidate) ** REACH_EXPONENT


def _growth(candidate: Candidate) -> float:
    """Return a fold's training rows, as a multiple of those of the screening run."""
    assert candidate.screening is not None
    return candidate.n_rows / candidate.screening.n_rows
