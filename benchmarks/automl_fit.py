"""One method's fit on one core, for `benchmarks.automl`: python automl_fit.py METHOD FOLDER SEED.

The peers run it in their own environment, so it imports only what the method needs.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

OUR_SECONDS = 30
PEER_SECONDS = 5 * OUR_SECONDS


def ours(X, y, folder, seed, max_time=None, has_extras=True):
    if not has_extras:
        sys.modules.update(lightgbm=None, catboost=None)
    from skclimb import HillClimbClassifier, HillClimbRegressor, default_members

    default_members(X[:9], np.arange(9), "regression")  # imports are not timed, for any method
    blend = HillClimbClassifier if y.dtype.kind == "i" else HillClimbRegressor
    model = blend(max_time=max_time, random_state=seed)
    return model, lambda: model.fit(X, y)


def autogluon(X, y, folder, seed, metric=None, **options):
    import catboost  # noqa: F401
    import fastai.tabular.all  # noqa: F401
    import lightgbm  # noqa: F401
    import xgboost  # noqa: F401
    from autogluon.tabular import TabularPredictor

    kind = "regression" if y.dtype.kind != "i" else "binary" if y.max() == 1 else "multiclass"
    model = TabularPredictor(
        "target",
        problem_type=kind,
        eval_metric=metric or ("rmse" if kind == "regression" else "log_loss"),
        path=str(folder / "autogluon"),
        learner_kwargs={"random_state": seed},
    )
    return model, lambda: model.fit(X.assign(target=y), num_cpus=1, **options)


def flaml(X, y, folder, seed):
    from flaml import AutoML

    task, metric = ("classification", "log_loss") if y.dtype.kind == "i" else ("regression", "rmse")
    model = AutoML(task=task, metric=metric, time_budget=PEER_SECONDS, n_jobs=1, seed=seed)
    return model, lambda: model.fit(X, y)


OURS = {
    "ours": partial(ours, max_time=OUR_SECONDS),
    "ours_required": partial(ours, max_time=OUR_SECONDS, has_extras=False),
    "ours_unlimited": ours,
}
PEERS = {
    # On a budget this short, its trial of stacking and Ray's start would only cost it time.
    "autogluon_best": partial(
        autogluon,
        presets="best_quality_v150",
        time_limit=PEER_SECONDS,
        dynamic_stacking=False,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    ),
    "autogluon_default": autogluon,
    "flaml": flaml,
}
#: These give labels. Under F1, AutoGluon calibrates its threshold by default.
DECIDING = {
    "autogluon_f1": partial(autogluon, metric="f1"),
    "autogluon_kappa": partial(autogluon, metric="quadratic_kappa"),
}


def main(method, folder, seed):
    X, X_test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    y = pd.Series(np.load(folder / "y.npy"))
    model, fit = (OURS | PEERS | DECIDING)[method](X, y, folder, seed)
    start = time.perf_counter()
    fit()
    seconds = time.perf_counter() - start
    predict = (
        model.predict_proba if y.dtype.kind == "i" and method not in DECIDING else model.predict
    )
    predictions = np.asarray(predict(X_test), dtype=float).tolist()
    (folder / "result.json").write_text(json.dumps([seconds, predictions]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
