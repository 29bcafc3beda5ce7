"""The climb's loss against AutoGluon and the simplex optimum; what its options buy on test rows.

python -m benchmarks.climb_quality DATA [--suite peer optimum options]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from sklearn import metrics

from benchmarks.climb import MAE, RMSE, peer_climb
from benchmarks.climb_predictions import PUBLISHED, TRAINED, published, synthetic, task_of, trained
from benchmarks.tables import geometric_mean, verdict
from skclimb import hill_climb

METRICS = {
    "regression": (RMSE, MAE),
    "binary": ("neg_log_loss", "roc_auc", "average_precision", "accuracy"),
    "multiclass": ("neg_log_loss", "accuracy"),
}
OPTIONS = {
    "best single member": {"max_size": 1},
    "patience=0, lookahead=1": {"patience": 0, "lookahead": 1},
    "patience=0, lookahead=2": {"patience": 0},
    "lookahead=1": {"lookahead": 1},
    "lookahead=3": {"lookahead": 3},
    "n_bags=10": {"n_bags": 10, "random_state": 0},
    "allow_negative=True": {"allow_negative": True},
    "logit": {"blend_space": "logit"},
    "logit, allow_negative=True": {"blend_space": "logit", "allow_negative": True},
}


def loss(name: str, y: np.ndarray, blend: np.ndarray) -> float:
    """For AUC, average precision and accuracy, one minus the score."""
    if name == RMSE:
        return float(np.sqrt(np.mean((blend - y) ** 2)))
    if name == MAE:
        return float(np.mean(abs(blend - y)))
    if name == "neg_log_loss":
        own = blend[np.arange(len(y)), y] if blend.ndim == 2 else np.where(y, blend, 1 - blend)
        return float(-np.log(own.clip(min=np.finfo(float).eps)).mean())
    if name == "accuracy":
        return float(np.mean(y != (blend.argmax(axis=1) if blend.ndim == 2 else blend > 0.5)))
    area = metrics.roc_auc_score if name == "roc_auc" else metrics.average_precision_score
    return 1 - float(area(y, blend))


def cases() -> Iterator[tuple[str, np.ndarray, np.ndarray, str, str]]:
    tables = [(name, *published(ARGS.data, name), "binary") for name in PUBLISHED]
    for name in TRAINED:
        arrays = trained(ARGS.data, name, ARGS.cache)
        tables.append((name, arrays["oof"], arrays["y"], task_of(name, arrays["oof"])))
    for task in METRICS:
        tables.append((f"synthetic {task}", *synthetic(task, 2000, 12), task))
    for label, P, y, task in tables:
        for name in METRICS[task]:
            if any(word in f"{label} {name}" for word in ARGS.only):
                yield label, P.astype(np.float64), y, task, name


def peer_suite() -> None:
    for label, P, y, task, name in cases():
        ours = loss(name, y, hill_climb(P, y, scoring=name, tune_decision=False).predict(P))
        weights = peer_climb(np.ascontiguousarray(P.swapaxes(0, 1)), y, task, name)
        peer = loss(name, y, np.tensordot(P, weights, (1, 0)))
        gap = ours / peer - 1
        print(
            f"| {label} | {name} | {ours:.7g} | {peer:.7g} | {gap:+.4%} | {verdict(gap <= 1e-4)} |"
        )


def simplex_optimum(P: np.ndarray, y: np.ndarray, name: str, start: np.ndarray) -> float:
    def relative(weights: np.ndarray) -> float:
        return loss(name, y, np.tensordot(P, weights / weights.sum(), (1, 0))) / scale

    scale = loss(name, y, np.tensordot(P, start, (1, 0)))
    bounds = [(0, 1)] * len(start)
    return scale * minimize(relative, start, method="SLSQP", bounds=bounds, tol=1e-9).fun


def optimum_suite() -> None:
    for label, P, y, _, name in cases():
        if name in (RMSE, MAE, "neg_log_loss"):
            result = hill_climb(P, y, scoring=name, tune_decision=False)
            gap = -result.score / simplex_optimum(P, y, name, result.weights) - 1
            print(
                f"| {label} | {name} | {-result.score:.7g} | {gap:+.4%} | {verdict(gap <= 1e-3)} |"
            )
    score = -hill_climb(*published(ARGS.data, "diabetes_mljar"), scoring="neg_log_loss").score
    print(f"diabetes_mljar: log loss {score:.7f}; 0.078962 {verdict(score <= 0.078962)}")


def options_suite() -> None:
    """Test loss relative to the default's: above 0% is worse."""
    ratios: dict[str, list[float]] = {label: [] for label in OPTIONS}
    for table in TRAINED:
        arrays = trained(ARGS.data, table, ARGS.cache)
        name = METRICS[task_of(table, arrays["oof"])][0]
        losses = {}
        for label, options in ({"default": {}} | OPTIONS).items():
            if "blend_space" in options and name == RMSE:
                losses[label] = np.nan
                continue
            result = hill_climb(arrays["oof"], arrays["y"], scoring=name, **options)
            losses[label] = loss(name, arrays["y_test"], result.predict(arrays["test"]))
        for label in OPTIONS:
            ratios[label].append(losses[label] / losses["default"])
    print(f"| setting | {' | '.join(TRAINED)} | mean |")
    for label, row in ratios.items():
        mean = geometric_mean(ratio for ratio in row if ratio > 0)
        cells = [f"{ratio - 1:+.2%}" if ratio > 0 else "" for ratio in (*row, mean)]
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    suites = {"peer": peer_suite, "optimum": optimum_suite, "options": options_suite}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--suite", nargs="+", choices=suites, default=list(suites))
    parser.add_argument("--only", nargs="+", default=[""], help="cases holding any of these words")
    parser.add_argument("--cache", type=Path, default=Path(".climb_cache"))
    ARGS = parser.parse_args()
    for suite in ARGS.suite:
        suites[suite]()
