"""The tuners compared. Each takes a `Problem` and returns a model refitted on all training rows."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import optuna
from threadpoolctl import threadpool_limits

from benchmarks.search_boosters import FOLDS, MOST_TRIAL_ROUNDS, estimator
from benchmarks.tables import Table
from skclimb import EarlyStoppingRandomSearch

N_CANDIDATES = 40
#: Asking the pruner after every round would cost Optuna more time than it saves.
ROUNDS_A_REPORT = 5


@dataclass(frozen=True)
class Problem:
    table: Table
    seed: int
    library: str = "xgboost"
    n_folds: int = 5
    n_cores: int = 1
    #: None for the built-in one.
    space: dict[str, Any] | None = None

    def estimator(self) -> Any:
        return estimator(self.library, self.table, self.seed)

    def measure(self, method: str) -> dict[str, float]:
        """Return a method's wall time, refit included, and its model's test loss and rounds."""
        self.estimator()  # imports the library before the clock starts
        with threadpool_limits(self.n_cores):
            start = time.perf_counter()
            model = METHODS[method](self)
            seconds = time.perf_counter() - start
        params = getattr(model, "best_estimator_", model).get_params()
        rounds = params[FOLDS[self.library].rounds_param]
        return {"seconds": seconds, "loss": self.table.test_loss(model), "rounds": rounds}


def ours(problem: Problem) -> Any:
    table = problem.table
    return EarlyStoppingRandomSearch(
        problem.estimator(),
        problem.space,
        scoring=table.scoring,
        cv=table.folds(problem.seed, problem.n_folds),
        n_jobs=problem.n_cores,
        random_state=problem.seed,
    ).fit(table.X_train, table.y_train)


def optuna_median(problem: Problem) -> Any:
    warm_up = 10 if FOLDS[problem.library].steps_are_rounds else 0
    return _optuna(problem, optuna.pruners.MedianPruner(n_warmup_steps=warm_up))


def optuna_hyperband(problem: Problem) -> Any:
    least, most = (
        (10, MOST_TRIAL_ROUNDS) if FOLDS[problem.library].steps_are_rounds else (1, problem.n_folds)
    )
    return _optuna(problem, optuna.pruners.HyperbandPruner(least, most))


def _optuna(problem: Problem, pruner: Any) -> Any:
    table, model = problem.table, problem.estimator()
    splits = list(table.folds(problem.seed, problem.n_folds).split(table.X_train, table.y_train))
    folds = FOLDS[problem.library](table, splits, problem.seed, problem.n_cores)
    space = problem.space or _built_in_space(model, table, len(splits[-1][0]))
    interval = ROUNDS_A_REPORT if folds.steps_are_rounds else 1

    def objective(trial: optuna.Trial) -> float:
        def report(step: int, loss: float) -> None:
            if step % interval == 0:
                trial.report(loss, step)
                if trial.should_prune():
                    raise optuna.TrialPruned

        params = {name: _suggest(trial, name, values) for name, values in space.items()}
        loss, rounds = folds.cross_validate(params, report)
        trial.set_user_attr("params", params | {folds.rounds_param: rounds})
        return loss

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        # Hyperband draws a trial's bracket from the study's name.
        study_name=f"seed {problem.seed}",
        sampler=optuna.samplers.TPESampler(seed=problem.seed),
        pruner=pruner,
    )
    study.optimize(objective, n_trials=N_CANDIDATES)
    model.set_params(**study.best_trial.user_attrs["params"])
    threads = {"catboost": "thread_count", "hist": None}.get(problem.library, "n_jobs")
    model.set_params(**{threads: problem.n_cores} if threads else {})
    return model.fit(table.X_train, table.y_train)


def _built_in_space(model: Any, table: Table, n_rows: int) -> dict[str, Any]:
    # Imported here, so that `ours` can be measured with an older release too.
    from skclimb._boosters import find_adapter
    from skclimb._boosters.spaces import Shape

    return find_adapter(model).default_space(model, Shape(n_rows, bool(table.categorical)))


def _suggest(trial: optuna.Trial, name: str, values: Any) -> Any:
    if isinstance(values, list):
        # By position, so that TPE knows which values are neighbours.
        return values[trial.suggest_int(name, 0, len(values) - 1)]
    return trial.suggest_float(name, *values.support(), log=values.dist.name == "loguniform")


METHODS: dict[str, Callable[[Problem], Any]] = {
    method.__name__: method for method in (ours, optuna_median, optuna_hyperband)
}
