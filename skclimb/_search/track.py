"""Turning the race's trials into jobs, and keeping what each candidate has shown."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.exceptions import FitFailedWarning

from skclimb._boosters import find_adapter
from skclimb._nesting import final_estimator, with_final
from skclimb._running.runner import Runner
from skclimb._search.plan import Plan
from skclimb._search.race import race
from skclimb._search.trial import Outcome, Status, Trial
from skclimb._training.job import FoldResult, Job, Result

#: The part of `max_time` that cheap looks may take, so that the best can still be completed.
LOOK_TIME_SHARE = 0.5


@dataclass
class Record:
    """A candidate's latest trial."""

    status: Status = "skipped"
    result: Result = field(default_factory=Result)
    #: The latest mean score, on however many folds.
    promise: float = -math.inf
    #: Whether its training in full was asked for.
    is_finalist: bool = False
    #: For an estimator without rounds, the folds trained so far.
    folds: dict[int, FoldResult] = field(default_factory=dict)


def run_search(plan: Plan, runner: Runner, label: str, *, for_blend: bool = False) -> list[Record]:
    """Return a record for each candidate, at least one of them complete."""
    track = _Track(plan, runner, label, for_blend)
    records = track.records
    if plan.races:
        race(track)
    else:
        track.run([Trial(candidate) for candidate in range(len(records))])
    track.complete_one()
    _report_failures(records, plan)
    return records


def _report_failures(records: list[Record], plan: Plan) -> None:
    failed = [at for at, record in enumerate(records) if record.status == "failed"]
    if not failed:
        return
    first = records[failed[0]].result
    cause = f"The first failed {first.describe_error()}\nIts parameters: {plan.params[failed[0]]}"
    if len(failed) == len(records):
        raise first.as_exception(f"All {len(records)} candidates failed. {cause}")
    warnings.warn(
        f"{len(failed)} of {len(records)} candidates failed. {cause}",
        FitFailedWarning,
        stacklevel=4,
    )


