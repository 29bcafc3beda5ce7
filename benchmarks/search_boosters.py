"""Each library's estimator for a table, and its cross-validation as an expert would write it.

The cross-validations use the libraries' native interfaces, on fold matrices that are built once.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.tables import Table

PATIENCE = 20
MAX_ROUNDS = 10_000
#: Without a limit, a slow trial on a table of many classes improves by a hair for ten minutes.
MOST_TRIAL_ROUNDS = 1000

#: Takes a step and the loss there, and raises to prune.
Report = Callable[[int, float], None]


def estimator(library: str, table: Table, seed: int) -> Any:
    """The library's defaults, with the table's categories as categories."""
    if library == "xgboost":
        from xgboost import XGBClassifier, XGBRegressor

        kinds, params = (XGBRegressor, XGBClassifier), {"enable_categorical": True}
    elif library == "lightgbm":
        from lightgbm import LGBMClassifier, LGBMRegressor

        kinds, params = (LGBMRegressor, LGBMClassifier), {"verbose": -1}
    elif library == "catboost":
        from catboost import CatBoostClassifier, CatBoostRegressor

        kinds = CatBoostRegressor, CatBoostClassifier
        # Unless set, the complexity falls to 1 in a refit of few rounds.
        params = {"verbose": 0, "allow_writing_files": False, "max_ctr_complexity": 4}
        params["cat_features"] = list(table.categorical) or None
    else:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        kinds = HistGradientBoostingRegressor, HistGradientBoostingClassifier
        params = {"early_stopping": False}
    return kinds[table.is_classification](random_state=seed, **params)


def xgboost_task(table: Table) -> dict[str, Any]:
    """The objective, for XGBoost's native interface."""
    if not table.is_classification:
        return {"objective": "reg:squarederror"}
    many = {"objective": "multi:softprob", "num_class": table.n_classes}
    return many if table.n_classes > 2 else {"objective": "binary:logistic"}


def _stop_together(step: Callable[[int], list[float]], report: Report) -> tuple[float, int]:
    """Boost all folds a round at a time, and return the best mean loss and its round count."""
    best_loss, best_rounds = np.inf, 0
    for rounds in range(1, MOST_TRIAL_ROUNDS + 1):
        losses = step(rounds - 1)
        if (loss := sum(losses) / len(losses)) < best_loss:
            best_loss, best_rounds = loss, rounds
        if rounds - best_rounds >= PATIENCE:
            break
        report(rounds, loss)
    return best_loss, best_rounds


class XGBoostFolds:
    rounds_param = "n_estimators"
    steps_are_rounds = True

    def __init__(self, table: Table, splits: list[Any], seed: int, n_cores: int) -> None:
        import xgboost

        self._common = xgboost_task(table) | {"seed": seed, "nthread": n_cores}
        options = {"enable_categorical": True, "nthread": n_cores}
        self._folds = [
            (
                xgboost.QuantileDMatrix(*table.rows(a), **options),
                xgboost.DMatrix(*table.rows(b), **options),
            )
            for a, b in splits
        ]

    def cross_validate(self, params: dict[str, Any], report: Report) -> tuple[float, int]:
        import xgboost

        runs = [(xgboost.Booster(self._common | params, fold), *fold) for fold in self._folds]

        def step(at: int) -> list[float]:
            for booster, train, _ in runs:
                booster.update(train, at)
            return [float(booster.eval(valid).rpartition(":")[2]) for booster, _, valid in runs]

        return _stop_together(step, report)


class LightGBMFolds:
    rounds_param = "n_estimators"
    steps_are_rounds = True

    def __init__(self, table: Table, splits: list[Any], seed: int, n_cores: int) -> None:
        import lightgbm

        task: dict[str, Any] = {"objective": "regression", "metric": "rmse"}
        if table.is_classification:
            many = {"objective": "multiclass", "num_class": table.n_classes}
            task = many if table.n_classes > 2 else {"objective": "binary"}
        self._common = task | {"seed": seed, "num_threads": n_cores, "verbose": -1}
        self._common |= {"feature_pre_filter": False, "force_col_wise": True}
        self._folds = []
        for a, b in splits:
            train = lightgbm.Dataset(*table.rows(a), params=self._common).construct()
            self._folds.append((train, train.create_valid(*table.rows(b), params=self._common)))

    def cross_validate(self, params: dict[str, Any], report: Report) -> tuple[float, int]:
        import lightgbm

        boosters = [
            lightgbm.Booster(self._common | params, train).add_valid(valid, "valid")
            for train, valid in self._folds
        ]

        def step(_: int) -> list[float]:
            for booster in boosters:
                booster.update()
            return [booster.eval_valid()[0][2] for booster in boosters]

        return _stop_together(step, report)


class CatBoostFolds:
    """CatBoost cannot be stepped: its folds train in turn, and the first reports its rounds."""

    rounds_param = "iterations"
    steps_are_rounds = True

    def __init__(self, table: Table, splits: list[Any], seed: int, n_cores: int) -> None:
        from catboost import Pool

        self._make = lambda: estimator("catboost", table, seed).set_params(thread_count=n_cores)
        self._folds = [
            [Pool(*table.rows(rows), cat_features=list(table.categorical)) for rows in split]
            for split in splits
        ]
        if not table.categorical:
            for train, _ in self._folds:
                train.quantize()

    def cross_validate(self, params: dict[str, Any], report: Report) -> tuple[float, int]:
        raised: list[Exception] = []

        class Reporter:
            def after_iteration(self, info: Any) -> bool:
                (losses,) = info.metrics["validation"].values()
                try:
                    report(info.iteration, losses[-1])
                except Exception as pruned:  # CatBoost would turn it into an error of its own
                    raised.append(pruned)
                return not raised

        stops = []
        for train, valid in self._folds:
            model = self._make().set_params(
                **params, iterations=MOST_TRIAL_ROUNDS, od_wait=PATIENCE
            )
            model.fit(train, eval_set=valid, callbacks=None if stops else [Reporter()])
            if raised:
                raise raised[0]
            stops.append((*model.best_score_["validation"].values(), model.best_iteration_ + 1))
        loss, rounds = np.mean(stops, axis=0)
        return loss, round(rounds)


class HistFolds:
    """HistGradientBoosting reports no rounds and takes no bins: it is pruned between folds."""

    rounds_param = "max_iter"
    steps_are_rounds = False

    def __init__(self, table: Table, splits: list[Any], seed: int, n_cores: int) -> None:
        self._make = lambda: estimator("hist", table, seed)
        self._folds = [(table.rows(a), table.rows(b)) for a, b in splits]

    def cross_validate(self, params: dict[str, Any], report: Report) -> tuple[float, int]:
        stopping = {
            "max_iter": MOST_TRIAL_ROUNDS,
            "early_stopping": True,
            "n_iter_no_change": PATIENCE,
        }
        stops = []
        for train, (X, y) in self._folds:
            model = self._make().set_params(**params, **stopping).fit(*train, X_val=X, y_val=y)
            stops.append((-model.validation_score_.max(), max(model.validation_score_.argmax(), 1)))
            loss, rounds = np.mean(stops, axis=0)
            if len(stops) < len(self._folds):
                report(len(stops), loss)
        return loss, round(rounds)


FOLDS = {
    "xgboost": XGBoostFolds,
    "lightgbm": LightGBMFolds,
    "catboost": CatBoostFolds,
    "hist": HistFolds,
}
