"""The tuners compared. Each takes a `Problem` and returns a model refitted on all training rows."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import HalvingRandomSearchCV

from benchmarks.search_boosters import BOOSTERS, MAX_ROUNDS, N_CORES, PATIENCE, Booster
from benchmarks.tables import Table
from skclimb import EarlyStoppingRandomSearch

N_CANDIDATES = 40


@dataclass
class Problem:
    """One table, seed and library. `ours` runs first and notes what two of its peers need."""

    table: Table
    seed: int
    booster: Booster = BOOSTERS["xgboost"]
    candidates: list[dict[str, Any]] | None = None
    our_seconds: float | None = None

    def estimator(self, **params: Any) -> Any:
        return self.booster.make(self.table.is_classification, self.seed).set_params(**params)

    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return list(self.table.folds(self.seed).split(self.table.X_train, self.table.y_train))

    def fit(self, model: Any) -> Any:
        return model.fit(self.table.X_train, self.table.y_train)

    def search(self, space: dict[str, Any] | None, **options: Any) -> EarlyStoppingRandomSearch:
        return self.fit(
            EarlyStoppingRandomSearch(
                self.estimator(),
                space,
                n_iter=N_CANDIDATES,
                scoring=self.table.scoring,
                cv=self.table.folds(self.seed),
                n_jobs=N_CORES,
                random_state=self.seed,
                **options,
            )
        )


def ours(problem: Problem) -> Any:
    start = time.perf_counter()
    search = problem.search(problem.booster.space)
    problem.our_seconds = time.perf_counter() - start
    problem.candidates = search.cv_results_["params"]
    return search


def no_race(problem: Problem) -> Any:
    return problem.search(problem.booster.space, race=False)


def built_in_space(problem: Problem) -> Any:
    return problem.search(None)


def library_defaults(problem: Problem) -> Any:
    return problem.fit(problem.estimator())


def plain_loop(problem: Problem) -> Any:
    """Early-stop each of our candidates on each fold, then refit the best."""
    X, y = problem.table.X_train, problem.table.y_train
    splits = problem.splits()
    results = []
    for params in problem.candidates:
        stops = [
            problem.booster.stop(problem.estimator(**params), X[a], y[a], X[b], y[b])
            for a, b in splits
        ]
        results.append(np.mean(stops, axis=0))
    best = int(np.argmin([loss for loss, _ in results]))
    rounds = {problem.booster.rounds_param: round(results[best][1])}
    return problem.fit(problem.estimator(**problem.candidates[best], **rounds))


def optuna_median(problem: Problem) -> Any:
    import optuna

    return _optuna(problem, optuna.pruners.MedianPruner(n_warmup_steps=10))


def optuna_hyperband(problem: Problem) -> Any:
    import optuna

    return _optuna(problem, optuna.pruners.HyperbandPruner(min_resource=10, max_resource=1000))


def xgboost_task(table: Table) -> dict[str, Any]:
    """The objective, for XGBoost's native interface."""
    if not table.is_classification:
        return {"objective": "reg:squarederror"}
    n_classes = len(np.unique(table.y_train))
    many = {"objective": "multi:softprob", "num_class": n_classes}
    return many if n_classes > 2 else {"objective": "binary:logistic"}


def _optuna(problem: Problem, pruner: Any) -> Any:
    """TPE over `xgboost.cv`, which reports the folds' mean to the pruner after every round."""
    import optuna

    class Prune(xgboost.callback.TrainingCallback):
        def __init__(self, trial: optuna.Trial) -> None:
            self.trial = trial

        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            (history,) = evals_log["test"].values()
            self.trial.report(history[-1][0], epoch)
            if self.trial.should_prune():
                raise optuna.TrialPruned
            return False

    table = problem.table
    matrix = xgboost.DMatrix(table.X_train, table.y_train)
    splits = problem.splits()
    task = xgboost_task(table)

    def objective(trial: optuna.Trial) -> float:
        params = {}
        for name, values in problem.booster.space.items():
            if isinstance(values, list):
                # By position, so that TPE knows which values are neighbours.
                params[name] = values[trial.suggest_int(name, 0, len(values) - 1)]
            else:
                params[name] = trial.suggest_float(name, *values.support())
        history = xgboost.cv(
            {**task, **params, "nthread": N_CORES, "seed": problem.seed},
            matrix,
            MAX_ROUNDS,
            folds=splits,
            early_stopping_rounds=PATIENCE,
            callbacks=[Prune(trial)],
        )
        trial.set_user_attr("params", params | {"n_estimators": len(history)})
        return float(history.filter(regex="test-.*-mean").iloc[-1, 0])

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        # Hyperband draws a trial's bracket from the study's name.
        study_name=f"seed {problem.seed}",
        sampler=optuna.samplers.TPESampler(seed=problem.seed),
        pruner=pruner,
    )
    study.optimize(objective, n_trials=N_CANDIDATES)
    return problem.fit(problem.estimator(**study.best_trial.user_attrs["params"]))


def halving(problem: Problem) -> Any:
    """Successive halving on rounds: 40 candidates get 20, then 14 get 60, 5 get 180, 2 get 540."""
    return problem.fit(
        HalvingRandomSearchCV(
            problem.estimator(),
            problem.booster.space,
            n_candidates=N_CANDIDATES,
            resource="n_estimators",
            min_resources=20,
            max_resources=540,
            scoring=problem.table.scoring,
            cv=problem.table.folds(problem.seed),
            return_train_score=False,
            random_state=problem.seed,
        )
    )


def flaml(problem: Problem) -> Any:
    """FLAML tuning XGBoost in its own space, for twice the time that we took."""
    from flaml import AutoML

    table = problem.table
    model = AutoML()
    model.fit(
        table.X_train,
        table.y_train,
        task="classification" if table.is_classification else "regression",
        metric="log_loss" if table.is_classification else "rmse",
        estimator_list=["xgboost"],
        time_budget=2 * problem.our_seconds,
        n_splits=3,
        n_jobs=N_CORES,
        seed=problem.seed,
        verbose=0,
    )
    return model


METHODS: dict[str, Callable[[Problem], Any]] = {
    method.__name__: method
    for method in (
        ours,
        plain_loop,
        optuna_median,
        optuna_hyperband,
        halving,
        flaml,
        no_race,
        built_in_space,
        library_defaults,
    )
}