class _Track:
    def __init__(self, plan: Plan, runner: Runner, label: str, for_blend: bool) -> None:
        self._plan = plan
        self._runner = runner
        self._label = label
        self._start = time.time()
        self._max_time = plan.max_time
        self.records = [Record() for _ in plan.jobs]
        self.n_candidates = len(plan.jobs)
        self.n_folds = len(runner.data.splits)
        self.n_train_rows = len(runner.data.splits[-1][0])
        self.for_blend = for_blend
        boosters = [final_estimator(job.estimator) for job in plan.jobs]
        rates = [
            adapter.learning_rate(booster)
            for booster in boosters
            if (adapter := find_adapter(booster))
        ]
        self.learning_rates: Sequence[float] | None = rates if len(rates) == len(boosters) else None
        self.max_rounds: Sequence[int] = [
            job.stopping.max_rounds for job in plan.jobs if job.stopping is not None
        ]

    def complete_one(self) -> None:
        """See that there is a winner, whatever the time: the quickest of those asked for."""
        self._max_time = None

        def urgency(candidate: int) -> tuple[float, ...]:
            record = self.records[candidate]
            rate = self.learning_rates[candidate] if self.learning_rates else 0
            return (1, rate, record.promise) if record.is_finalist else (0, record.promise, rate)

        for candidate in sorted(range(self.n_candidates), key=urgency, reverse=True):
            if any(record.status == "complete" for record in self.records):
                return
            if self.records[candidate].status != "failed":
                self.run([Trial(candidate)])

    def run(self, trials: Sequence[Trial]) -> list[Outcome]:
        jobs = [replace(self._job(trial), deadline=self._deadline(trial)) for trial in trials]
        self._runner.progress.expect(len(trials), self._label)
        # No folds would mean a fit on all rows, so what is already trained is left out.
        to_run = [at for at, job in enumerate(jobs) if job.folds]
        outcomes = {
            at: self._record(trial, Result()) for at, trial in enumerate(trials) if at not in to_run
        }
        for position, result in self._runner.run([jobs[at] for at in to_run]):
            at = to_run[position]
            if jobs[at].stopping is None and result.folds:
                trained = zip(jobs[at].folds, result.folds, strict=True)
                self.records[trials[at].candidate].folds.update(trained)
            outcomes[at] = self._record(trials[at], result)
        return [outcomes[at] for at in range(len(trials))]

    def _folds(self, trial: Trial) -> tuple[int, ...]:
        return self._runner.data.folds if trial.folds is None else tuple(sorted(trial.folds))

    def _is_full(self, trial: Trial) -> bool:
        plain = Trial(trial.candidate, trial.folds)
        return trial == plain and len(self._folds(trial)) == self.n_folds

    def _job(self, trial: Trial) -> Job:
        job, folds = self._plan.jobs[trial.candidate], self._folds(trial)
        if job.stopping is None:
            trained = self.records[trial.candidate].folds
            return replace(job, folds=tuple(fold for fold in folds if fold not in trained))
        stopping = replace(
            job.stopping,
            patience=min(trial.patience or job.stopping.patience, job.stopping.patience),
            max_rounds=min(trial.max_rounds or job.stopping.max_rounds, job.stopping.max_rounds),
        )
        job = replace(job, folds=folds, stopping=stopping)
        return job if self._is_full(trial) else self._look(job, trial)

    def _look(self, job: Job, trial: Trial) -> Job:
        booster = final_estimator(job.estimator)
        adapter = find_adapter(booster)
        assert adapter is not None
        if trial.learning_rate is not None:
            booster = adapter.configure(booster, {"learning_rate": trial.learning_rate})
        if trial.coarse:
            booster = adapter.coarsen(booster)
        name = self._plan.primary
        return replace(
            job,
            estimator=with_final(job.estimator, booster),
            scorers={name: job.scorers[name]} if name in job.scorers else job.scorers,
            score_from_curve=True,
            keep_predictions=False,
            keep_models=False,
        )

    def _deadline(self, trial: Trial) -> float | None:
        if self._max_time is None:
            return None
        return self._start + self._max_time * (1 if self._is_full(trial) else LOOK_TIME_SHARE)

    def _record(self, trial: Trial, result: Result) -> Outcome:
        if result.error is not None and self._plan.raises:
            raise result.error
        record, folds = self.records[trial.candidate], self._folds(trial)
        record.is_finalist |= self._is_full(trial)
        is_scored = not (result.error or result.timed_out)
        if is_scored and self._plan.jobs[trial.candidate].stopping is None:
            result = Result(folds=[record.folds[fold] for fold in folds])
        scores = self._primary_scores(result) if is_scored else np.empty(0)
        if not np.isfinite(scores).all():
            at = int(np.isfinite(scores).argmin())
            result.error, result.error_fold = ValueError(f"its score is {scores[at]}"), folds[at]
            scores = np.empty(0)

        status: Status = "pruned"
        if result.error is not None:
            status = "failed"
        elif result.timed_out:
            status = "skipped"
        elif self._is_full(trial):
            status = "complete"
        if record.status != "complete":
            record.status, record.result = status, result
            record.promise = scores.mean() if scores.size else record.promise
        self._report(trial, status, result, scores)
        return Outcome(status, scores, result.curves, result.n_rounds, result.n_leaves)

    def _primary_scores(self, result: Result) -> np.ndarray:
        names = list(result.folds[0].scores)
        name = self._plan.primary if self._plan.primary in names else names[0]
        return np.array([fold.scores[name] for fold in result.folds])

    def _report(self, trial: Trial, status: Status, result: Result, scores: np.ndarray) -> None:
        facts: list[str] = ["screened" if status == "pruned" and scores.size else status]
        if scores.size:
            facts.append(f"score {scores.mean():.6g}")
        if result.n_rounds:
            facts.append(f"{result.n_rounds} rounds")
        params = ", ".join(
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in self._plan.params[trial.candidate].items()
        )
        self._runner.progress.step(
            f"[{self._label}] candidate {trial.candidate}: {', '.join(facts)} ({params})",
            scores.mean() if status == "complete" else None,
        )
