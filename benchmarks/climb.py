"""The climb's speed and memory against AutoGluon's EnsembleSelection.

    python -m benchmarks.climb DATA [--suite headline main kernels shapes huge real general memory]

The headline suite runs AutoGluon in full. Its moves all cost the same, so elsewhere, where 100 of
them would take over `--peer-seconds`, fewer are timed and the time is scaled. The table says how
many were run.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from autogluon.core import metrics as peer_metrics
from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection
from sklearn import metrics

from benchmarks.climb_predictions import PUBLISHED, TRAINED, published, synthetic, task_of, trained
from benchmarks.tables import verdict
from skclimb import hill_climb

RMSE, MAE = "neg_root_mean_squared_error", "neg_mean_absolute_error"
MAIN = {
    ("regression", RMSE): 50,
    ("regression", MAE): 10,
    ("binary", "neg_log_loss"): 15,
    ("binary", "roc_auc"): 30,
}
HEADLINE = dict(zip(MAIN, (15, 15, 15, 25), strict=True))
KERNELS = [
    ("regression", "neg_mean_squared_error"),
    ("regression", "r2"),
    ("regression", "neg_mean_absolute_percentage_error"),
    ("regression", "neg_mean_squared_log_error"),
    ("regression", "neg_root_mean_squared_log_error"),
    ("regression", "neg_mean_poisson_deviance"),
    ("regression", "neg_mean_gamma_deviance"),
    ("binary", "neg_brier_score"),
    ("binary", "average_precision"),
    ("binary", "accuracy"),
    ("multiclass", "neg_log_loss"),
    ("multiclass", "neg_brier_score"),
    ("multiclass", "accuracy"),
    ("multiclass", "roc_auc_ovr"),
]


def smape(y: np.ndarray, blend: np.ndarray) -> float:
    return float(np.mean(abs(y - blend) / (abs(y) + abs(blend))))


# Our scorer, and the peer's for the same function. AutoGluon has its own of the others.
_peer_loss = partial(peer_metrics.make_scorer, "loss", optimum=0, greater_is_better=False)
GENERAL = {
    "pinball": metrics.make_scorer(metrics.mean_pinball_loss, greater_is_better=False, alpha=0.7),
    "own smape": metrics.make_scorer(smape, greater_is_better=False),
    "kappa": metrics.make_scorer(metrics.cohen_kappa_score),
}
PEER = {
    "pinball": _peer_loss(partial(metrics.mean_pinball_loss, alpha=0.7)),
    "own smape": _peer_loss(smape),
    "kappa": peer_metrics.make_scorer("kappa", metrics.cohen_kappa_score, needs_class=True),
    "neg_mean_squared_log_error": _peer_loss(metrics.mean_squared_log_error),
    "neg_root_mean_squared_log_error": _peer_loss(metrics.root_mean_squared_log_error),
    "neg_mean_poisson_deviance": _peer_loss(metrics.mean_poisson_deviance),
    "neg_mean_gamma_deviance": _peer_loss(metrics.mean_gamma_deviance),
    "neg_brier_score": _peer_loss(metrics.brier_score_loss, needs_proba=True),
}


def peer_climb(members: Any, y: np.ndarray, task: str, name: str, moves: int = 100) -> np.ndarray:
    """AutoGluon's weights. It is fastest on one contiguous array per member."""
    metric = PEER.get(name) or peer_metrics.get_metric(name.removeprefix("neg_"), task)
    return EnsembleSelection(moves, task, metric).fit(list(members), y).weights_


def seconds(run: Callable[[], Any], repeat_for: float = 0.5) -> tuple[float, Any]:
    """The best time of up to five runs, and the result."""
    times: list[float] = []
    while len(times) < 5 and sum(times) <= repeat_for:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return min(times), result


