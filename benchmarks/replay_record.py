"""Record XGBoost searches, every candidate in full and as the race screens it, for `replay`.

python -m benchmarks.replay_record DATA RECORDINGS --tables spam abalone --max-rows 4000
"""

import argparse
import pickle
import time
from pathlib import Path
from typing import Any

import numpy as np
import xgboost
from sklearn.model_selection import ParameterSampler

from benchmarks.reference import SPACE
from benchmarks.search_boosters import MAX_ROUNDS, PATIENCE, xgboost_task
from benchmarks.search_methods import N_CANDIDATES
from benchmarks.tables import TABLES, Table, load
from skclimb._boosters.adapter import COARSE_BINS
from skclimb._search.screening import RANDOM

MOST_TEST_ROWS = 3000


def train(
    params: dict[str, Any], folds: list[Any], patience: int, test: Any = None
) -> dict[str, Any]:
    """Boost the folds together. Keep curves, leaves, CPU time and, given `test`, predictions."""
    start = time.process_time()
    runs = [(xgboost.Booster(params, fold), *fold) for fold in folds]
    sign = 1 if params.get("eval_metric") == "auc" else -1
    values: list[list[float]] = []
    best = 0
    while len(values) < min(best + 1 + patience, MAX_ROUNDS):
        for booster, rows, _ in runs:
            booster.update(rows, len(values))
        reports = [booster.eval(valid) for booster, _, valid in runs]
        values.append([sign * float(report.rsplit(":", 1)[1]) for report in reports])
        if sum(values[-1]) > sum(values[best]):
            best = len(values) - 1
    run = {"cpu": time.process_time() - start, "curves": np.transpose(values), "n": best + 1}
    leaves = [[tree.count("leaf=") for tree in booster.get_dump()] for booster, _, _ in runs]
    run["leaves"] = np.reshape(leaves, (len(runs), len(values), -1)).sum(axis=2)
    if test is not None:
        trees = {"iteration_range": (0, best + 1)}
        run["oof"] = [booster.predict(valid, **trees) for booster, _, valid in runs]
        run["test"] = np.array([booster.predict(test, **trees) for booster, _, _ in runs])
    return run


def record(table: Table, seed: int, fixed_rate: float | None, auc: bool) -> dict[str, Any]:
    X, y = table.X_train, table.y_train
    splits = list(table.folds(seed).split(X, y))
    valid = [xgboost.DMatrix(X[rows], y[rows]) for _, rows in splits]
    fine, coarse = (
        [
            (xgboost.QuantileDMatrix(X[rows], y[rows], max_bin=bins), matrix)
            for (rows, _), matrix in zip(splits, valid, strict=True)
        ]
        for bins in (256, COARSE_BINS)
    )
    test = xgboost.DMatrix(table.X_test[:MOST_TEST_ROWS])
    common = xgboost_task(table) | {"nthread": 1, "seed": seed, "seed_per_iteration": True}
    common |= {"eval_metric": "auc"} if auc else {}
    candidates = []
    for sampled in ParameterSampler(SPACE, N_CANDIDATES, random_state=seed):
        rate = fixed_rate or sampled["learning_rate"]
        params = common | sampled | {"learning_rate": rate}
        screened = params | {"learning_rate": RANDOM.rate, "max_bin": COARSE_BINS}
        candidates.append(
            {
                "rate": rate,
                "full": train(params, fine, PATIENCE, test),
                "screening": [train(screened, [fold], RANDOM.patience) for fold in coarse],
            }
        )
    return {
        "scoring": "roc_auc" if auc else table.scoring,
        "y_oof": np.concatenate([y[rows] for _, rows in splits]),
        "y_test": table.y_test[:MOST_TEST_ROWS],
        "candidates": candidates,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="the folder that holds tables/")
    parser.add_argument("recordings", type=Path, help="the folder to write to")
    parser.add_argument("--tables", nargs="+", default=TABLES, choices=TABLES)
    parser.add_argument("--max-rows", type=int, default=16_000)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--fixed-rate", type=float)
    parser.add_argument("--auc", action="store_true", help="stop and score on AUC (binary tables)")
    args = parser.parse_args()

    args.recordings.mkdir(parents=True, exist_ok=True)
    variant = "auc" if args.auc else "fixed" if args.fixed_rate else "wide"
    for name in args.tables:
        table = load(args.data, name, args.seed, args.max_rows)
        path = args.recordings / f"{name}-{len(table.y_train)}-{args.seed}-{variant}.pkl"
        path.write_bytes(pickle.dumps(record(table, args.seed, args.fixed_rate, args.auc)))
        print(path, flush=True)


if __name__ == "__main__":
    main()
