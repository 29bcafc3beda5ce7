"""A job as it travels to a worker, and its result as it comes back and is cached."""

import math
import time
from dataclasses import dataclass, field

import numpy as np

from skclimb._boosters import find_adapter
from skclimb._typing import Estimator, Scorer
from skclimb._wrappers import final_estimator, final_prefix, with_final

_LEAST_RATE = 1e-9


@dataclass(frozen=True)
class Stopping:
    """When a booster's folds stop, judged on their mean validation curve."""

    patience: int
    max_rounds: int
    #: The scorer's name, which the curve follows if the booster can compute it.
    scoring: str | None
    #: Gains renew the patience once they add up to this share of all that has been gained.
    tolerance: float = 0


@dataclass(frozen=True)
class Allowance:
    """The time that a booster has. When it is spent, the folds keep the rounds done so far."""

    #: As `time.time()`.
    end: float
    #: The seconds to leave before the end, for each second that a fold has trained.
    reserve: float

    def is_spent(self, fold_seconds: float) -> bool:
        return time.time() + self.reserve * fold_seconds >= self.end


@dataclass(frozen=True)
class Job:
    """Train one estimator on some folds, or on all rows."""

    estimator: Estimator
    #: Empty for a fit on all rows.
    folds: tuple[int, ...] = ()
    stopping: Stopping | None = None
    scorers: dict[str, Scorer] = field(default_factory=dict)
    #: A screening run: its curve is its score if in the scorer's units, or without a scorer.
    is_screening: bool = False
    keep_predictions: bool = False
    keep_models: bool = False
    #: Selects this estimator's fit parameters among the dataset's.
    prefix: str = ""
    #: The time, as `time.time()`, after which the job is dropped.
    deadline: float = math.inf
    allowance: Allowance | None = None
    #: The most threads for a model, where its share of the cores would be more.
    max_threads: int | None = None
    #: Each fold trains on a sample of at most so many rows, and stops and scores on another.
    max_rows: int | None = None

    @property
    def learning_rate(self) -> float:
        """A booster's rate, never quite zero; zero for an estimator without rounds."""
        booster = final_estimator(self.estimator)
        adapter = find_adapter(booster)
        return 0 if adapter is None else max(adapter.learning_rate(booster), _LEAST_RATE)

    @property
    def rate_name(self) -> str:
        """The parameter of the whole estimator that sets a booster's rate."""
        return f"{final_prefix(self.estimator)}learning_rate"

    def on_all_rows(self, n_rounds: int) -> Job:
        """Return the job that refits the estimator, for as many rounds as its folds chose."""
        return Job(with_rounds(self.estimator, n_rounds), prefix=self.prefix)


@dataclass
class FoldResult:
    fit_time: float
    score_time: float = 0.0
    scores: dict[str, float] = field(default_factory=dict)
    predictions: np.ndarray | None = None
    model: Estimator | None = None
    #: Seconds for 1,000 rows. Only the last fold measures it, if it keeps its predictions.
    predict_time: float = math.nan


@dataclass
class Result:
    folds: list[FoldResult] = field(default_factory=list)
    #: Validation values, (folds, rounds trained), and their name.
    curves: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    metric: str | None = None
    n_rounds: int = 0
    n_leaves: int = 0
    #: The part of a booster's fit time, for one fold, until its first round was done.
    setup_time: float = 0.0
    #: Dropped at its deadline or, if it has folds, cut short by its allowance.
    timed_out: bool = False
    error: Exception | None = None
    #: None if the error came from the fit on all rows.
    error_fold: int | None = None
    #: Names what the user's code read that is no longer as the cache's key has it.
    changed: str | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.folds or self.error or self.timed_out)

    def scores(self, name: str) -> np.ndarray:
        return np.array([fold.scores[name] for fold in self.folds])

    def describe_error(self) -> str:
        where = "on all rows" if self.error_fold is None else f"in fold {self.error_fold}"
        return f"{where}: {type(self.error).__name__}: {self.error}"

    def as_exception(self, message: str) -> Exception:
        """Return an error with `message`, caused by this result's and of the same broad kind."""
        is_type = isinstance(self.error, TypeError) and not isinstance(self.error, ValueError)
        error = (TypeError if is_type else ValueError)(message)
        error.__cause__ = self.error
        return error


def join_folds(results: list[Result]) -> Result:
    """Merge the results of one estimator's jobs, given in the order of their folds."""
    if len(results) == 1:
        return results[0]
    for result in results:
        if result.error is not None or result.timed_out:
            return result
    return Result(folds=[fold for result in results for fold in result.folds])


def with_rounds(estimator: Estimator, n_rounds: int) -> Estimator:
    """Return the estimator set to train `n_rounds` without stopping; unchanged for 0 rounds."""
    booster = final_estimator(estimator)
    adapter = find_adapter(booster)
    if not n_rounds or adapter is None:
        return estimator
    return with_final(estimator, adapter.with_rounds(booster, n_rounds))