def peer_seconds(
    P: np.ndarray, y: np.ndarray, task: str, name: str, in_full: bool
) -> tuple[float, str]:
    members = [np.ascontiguousarray(member) for member in P.swapaxes(0, 1)]
    if in_full:
        return seconds(lambda: peer_climb(members, y, task, name))[0], "100"
    trial = seconds(lambda: peer_climb(members[:2], y, task, name, 1), 0.05)[0] / 2
    affordable = int(ARGS.peer_seconds / trial)
    moves, timed = np.clip(affordable // len(members), 1, 100), members[: max(affordable, 4)]
    spent = seconds(lambda: peer_climb(timed, y, task, name, moves))[0]
    share = moves * len(timed) / len(members)
    return spent * 100 / share, f"{share:.2g}" if share < 1 else str(moves)


def wanted(case: tuple[str, ...]) -> bool:
    return any(word in " ".join(case) for word in ARGS.only)


@lru_cache(maxsize=1)
def large(task: str, n_rows: int, dtype: Any = np.float64) -> tuple[np.ndarray, np.ndarray]:
    P, y = synthetic(task, n_rows, 80, dtype=dtype)
    return np.ascontiguousarray(P), y


def compare(
    label: str,
    P: Any,
    y: Any,
    task: str,
    name: str,
    target: float,
    in_full: bool = False,
    **layouts: Any,
) -> None:
    if not wanted((label, task, name)):
        return
    peer, moves = peer_seconds(P, y, task, name, in_full)
    for layout, given in (layouts or {"": P}).items():
        # The peer climbs a metric of labels itself, so we do too.
        options = {
            "scoring": GENERAL.get(name, name),
            "tune_decision": False,
            "n_jobs": ARGS.n_jobs,
        }
        ours, result = seconds(partial(hill_climb, given, y, **options))
        print(
            f"| {label} {layout} | {task} | {name} | {np.count_nonzero(result.counts)} | "
            f"{ours:.3g} | {peer:.3g} | {moves} | {peer / ours:.1f}x | "
            f"{target}x {verdict(peer / ours >= target)} |",
            flush=True,
        )


def headline_suite() -> None:
    for (task, name), target in HEADLINE.items():
        P, y = synthetic(task, 200_000, 40)
        compare("200,000 x 40", np.ascontiguousarray(P), y, task, name, target, in_full=True)


def main_suite() -> None:
    for task, name in filter(wanted, MAIN):
        P, y = large(task, 500_000)
        layouts = {"rows": P, "columns": np.asfortranarray(P), "frame": pd.DataFrame(P, copy=True)}
        compare("500,000 x 80", P, y, task, name, MAIN[task, name], **layouts)


def kernels_suite() -> None:
    for task, name in filter(wanted, KERNELS):
        P, y = large(task, 500_000)
        compare("500,000 x 80", P, y, task, name, 5)


def shapes_suite() -> None:
    for n_rows, n_members in ((2000, 10), (5000, 2000)):
        for task, name in MAIN:
            P, y = synthetic(task, n_rows, n_members)
            compare(f"{n_rows:,} x {n_members:,}", np.ascontiguousarray(P), y, task, name, 2)


def huge_suite() -> None:
    for task, name in filter(wanted, MAIN):
        P, y = large(task, 5_000_000, np.float32)
        compare("5,000,000 x 80 float32", P, y, task, name, 2)


def real_suite() -> None:
    for table in PUBLISHED:
        for name in ("neg_log_loss", "roc_auc"):
            compare(table, *published(ARGS.data, table), "binary", name, 2)
    for table in TRAINED:
        arrays = trained(ARGS.data, table, ARGS.cache)
        task = task_of(table, arrays["oof"])
        for name in (RMSE, MAE) if task == "regression" else ("neg_log_loss", "accuracy"):
            compare(table, arrays["oof"], arrays["y"], task, name, 2)


def general_suite() -> None:
    cases = ("regression", "pinball"), ("regression", "own smape"), ("binary", "f1")
    for n_rows, n_members in ((2000, 10), (20_000, 20), (20_000, 40)):
        for task, name in (*cases, ("multiclass", "kappa")):
            compare(f"{n_rows:,} x {n_members}", *synthetic(task, n_rows, n_members), task, name, 1)


def memory_suite() -> None:
    """Peak allocation during a call on a memory-mapped float32 table, over its size."""
    for task, name in MAIN:
        P, y = synthetic(task, 500_000, 80, dtype=np.float32)
        with TemporaryDirectory() as folder:
            np.save(Path(folder) / "oof.npy", np.ascontiguousarray(P))
            tracemalloc.start()
            hill_climb(
                np.load(Path(folder) / "oof.npy", mmap_mode="r"), y, scoring=name, max_size=5
            )
            share = tracemalloc.get_traced_memory()[1] / P.nbytes
            tracemalloc.stop()
        limit = 0.25 if name == RMSE else 1.5
        print(f"extra memory, {name}: {share:.2f}x the input; {limit}x {verdict(share < limit)}")


if __name__ == "__main__":
    suites = {name.removesuffix("_suite"): f for name, f in globals().items() if "_suite" in name}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--suite", nargs="+", choices=suites, default=list(suites))
    parser.add_argument("--only", nargs="+", default=[""], help="cases holding any of these words")
    parser.add_argument("--peer-seconds", type=float, default=2)
    parser.add_argument("--n-jobs", type=int)
    parser.add_argument("--cache", type=Path, default=Path(".climb_cache"))
    ARGS = parser.parse_args()
    print("| table | task | metric | selected | ours, s | peer, s | moves run | ratio | target |")
    for suite in ARGS.suite:
        suites[suite]()
