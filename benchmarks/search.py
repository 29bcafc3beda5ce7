"""Time the search against its peers, side by side, and compare their test losses.

    python -m benchmarks.search DATA
    python -m benchmarks.search DATA --booster lightgbm --methods ours plain_loop
    python -m benchmarks.search DATA --methods built_in_space library_defaults

Needs optuna and flaml for the methods of those names.
"""

from __future__ import annotations

import argparse
import importlib
import json
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.search_boosters import BOOSTERS
from benchmarks.search_methods import METHODS, Problem
from benchmarks.tables import TABLES, geometric_mean, load, verdict

#: (method, peer, library or None for any) -> the least speed-up, and the most that the test loss
#: may be as a multiple of the peer's, on average and on the worst table. None sets no target.
TARGETS = {
    ("ours", "plain_loop", "xgboost"): (10, 1.005, 1.03),
    ("ours", "plain_loop", None): (5, None, None),
    ("ours", "optuna_median", None): (2, 1, None),
    ("ours", "optuna_hyperband", None): (None, None, None),
    ("ours", "halving", None): (None, None, None),
    ("ours", "flaml", None): (None, None, None),
    ("no_race", "plain_loop", None): (1, None, None),
    ("built_in_space", "library_defaults", None): (None, 1, None),
}
PEER_LIBRARIES = {"optuna_median": "optuna", "optuna_hyperband": "optuna", "flaml": "flaml"}


def measure(problem: Problem, methods: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Yield each method's wall time, refit included, and its test loss."""
    for method in methods:
        if library := PEER_LIBRARIES.get(method):
            importlib.import_module(library)  # before the clock starts
        start = time.perf_counter()
        model = METHODS[method](problem)
        seconds = time.perf_counter() - start
        loss = problem.table.test_loss(model)
        print(f"{problem.table.name:15} {method:17} {seconds:7.2f} s  {loss:.6g}", flush=True)
        yield {"method": method, "seconds": seconds, "loss": loss}


def report(records: list[dict[str, Any]]) -> None:
    """Compare methods over the tables and seeds that both ran."""
    for booster, runs in pd.DataFrame(records).groupby("booster"):
        by_method = {
            method: rows.groupby(["table", "rows", "seed"])[["seconds", "loss"]].mean()
            for method, rows in runs.groupby("method")
        }
        for method, peer in dict.fromkeys(key[:2] for key in TARGETS):
            if method in by_method and peer in by_method:
                print(f"\n{booster}: {method} against {peer}")
                targets = TARGETS.get((method, peer, booster)) or TARGETS[method, peer, None]
                _compare((by_method[method] / by_method[peer]).dropna(), *targets)


def _compare(
    ratios: pd.DataFrame, least_speed: float | None, most: float | None, most_worst: float | None
) -> None:
    tables = ratios.groupby(["table", "rows"]).agg(geometric_mean)
    for (name, n_rows), row in tables.iterrows():
        print(
            f"  {name:15} {n_rows:6,} rows {1 / row.seconds:6.2f}x  test loss {row.loss - 1:+.2%}"
        )
    speed = 1 / geometric_mean(tables.seconds)
    loss, worst = geometric_mean(tables.loss), tables.loss.max()
    print(f"  {len(ratios)} runs: {speed:.2f}x, test loss {loss - 1:+.2%}, worst {worst - 1:+.2%}")
    if least_speed:
        print(f"  at least {least_speed}x: {verdict(speed >= least_speed)}")
    if most:
        print(f"  test loss at most {most - 1:+.1%} on average: {verdict(loss <= most)}")
    if most_worst:
        print(f"  and {most_worst - 1:+.0%} on every table: {verdict(worst <= most_worst)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="the folder that holds tables/")
    parser.add_argument("--tables", nargs="*", default=TABLES, choices=TABLES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--max-rows", type=int, default=16_000)
    parser.add_argument("--booster", default="xgboost", choices=BOOSTERS)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--log", type=Path, help="append results here, and report on all it holds")
    args = parser.parse_args()

    methods = [method for method in METHODS if method in args.methods]
    if "ours" not in methods and {"plain_loop", "flaml"} & set(methods):
        parser.error("plain_loop takes its candidates, and flaml its time, from ours: add it")
    if args.booster != "xgboost":
        xgboost_only = {"halving", *PEER_LIBRARIES}
        methods = [method for method in methods if method not in xgboost_only]
    booster = BOOSTERS[args.booster]
    booster.make(False, 0)  # imports the library before anything is timed
    records = []
    if args.log and args.log.exists():
        records = [json.loads(line) for line in args.log.read_text().splitlines()]
    for seed in args.seeds:
        for name in args.tables:
            problem = Problem(load(args.data, name, seed, args.max_rows), seed, booster)
            n_rows = len(problem.table.y_train)
            run = {"booster": args.booster, "table": name, "rows": n_rows, "seed": seed}
            for result in measure(problem, methods):
                records.append(run | result)
                if args.log:
                    with args.log.open("a") as log:
                        print(json.dumps(records[-1]), file=log)
    report(records)


if __name__ == "__main__":
    main()
