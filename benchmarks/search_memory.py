"""Peak memory beyond the data, of a search and of a blend, against a plain loop over the folds.

python -m benchmarks.search_memory

The plain loop slices each fold's rows and fits the library's estimator, at its defaults, with a
validation set and early stopping. Deeper trees take more, so it is also run with the settings of
the search's winner. Each figure comes from a fresh process. Linux only.
"""

import argparse
import multiprocessing
import re
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from benchmarks.tables import verdict
from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor

#: By the number of folds, the most that a search may take, as a multiple of the plain loop.
TARGETS = {5: 3.0, 10: 5.0}
#: A blend with no n_jobs holds one fold of a Ridge at a time, as the loop does, and predictions.
BLEND_TARGET = 1.5
MODELS = {
    "xgboost": ("xgboost", "XGBRegressor"),
    "lightgbm": ("lightgbm", "LGBMRegressor"),
    "catboost": ("catboost", "CatBoostRegressor"),
    "hist": ("sklearn.ensemble", "HistGradientBoostingRegressor"),
    "ridge": ("sklearn.linear_model", "Ridge"),
}
KINDS = ("float32", "float64", "pandas")
#: Well below --max-rounds, so that folds wait for one another and are all in memory at once.
PATIENCE = 3


def make_table(n_rows: int, kind: str) -> tuple[Any, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, 50), dtype=np.float32 if kind == "float32" else np.float64)
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3:8].sum(axis=1) + rng.normal(size=n_rows)
    return pd.DataFrame(X).add_prefix("x") if kind == "pandas" else X, y


def fit_fold(name: str, make: Any, train: tuple, valid: tuple, n_rounds: int) -> None:
    stopping = {"n_estimators": n_rounds, "early_stopping_rounds": PATIENCE}
    if name == "xgboost":
        make(**stopping).fit(*train, eval_set=[valid], verbose=False)
    elif name == "lightgbm":
        make(**stopping, verbose=-1).fit(*train, eval_set=[valid])
    elif name == "catboost":
        make(**stopping, silent=True, allow_writing_files=False).fit(*train, eval_set=valid)
    elif name == "hist":
        model = make(max_iter=n_rounds, early_stopping=True, n_iter_no_change=PATIENCE)
        model.fit(*train, X_val=valid[0], y_val=valid[1])
    else:
        make().fit(*train).predict(valid[0])


def plain_loop(name: str, make: Any, X: Any, y: Any, cv: KFold, args: argparse.Namespace) -> None:
    rows = getattr(X, "iloc", X)
    for train, valid in islice(cv.split(X), args.loop_folds):
        fit_fold(name, make, (rows[train], y[train]), (rows[valid], y[valid]), args.max_rounds)


def ours(name: str, make: Any, X: Any, y: Any, cv: KFold, args: argparse.Namespace) -> dict:
    """Return the winner's settings."""
    common = {"cv": cv, "n_jobs": args.n_jobs, "random_state": 0}
    if name == "ridge":
        HillClimbRegressor([make(), make(alpha=1e4)], **common).fit(X, y)
        return {}
    limits = {"n_iter": args.n_iter, "max_rounds": args.max_rounds}
    search = EarlyStoppingRandomSearch(make(), early_stopping_rounds=PATIENCE, **limits, **common)
    best = search.fit(X, y).best_params_
    return {k: v for k, v in best.items() if k not in ("n_estimators", "iterations", "max_iter")}


def status_mib(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def forget_peak() -> float:
    """Start the peak afresh, and return the MiB in use."""
    Path("/proc/self/clear_refs").write_text("5")
    return status_mib("VmRSS")


def measure(
    work: Callable[..., Any], settings: dict, case: tuple[str, str, int], args: argparse.Namespace
) -> tuple[float, float, Any]:
    """Return the peak MiB beyond the data and the imports, the CPU seconds, and the outcome."""
    warnings.simplefilter("ignore")
    name, kind, n_folds = case
    module, attribute = MODELS[name]
    make = partial(getattr(import_module(module), attribute), **settings)
    X, y = make_table(args.rows, kind)
    before, start = forget_peak(), time.process_time()
    outcome = work(name, make, X, y, KFold(n_folds, shuffle=True, random_state=0), args)
    return status_mib("VmHWM") - before, time.process_time() - start, outcome


def in_fresh_process(call: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(call, *args).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--folds", nargs="+", type=int, choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--n-iter", type=int, default=5)
    parser.add_argument("--max-rounds", type=int, default=10)
    parser.add_argument("--n-jobs", type=int, help="worker processes are not counted")
    parser.add_argument("--loop-folds", type=int, help="end the plain loops after so many folds")
    args = parser.parse_args()

    print("| model | table | folds | ours | plain loop | ratio | target | winner's loop | CPU s |")
    print("|---" * 9 + "|")
    for case in product(args.models, args.kinds, args.folds):
        name, kind, n_folds = case
        peak, seconds, winner = in_fresh_process(measure, ours, {}, case, args)
        plain, *_ = in_fresh_process(measure, plain_loop, {}, case, args)
        alike, *_ = in_fresh_process(measure, plain_loop, winner, case, args)
        target = BLEND_TARGET if name == "ridge" else TARGETS[n_folds]
        print(
            f"| {name} | {kind} | {n_folds} | {peak:,.0f} MiB | {plain:,.0f} MiB | "
            f"{peak / plain:.1f} | {target}: {verdict(peak <= target * plain)} | "
            f"{alike:,.0f} MiB, ratio {peak / alike:.1f} | {seconds:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
