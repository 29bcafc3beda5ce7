"""Search to blend in one fit, against the tuned booster, stacking, FLAML and AutoGluon.

    python -m benchmarks.blend DATA [--tables ...] [--max-rows N] [--log results.jsonl]

Needs `flaml[automl]` and `autogluon.tabular`. With `--log`, each table's figures are appended to
a file and the report covers the whole file, so tables can be run one at a time.
"""

import argparse
import json
import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor
from flaml import AutoML
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import StackingClassifier, StackingRegressor
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.recipe import cheap_members, recipe
from benchmarks.tables import TABLES, geometric_mean, load, verdict
from skclimb import EarlyStoppingRandomSearch, HillClimbClassifier, HillClimbRegressor

CORES = 2
#: (method, peer, quantity, the greatest ratio that meets the target)
COMPARISONS = [
    ("blend", "booster", "loss", 0.99),
    ("blend", "stacking", "loss", 1.0),
    ("blend", "stacking", "seconds", 0.5),
    ("warm", "cold", "seconds", 0.1),
    ("cold", "blend", "seconds", None),
    ("folds", "blend", "loss", None),
    ("folds", "blend", "seconds", None),
    ("fixed blend", "fixed stacking", "loss", None),
    ("fixed blend", "fixed stacking", "seconds", None),
    ("recipe", "flaml", "loss", 1.0),
    ("recipe", "flaml", "seconds", None),
    ("recipe", "autogluon", "loss", None),
    ("recipe", "autogluon", "seconds", None),
]


def as_frame(X):
    return pd.DataFrame(X).add_prefix("x")


class Flaml:
    def __init__(self, table, seconds, seed):
        self.automl = AutoML(
            task="classification" if table.is_classification else "regression",
            metric="log_loss" if table.is_classification else "rmse",
            time_budget=seconds,
            n_jobs=CORES,
            seed=seed,
            verbose=0,
        )

    def fit(self, X, y):
        self.automl.fit(as_frame(X), pd.Series(y))

    def predict(self, X):
        return self.automl.predict(as_frame(X))

    def predict_proba(self, X):
        return self.automl.predict_proba(as_frame(X))


class AutoGluonTrees:
    def __init__(self, table, seconds, folder):
        self.seconds = seconds
        kind = "binary" if table.y_train.max() == 1 else "multiclass"
        self.predictor = TabularPredictor(
            "target",
            problem_type=kind if table.is_classification else "regression",
            eval_metric="log_loss" if table.is_classification else "rmse",
            path=folder,
            verbosity=0,
        )

    def fit(self, X, y):
        # Bagged like ours, in this process: starting Ray would eat a budget this short.
        trees = {"GBM": [{"extra_trees": True}, {}], "XGB": {}, "CAT": {}, "RF": {}, "XT": {}}
        self.predictor.fit(
            as_frame(X).assign(target=y),
            hyperparameters=trees,
            time_limit=self.seconds,
            num_cpus=CORES,
            num_bag_folds=3,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )

    def predict(self, X):
        return self.predictor.predict(as_frame(X)).to_numpy()

    def predict_proba(self, X):
        return self.predictor.predict_proba(as_frame(X)).to_numpy()


def measure(table, seed, folder):
    figures = {}

    def run(name, model):
        start = time.perf_counter()
        model.fit(table.X_train, table.y_train)
        seconds = time.perf_counter() - start
        figures[name] = {"seconds": seconds, "loss": table.test_loss(model)}
        return model

    classify = table.is_classification
    blender, stacker, booster = (
        (HillClimbClassifier, StackingClassifier, XGBClassifier)
        if classify
        else (HillClimbRegressor, StackingRegressor, XGBRegressor)
    )
    shared = {"cv": table.folds(seed), "n_jobs": CORES}
    search = EarlyStoppingRandomSearch(
        booster(), scoring=table.scoring, random_state=seed, **shared
    )
    cheap = cheap_members(classify)
    blend = blender([("xgb", search), *cheap], random_state=seed, **shared)

    tuned = run("booster", clone(search)).best_estimator_
    run("blend", clone(blend))
    run("folds", clone(blend).set_params(predict_with="folds"))
    run("cold", clone(blend).set_params(memory=f"{folder}/memory"))
    run("warm", clone(blend).set_params(memory=f"{folder}/memory"))
    # Stacking runs its members side by side, so each gets one core.
    run("stacking", stacker([("xgb", clone(search).set_params(n_jobs=1)), *cheap], **shared))
    fixed = [("xgb", clone(tuned)), *cheap]
    run("fixed blend", blender(fixed, random_state=seed, **shared))
    run("fixed stacking", stacker(fixed, **shared))
    run("recipe", blender(recipe(classify), random_state=seed, **shared))
    seconds = figures["recipe"]["seconds"]
    run("flaml", Flaml(table, 2 * seconds, seed))
    run("autogluon", AutoGluonTrees(table, seconds, f"{folder}/autogluon"))
    return figures


def report(rows):
    methods = list(rows[0]["figures"])
    print("| table | " + " | ".join(methods) + " |\n" + "|---" * (len(methods) + 1) + "|")
    for row in rows:
        cells = (f"{each['loss']:.5g}, {each['seconds']:.2f} s" for each in row["figures"].values())
        print(f"| {row['table']} | " + " | ".join(cells) + " |")
    for method, peer, quantity, target in COMPARISONS:
        ratios = [row["figures"][method][quantity] / row["figures"][peer][quantity] for row in rows]
        mean = geometric_mean(ratios)
        judged = "" if target is None else f"; target {target}: {verdict(mean <= target)}"
        print(
            f"{method} / {peer}, {quantity}: {mean:.3f} "
            f"({min(ratios):.3f} to {max(ratios):.3f}){judged}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--tables", nargs="*", default=TABLES)
    parser.add_argument("--max-rows", type=int, default=16_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--log", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    # The worker processes serve every method, so none of them pays for their start.
    warm_up = [DummyRegressor(), XGBRegressor(n_estimators=1, n_jobs=1)]
    StackingRegressor(list(zip("ab", warm_up, strict=True)), cv=2, n_jobs=CORES).fit(
        [[0], [1]] * 4, range(8)
    )
    HillClimbRegressor(warm_up, n_jobs=CORES).fit([[0], [1]] * 4, range(8))
    rows = []
    for name in args.tables:
        with tempfile.TemporaryDirectory() as folder:
            figures = measure(load(args.data, name, args.seed, args.max_rows), args.seed, folder)
        rows.append({"table": name, "figures": figures})
        if args.log:
            with args.log.open("a") as file:
                print(json.dumps(rows[-1]), file=file)
    report(list(map(json.loads, args.log.read_text().splitlines())) if args.log else rows)


if __name__ == "__main__":
    main()
