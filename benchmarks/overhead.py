"""skclimb's own time at every public entry point, at a usual size and at ten times it.

python -m benchmarks.overhead
"""

import io
import pickle
import subprocess
import sys
import time
import timeit
import warnings

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from benchmarks.tables import verdict
from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor, plot

FIT_SHARE, ONE_ROW_SECONDS = 0.05, 1e-3


def seconds(function, repeat=1):
    return min(timeit.repeat(function, number=1, repeat=repeat))


def import_seconds(modules):
    return seconds(lambda: subprocess.run([sys.executable, "-c", f"import {modules}"]), 3)


def draw(display, *args):
    figure = Figure()
    display.from_estimator(*args, ax=figure.subplots())
    figure.savefig(io.BytesIO())


def timed_fit(model, X, y):
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start


def measure(n_rows):
    X, y = make_friedman1(n_rows, n_features=20, noise=1.0, random_state=0)
    X = pd.DataFrame(X).add_prefix("x")
    members = [
        XGBRegressor(max_depth=4, n_jobs=1),
        make_pipeline(StandardScaler(), Ridge()),
        ExtraTreesRegressor(20, max_depth=10, max_features=0.5, max_samples=3000, bootstrap=True),
    ]
    blend = HillClimbRegressor(members, n_jobs=1, random_state=0)
    blend.fit(X[:200], y[:200])  # loads what is imported late

    def by_hand():
        for member in members:
            cross_val_predict(member, X, y)
        for member in blend.estimators_:
            clone(member).fit(X, y)

    ours, theirs = np.min([(timed_fit(blend, X, y), seconds(by_hand)) for _ in range(2)], axis=0)
    share = ours / theirs - 1
    print(f"\n{n_rows:,} rows, {len(blend.estimators_)} members selected")
    print(
        f"blend fit {ours:.2f} s, by hand {theirs:.2f} s: {share:+.1%} {verdict(share < FIT_SHARE)}"
    )

    search = EarlyStoppingRandomSearch(XGBRegressor(), n_iter=10, cv=3, n_jobs=1, random_state=0)
    print(f"search fit {timed_fit(search.set_params(max_rounds=300), X, y):.2f} s")

    million = X.sample(1_000_000, replace=True, random_state=0)
    for name, model, parts in [
        ("blend", blend, blend.estimators_),
        ("search", search, [search.best_estimator_]),
    ]:
        for rows, repeat in [(X[:1], 300), (million, 1)]:
            calls = [
                model.predict,
                lambda rows, parts=parts: [each.predict(rows) for each in parts],
            ]
            times = [[seconds(lambda c=c, r=rows: c(r)) for c in calls] for _ in range(repeat)]
            ours, theirs = np.median(times, axis=0)
            judged = verdict(ours - theirs < ONE_ROW_SECONDS) if len(rows) == 1 else ""
            print(
                f"{name} predict, {len(rows):,} rows: {ours * 1e3:.2f} ms, "
                f"its models {theirs * 1e3:.2f} ms {judged}"
            )
        sizes = [len(pickle.dumps(each)) / 1e6 for each in (model, parts)]
        print(f"{name} pickle {sizes[0]:.2f} MB, its models {sizes[1]:.2f} MB")

    for name, function in {
        "transform": lambda: blend.transform(X),
        "summary": lambda: repr(blend.summary()),
        "RaceDisplay": lambda: draw(plot.RaceDisplay, search),
        "ClimbDisplay": lambda: draw(plot.ClimbDisplay, blend),
        "WeightsDisplay": lambda: draw(plot.WeightsDisplay, blend),
        "ErrorCorrelationDisplay": lambda: draw(plot.ErrorCorrelationDisplay, blend, y),
        "ParameterDisplay": lambda: draw(plot.ParameterDisplay, search),
    }.items():
        print(f"{name} {seconds(function, 2) * 1e3:.1f} ms")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)  # the search's rounds are capped
    print(
        f"import skclimb {import_seconds('skclimb'):.2f} s, "
        f"import sklearn.ensemble {import_seconds('sklearn.ensemble'):.2f} s"
    )
    for size in (10_000, 100_000):
        measure(size)
