"""A default blend on the raw tables, against AutoGluon and FLAML, on one core each.

    python -m benchmarks.automl DATA                          # against the peers' stored losses
    python -m benchmarks.automl DATA --peers PYTHON --store   # both sides, and their times
    python -m benchmarks.automl DATA --peers PYTHON --methods ours_unlimited autogluon_default

PYTHON is the interpreter of an environment with the peers. Needs pandas, and Linux to pin cores.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import product
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error

from benchmarks import automl_fit
from benchmarks.automl_fit import OURS, PEERS
from benchmarks.tables import TABLES, TUNING_TABLES, geometric_mean, load_raw, verdict

MAX_ROWS = 12_000
STORED = Path(__file__).with_name("automl_runs.csv")
KEY = ["table", "seed", "method"]
#: (method, peer, quantity, the greatest mean ratio that meets the target, and any one table's)
TARGETS = [
    ("ours", "autogluon_best", "loss", 0.99, 1.02),
    ("ours", "autogluon_default", "loss", 0.99, None),
    ("ours", "flaml", "loss", 0.99, None),
    ("ours_required", "ours", "loss", 1.01, None),
    ("ours_unlimited", "autogluon_default", "loss", 0.99, None),
    ("ours_unlimited", "autogluon_default", "seconds", 1 / 3, None),
]


def fit_apart(python, table, method, seed):
    """Return a method's seconds and its predictions, from a process that `python` starts."""
    with tempfile.TemporaryDirectory() as folder:
        table.X_train.to_csv(f"{folder}/train.csv", index=False)
        table.X_test.to_csv(f"{folder}/test.csv", index=False)
        np.save(f"{folder}/y.npy", table.y_train)
        command = [*python, automl_fit.__file__, method, folder, str(seed)]
        if (ended := subprocess.run(command, capture_output=True)).returncode:
            raise RuntimeError(f"{method} failed on {table.name}:\n{ended.stderr.decode()[-3000:]}")
        return json.loads(Path(folder, "result.json").read_text())


def run(args, free_cores, name, seed, method):
    table, core = load_raw(args.data, name, seed, MAX_ROWS), free_cores.get()
    python = ["taskset", "-c", str(core), args.peers if method in PEERS else sys.executable]
    try:
        seconds, predictions = fit_apart(python, table, method, seed)
    finally:
        free_cores.put(core)
    metric = log_loss if table.is_classification else root_mean_squared_error
    loss = metric(table.y_test, predictions)
    print(f"{name:15} {seed} {method:18} {seconds:6.1f} s {loss:.6g}", flush=True)
    return {"table": name, "seed": seed, "method": method, "loss": loss, "seconds": seconds}


def store(runs):
    runs = pd.concat([pd.read_csv(STORED), runs]).drop_duplicates(KEY, keep="last")
    runs.sort_values(KEY).to_csv(STORED, index=False, float_format="%.6g")


def report(runs):
    for method, peer, quantity, most, most_of_one in TARGETS:
        values = runs.pivot(index=["table", "seed"], columns="method", values=quantity)
        values = values.reindex(columns=[method, peer]).astype(float)
        ratios = (values[method] / values[peer]).dropna().groupby("table").agg(geometric_mean)
        if ratios.empty:
            continue
        print(f"\n{method} / {peer}, {quantity}")
        tuning = ratios.index.isin(TUNING_TABLES)
        for name, half in {"tuning half": ratios[tuning], "other half": ratios[~tuning]}.items():
            if not half.empty:
                each = ", ".join(f"{table} {ratio:.3f}" for table, ratio in half.items())
                print(f"  {name} {geometric_mean(half):.4f}: {each}")
        mean = geometric_mean(ratios)
        print(f"  all {mean:.4f}; at most {most:.3g}: {verdict(mean <= most)}")
        if most_of_one:
            print(f"  every table at most {most_of_one}: {verdict(ratios.max() <= most_of_one)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="the folder that holds tables/")
    parser.add_argument("--peers", help="the Python that has AutoGluon and FLAML")
    parser.add_argument("--tables", nargs="+", default=TABLES, choices=TABLES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--methods", nargs="+", choices=OURS | PEERS)
    parser.add_argument("--store", action="store_true", help="keep each run as it ends")
    args = parser.parse_args()
    methods = args.methods or [*OURS, *(PEERS if args.peers else ())]
    if not args.peers and set(methods) & set(PEERS):
        parser.error("a peer needs --peers")

    free_cores, runs = SimpleQueue(), []
    for core in os.sched_getaffinity(0):
        free_cores.put(core)
    with ThreadPoolExecutor(free_cores.qsize()) as pool:
        # The tables of many classes come last in the list, and take longest.
        cases = product(args.tables[::-1], args.seeds, methods)
        for future in as_completed(pool.submit(run, args, free_cores, *case) for case in cases):
            runs.append(future.result())
            if args.store:
                store(pd.DataFrame(runs[-1:]))
    # A time is compared only with those of its own run.
    peers = pd.read_csv(STORED).query("method in @PEERS").drop(columns="seconds")
    report(pd.concat([pd.DataFrame(runs), peers]).drop_duplicates(KEY))


if __name__ == "__main__":
    main()
