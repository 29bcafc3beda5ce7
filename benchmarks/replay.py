"""Replay the race on recorded searches, to try a change to it in seconds.

    python -m benchmarks.replay RECORDINGS [--blend]

Each recording is raced many times, on random subsets of its candidates and with each fold taking
its turn as the one screened. Times are recorded CPU times; a refit is taken to cost half as much
as its three folds. Test losses are those of the fold models, averaged.
"""

import argparse
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from xgboost import XGBRegressor

from benchmarks.search_boosters import MAX_ROUNDS
from skclimb import EarlyStoppingRandomSearch, hill_climb
from skclimb._folds.dataset import build_dataset
from skclimb._progress import Progress
from skclimb._search.candidate import Candidate
from skclimb._search.plan import Plan
from skclimb._search.race import Race
from skclimb._search.screening import RANDOM
from skclimb._seeds import Seed
from skclimb._training.job import FoldResult, Job, Result

N_REPLAYS = 18
N_RACED = 34


class Replay:
    """Stands in for the runner, and answers from a recording."""

    progress = Progress()

    def __init__(self, recording: dict[str, Any], seed: int, for_blend: bool) -> None:
        chosen = np.random.default_rng(seed).permutation(len(recording["candidates"]))[:N_RACED]
        self.candidates = [recording["candidates"][index] for index in chosen]
        self.screened_fold = seed % 3
        y = recording["y_oof"]
        options = {"sample_weight": None, "groups": None, "params": {}, "cv": 3, "seed": 0}
        self.data = build_dataset(y[:, None], y, estimator_type="regressor", **options)
        rates = {"learning_rate": [candidate["rate"] for candidate in self.candidates]}
        search = EarlyStoppingRandomSearch(XGBRegressor(), rates, max_rounds=MAX_ROUNDS)
        self.plan = Plan(search, self.data, Seed.draw(0), Job(search) if for_blend else None)
        self.cpu = 0.0
        self.completed: list[dict[str, Any]] = []

    def cores_for(self, job: Job) -> int:
        return 1

    def run(self, jobs: dict[Candidate, Job]) -> Iterator[tuple[Candidate, Result]]:
        for candidate, job in jobs.items():
            recorded = self.candidates[candidate.number]
            if job.is_screening and job.learning_rate != RANDOM.rate:
                raise ValueError(f"The recording holds no run at the rate {job.learning_rate}.")
            run = (
                recorded["screening"][self.screened_fold] if job.is_screening else recorded["full"]
            )
            self.cpu += run["cpu"]
            if not job.is_screening:
                self.completed.append(run)
            curves, n = run["curves"], run["n"]
            folds = [FoldResult(0, scores={"score": score}) for score in curves[:, n - 1]]
            yield candidate, Result(folds, curves, None, n, int(run["leaves"].sum()))


def test_loss(recording: dict[str, Any], predictions: np.ndarray) -> float:
    """RMSE, log loss or 1 - AUC."""
    y = recording["y_test"]
    if recording["scoring"] == "roc_auc":
        return 1 - roc_auc_score(y, predictions)
    if recording["scoring"] != "neg_log_loss":
        return float(np.sqrt(np.mean((predictions - y) ** 2)))
    if predictions.ndim == 1:
        predictions = np.column_stack([1 - predictions, predictions])
    return float(-np.log(predictions[np.arange(len(y)), y].clip(1e-7)).mean())


def winner(recording: dict[str, Any], runs: list[dict[str, Any]], cpu: float) -> np.ndarray:
    """The logarithms of a search's time with refit, validation loss and test loss."""
    best = max(runs, key=lambda run: run["curves"].mean(axis=0).max())
    refit = best["cpu"] / 2 * best["n"] / best["curves"].shape[1]
    valid = (recording["scoring"] == "roc_auc") - best["curves"].mean(axis=0).max()
    return np.log([cpu + refit, valid, np.mean([test_loss(recording, p) for p in best["test"]])])


def blend_loss(recording: dict[str, Any], runs: list[dict[str, Any]]) -> float:
    oof = np.stack([np.concatenate(run["oof"]) for run in runs], axis=1)
    blend = hill_climb(oof, recording["y_oof"], scoring=recording["scoring"], lookahead=1)
    tests = np.stack([run["test"] for run in runs], axis=2)
    return float(np.mean([test_loss(recording, blend.predict(test)) for test in tests]))


def compare(recording: dict[str, Any], seed: int, for_blend: bool) -> list[float]:
    """One race against training everything: log ratios of time and losses, and the finalists."""
    replay = Replay(recording, seed, for_blend)
    Race(replay.plan, replay, "replay").run()
    everything = [candidate["full"] for candidate in replay.candidates]
    ratios = winner(recording, replay.completed, replay.cpu)
    ratios -= winner(recording, everything, sum(run["cpu"] for run in everything))
    if for_blend:
        ratios[2] = np.log(
            blend_loss(recording, replay.completed) / blend_loss(recording, everything)
        )
    return [*ratios, len(replay.completed)]


def show(name: str, means: np.ndarray) -> None:
    time, valid, test = np.exp(means[:3])
    print(
        f"{name:30} {1 / time:5.1f}x  validation {valid - 1:+.2%}  test {test - 1:+.2%}"
        f"  {means[3]:.1f} finalists"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recordings", type=Path, help="written by benchmarks.replay_record")
    parser.add_argument("--blend", action="store_true", help="test blends of what was completed")
    args = parser.parse_args()

    rows = []
    for path in sorted(args.recordings.glob("*.pkl")):
        recording = pickle.loads(path.read_bytes())
        rows.append(np.mean([compare(recording, s, args.blend) for s in range(N_REPLAYS)], axis=0))
        show(path.stem, rows[-1])
    show("all", np.mean(rows, axis=0))


if __name__ == "__main__":
    main()
