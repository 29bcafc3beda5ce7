"""The race: training in full only the candidates that may win. docs/race.md explains it.

Its choices see no worker count, and no clock but a deadline's, so the same candidates always give
the same race.
"""

import math
import warnings
from collections.abc import Iterable
from dataclasses import replace

from sklearn.exceptions import FitFailedWarning

from skclimb._running.runner import Runner
from skclimb._search.candidate import Candidate
from skclimb._search.finalists import BLEND_FINALISTS, Finals
from skclimb._search.plan import Plan
from skclimb._search.screening import fold_groups
from skclimb._search.steering import LEG, Steering
from skclimb._search.timetable import Timetable
from skclimb._training.job import Job, Result

#: So few candidates are all trained in full.
FEW = 4


class Race:
    """Trains a plan's candidates, a leg at a time while the plan and the time last."""

    def __init__(self, plan: Plan, runner: Runner, label: str, deadline: float = math.inf) -> None:
        """`deadline` is the `time.time()` by which the race and any refit are to be over."""
        self._plan, self._runner, self._label = plan, runner, label
        n_cores = runner.cores_for(plan.candidates[0].job)
        self.timetable = Timetable(deadline, runner.data, n_cores, plan.refits)
        self._folds = runner.data.folds
        self._n_results = 0

    def run(self) -> None:
        """Complete the candidates that may win, and at least one."""
        while self._run_leg() and self.timetable.has_time_for_a_leg:
            if not self._unseen() and not self._plan.grow():
                break
        self._complete_one()
        self._report_failures()

    def _run_leg(self) -> bool:
        """Race the candidates drawn so far, and return whether anything was trained."""
        plan, n_before = self._plan, self._n_results
        field = [each for each in plan.candidates if each.status not in ("complete", "failed")]
        if not plan.races or len(plan.candidates) <= FEW:
            self._complete(field)
        elif not plan.has_rounds:
            self._halve_fold_by_fold(field)
        elif plan.steering is not None:
            self._steer(plan.steering)
        else:
            self._screen(self._unseen(), self.timetable.screening_deadline(plan.candidates[-1]))
            finals = Finals(plan.candidates, plan.for_blend)
            while (wave := finals.next_wave()) and self._complete(wave):
                finals.observe(wave)
        return self._n_results > n_before

    def _steer(self, steering: Steering) -> None:
        """Screen a leg's batches, each drawn in the light of the earlier ones, then the best."""
        plan, timetable = self._plan, self.timetable
        deadline = timetable.screening_deadline(plan.candidates[-1])
        while batch := self._unseen():
            self._screen(batch, deadline)
            is_late = self._unseen() or timetable.is_short_for(batch)
            if is_late or len(plan.candidates) % LEG == 0 or not plan.grow():
                break
        self._complete(steering.finalists(plan.candidates, plan.for_blend))

    def _unseen(self) -> list[Candidate]:
        return [each for each in self._plan.candidates if each.status == "skipped"]

    def _screen(self, candidates: list[Candidate], deadline: float) -> None:
        """Give boosters a screening run each."""
        jobs = {each: self._plan.screener.job_for(each) for each in candidates}
        rest = dict(jobs)
        if jobs and self.timetable.is_limited and not self._n_results:
            # The first run shows how much time a finalist needs, and so how much is spare.
            self._train({candidates[0]: rest.pop(candidates[0])}, deadline)
            deadline = min(deadline, self.timetable.screening_deadline(candidates[0]))
        self._train(rest, deadline)
        scores = [each.score for each in candidates if each.status != "skipped"]
        if len(scores) > 1 == len(set(scores)) and any(job.max_rows for job in jobs.values()):
            # All failed, or all tie: the sample may lack a level, or be too small for any split.
            self._plan.screener.stop_sampling()
            self._screen(candidates, deadline)
        else:
            # The stand-ins may be to blame, and a candidate that is at fault fails quickly.
            self._complete(each for each in candidates if each.status == "failed")

    def _halve_fold_by_fold(self, field: list[Candidate]) -> None:
        """The race of estimators without rounds: the better half goes on to more folds."""
        fewest = BLEND_FINALISTS if self._plan.for_blend else FEW
        at_a_time = len(fold_groups(self._runner.data)[0])
        for n_folds in range(at_a_time, len(self._folds), at_a_time):
            if field:
                jobs = {each: each.partial_job(self._folds[-n_folds:]) for each in field}
                self._train(jobs, self.timetable.screening_deadline(field[0]))
            # One that time has left on fewer folds has a score that cannot be compared.
            field = [each for each in field if each.is_scored]
            field.sort(key=lambda each: (-len(each.result.folds), -each.score))
            del field[max(math.ceil(len(field) / 2), fewest) :]
        self._complete(field)

    def _complete(self, candidates: Iterable[Candidate]) -> bool:
        """Train candidates in full, and return whether there was time for them all."""
        timetable, waiting = self.timetable, list(candidates)
        size = timetable.wave if timetable.is_limited else max(len(waiting), 1)
        for first in range(0, len(waiting), size):
            wave = waiting[first : first + size]
            if timetable.is_limited and not timetable.has_winner and self._plan.has_rounds:
                # The first finalist may be the only one, and its rate needs a screening run's pace.
                untried = [each for each in wave if each.result.is_empty]
                self._screen(untried, timetable.screening_deadline(wave[0]))
                wave = [each for each in wave if not each.is_finalist]
            self._train_in_full([each for each in wave if timetable.has_time_for(each)])
        return all(each.is_finalist for each in waiting)

    def _complete_one(self) -> None:
        """See that there is a winner, whatever the time: the best that fits, else the quickest."""
        timetable = self.timetable

        def urgency(each: Candidate) -> tuple[float, ...]:
            fits = timetable.has_time_for(each)
            return each.is_scored, fits, each.score if fits else -timetable.seconds_for(each)

        for candidate in sorted(self._plan.candidates, key=urgency, reverse=True):
            if not timetable.has_winner and candidate.status != "failed":
                self._train_in_full([candidate])

    def _train_in_full(self, candidates: list[Candidate]) -> None:
        for each in candidates:
            if (rate := self.timetable.needed_rate(each)) > each.job.learning_rate:
                self._plan.set_rate(each, rate)
        self._train({each: self.timetable.timed(each) for each in candidates}, math.inf)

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
            self._n_results += bool(result.folds or result.error)
            self._record(candidate, jobs[candidate], result)

    def _record(self, candidate: Candidate, job: Job, result: Result) -> None:
        if result.error is not None and self._plan.raises and not job.is_screening:
            raise result.error
        candidate.record(job, result)
        self.timetable.note(candidate, job, candidate.result)
        final_score = candidate.score if candidate.status == "complete" else None
        self._runner.progress.step(f"[{self._label}] {candidate.describe()}", final_score)

    def _report_failures(self) -> None:
        candidates = self._plan.candidates
        failed = [each for each in candidates if each.status == "failed"]
        if not failed:
            return
        first = failed[0].result
        cause = f"The first failed {first.describe_error()}\nIts parameters: {failed[0].params}"
        if len(failed) == len(candidates):
            raise first.as_exception(f"All {len(failed)} candidates failed. {cause}")
        warnings.warn(
            f"{len(failed)} of {len(candidates)} candidates failed. {cause}",
            FitFailedWarning,
            stacklevel=4,
        )
