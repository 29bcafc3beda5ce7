"""Slow, obvious versions of the climb and its metrics, and predictions to try them on."""

from functools import partial
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import expit, softmax
from sklearn import metrics

REGRESSION = {
    "neg_mean_squared_error": metrics.mean_squared_error,
    "neg_root_mean_squared_error": metrics.root_mean_squared_error,
    "r2": metrics.r2_score,
    "neg_mean_absolute_error": metrics.mean_absolute_error,
    "neg_mean_absolute_percentage_error": metrics.mean_absolute_percentage_error,
    "neg_mean_squared_log_error": metrics.mean_squared_log_error,
    "neg_root_mean_squared_log_error": metrics.root_mean_squared_log_error,
    "neg_mean_poisson_deviance": metrics.mean_poisson_deviance,
    "neg_mean_gamma_deviance": metrics.mean_gamma_deviance,
}


def labels(probabilities):
    return probabilities.argmax(axis=1) if probabilities.ndim == 2 else probabilities > 0.5


CLASSIFICATION = {
    "neg_log_loss": metrics.log_loss,
    "neg_brier_score": metrics.brier_score_loss,
    "roc_auc": metrics.roc_auc_score,
    "roc_auc_ovr": partial(metrics.roc_auc_score, multi_class="ovr"),
    "roc_auc_ovr_weighted": partial(metrics.roc_auc_score, multi_class="ovr", average="weighted"),
    "average_precision": metrics.average_precision_score,
    "accuracy": lambda y, p, **kwargs: metrics.accuracy_score(y, labels(p), **kwargs),
}


def sklearn_score(scoring, y, blend, sample_weight=None):
    value = (REGRESSION | CLASSIFICATION)[scoring](y, blend, sample_weight=sample_weight)
    return -value if scoring.startswith("neg_") else value


def rmse(y, blend):
    return np.sqrt(np.mean((blend - y) ** 2))


def rmsle(y, blend):
    return rmse(np.log1p(y), np.log1p(blend))


def mae(y, blend):
    return np.mean(abs(blend - y))


def naive_climb(predictions, y, loss, *, lookahead=1, patience=0, max_size=100, tol=1e-7):
    """The counts of a climber that forms and scores every blend from scratch."""
    members = range(predictions.shape[1])

    def best_addition(chosen, sizes):
        moves = [move for size in sizes for move in combinations_with_replacement(members, size)]
        blends = [chosen + list(move) for move in moves if len(chosen) + len(move) <= max_size]
        scored = [(loss(y, predictions[:, blend].mean(axis=1)), blend) for blend in blends]
        return min(scored, key=lambda pair: pair[0], default=(np.inf, chosen))

    best_loss, best = best_addition([], [1])
    chosen, failures = best, 0
    while len(chosen) < max_size:
        new_loss, new = best_addition(chosen, [1])
        if new_loss >= best_loss * (1 - tol) and lookahead > 1:
            new_loss, new = best_addition(chosen, range(1, lookahead + 1))
        if new_loss < best_loss * (1 - tol):
            best_loss, best, failures = new_loss, new, 0
        elif failures == patience:
            break
        else:
            failures += 1
        chosen = new
    return np.bincount(best, minlength=len(members))


def make_predictions(task, n_rows=300, n_members=6, seed=0):
    """(predictions, y) with correlated errors: "regression", "outputs", "binary" or "classes"."""
    rng = np.random.default_rng(seed)
    width = 3 if task in ("outputs", "classes") else 1
    signal = rng.normal(size=(n_rows, 1, width))
    own = rng.normal(size=(n_rows, n_members, width)) * rng.uniform(0.5, 0.9, (n_members, 1))
    guesses = signal + 0.3 * rng.normal(size=signal.shape) + own
    if task == "classes":
        y = (2 * signal[:, 0] + rng.gumbel(size=(n_rows, 3))).argmax(axis=1)
        return softmax(1.5 * guesses, axis=2), y
    if task == "binary":
        y = rng.random(n_rows) < expit(2 * signal[:, 0, 0])
        return expit(1.5 * guesses[..., 0]), y.astype(int)
    predictions, y = 5 * np.exp(guesses / 3), 5 * np.exp(signal[:, 0] / 3)
    return (predictions, y * [1, 1.1, 1.2]) if width > 1 else (predictions[..., 0], y[:, 0])


def uncorrelated_errors(deviations, n_rows=64):
    """Columns with exactly these root mean squares, and exactly no correlation."""
    basis, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(n_rows, len(deviations))))
    return basis * np.sqrt(n_rows) * deviations
