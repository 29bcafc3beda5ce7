"""Metrics that scikit-learn lacks."""

import numpy as np
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d

from skclimb._queries import Ndcg
from skclimb._typing import Column

__all__ = ["mean_expectile_loss", "mean_ndcg"]


def mean_expectile_loss(
    y_true: Column, y_pred: Column, *, alpha: float = 0.5, sample_weight: Column | None = None
) -> float:
    """Return the mean squared error, weighing too low a prediction by `alpha`.

    It scores models that fit an expectile, as `mean_pinball_loss` does those that fit a quantile.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The target and its predictions. Outputs count equally.
    alpha : float, default=0.5
        The expectile. Too high a prediction is weighed by ``1 - alpha``.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows.

    Examples
    --------
    >>> from skclimb.metrics import mean_expectile_loss
    >>> mean_expectile_loss([2, 0], [0, 0], alpha=0.75)
    1.5
    """
    truth = np.asarray(y_true, dtype=np.float64)
    errors = truth - np.reshape(np.asarray(y_pred), truth.shape)
    losses = np.where(errors > 0, alpha, 1 - alpha) * errors**2
    weights = None if sample_weight is None else np.asarray(sample_weight)
    return float(np.average(losses, axis=0, weights=weights).mean())


def mean_ndcg(
    y_true: Column,
    y_score: Column,
    *,
    groups: Column,
    k: int | None = None,
    sample_weight: Column | None = None,
) -> float:
    """Return the mean over queries of scikit-learn's `ndcg_score`, for rows in any order.

    It is the default metric of rankers. As `scoring`, write ``make_scorer(mean_ndcg, k=10)``: the
    search, the blends and `hill_climb` hand it their `groups`.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        Each row's relevance, 0 or more, which is its gain. A query with no relevant row is left
        out; if all are, the result is NaN.
    y_score : array-like of shape (n_samples,)
        Greater ranks first. Rows that tie share their places.
    groups : array-like of shape (n_samples,)
        Each row's query.
    k : int, default=None
        How many places of each query count; None is all.
    sample_weight : array-like of shape (n_samples,), default=None
        Each row has the weight of its query.

    Examples
    --------
    >>> from skclimb.metrics import mean_ndcg
    >>> mean_ndcg([1, 1, 0, 0], [0.9, 0.2, 0.1, 0.8], groups=["a", "b", "a", "b"], k=1)
    0.5
    """
    scores = column_or_1d(y_score, dtype=np.float64)
    check_consistent_length(y_true, scores)
    assert_all_finite(scores, input_name="y_score")
    return Ndcg(y_true, groups, sample_weight, k)(scores)
