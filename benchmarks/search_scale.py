"""Check that a default search's time and memory grow in proportion, up to 1,000,000 x 50.

python -m benchmarks.search_scale
"""

import argparse
import time

from xgboost import XGBRegressor

from benchmarks.search_memory import forget_peak, in_fresh_process, make_table, status_mib
from benchmarks.tables import verdict
from skclimb import EarlyStoppingRandomSearch

#: Per row, beside the smallest table. More rows also repay more rounds.
MOST_GROWTH = 1.5


def measure(n_rows: int) -> tuple[float, float]:
    """Return the seconds, and the peak MiB beyond the data, for each row."""
    X, y = make_table(n_rows, "float32")
    before, start = forget_peak(), time.perf_counter()
    search = EarlyStoppingRandomSearch(XGBRegressor(), random_state=0).fit(X, y)
    seconds, peak = time.perf_counter() - start, status_mib("VmHWM") - before
    print(
        f"{n_rows:,} rows: {seconds:.0f} s, {peak:,.0f} MiB, {search.best_n_rounds_} rounds of "
        f"depth {search.best_params_['max_depth']}, R2 {search.best_score_:.4f}",
        flush=True,
    )
    return seconds / n_rows, peak / n_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", nargs=2, type=int, default=[100_000, 1_000_000])
    small, large = (in_fresh_process(measure, n_rows) for n_rows in parser.parse_args().rows)
    for name, before, after in zip(("time", "memory"), small, large, strict=True):
        growth = after / before
        print(
            f"{name} per row x{growth:.2f}, at most {MOST_GROWTH}: {verdict(growth <= MOST_GROWTH)}"
        )


if __name__ == "__main__":
    main()
