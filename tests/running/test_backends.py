"""One budget of cores, and the same result on every backend."""

import os
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial

import joblib
import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVR
from xgboost import XGBRegressor
from xgboost.callback import TrainingCallback

from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor
from skclimb._compat import backends
from skclimb._running import runner
from skclimb._running.workers import Workers
from tests.support import (
    SPACE,
    SpyBooster,
    SpyRidge,
    SpyStep,
    note,
    prefixed,
    read_log,
    regression,
    with_row_ids,
)

X, y = regression(150)
X = with_row_ids(X) / [1, 1, 1, 1, 1, 1, 150]


def blend(log=None, extra=(), **options):
    booster = make_pipeline(SpyStep(log), XGBRegressor())
    members = [
        ("xgb", EarlyStoppingRandomSearch(booster, prefixed("xgbregressor__", SPACE), n_iter=10)),
        ("hist", HistGradientBoostingRegressor(early_stopping=True, learning_rate=0.5)),
        ("forest", RandomForestRegressor(5)),
        ("svr", LinearSVR(max_iter=10_000)),
        ("ridge", SpyRidge(log)),
        *extra,
    ]
    return HillClimbRegressor(members, cv=3, random_state=0, **options)


@pytest.fixture(scope="module")
def local():
    return blend().fit(X, y)


def assert_same(fitted, local):
    assert fitted.member_names_.tolist() == local.member_names_.tolist()
    np.testing.assert_allclose(fitted.oof_predictions_, local.oof_predictions_, rtol=1e-6)
    np.testing.assert_array_equal(fitted.counts_, local.counts_)
    np.testing.assert_allclose(fitted.predict(X), local.predict(X), rtol=1e-6)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_local_backends_agree(backend, local, tmp_path):
    with joblib.parallel_config(backend):
        fitted = blend(tmp_path / "log", n_jobs=2).fit(X, y)
    elsewhere = {entry["pid"] for entry in read_log(tmp_path / "log")} - {os.getpid()}
    assert bool(elsewhere) == (backend == "loky")
    assert_same(fitted, local)


class CountsTraining(TrainingCallback):
    lock, now, most = threading.Lock(), 0, 0

    def before_iteration(self, model, epoch, evals_log):
        with self.lock:
            CountsTraining.now += 1
            CountsTraining.most = max(self.most, self.now)
        time.sleep(0.001)
        with self.lock:
            CountsTraining.now -= 1
        return False


@pytest.mark.parametrize(("n_jobs", "cores"), [(None, 2), (1, 1), (2, 2)])
def test_n_jobs_is_the_whole_budget(n_jobs, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "allowed_cores", lambda: 2)
    monkeypatch.setenv("SPY_LOG", str(tmp_path / "log"))
    monkeypatch.setattr(CountsTraining, "most", 0)
    booster = SpyBooster(n_jobs=7, callbacks=[CountsTraining()])
    search = EarlyStoppingRandomSearch(
        booster, SPACE, n_iter=2, cv=3, race=False, early_stopping_rounds=2, n_jobs=n_jobs
    ).fit(X, y)
    *folds, refit = [entry["threads"] for entry in read_log(tmp_path / "log")]
    assert (set(folds), refit, CountsTraining.most) == ({1}, cores, cores)
    assert search.best_estimator_.n_jobs == 7


class SpyForest(RandomForestRegressor):
    def fit(self, X, y):
        self.n_jobs_in_fit_ = self.n_jobs
        return super().fit(X, y)


def test_a_greedy_member_is_held_to_the_budget_and_keeps_its_setting():
    [forest] = HillClimbRegressor([SpyForest(3, n_jobs=-1)], n_jobs=1).fit(X, y).estimators_
    assert (forest.n_jobs_in_fit_, forest.n_jobs) == (1, -1)


def test_the_multiprocessing_backend_is_refused_before_any_training(tmp_path):
    model = blend(tmp_path / "log", n_jobs=2, on_error="drop")
    with joblib.parallel_config("multiprocessing"), pytest.raises(ValueError, match='"loky"'):
        model.fit(X, y)
    assert not read_log(tmp_path / "log")


class Dies(Ridge):
    """Ends any process but the tests' own, when it is fitted on `n_rows` rows with alpha=1."""

    def __init__(self, how="exit", n_rows=100, alpha=1.0, log=None, spared=None):
        super().__init__(alpha=alpha)
        self.how, self.n_rows, self.log, self.spared = how, n_rows, log, spared

    def fit(self, X, y):
        if len(X) == self.n_rows and self.alpha == 1:
            if os.getpid() == self.spared:
                raise AssertionError("it was run in the user's process")
            note(self.log, event="died")
            if self.how == "kill":
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            (sys.exit if self.how == "sys.exit" else os._exit)(1)
        return super().fit(X, y)


dies = partial(Dies, spared=os.getpid())


def small_blend(*extra, **options):
    members = [*extra, ("forest", RandomForestRegressor(5)), ("ridge", Ridge(30))]
    return HillClimbRegressor(members, cv=3, random_state=0, **options)


