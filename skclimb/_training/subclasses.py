"""Stopping a user's subclass of a booster that overrides `fit`.

Nobody knows what such a `fit` does to the rows but the subclass's own `predict`, so the curve
comes from whole fits of growing length.
"""

import math

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer

from skclimb._boosters import Adapter, Boosted, Boosting
from skclimb._boosters.curves import log_loss, loss_weights
from skclimb._compat.scorers import scorer_for_labels
from skclimb._typing import Estimator

#: Each whole fit is this much longer than the last, so together they cost about four of the last.
_GROWTH = 1.3


def boost_by_refitting(adapter: Adapter, booster: Estimator, boosting: Boosting) -> Boosted:
    """Score fits of growing length and join them by lines, so that the best round is a real one."""
    train = boosting.train
    if offsets := adapter.offset_params.intersection(boosting.valid.params):
        raise ValueError(
            f"{min(offsets)!r} cannot be used with a subclass that overrides fit. Use the "
            "library's own class, in a Pipeline or a TransformedTargetRegressor if need be."
        )
    if adapter.is_ranker(booster):
        raise ValueError(
            "A ranker that overrides fit cannot be stopped. Use the library's own class."
        )

    def refit(n_rounds: int) -> Estimator:
        fresh = adapter.with_rounds(adapter.clone(booster), n_rounds)
        with adapter.thread_limit(fresh, boosting.n_threads):
            fresh.fit(train.X, train.y, **train.params)
        return fresh

    rounds, values, leaves = [0], [(math.nan, math.nan)], [0]
    going = True
    while going and rounds[-1] < boosting.max_rounds:
        n_rounds = min(max(math.ceil(rounds[-1] * _GROWTH), 1), boosting.max_rounds)
        model = refit(n_rounds)
        with adapter.thread_limit(model, boosting.n_threads):
            name, *value = _measure(adapter, model, boosting)
        between = np.linspace(values[-1], value, n_rounds - rounds[-1] + 1)[1:-1].tolist()
        going = all(boosting.report(score, loss) for score, loss in [*between, value])
        rounds.append(n_rounds)
        values.append((value[0], value[1]))
        leaves.append(adapter.total_leaves(model))
    return Boosted(name, lambda n: int(np.interp(n, rounds, leaves)), refit)


def _measure(adapter: Adapter, model: Estimator, boosting: Boosting) -> tuple[str, float, float]:
    """Return the curve's name, its value and the loss, through the model's own `predict`."""
    valid = boosting.valid
    X, y, params = valid.X, valid.y, valid.params
    weights = {k: v for k, v in params.items() if k == "sample_weight"}
    classes = model.classes_ if is_classifier(model) else None
    if classes is not None:
        codes, probabilities = np.searchsorted(classes, y), model.predict_proba(X)
        by_class = adapter.class_weights(model, boosting.train)
        name, loss = "neg_log_loss", log_loss(codes, probabilities, loss_weights(valid, by_class))
        if boosting.scoring == name:  # the scorer refuses a fold that lacks a class
            return name, -log_loss(codes, probabilities, params.get("sample_weight")), loss
    else:
        name, scorer = "neg_mean_squared_error", get_scorer("neg_mean_squared_error")
        quantiles = adapter.quantiles(model)
        if len(quantiles) == 1:
            name, scorer = f"neg_{quantiles[0].kind}", quantiles[0].scorer()
        loss = -scorer(model, X, y, **weights)
    if boosting.scoring in (None, name):
        return name, -loss, loss
    scorer = scorer_for_labels(boosting.scoring, classes)
    return boosting.scoring, scorer(model, X, y, **weights), loss
