"""One sampled setting of a search: the jobs that train it, and what they have shown."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from skclimb._training.job import FoldResult, Job, Result
from skclimb._typing import Params

Status = Literal["complete", "pruned", "failed", "skipped"]


class Screening(NamedTuple):
    """A booster's screening run."""

    job: Job
    result: Result
    score: float
    #: Its training rows.
    n_rows: int
    #: How far it went to its peak, in rate x rounds.
    reach: float


@dataclass(eq=False)
class Candidate:
    #: Its row in `cv_results_`.
    number: int
    params: Params
    #: Its training in full.
    job: Job
    #: The name of the score that ranks it; None for the first or only one.
    primary: str | None
    #: The training rows of the last fold.
    n_rows: int

    #: Of its latest job that was not dropped for time. Only a training in full makes it "complete".
    status: Status = "skipped"
    result: Result = field(default_factory=Result)
    #: Its latest mean score, on however many folds.
    score: float = -math.inf
    #: Whether its training in full was asked for.
    is_finalist: bool = False
    #: Set once the run has a score.
    screening: Screening | None = None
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

    def untrained(self, job: Job) -> Job:
        """Return the job without the folds that need not be trained again."""
        return replace(job, folds=tuple(fold for fold in job.folds if fold not in self.folds))

    def record(self, job: Job, result: Result) -> None:
        """Take in the result of `self.untrained(job)`."""
        if result.timed_out and not result.folds:
            if not self.is_scored:
                self.status, self.result = "skipped", result
            return
        self.is_finalist |= self.is_in_full(job)
        if result.error is None:
            if job.stopping is None:
                self.folds.update(zip(self.untrained(job).folds, result.folds, strict=True))
                result = Result(folds=[self.folds[fold] for fold in job.folds])
            self._take_score(job, result)
        self.result = result
        if result.error is not None:
            self.status = "failed"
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
            reach = result.n_rounds * job.learning_rate
            self.screening = Screening(job, result, self.score, job.max_rows or self.n_rows, reach)
