"""One sampled setting of a search: the jobs that train it, and what they have shown."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from skclimb._boosters import find_adapter
from skclimb._training.job import FoldResult, Job, Result
from skclimb._typing import (
    Params,
)
from skclimb._wrappers import final_estimator, with_final

Status = Literal["complete", "pruned", "failed", "skipped"]


@dataclass(eq=False)
class Candidate:
    #: Its row in `cv_results_`.
    number: int
    params: Params
    #: Its training in full.
    job: Job
    #: The name of the score that ranks it; None for the first or only one.
    primary: str | None

    #: Of its latest job. Only a training in full makes it "complete".
    status: Status = "skipped"
    result: Result = field(default_factory=Result)
    #: Its latest mean score, on however many folds.
    score: float = -math.inf
    #: Whether its training in full was asked for.
    is_finalist: bool = False
    #: A booster's screening run, once it has a score.
    screening: tuple[Job, Result, float] | None = None
    #: For an estimator without rounds, the folds trained so far.
    folds: dict[int, FoldResult] = field(default_factory=dict)

    @property
    def is_scored(self) -> bool:
        return self.status in ("complete", "pruned")

    def is_in_full(self, job: Job) -> bool:
        return job.folds == self.job.folds and not job.is_screening

    def partial_job(self, folds: tuple[int, ...]) -> Job:
        """Return its job on some folds. A booster's is not reused, so it keeps only one score."""
        job, name = replace(self.job, folds=folds), self.primary
        if job.stopping is None:
            return job
        scorers = {name: job.scorers[name]} if name in job.scorers else job.scorers
        return Job(
            job.estimator, folds, job.stopping, scorers, is_screening=True, prefix=job.prefix
        )

    def screening_job(
        self, folds: tuple[int, ...], *, rate: float, patience: int, max_rounds: int, coarse: bool
    ) -> Job:
        """Return a cheap stand-in for a booster's job. `coarse` allows fewer bins."""
        job, own = self.partial_job(folds), self.job.stopping
        booster = final_estimator(job.estimator)
        adapter = find_adapter(booster)
        assert adapter is not None and own is not None
        booster = adapter.configure(booster, {"learning_rate": rate})
        return replace(
            job,
            estimator=with_final(job.estimator, adapter.coarsen(booster) if coarse else booster),
            stopping=replace(
                own,
                patience=min(patience, own.patience),
                max_rounds=min(max_rounds or own.max_rounds, own.max_rounds),
            ),
        )

    def untrained(self, job: Job) -> Job:
        """Return the job without the folds that need not be trained again."""
        return replace(job, folds=tuple(fold for fold in job.folds if fold not in self.folds))

    def record(self, job: Job, result: Result) -> None:
        """Take in the result of `self.untrained(job)`."""
        self.is_finalist |= self.is_in_full(job)
        if result.error is None and not result.timed_out:
            if job.stopping is None:
                self.folds.update(zip(self.untrained(job).folds, result.folds, strict=True))
                result = Result(folds=[self.folds[fold] for fold in job.folds])
            self._take_score(job, result)
        self.result = result
        if result.error is not None:
            self.status = "failed"
        elif result.timed_out:
            self.status = "skipped"
        else:
            self.status = "complete" if self.is_in_full(job) else "pruned"

    def describe(self) -> str:
        facts: list[str] = ["screened" if self.status == "pruned" else self.status]
        if self.is_scored:
            facts.append(f"score {self.score:.6g}")
        if self.result.n_rounds:
            facts.append(f"{self.result.n_rounds} rounds")
        params = ", ".join(
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in self.params.items()
        )
        return f"candidate {self.number}: {', '.join(facts)} ({params})"

    def _take_score(self, job: Job, result: Result) -> None:
        names = list(result.folds[0].scores)
        scores = result.scores(self.primary if self.primary in names else names[0])
        for fold, score in zip(job.folds, scores, strict=True):
            if not math.isfinite(score):
                result.error, result.error_fold = ValueError(f"its score is {score}"), fold
                return
        self.score = scores.mean()
        if job.is_screening:
            self.screening = job, result, self.score
