"""Each library as the benchmarks use it: its estimator, a wide space, and its own early stopping.

XGBoost's space is the reference workload's. The others are its nearest translations.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import uniform

N_CORES = 2
PATIENCE = 20
MAX_ROUNDS = 10_000

RATES = uniform(0.003, 0.19)
SHARES = uniform(0.5, 0.5)
L1 = [0, 0.01, 1, 2, 5, 7, 10, 50, 100]
L2 = [0, 0.01, 1, 5, 10, 20, 50, 100]
LEAVES = [7, 15, 31, 63, 127, 255]
LEAF_ROWS = [5, 10, 20, 50]


@dataclass(frozen=True)
class Booster:
    #: (is_classification, seed) -> an estimator with the library's defaults.
    make: Callable[[bool, int], Any]
    space: dict[str, Any]
    rounds_param: str
    #: (estimator, X, y, X_valid, y_valid) -> the best validation loss and its round count.
    stop: Callable[..., tuple[float, int]]


def _make_xgboost(is_classification: bool, seed: int) -> Any:
    from xgboost import XGBClassifier, XGBRegressor

    kind = XGBClassifier if is_classification else XGBRegressor
    return kind(n_jobs=N_CORES, random_state=seed)


def _stop_xgboost(model: Any, X: Any, y: Any, X_valid: Any, y_valid: Any) -> tuple[float, int]:
    model.set_params(n_estimators=MAX_ROUNDS, early_stopping_rounds=PATIENCE)
    model.fit(X, y, eval_set=[(X_valid, y_valid)], verbose=False)
    return model.best_score, model.best_iteration + 1


def _make_lightgbm(is_classification: bool, seed: int) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMClassifier if is_classification else LGBMRegressor
    return kind(n_jobs=N_CORES, random_state=seed, verbose=-1)


def _stop_lightgbm(model: Any, X: Any, y: Any, X_valid: Any, y_valid: Any) -> tuple[float, int]:
    is_classification = hasattr(model, "predict_proba")
    model.set_params(n_estimators=MAX_ROUNDS, early_stopping_round=PATIENCE)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*eval_set")  # its successor is missing before 4.7
        model.fit(X, y, eval_set=[(X_valid, y_valid)])
    (loss,) = model.best_score_["valid_0"].values()
    return loss if is_classification else loss**0.5, model.best_iteration_


def _make_catboost(is_classification: bool, seed: int) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if is_classification else CatBoostRegressor
    return kind(thread_count=N_CORES, random_seed=seed, verbose=0, allow_writing_files=False)


def _stop_catboost(model: Any, X: Any, y: Any, X_valid: Any, y_valid: Any) -> tuple[float, int]:
    model.set_params(iterations=MAX_ROUNDS, early_stopping_rounds=PATIENCE)
    model.fit(X, y, eval_set=(X_valid, y_valid))
    (loss,) = model.best_score_["validation"].values()
    return loss, model.best_iteration_ + 1


def _make_hist(is_classification: bool, seed: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    kind = HistGradientBoostingClassifier if is_classification else HistGradientBoostingRegressor
    return kind(random_state=seed, early_stopping=False)


def _stop_hist(model: Any, X: Any, y: Any, X_valid: Any, y_valid: Any) -> tuple[float, int]:
    model.set_params(max_iter=MAX_ROUNDS, early_stopping=True, n_iter_no_change=PATIENCE)
    model.fit(X, y, X_val=X_valid, y_val=y_valid)
    loss = -model.validation_score_.max()
    rounds = max(int(np.argmax(model.validation_score_)), 1)
    return loss if hasattr(model, "predict_proba") else (2 * loss) ** 0.5, rounds


BOOSTERS = {
    "xgboost": Booster(
        _make_xgboost,
        {
            "learning_rate": RATES,
            "subsample": SHARES,
            "colsample_bytree": SHARES,
            "min_child_weight": [1, 3, 5, 7],
            "max_depth": [0, *range(3, 16)],
            "reg_alpha": L1,
            "reg_lambda": L2,
        },
        "n_estimators",
        _stop_xgboost,
    ),
    "lightgbm": Booster(
        _make_lightgbm,
        {
            "learning_rate": RATES,
            "subsample": SHARES,
            "subsample_freq": [1],
            "colsample_bytree": SHARES,
            "min_child_samples": LEAF_ROWS,
            "num_leaves": LEAVES,
            "reg_alpha": L1,
            "reg_lambda": L2,
        },
        "n_estimators",
        _stop_lightgbm,
    ),
    "catboost": Booster(
        _make_catboost,
        {"learning_rate": RATES, "rsm": SHARES, "depth": list(range(3, 9)), "l2_leaf_reg": L2[1:]},
        "iterations",
        _stop_catboost,
    ),
    "hist": Booster(
        _make_hist,
        {
            "learning_rate": RATES,
            "max_features": SHARES,
            "min_samples_leaf": LEAF_ROWS,
            "max_leaf_nodes": LEAVES,
            "l2_regularization": L2,
        },
        "max_iter",
        _stop_hist,
    ),
}
