"""Score each fold with weights climbed on the other rows."""

import time
from collections.abc import Sequence

import numpy as np

from skclimb._climb.bagging import climb_bags
from skclimb._climb.decision import Learner
from skclimb._climb.kernels.gram import GramKernel
from skclimb._climb.options import ClimbOptions
from skclimb._climb.problem import Problem
from skclimb._climb.rules import tilted
from skclimb._threads import Threads

_MAX_FOLDS = 20  # leave-one-out would otherwise climb once per row


def number_folds(test_folds: Sequence[np.ndarray], problem: Problem) -> np.ndarray:
    """For each of the problem's rows, the first fold that holds it out, or -1."""
    folds = np.full(len(problem.predictions.members[0]), -1, dtype=np.int32)
    for number in reversed(range(len(test_folds))):
        folds[test_folds[number]] = number
    if problem.predictions.rows is not None:
        folds = folds[problem.predictions.rows]
    filled = np.bincount(folds + 1, minlength=len(test_folds) + 1)[1:] > 0
    numbers = filled.cumsum() - 1
    if filled.sum() > _MAX_FOLDS:
        numbers = numbers * _MAX_FOLDS // filled.sum()
    return np.append(numbers, -1).astype(np.int8)[folds]


def heldout_score(
    problem: Problem,
    folds: np.ndarray,
    options: ClimbOptions,
    seed: int,
    threads: Threads,
    whole: GramKernel | None,
    judged: Problem,
    learner: Learner | None,
) -> float:
    """One score over all held-out rows, so that it compares with the climb's own.

    Each fold climbs `problem` and learns any decision rule anew; `judged` gives the score.
    """
    if folds.max() < 1:
        return np.nan
    blends = np.empty((problem.predictions.width, len(folds)))
    for fold in range(folds.max() + 1):
        if time.time() >= options.deadline:
            return np.nan
        rows = np.flatnonzero(folds == fold)
        train, test = problem.take(np.flatnonzero(folds != fold)), problem.take(rows)
        gram = None if whole is None else whole.rest(test.gram(threads))
        counts, _ = climb_bags(train.kernel(threads, gram), options, seed)
        knots = train.knots(counts)
        blends[:, rows] = test.blend(counts, knots)
        if learner is not None:
            rule = learner(train.blend(counts, knots), judged.criterion.bind(train.target))
            blends[:, rows] = tilted(blends[:, rows], rule, np.asarray(train.target.classes))
    if folds.min() >= 0:
        return judged.score(blends)
    rows = np.flatnonzero(folds >= 0)
    return judged.take(rows).score(blends[:, rows])
