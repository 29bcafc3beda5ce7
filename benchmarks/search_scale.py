"""Search a 1,000,000 x 50 table, and check that peak memory does not grow with `n_iter`.

python -m benchmarks.search_scale
"""

from __future__ import annotations

import argparse
import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from xgboost import XGBRegressor

from benchmarks.search import N_CORES
from benchmarks.tables import verdict
from skclimb import EarlyStoppingRandomSearch

#: Allocators and the depth of the trees drawn move the peak a little from run to run.
MOST_GROWTH = 1.1


def peak_mib(n_rows: int, n_iter: int, max_rounds: int) -> float:
    """Run one search and return this process's peak resident memory, as Linux reports it."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, 50), dtype=np.float32)
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3:8].sum(axis=1) + rng.normal(size=n_rows)
    search = EarlyStoppingRandomSearch(
        XGBRegressor(), n_iter=n_iter, cv=3, max_rounds=max_rounds, n_jobs=N_CORES, random_state=0
    )
    warnings.filterwarnings("ignore", ".*max_rounds")
    start = time.perf_counter()
    search.fit(X, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"n_iter={n_iter}: {time.perf_counter() - start:.0f} s, peak {peak:,.0f} MiB", flush=True)
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--n-iter", nargs=2, type=int, default=[10, 40])
    parser.add_argument("--max-rounds", type=int, default=10_000)
    args = parser.parse_args()

    peaks = []
    for n_iter in args.n_iter:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            peaks.append(fresh.submit(peak_mib, args.rows, n_iter, args.max_rounds).result())
    growth = peaks[1] / peaks[0]
    print(f"peak memory x{growth:.2f}, at most x{MOST_GROWTH}: {verdict(growth <= MOST_GROWTH)}")


if __name__ == "__main__":
    main()
