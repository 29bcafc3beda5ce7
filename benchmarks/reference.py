"""The reference workload: 40 XGBoost candidates on 28,125 synthetic rows.

python -m benchmarks.reference
"""

from __future__ import annotations

from benchmarks.search import measure
from benchmarks.search_methods import Problem
from benchmarks.tables import reference, verdict

SEED = 46
MOST_TEST_MSE = 2650
LEAST_SPEED_UP = {"plain_loop": 20, "optuna_median": 2}


def main() -> None:
    ours, *peers = measure(Problem(reference(), SEED), ["ours", *LEAST_SPEED_UP])
    mse = ours["loss"] ** 2
    print(f"test MSE {mse:.0f}, at most {MOST_TEST_MSE}: {verdict(mse <= MOST_TEST_MSE)}")
    for peer in peers:
        speed, least = peer["seconds"] / ours["seconds"], LEAST_SPEED_UP[peer["method"]]
        print(f"{speed:.1f}x {peer['method']}, at least {least}x: {verdict(speed >= least)}")


if __name__ == "__main__":
    main()
