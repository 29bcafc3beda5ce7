"""The constant predictions that any useful model must beat."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from skclimb._climb.target import Target
from skclimb._compat.scorers import scorer_parts

_SAMPLED_ROWS = 10_000  # enough to place a quantile


def constant_scores(
    target: Target, scoring: Any, score: Callable[[np.ndarray], Any]
) -> np.ndarray | None:
    """Return `score(constant)` for the constant with the best mean score; None if none has any.

    A constant has the shape (width,) of one row's predictions.
    """
    found = []
    for constant in _constants(target, scoring):
        # Metrics such as a correlation are undefined for a constant.
        with warnings.catch_warnings(action="ignore"), suppress(ValueError, ArithmeticError):
            found.append(np.asarray(score(constant)))
    return max((each for each in found if np.isfinite(each).all()), key=np.mean, default=None)


def _constants(target: Target, scoring: Any) -> list[np.ndarray]:
    if (target.values == target.values[:, :1]).all():
        return []  # nothing could do better
    parts = scorer_parts(scoring)
    if target.classes is not None:
        shares = np.average(target.indicators(), axis=1, weights=target.weights)
        reads_labels = parts is not None and "predict" in parts.response_methods
        # F1 is best for the constant that always names the rarer class.
        return [shares, 1 - shares] if reads_labels and target.width == 1 else [shares]
    level = 0.5 if parts is None else parts.kwargs.get("alpha", 0.5)
    level = level if isinstance(level, float) and 0 < level < 1 else 0.5
    sample = target.values[:, :: max(1, target.n_rows // _SAMPLED_ROWS)]
    mean = np.average(target.values, axis=1, weights=target.weights)
    return [mean, np.quantile(sample, level, axis=1)]