def test_a_member_that_kills_its_worker_is_dropped(tmp_path):
    bad = dies("kill", log=tmp_path / "log")
    with pytest.warns(FitFailedWarning, match="Dropped 1 member"):
        fitted = small_blend(("bad", bad), on_error="drop", n_jobs=2).fit(X, y)
    assert list(fitted.failures_) == ["bad"]
    assert "in fold 0: RuntimeError: The worker process died" in fitted.failures_["bad"]
    assert len(read_log(tmp_path / "log")) <= 2 + 1  # its other folds are not tried alone
    assert_same(fitted, small_blend().fit(X, y))


def test_a_lone_refit_that_exits_names_its_member():
    model = HillClimbRegressor([("bad", dies("sys.exit", n_rows=len(X)))], cv=3, n_jobs=2)
    with pytest.raises(ValueError, match=r"'bad' failed on all rows: .* died .* out of memory"):
        model.fit(X, y)


def test_a_candidate_that_kills_its_worker_gets_the_error_score():
    def fit(alphas, **options):
        options |= {"n_iter": len(alphas), "cv": 3, "race": False, "random_state": 0}
        search = EarlyStoppingRandomSearch(dies(), {"alpha": alphas}, **options).fit(X, y)
        results = search.cv_results_
        return dict(zip(results["param_alpha"], results["mean_test_score"], strict=True))

    with pytest.warns(FitFailedWarning, match="worker process died"):
        scores = fit([0.1, 1, 10], n_jobs=2, error_score=-7)
    assert scores == pytest.approx(fit([0.1, 10]) | {1: -7})


def numbered_task(number, folder, cores):
    """Task 3 waits until the caller is busy with the first result, then dies, once."""
    note(folder / "log", event=number)
    if number == 3 and not (folder / "died").exists():
        while not (folder / "busy").exists():
            time.sleep(0.01)
        (folder / "died").touch()
        os._exit(1)
    return number


def test_results_that_arrived_before_a_death_are_not_recomputed(tmp_path, monkeypatch):
    arrived, broken = [], threading.Event()
    retrieve = backends._Watched.retrieve_result_callback

    def spy(backend, out):
        try:
            arrived.append(retrieve(backend, out))
        except Exception:
            broken.set()
            raise
        if len(arrived) == 3:
            (tmp_path / "busy").touch()
        return arrived[-1]

    monkeypatch.setattr(backends._Watched, "retrieve_result_callback", spy)
    calls = {number: partial(numbered_task, number) for number in range(4)}
    results = Workers(tmp_path, 2).run({}, calls, dict.fromkeys(calls, 1), lambda _: True)
    first = next(results)
    assert broken.wait(120)
    assert sorted([first, *results]) == [(number, number) for number in range(4)]
    assert Counter(entry["event"] for entry in read_log(tmp_path / "log")) == {
        0: 1,
        1: 1,
        2: 1,
        3: 2,
    }


@contextmanager
def dask_client(n_workers, **options):
    distributed = pytest.importorskip("distributed")
    options |= {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=n_workers, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def client():
    with dask_client(2) as client:
        yield client


class CountsPickling(np.ndarray):
    n_pickled = 0

    def __reduce_ex__(self, protocol):
        CountsPickling.n_pickled += 1
        return np.asarray(self).__reduce_ex__(protocol)


class KillsItsWorker(Ridge):
    """Ends the worker process that first fits it, as running out of memory would."""

    def __init__(self, marker=None, alpha=1e9):
        super().__init__(alpha=alpha)
        self.marker = marker

    def fit(self, X, y):
        if self.marker and not os.path.exists(self.marker):
            note(self.marker, event="killed")
            os._exit(1)
        return super().fit(X, y)


def test_dask(client, local, tmp_path):
    log, marker = tmp_path / "log", tmp_path / "marker"
    workers = set(client.run(os.getpid).values())
    with joblib.parallel_config(backend="dask"):
        fitted = blend(log).fit(X.view(CountsPickling), y)
        assert {entry["pid"] for entry in read_log(log, "fit")} == workers
        assert 1 <= CountsPickling.n_pickled <= 3  # Dask itself may pickle a task to check it
        assert_same(fitted, local)

        survived = blend(extra=[("killer", KillsItsWorker(marker))]).fit(X, y)
    assert read_log(marker)[0]["pid"] in workers
    assert_same(survived, blend(extra=[("killer", KillsItsWorker())]).fit(X, y))


@pytest.mark.parametrize("allowed_failures", [0, 3])  # whether Dask gives up, or starts it over
def test_a_member_that_kills_the_only_dask_worker_is_dropped(allowed_failures, tmp_path):
    bad = dies(n_rows=len(X), log=tmp_path / "log")
    model = small_blend(("bad", bad), on_error="drop")
    with (
        dask_client(1, scheduler_kwargs={"allowed_failures": allowed_failures}),
        joblib.parallel_config(backend="dask"),
        pytest.warns(FitFailedWarning, match="'bad' failed on all rows: .* process died"),
    ):
        model.fit(X, y)
    assert list(model.failures_) == ["bad"]
    assert len(read_log(tmp_path / "log")) == 2
    assert_same(model, small_blend().fit(X, y))


def test_a_dask_cluster_without_workers_ends_the_fit(monkeypatch):
    monkeypatch.setattr(backends, "SECONDS_TO_RESTART", 0.1)
    with (
        dask_client(0, processes=False, protocol="tcp"),
        joblib.parallel_config(backend="dask", wait_for_workers_timeout=0),
        pytest.raises(RuntimeError, match="no workers left"),
    ):
        small_blend(on_error="drop").fit(X, y)
