"""Metrics that scikit-learn lacks."""

import numpy as np

from skclimb._typing import Column

__all__ = ["mean_expectile_loss"]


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
