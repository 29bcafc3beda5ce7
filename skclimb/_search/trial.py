"""The race's view of the world: what it may ask to have trained, and what it learns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

Status = Literal["complete", "pruned", "failed", "skipped"]


@dataclass(frozen=True)
class Trial:
    """Train one candidate. With every default, that is its training in full."""

    candidate: int
    #: None is every fold. A booster's folds advance together and stop on their mean curve.
    folds: tuple[int, ...] | None = None
    #: Stand-ins for the candidate's own settings, for a cheap look at it.
    learning_rate: float | None = None
    patience: int | None = None
    max_rounds: int | None = None
    #: Whether features may be cut into fewer bins.
    coarse: bool = False


@dataclass(frozen=True)
class Outcome:
    """What a trial showed. Greater is better for curves and scores."""

    #: "complete" only for a training in full; a look is "pruned".
    status: Status
    #: The search's score on each of the trial's folds; empty if failed or skipped.
    scores: np.ndarray
    #: Validation values, (folds, rounds trained); no columns for an estimator without rounds.
    curves: np.ndarray
    #: The best round count of the mean curve.
    n_rounds: int
    #: Leaves grown, summed over the trial's folds and all rounds trained.
    n_leaves: int


class Track(Protocol):
    """Runs trials. A recording of learning curves can stand in for real training."""

    n_candidates: int
    n_folds: int
    n_train_rows: int
    #: Each candidate's own rate; None if the estimator has no rounds.
    learning_rates: Sequence[float] | None
    #: Each candidate's limit on rounds, if it has rounds.
    max_rounds: Sequence[int]
    #: Whether the completed candidates go on to a blend, which wants variety.
    for_blend: bool

    def run(self, trials: Sequence[Trial]) -> list[Outcome]:
        """Run the trials in parallel, starting them in order."""
