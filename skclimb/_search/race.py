"""The race: training in full only the candidates that may win. docs/race.md explains it.

Its choices see no worker count, and no clock but a deadline's, so the same candidates always give
the same race.
"""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Iterable
from dataclasses import replace

from sklearn.exceptions import FitFailedWarning

from skclimb._running.runner import Runner
from skclimb._search.candidate import Candidate
from skclimb._search.finalists import BLEND_FINALISTS, Finals
from skclimb._search.plan import Plan
from skclimb._training.job import Job, Result

#: So few candidates are all trained in full.
FEW = 4
#: Many folds are small folds, so they are taken a fifth at a time.
N_FOLD_GROUPS = 5

SCREENING_RATE = 0.3
SCREENING_PATIENCE = 5
#: Fewer, longer steps than this no longer resemble the candidate's own.
LEAST_SCREENING_ROUNDS = 10
#: Beyond this many rows it is rows, not bins, that cost time.
MOST_COARSE_ROWS = 50_000
#: The part of the time left that screening may take, so that the best can still be completed.
SCREENING_TIME_SHARE = 0.5


class Race:
    """Trains a plan's candidates. After `plan.add`, `screen` and `run` take up the new ones."""

    def __init__(self, plan: Plan, runner: Runner, label: str, deadline: float = math.inf) -> None:
        """`deadline` is a `time.time()` that several searches may share, beside `max_time`."""
        self._plan, self._runner, self._label = plan, runner, label
        self._deadline = min(deadline, time.time() + plan.max_time)
        self._n_failures_reported = 0
        self._folds = runner.data.folds
        self._folds_at_a_time = math.ceil(len(self._folds) / N_FOLD_GROUPS)
        self._n_train_rows = len(runner.data.splits[-1][0])

    def run(self) -> None:
        """Complete the candidates that may win, and at least one."""
        candidates = self._plan.candidates
        field = [each for each in candidates if each.status not in ("complete", "failed")]
        if not self._plan.races or len(candidates) <= FEW:
            self._complete(field)
        elif not self._has_rounds():
            self._halve_fold_by_fold(field)
        else:
            self.screen()
            finals = Finals(candidates, self._n_train_rows, self._plan.for_blend)
            while wave := finals.next_wave():
                self._complete(wave)
                if any(each.status == "skipped" for each in wave):
                    break
                finals.observe(wave)
        self._complete_one()
        self._report_failures()

    def screen(self) -> None:
        """Give each new candidate of a booster a screening run: a high rate, on the last folds."""
        if not self._has_rounds():
            return
        new = [
            each
            for each in self._plan.candidates
            if each.status == "skipped" and not each.screening
        ]
        self._train({each: self._screening_job(each) for each in new}, self._screening_deadline())
        # The stand-in settings may be to blame, and a candidate that is at fault fails quickly.
        self._complete(each for each in new if each.status == "failed")

    def _has_rounds(self) -> bool:
        return all(each.job.stopping is not None for each in self._plan.candidates)

    def _screening_deadline(self) -> float:
        now = time.time()
        return now + SCREENING_TIME_SHARE * (self._deadline - now)

    def _screening_job(self, candidate: Candidate) -> Job:
        job = candidate.job
        assert job.stopping is not None
        # It may go as far, in rate x rounds, as the limit on rounds lets the candidate go.
        reach = job.learning_rate * job.stopping.max_rounds
        rate = max(job.learning_rate, min(SCREENING_RATE, reach / LEAST_SCREENING_ROUNDS))
        return candidate.screening_job(
            # In a time series the last folds have the most training rows, so the fairest view.
            self._folds[-self._folds_at_a_time :],
            rate=rate,
            patience=SCREENING_PATIENCE,
            max_rounds=round(reach / rate),
            coarse=self._n_train_rows <= MOST_COARSE_ROWS,
        )

    def _halve_fold_by_fold(self, field: list[Candidate]) -> None:
        """The race of estimators without rounds: the better half goes on to more folds."""
        fewest = BLEND_FINALISTS if self._plan.for_blend else FEW
        deadline = self._screening_deadline()
        for n_folds in range(self._folds_at_a_time, len(self._folds), self._folds_at_a_time):
            self._train(
                {each: each.partial_job(self._folds[-n_folds:]) for each in field}, deadline
            )
            field = sorted((each for each in field if each.is_scored), key=lambda each: -each.score)
            del field[max(math.ceil(len(field) / 2), fewest) :]
        self._complete(field)

    def _complete(self, candidates: Iterable[Candidate]) -> None:
        self._train({each: each.job for each in candidates}, self._deadline)

    def _complete_one(self) -> None:
        """See that there is a winner, whatever the time: the quickest of those asked for."""
        has_rounds = self._has_rounds()

        def urgency(each: Candidate) -> tuple[float, ...]:
            rate = each.job.learning_rate if has_rounds else 0
            return (1, rate, each.score) if each.is_finalist else (0, each.score, rate)

        candidates = self._plan.candidates
        for candidate in sorted(candidates, key=urgency, reverse=True):
            if any(each.status == "complete" for each in candidates):
                return
            if candidate.status != "failed":
                self._train({candidate: candidate.job}, math.inf)

    def _train(self, jobs: dict[Candidate, Job], deadline: float) -> None:
        """Run the jobs in parallel, starting them in order, and record their results."""
        self._runner.progress.expect(len(jobs), self._label)
        left = {}
        for candidate, job in jobs.items():
            rest = replace(candidate.untrained(job), deadline=deadline)
            if rest.folds:
                left[candidate] = rest
            else:  # no folds would mean a fit on all rows
                self._record(candidate, job, Result())
        for candidate, result in self._runner.run(left):
            self._record(candidate, jobs[candidate], result)

    def _record(self, candidate: Candidate, job: Job, result: Result) -> None:
        if result.error is not None and self._plan.raises:
            raise result.error
        candidate.record(job, result)
        final_score = candidate.score if candidate.status == "complete" else None
        self._runner.progress.step(f"[{self._label}] {candidate.describe()}", final_score)

    def _report_failures(self) -> None:
        candidates = self._plan.candidates
        failed = [each for each in candidates if each.status == "failed"]
        if len(failed) == self._n_failures_reported:
            return
        self._n_failures_reported = len(failed)
        first = failed[0].result
        cause = f"The first failed {first.describe_error()}\nIts parameters: {failed[0].params}"
        if len(failed) == len(candidates):
            raise first.as_exception(f"All {len(failed)} candidates failed. {cause}")
        warnings.warn(
            f"{len(failed)} of {len(candidates)} candidates failed. {cause}",
            FitFailedWarning,
            stacklevel=4,
        )
