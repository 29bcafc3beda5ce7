"""The reference workload: 40 XGBoost candidates from a very wide space, on 28,125 synthetic rows.

python -m benchmarks.reference
"""

from scipy.stats import uniform

from benchmarks.search_methods import Problem
from benchmarks.tables import reference, verdict

SPACE = {
    "learning_rate": uniform(0.003, 0.19),
    "subsample": uniform(0.5, 0.5),
    "colsample_bytree": uniform(0.5, 0.5),
    "min_child_weight": [1, 3, 5, 7],
    "max_depth": [0, *range(3, 16)],
    "reg_alpha": [0, 0.01, 1, 2, 5, 7, 10, 50, 100],
    "reg_lambda": [0, 0.01, 1, 5, 10, 20, 50, 100],
}
MOST_TEST_MSE = 2650
LEAST_SPEED_UP = 2


def main() -> None:
    problem = Problem(reference(), seed=46, n_folds=3, n_cores=2, space=SPACE)
    ours, peer = (problem.measure(method) for method in ("ours", "optuna_median"))
    for name, run in {"ours": ours, "optuna_median": peer}.items():
        print(f"{name:15} {run['seconds']:6.1f} s, test MSE {run['loss'] ** 2:.0f}")
    print(f"test MSE at most {MOST_TEST_MSE}: {verdict(ours['loss'] ** 2 <= MOST_TEST_MSE)}")
    speed = peer["seconds"] / ours["seconds"]
    print(f"{speed:.1f}x, at least {LEAST_SPEED_UP}x: {verdict(speed >= LEAST_SPEED_UP)}")


if __name__ == "__main__":
    main()
