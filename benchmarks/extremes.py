"""A default blend at four extremes, beside one booster's plain fit.

python -m benchmarks.extremes [--cases rare_class ...]

The rows are generated. Each figure comes from a fresh process. Linux only.
"""

import argparse
import time

import numpy as np
from sklearn.datasets import make_classification
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.search_memory import forget_peak, in_fresh_process, make_table, status_mib
from benchmarks.tables import Table
from skclimb import HillClimbClassifier, HillClimbRegressor

N_TEST = 20_000


def classes(n_rows, n_columns, **options):
    X, y = make_classification(
        n_rows + N_TEST, n_columns, n_informative=10, flip_y=0, random_state=0, **options
    )
    return X.astype(np.float32), y


CASES = {
    "rare_class": lambda: classes(60, 12, n_classes=3, weights=[0.6, 0.35, 0.05], class_sep=2),
    "26_classes": lambda: classes(12_000, 16, n_classes=26, class_sep=2),
    "1000_columns": lambda: classes(5000, 1000),
    "100000_rows": lambda: make_table(100_000 + N_TEST, "float32"),
    "million_rows": lambda: make_table(1_000_000 + N_TEST, "float32"),
}


def measure(case, method):
    X, y = CASES[case]()
    table = Table(case, X[:-N_TEST], y[:-N_TEST], X[-N_TEST:], y[-N_TEST:])
    if method == "blend":
        model = (HillClimbRegressor, HillClimbClassifier)[table.is_classification](random_state=0)
    else:
        model = (XGBRegressor, XGBClassifier)[table.is_classification]()
    before, start = forget_peak(), time.perf_counter()
    model.fit(table.X_train, table.y_train)
    seconds, peak = time.perf_counter() - start, status_mib("VmHWM") - before
    loss = table.test_loss(model)
    print(f"{case:13} {method:8} {seconds:7.1f} s {peak:7,.0f} MiB, loss {loss:.4f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", nargs="+", default=list(CASES), choices=CASES)
    for case in parser.parse_args().cases:
        for method in ("booster", "blend"):
            in_fresh_process(measure, case, method)


if __name__ == "__main__":
    main()
