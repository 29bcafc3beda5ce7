"""A default blend after its fit: one row's prediction, and the time that `summary()` promises.

python -m benchmarks.serving DATA [--tables NAME ...]
"""

import argparse
import time
from functools import wraps

import numpy as np
from sklearn.pipeline import Pipeline

from benchmarks.tables import TABLES, load_raw, verdict
from skclimb import EngineeredFeatures, HillClimbClassifier, HillClimbRegressor, TableEncoder
from skclimb._stand_in import StandIn

MOST_SECONDS = 0.002


def own_models(model):
    """The libraries' estimators in a member: all but our encodings and the wrappers."""
    if isinstance(model, Pipeline):
        return [each for _, step in model.steps for each in own_models(step)]
    if isinstance(model, StandIn):
        return own_models(model.estimator_)
    return [] if isinstance(model, TableEncoder | EngineeredFeatures) else [model]


def one_row(blend, X, n_calls=200):
    """Return the median seconds of a call, and of its part outside the members' own models."""
    inside, method = [], "predict_proba" if hasattr(blend, "classes_") else "predict"

    def timed(function):
        @wraps(function)
        def call(*args, **params):
            start = time.perf_counter()
            answer = function(*args, **params)
            inside[-1] += time.perf_counter() - start
            return answer

        return call

    for model in (each for member in blend.estimators_ for each in own_models(member)):
        name = method if hasattr(model, method) else "transform"
        setattr(model, name, timed(getattr(model, name)))
    totals = []
    for at in range(n_calls):
        row = X.iloc[[at]]
        inside.append(0)
        start = time.perf_counter()
        blend.predict(row)
        totals.append(time.perf_counter() - start)
    return np.median(totals), np.median(np.subtract(totals, inside))


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="the folder that holds tables/")
    parser.add_argument("--tables", nargs="+", default=TABLES, choices=TABLES)
    args = parser.parse_args()
    print("| table | columns | selected | one row, ms | outside, ms | 1,000 rows, ms | summary |")
    for name in args.tables:
        table = load_raw(args.data, name, 0, 2000)
        kind = HillClimbClassifier if table.is_classification else HillClimbRegressor
        blend = kind(cv=3, random_state=0).fit(table.X_train, table.y_train)
        rows = table.X_test.sample(1000, replace=True, random_state=0)
        batch = np.median([seconds(lambda: blend.predict(rows)) for _ in range(5)])  # noqa: B023
        promised = blend.summary()["predict_time"][blend.counts_ != 0].sum()
        total, outside = one_row(blend, rows)
        print(
            f"| {name} | {rows.shape[1]} | {len(blend.estimators_)} | {1000 * total:.1f} | "
            f"{1000 * outside:.1f} | {1000 * batch:.0f} | {1000 * promised:.0f} | "
            f"{verdict(outside <= MOST_SECONDS)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
