"""One budget of cores, and the same result on every backend."""

import os
import threading
import time

import joblib
import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVR
from xgboost import XGBRegressor
from xgboost.callback import TrainingCallback

from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor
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


@pytest.mark.parametrize(("n_jobs", "threads", "at_once"), [(None, 7, 1), (1, 1, 1), (2, 1, 2)])
def test_n_jobs_is_the_whole_budget(n_jobs, threads, at_once, tmp_path, monkeypatch):
    monkeypatch.setenv("SPY_LOG", str(tmp_path / "log"))
    monkeypatch.setattr(CountsTraining, "most", 0)
    booster = SpyBooster(n_jobs=7, callbacks=[CountsTraining()])
    search = EarlyStoppingRandomSearch(
        booster, SPACE, n_iter=2, cv=3, race=False, early_stopping_rounds=2, n_jobs=n_jobs
    ).fit(X, y)
    *folds, refit = [entry["threads"] for entry in read_log(tmp_path / "log")]
    assert (set(folds), refit, CountsTraining.most) == ({threads}, n_jobs or 7, at_once)
    assert search.best_estimator_.n_jobs == 7


class SpyForest(RandomForestRegressor):
    def fit(self, X, y):
        self.n_jobs_in_fit_ = self.n_jobs
        return super().fit(X, y)


def test_a_greedy_member_is_held_to_the_budget_and_keeps_its_setting():
    [forest] = HillClimbRegressor([SpyForest(3, n_jobs=-1)], n_jobs=1).fit(X, y).estimators_
    assert (forest.n_jobs_in_fit_, forest.n_jobs) == (1, -1)


@pytest.fixture
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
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
