"""Search to blend in one fit, against the tuned booster and stacking.

    python -m benchmarks.blend DATA [--tables ...] [--max-rows N] [--log results.jsonl]

With `--log`, each table's figures are appended to a file and the report covers the whole file, so
tables can be run one at a time.
"""

import argparse
import json
import tempfile
import time
import warnings
from pathlib import Path

from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    StackingClassifier,
    StackingRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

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
]


def cheap_members(classify):
    """Models that err differently from boosters, and train in a moment."""

    def scaled(*steps):
        return make_pipeline(SimpleImputer(), StandardScaler(), *steps)

    def linear():
        return LogisticRegression(alpha=0.1, max_iter=300) if classify else RidgeCV()

    forest, neighbours = (
        (ExtraTreesClassifier, KNeighborsClassifier)
        if classify
        else (ExtraTreesRegressor, KNeighborsRegressor)
    )
    return [
        ("linear", scaled(linear())),
        ("kernel", scaled(Nystroem(n_components=300), linear())),
        ("forest", make_pipeline(SimpleImputer(), forest(100, max_features=0.5))),
        ("knn", scaled(neighbours(10, weights="distance"))),
    ]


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
