"""The constant predictions that any useful model must beat."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from skclimb._climb.metrics.ranking import RankingMetric
from skclimb._climb.problem import Problem
from skclimb._climb.target import Target
from skclimb._compat.scorers import scorer_parts
from skclimb._typing import Scoring

_SAMPLED_ROWS = 10_000  # enough to place a quantile
_SHUFFLES = 20
_MOST_LUCK = 0.1  # in AUC or average precision


def constant_scores(
    target: Target, scoring: Scoring | None, score: Callable[[np.ndarray], Any]
) -> np.ndarray | None:
    """Return `score(constant)` for the constant with the best mean score; None if none has any.

    A constant has the shape (width,) of one row's predictions.
    """
    found = []
    for constant in _constants(target, scoring):
        # Metrics such as a correlation are undefined for a constant.
        with warnings.catch_warnings(action="ignore"), suppress(ValueError, ArithmeticError):
            found.append(np.asarray(score(constant)))
    best = max((each for each in found if np.isfinite(each).all()), key=np.mean, default=None)
    # Nothing could beat a perfect one, as under recall when most rows are positive.
    return None if best is None or (best == 1).all() else best


def baseline(
    problem: Problem, scoring: Scoring | None, counts: np.ndarray, score: float
) -> tuple[str, float, float] | None:
    """Return the metric, the blend's score and the best constant's, if only luck parts them."""
    if problem.criterion.rewards_loss:
        return None  # that mistake has its own warning
    n_rows = problem.target.n_rows
    best = constant_scores(
        problem.target,
        scoring,
        lambda each: problem.score(np.repeat(each[:, None], n_rows, axis=1)),
    )
    if best is None:
        return None
    luck = 1e-9 * abs(float(best))
    # Noise makes a loss worse than a constant's, but a ranking as often better.
    if isinstance(problem.metric, RankingMetric) and score - best < _MOST_LUCK:
        blend, generator = problem.blend(counts, problem.knots(counts)), np.random.default_rng(0)
        shuffled = [problem.score(generator.permutation(blend, axis=1)) for _ in range(_SHUFFLES)]
        luck += max(0.0, float(np.mean(shuffled) - best)) + 3 * float(np.std(shuffled))
    return (problem.criterion.name, score, float(best)) if score <= best + luck else None


def _constants(target: Target, scoring: Scoring | None) -> list[np.ndarray]:
    if (target.values == target.values[:, :1]).all():
        return []
    if target.classes is not None:
        return [np.average(target.indicators(), axis=1, weights=target.weights)]
    parts = scorer_parts(scoring)
    level = 0.5 if parts is None else parts.kwargs.get("alpha", 0.5)
    level = level if isinstance(level, float) and 0 < level < 1 else 0.5
    sample = target.values[:, :: max(1, target.n_rows // _SAMPLED_ROWS)]
    mean = np.average(target.values, axis=1, weights=target.weights)
    return [mean, np.quantile(sample, level, axis=1)]
