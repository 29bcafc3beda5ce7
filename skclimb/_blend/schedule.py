"""Fitting a blend into `max_time`: which members are trained, for how long, and which refitted."""

import math
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from skclimb._blend.members import Planned
from skclimb._blend.out_of_fold import CrossValidation, Member
from skclimb._blend.pace import Pace, PlainPace, pace_of
from skclimb._blend.variants import Variant
from skclimb._running.runner import Runner
from skclimb._search.timetable import REFIT_EXPONENT, Timetable
from skclimb._training.job import Job
from skclimb._typing import Params

#: The part of `max_time` kept for the climb, and the part by which a slow climb may outlast it.
_CLIMB_SHARE, _CLIMB_OVERTIME = 0.03, 0.05
#: A climb that starts late, as one after the refits does, still gets so long.
_LEAST_CLIMB_SECONDS = 0.2
#: A member with others behind it gets at most this part of the time left.
_MOST_SHARE = 1 / 2
#: While the first booster waits for lack of time, quick members get this part of what is left.
_QUICK_SHARE = 0.3
#: Starting a worker process takes about as long as this and the second of grace together.
_LEAST_WORKER_SECONDS = 1
#: A booster gets no more variants after so many that were too slow.
_MOST_MISSES = 2


class Schedule:
    def __init__(self, start: float, max_time: float, runner: Runner, *, refits: bool) -> None:
        """`start` is the `time.time()` at which the fit began; `max_time` may be infinite."""
        self._runner, self._refits, data = runner, refits, runner.data
        self._end = start + max_time
        self._members_end = start + (1 - _CLIMB_SHARE) * max_time
        self._climb_end = start + (1 + _CLIMB_OVERTIME) * max_time + 0.5
        self._growth = data.n_rows / float(np.mean([len(rows) for rows, _ in data.splits]))
        is_trained_on = np.zeros(data.n_rows, dtype=bool)
        for rows, _ in data.splits:
            is_trained_on[rows] = True
        #: Else the fold models serve nearly as well, and another member is worth more.
        self._needs_refits = refits and not is_trained_on.all()
        self._paces: dict[str, Pace] = {}
        #: The boosters whose rate was raised. Their fold models' mean beats a refit.
        self._hastened: set[str] = set()

    def run(self, planned: Planned, training: CrossValidation) -> None:
        """Train one member after another. One that would crowd out the rest waits for them."""
        postponed = self._run_unhurried(planned, training)
        self._run_hurried(postponed, planned, training)
        self._complete_one(planned, training)

    def _run_unhurried(self, planned: Planned, training: CrossValidation) -> list[str]:
        """Train the members that fit into their share of the time, and return the others."""
        waiting = sorted(planned, key=lambda name: not isinstance(planned[name], Job))
        postponed: list[str] = []
        quick_end = math.inf
        while waiting:
            name, share = waiting[0], 1 / len(waiting + postponed)
            job = _first_job(planned, waiting.pop(0))
            # A search fills whatever time it is given.
            share = max(share, _MOST_SHARE) if job is planned[name] else share
            end = min(self._share_end(job, share, training), quick_end)
            is_passed_over = job.stopping is not None and math.isfinite(quick_end)
            if not is_passed_over and self._fits(name, job, end, in_haste=False):
                # A model that cannot be stopped is worth nothing unless all its folds end.
                if job is planned[name] and job.stopping is None:
                    end = self._share_end(job, 1, training)
                self._train(name, planned, end, training)
                continue
            postponed.append(name)
            if _is_first_booster(job, training):
                quick_end = min(self._share_end(job, _QUICK_SHARE, training), quick_end)
        return postponed

    def _run_hurried(self, names: list[str], planned: Planned, training: CrossValidation) -> None:
        for at, name in enumerate(names):
            job = _first_job(planned, name)
            end = self._share_end(job, 1, training)
            if _is_first_booster(job, training) or self._fits(name, job, end, in_haste=True):
                if job is not planned[name]:  # only searches come after a search
                    end = self._share_end(job, 1 / (len(names) - at), training)
                self._train(name, planned, end, training)

    def run_variants(self, variants: Iterable[Variant], training: CrossValidation) -> None:
        """Spend on variants the time that the refits of the members so far would leave."""
        first_members, misses = training.members, Counter[str]()
        for origin, name, job, params in variants:
            if self._needs_refits:
                end = self._share_end(job, 1, training)
            else:
                end = self._members_end - self._refit_reserve(first_members)
            if not training.ended.get(origin) or misses[origin] == _MOST_MISSES:
                continue
            if self._fits(name, job, end, in_haste=False):
                self._train_job(name, job, end, training, params)
            else:
                misses[origin] += 1

    def climb_deadline(self, members: list[Member]) -> float:
        if not self._needs_refits:
            return max(self._climb_end, time.time() + _LEAST_CLIMB_SECONDS)
        least = time.time() + self._end - self._members_end if math.isfinite(self._end) else 0
        return max(self._end - self._refit_reserve(members), least)

    def worth_refitting(self, members: list[Member]) -> list[Member]:
        wanted = members if self._refits else []
        return [each for each in wanted if self._needs_refits or each.name not in self._hastened]

    def refits(self, members: list[Member]) -> dict[str, Job]:
        """Return the refits for which there is time, each to be dropped if it would end late."""
        jobs, members = {}, self.worth_refitting(members)
        for member, seconds in zip(members, self._refit_seconds(members), strict=True):
            job = member.job.on_all_rows(member.result.n_rounds)
            # Many refits at once have fewer threads each than the folds had.
            n_cores, n_folds = self._cores(job), len(member.job.folds)
            seconds *= max(n_cores // n_folds / max(n_cores // len(members), 1), 1)
            if time.time() + seconds < self._end:
                timetable = Timetable(self._end, self._runner.data, n_cores, refits=True)
                job = timetable.timed_refit(job, seconds)
                jobs[member.name] = replace(job, deadline=self._end - seconds)
        return jobs

    def _fits(self, name: str, job: Job, end: float, *, in_haste: bool) -> bool:
        least = _LEAST_WORKER_SECONDS if self._runner.uses_workers(job) else 0
        if time.time() + least >= self._members_end or time.time() >= end:
            return False
        return self._pace(name, job).fits(end, in_haste=in_haste)

    def _pace(self, name: str, job: Job) -> Pace:
        if name not in self._paces:
            self._paces[name] = pace_of(job, self._runner)
        return self._paces[name]

    def _train(self, name: str, planned: Planned, end: float, training: CrossValidation) -> None:
        if isinstance(member := planned[name], Job):
            self._train_job(name, member, end, training, {})
        else:
            training.run_search(name, member, end)

    def _train_job(
        self, name: str, job: Job, end: float, training: CrossValidation, params: Params
    ) -> None:
        timed = self._pace(name, job).job_until(end)
        if timed.learning_rate != job.learning_rate:
            params = params | {timed.rate_name: timed.learning_rate}
            self._hastened.add(name)
        training.run_jobs({name: timed}, params)

    def _complete_one(self, planned: Planned, training: CrossValidation) -> None:
        """See that there is a member, whatever the time: the quickest that has been timed."""
        seconds = {name: pace.seconds or np.inf for name, pace in self._paces.items()}
        for name in sorted(planned, key=lambda name: seconds.get(name, np.inf)):
            if training.members or name in training.ended:
                continue
            if isinstance(member := planned[name], Job) and member.stopping is None:
                training.run_jobs({name: member})
            else:
                self._train(name, planned, self._members_end, training)

    def _share_end(self, job: Job, share: float, training: CrossValidation) -> float:
        """Return when a member that starts now is to be done, given a share of the time left."""
        seconds = self._members_end - time.time()
        if self._needs_refits:
            seconds -= self._refit_reserve(training.members)
            share /= 1 + self._growth * self._cores(job) / len(job.folds)
        return time.time() + share * seconds

    def _refit_reserve(self, members: list[Member]) -> float:
        members = self.worth_refitting(members)
        if not members:
            return 0
        seconds = self._refit_seconds(members)
        return max(*seconds, sum(seconds) / self._cores(members[0].job))

    def _refit_seconds(self, members: list[Member]) -> list[float]:
        # Folds prepared for an earlier job are missing from a member's times, not from its refit's.
        setup = max((member.result.setup_time for member in members), default=0)
        seconds = []
        for member in members:
            fold = member.fit_time / len(member.result.folds) - member.result.setup_time
            if member.job.stopping is not None:
                seconds.append((fold + setup) * self._growth)
            elif isinstance(pace := self._paces.get(member.name), PlainPace):
                seconds.append(fold * self._growth ** pace.refit_exponent(fold))
            else:
                seconds.append(fold * self._growth**REFIT_EXPONENT)
        return seconds

    def _cores(self, job: Job) -> int:
        return self._runner.cores_for(job)


def _is_first_booster(job: Job, training: CrossValidation) -> bool:
    return job.stopping is not None and not training.members


def _first_job(planned: Planned, name: str) -> Job:
    member = planned[name]
    return member if isinstance(member, Job) else member.first_job
