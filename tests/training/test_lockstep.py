"""Folds in threads reach the verdict of a plain loop over their mean curve."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from skclimb._training.job import Stopping
from skclimb._training.lockstep import Lockstep


def run(curves, stopping, n_slots):
    lockstep = Lockstep(len(curves), stopping, threading.Semaphore(n_slots), lambda: False)

    def train(fold):
        with lockstep.training(fold):
            for n_trained, value in enumerate(curves[fold], 1):
                if not lockstep.report(fold, value):
                    return n_trained
            return len(curves[fold])

    with ThreadPoolExecutor(len(curves)) as threads:
        return lockstep, list(threads.map(train, range(len(curves))))


@pytest.mark.parametrize("seed", range(40))
def test_random_curves(seed):
    rng = np.random.default_rng(seed)
    n_folds, patience, n_slots = rng.integers(1, [6, 12, 4])
    # Some folds end by themselves, as a booster does when nothing is left to split.
    lengths = np.where(rng.random(n_folds) < 0.3, rng.integers(1, 100, n_folds), 100)
    curves = [rng.normal(0.2, 1, length).cumsum().round() for length in lengths]
    padded = np.array([np.pad(curve, (0, max(lengths) - len(curve)), "edge") for curve in curves])
    mean, best = padded.mean(axis=0), 0
    for last in range(min(80, len(mean))):
        best = last if mean[last] > mean[best] else best
        if last - best >= patience:
            break

    lockstep, n_trained = run(curves, Stopping(patience, 80, None), n_slots)
    assert lockstep.n_rounds == best + 1
    np.testing.assert_array_equal(lockstep.curves, padded[:, : last + 1])
    assert n_trained == np.minimum(lengths, last + 1).tolist()  # no round is wasted


def test_patience_starts_once_the_metric_is_defined():
    lockstep, _ = run([[np.nan] * 5 + [1, 2, 1, 1, 1]], Stopping(2, 80, None), 1)
    assert lockstep.n_rounds == 7


def test_a_failing_fold_releases_the_others():
    with pytest.raises(TypeError):
        run([range(50), [0, 1, "broken"], range(50)], Stopping(3, 80, None), 1)
