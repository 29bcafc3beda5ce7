"""Warnings that a model which trained without error is of no use."""

import warnings

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import ConvergenceWarning

from skclimb._climb.baseline import constant_scores
from skclimb._climb.run import score_predictions
from skclimb._climb.scoring import scoring_task
from skclimb._compat.scorers import scorer_parts, self_scoring_estimator
from skclimb._folds.dataset import Dataset
from skclimb._training.job import Job, Result
from skclimb._typing import Estimator, Scorer, Scoring
from skclimb._wrappers import final_estimator

_SLIGHT_GAIN = 0.1


def warn_of_rounds(job: Job, result: Result, label: str) -> None:
    """Warn of a booster that was still improving, or whose curve was best before it had learnt."""
    if job.stopping is None:
        return
    patience, max_rounds, n_trained = (
        job.stopping.patience,
        job.stopping.max_rounds,
        result.curves.shape[1],
    )
    if n_trained >= max_rounds and max_rounds - result.n_rounds < patience:
        warnings.warn(
            f"{label} reached max_rounds={max_rounds} before it stopped improving. "
            "Raise max_rounds (or the booster's own limit on rounds), or the learning rate.",
            ConvergenceWarning,
            stacklevel=4,
        )
    elif result.n_rounds == 1 and n_trained > 2 * patience:
        warnings.warn(
            f"{label} has one round, where {result.metric} was best, though its loss fell for "
            f"about {n_trained - patience} rounds. Check the direction of the booster's own "
            "metric; under class weights, choose a scoring such as 'roc_auc' or 'f1'.",
            ConvergenceWarning,
            stacklevel=4,
        )


def _own_scoring(estimator: Estimator) -> Scoring | None:
    """Return the name of what an estimator's `score` computes, where that is known."""
    score = getattr(type(estimator), "score", None)
    if score is RegressorMixin.score:
        return "r2"
    # Some of scikit-learn's classifiers restate accuracy; those with a `scoring` follow that.
    is_standard = getattr(score, "__module__", "").startswith("sklearn.")
    is_accuracy = is_standard and is_classifier(estimator) and not getattr(estimator, "scoring", "")
    return "accuracy" if is_accuracy or score is ClassifierMixin.score else None


def warn_of_useless_winner(result: Result, name: str, scorer: Scorer, data: Dataset) -> None:
    """Compare a search's winner with a constant, fold by fold."""
    scored = self_scoring_estimator(scorer)
    scoring = scorer if scored is None else _own_scoring(final_estimator(scored))
    parts = scorer_parts(scoring)
    if parts is None:
        return  # a function of (estimator, X, y) may need more than predictions
    if data.classes is None and np.asarray(data.y).dtype.kind not in "iuf":
        return

    if data.classes is None and scoring_task(parts) == "classification":
        return  # scikit-learn's metrics read several outputs in ways of their own
    target = data.target(scoring)

    def score(constant: np.ndarray) -> list[float]:
        return [
            score_predictions(np.tile(constant, (len(rows), 1)), target.take(rows), scoring)
            for _, rows in data.splits
        ]

    constant = constant_scores(target, scoring, score)
    if constant is None:
        return
    scores = result.scores(name)
    gains = scores - constant - 1e-9 * abs(constant)
    # The best of many candidates gains a little even on noise.
    error = gains.std(ddof=1) / np.sqrt(len(gains)) if len(gains) > 1 else 0
    room = (1 if parts.sign > 0 else 0) - constant.mean()  # up to a perfect score
    if gains.mean() <= max(0, min(2 * error, _SLIGHT_GAIN * room)):
        warnings.warn(
            f"The best candidate does no better than a constant, within the noise between folds: "
            f"it scores {scores.mean():.4g} on its held-out rows, and a constant "
            f"{constant.mean():.4g}. Check that X and y belong together and that cv suits the "
            "order of the rows; for a rare class, choose a scoring such as 'neg_log_loss'.",
            stacklevel=4,
        )
