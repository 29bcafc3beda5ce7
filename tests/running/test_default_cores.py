"""Without n_jobs, boosters share the cores that one would take, and other models are left alone."""

import os
import threading

import joblib
import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_info, threadpool_limits

from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor, _threads
from skclimb._running import runner
from skclimb._threads import allowed_cores, booster_budget, limit_native_threads
from tests.boosters.helpers import CAT, LGBM, XGB, every_library, over, table
from tests.running.test_backends import dask_client

X, y = table(n_rows=120)


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(_threads, "cpu_count", lambda: 4)
    with threadpool_limits(4, "openmp"):
        yield


@pytest.fixture
def shares(monkeypatch):
    """Each job's estimator, its number of folds, and its models at once and threads for each."""
    seen, train = [], runner.train

    def spy(job, data, cores, *args):
        seen.append((type(job.estimator), len(job.folds), cores.n_slots, cores.n_threads))
        return train(job, data, cores, *args)

    monkeypatch.setattr(runner, "train", spy)
    return seen


def search(estimator, **options):
    options = {"n_iter": 1, "cv": 3, "max_rounds": 4, "random_state": 0, **options}
    return EarlyStoppingRandomSearch(estimator, **options)


@over(XGB, LGBM, CAT)
def test_a_boosters_own_setting_is_its_budget_within_what_is_allowed(library):
    [name] = library.threads
    budgets = [booster_budget(library.cls()(**{name: own}), 3) for own in (None, -1, 2, 9, 1)]
    assert budgets == [3, 3, 2, 3, None]


@over(XGB, LGBM, CAT)
def test_models_do_not_share_a_gpu(library):
    device = {"task_type": "GPU"} if library is CAT else {"device": "cuda"}
    assert booster_budget(library.cls()(**device), 4) is None


@pytest.mark.filterwarnings("ignore:.*max_rounds")
@every_library
def test_folds_train_side_by_side_with_the_same_result_and_nothing_pickled(
    library, shares, monkeypatch
):
    monkeypatch.setattr(runner, "SMALL_ROWS", len(y))
    lock = threading.Lock()
    model = make_pipeline(FunctionTransformer(lambda X: lock and X), library.cls()())
    with threadpool_limits(2, "openmp"), joblib.parallel_config("loky"):
        default = search(model, n_iter=2, race=False).fit(X, y)
    assert {share[1:] for share in shares} == {(3, 2, 1), (0, 1, 2)}
    serial = search(model, n_iter=2, race=False, n_jobs=1).fit(X, y)
    assert default.best_score_ == pytest.approx(serial.best_score_)
    np.testing.assert_allclose(default.predict(X), serial.predict(X), rtol=1e-6)


@pytest.mark.filterwarnings("ignore:.*max_rounds")
def test_hist_gradient_boosting_takes_one_core_for_a_small_table(shares):
    search(HistGradientBoostingRegressor()).fit(X, y)
    assert {share[2:] for share in shares} == {(1, 1)}


def test_in_a_blend_only_the_boosters_share(shares):
    members = [Ridge(), XGB.make(n_estimators=2, n_jobs=None), LGBM.make(n_estimators=2, n_jobs=2)]
    HillClimbRegressor(members, cv=4).fit(X, y)
    assert {(kind, *share) for kind, n_folds, *share in shares if n_folds} == {
        (Ridge, 1, None),
        (XGB.cls(), 4, 1),
        (LGBM.cls(), 2, 1),
    }


@pytest.mark.filterwarnings("ignore:.*max_rounds")
@every_library
def test_a_search_in_another_tools_thread_takes_one_core(library, shares):
    fits = (joblib.delayed(search(library.cls()()).fit)(X, y) for _ in range(2))
    joblib.Parallel(2, backend="threading")(fits)
    assert {share[2:] for share in shares} == {(1, 1)}


def test_openmp_sets_what_is_allowed():
    assert allowed_cores() == 4
    assert joblib.Parallel(1)([joblib.delayed(allowed_cores)()]) == [4]
    with threadpool_limits(3):
        assert allowed_cores() == 3


@pytest.mark.parametrize("share", [1, 2])
def test_a_loky_worker_keeps_to_its_share(share):
    with joblib.parallel_config("loky", inner_max_num_threads=share):
        found = joblib.Parallel(2)(joblib.delayed(allowed_cores)() for _ in range(2))
    assert found == [min(share, joblib.cpu_count())] * 2


def test_a_dask_task_takes_one_core(monkeypatch):
    def in_task():
        with threadpool_limits(4, "openmp"):
            return os.getpid(), allowed_cores()

    with dask_client(1, processes=False, protocol="tcp") as client:
        assert client.submit(in_task).result() == (os.getpid(), 1)
        assert allowed_cores() == 4


def test_blas_gets_its_threads_back_whichever_limit_ends_first():
    def blas():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(3, "blas"):
        before, first, second = blas(), limit_native_threads(1), limit_native_threads(2)
        first.__enter__()
        second.__enter__()
        assert blas() <= {1}
        first.__exit__(None, None, None)
        second.__exit__(None, None, None)
        assert blas() == before
