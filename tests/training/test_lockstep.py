"""Folds in threads reach the verdict of a plain loop over their mean curve."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from skclimb._training.job import Stopping
from skclimb._training.lockstep import Lockstep


def run(curves, stopping, n_slots, losses=None):
    lockstep = Lockstep(len(curves), stopping, threading.Semaphore(n_slots), lambda: False)

    def train(fold):
        with lockstep.training(fold):
            for n_trained, value in enumerate(curves[fold], 1):
                if not lockstep.report(fold, value, losses[n_trained - 1] if losses else -value):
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
    losses = [9, 8, 7, 6, 5, 4, 4, 4, 4, 4]
    lockstep, _ = run([[np.nan] * 5 + [1, 2, 1, 1, 1]], Stopping(2, 80, None), 1, losses)
    assert lockstep.n_rounds == 7


@pytest.mark.parametrize("seed", range(20))
def test_patience_runs_out_only_when_curve_and_loss_both_stall(seed):
    rng = np.random.default_rng(seed)
    curve, losses = rng.normal(0.1, 0.5, 80).cumsum().round(), rng.normal(-0.3, 1, 80).cumsum()
    gains = [0] + [
        at for at in range(1, 80) if curve[at] > curve[:at].max() or losses[at] < losses[:at].min()
    ]
    last = next((at for at in range(80) if not set(gains) & set(range(at - 3, at + 1))), 79)
    best = min(range(last + 1), key=lambda at: (-curve[at], losses[at]))

    lockstep, n_trained = run([curve, curve], Stopping(4, 80, None), 2, losses.tolist())
    assert (lockstep.n_rounds, n_trained) == (best + 1, [last + 1] * 2)


def test_a_failing_fold_releases_the_others():
    with pytest.raises(TypeError):
        run([range(50), [0, 1, "broken"], range(50)], Stopping(3, 80, None), 1)


@pytest.mark.parametrize(("tolerance", "n_rounds"), [(0, 100), (1e-6, 100), (1e-3, 15)])
def test_a_tolerance_ends_a_creep(tolerance, n_rounds):
    curve = np.r_[np.linspace(-3, 0, 10), 1e-6 * np.arange(1, 91)]
    lockstep, _ = run([curve], Stopping(5, 100, None, tolerance), 1)
    assert lockstep.n_rounds == n_rounds
