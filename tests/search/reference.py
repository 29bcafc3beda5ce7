"""A search as anyone would write it with XGBoost alone."""

import numpy as np
from sklearn.base import clone
from sklearn.metrics import root_mean_squared_error


def naive_candidate(booster, X, y, splits, patience, max_rounds, weights=None):
    """Return the round count and the fold scores (negative RMSE) of one candidate."""
    weights = np.ones(len(y)) if weights is None else weights
    models = [
        clone(booster)
        .set_params(n_estimators=max_rounds, eval_metric="rmse")
        .fit(
            X[train],
            y[train],
            sample_weight=weights[train],
            eval_set=[(X[test], y[test])],
            sample_weight_eval_set=[weights[test]],
            verbose=False,
        )
        for train, test in splits
    ]
    curve = np.mean([model.evals_result()["validation_0"]["rmse"] for model in models], axis=0)
    best = 0
    for at in range(max_rounds):
        if curve[at] < curve[best]:
            best = at
        if at - best >= patience:
            break
    scores = [
        -root_mean_squared_error(
            y[test],
            model.predict(X[test], iteration_range=(0, best + 1)),
            sample_weight=weights[test],
        )
        for model, (_, test) in zip(models, splits, strict=True)
    ]
    return best + 1, scores
