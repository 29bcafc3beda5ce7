"""Finding from samples of the rows whether a member's folds can be trained in time."""

import math
import time
import warnings
from dataclasses import replace

import numpy as np

from skclimb._boosters import find_adapter
from skclimb._running.runner import Runner
from skclimb._search.candidate import Candidate
from skclimb._search.screening import Screener
from skclimb._search.timetable import LEAST_REACH, REFIT_EXPONENT, Timetable
from skclimb._training.configure import with_params
from skclimb._training.job import Job, Result
from skclimb._wrappers import final_estimator

#: Each sample has so many times the rows of the one before, and the first at least so many.
_GROWTH, _LEAST_ROWS = 4, 200
#: No common model takes longer than the cube of its rows.
_MOST_EXPONENT = 3
#: Above this, a rate is too high to be worth an early turn.
_HASTY_RATE = 0.2


def _run(runner: Runner, job: Job) -> Result:
    [(_, result)] = runner.run({0: job}, once=True)
    return result


class BoosterPace:
    """A booster that is stopped early, timed as a search times a finalist."""

    def __init__(self, job: Job, runner: Runner) -> None:
        self._runner, data = runner, runner.data
        self._candidate = Candidate(0, {}, job, None, data.n_fold_rows)
        screener = Screener(data, find_adapter(final_estimator(job.estimator)), by_curve=True)
        self._screening = screener.job_for(self._candidate)
        #: The least that its folds take, as far as is known.
        self.seconds = 0.0

    def fits(self, end: float, *, in_haste: bool) -> bool:
        """Return whether it can be done by `end`: `in_haste`, at any rate, however high."""
        candidate = self._candidate
        if candidate.status == "skipped":
            deadline = self._timetable(end).screening_deadline(candidate)
            result = _run(self._runner, replace(self._screening, deadline=deadline))
            candidate.record(self._screening, result)
        timetable = self._timetable(end)
        self.seconds = timetable.seconds_for(candidate)
        most_rate = math.inf if in_haste else max(_HASTY_RATE, candidate.job.learning_rate)
        has_time = candidate.status != "skipped" and time.time() + self.seconds < end
        return has_time and timetable.needed_rate(candidate) <= most_rate

    def job_until(self, end: float) -> Job:
        """Return the job, at a rate that gets it near its peak by `end`, where it is stopped."""
        timetable, candidate = self._timetable(end), self._candidate
        job, rate = timetable.timed(candidate), timetable.needed_rate(candidate)
        if candidate.screening is not None:
            # Beyond a hasty rate, a noisy table peaks at once and leaves the time unused.
            rate = min(
                rate,
                max(_HASTY_RATE, round(LEAST_REACH / timetable.affordable_rounds(candidate), 2)),
            )
        if rate <= job.learning_rate:
            return job
        return replace(job, estimator=with_params(job.estimator, {job.rate_name: rate}, set()))

    def _timetable(self, end: float) -> Timetable:
        n_cores = self._runner.cores_for(self._screening)
        timetable = Timetable(end, self._runner.data, n_cores, refits=False)
        timetable.note(self._candidate, self._screening, self._candidate.result)
        return timetable


class PlainPace:
    """A model whose fit cannot be interrupted, timed on growing samples of one fold."""

    def __init__(self, job: Job, runner: Runner) -> None:
        self._job, self._runner = job, runner
        self._n_rows = n_rows = runner.data.n_fold_rows
        n_samples = int(math.log(max(n_rows / _LEAST_ROWS, 1), _GROWTH))
        self._untried = [n_rows // _GROWTH**power for power in range(1, n_samples + 1)]
        #: The rows and the seconds of each sample so far.
        self._timed: list[tuple[int, float]] = []
        self._n_turns = math.ceil(len(job.folds) / runner.cores_for(job))

    @property
    def seconds(self) -> float:
        return self._n_turns * self._fold_seconds()

    def fits(self, end: float, *, in_haste: bool) -> bool:
        """Return whether it can be done by `end`."""
        while self._untried and time.time() + self.seconds < end:
            at_worst = self._n_turns * self._fold_seconds(_MOST_EXPONENT)
            if self._timed and time.time() + at_worst < end:
                return True
            self._time_sample(self._untried.pop())
        return time.time() + self.seconds < end

    def job_until(self, end: float) -> Job:
        """Return the job, set to start no fold that would outlast `end`."""
        return replace(self._job, deadline=end - self._fold_seconds())

    def refit_exponent(self, fold_seconds: float) -> float:
        """Return the power of its rows by which its time grew, from a sample to a whole fold."""
        if not self._timed or fold_seconds <= 0:
            return REFIT_EXPONENT
        n_rows, seconds = self._timed[-1]
        exponent = math.log(fold_seconds / seconds, self._n_rows / n_rows)
        return float(np.clip(exponent, REFIT_EXPONENT, _MOST_EXPONENT))

    def _time_sample(self, n_rows: int) -> None:
        job = replace(self._job, folds=self._job.folds[-1:], keep_models=False, max_rows=n_rows)
        # An error or a warning may be the sample's fault. A member at fault fails quickly.
        with warnings.catch_warnings(action="ignore"):
            folds = _run(self._runner, job).folds
        for fold in folds:
            self._timed.append((n_rows, max(fold.fit_time + fold.score_time, 1e-6)))

    def _fold_seconds(self, exponent: float | None = None) -> float:
        """Extend the time of the largest sample to a fold, by default as it has been growing."""
        if not self._timed:
            return 0
        n_rows, seconds = self._timed[-1]
        if exponent is None:
            slopes = np.divide(*np.diff(np.log(self._timed), axis=0).T[::-1])
            # Fixed costs flatten the slope. Until the last sample, that only earns another one.
            least = 0 if self._untried else 1
            exponent = float(np.clip(slopes[-1] if len(slopes) else least, least, _MOST_EXPONENT))
        return seconds * (self._n_rows / n_rows) ** exponent


type Pace = BoosterPace | PlainPace


def pace_of(job: Job, runner: Runner) -> Pace:
    return PlainPace(job, runner) if job.stopping is None else BoosterPace(job, runner)
