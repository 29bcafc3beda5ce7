"""What a fit holds in memory, seen through weak references rather than the process's size."""

import threading
import weakref

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor
from skclimb._boosters import fold_types
from skclimb._folds import dataset
from skclimb._progress import Progress
from skclimb._running import runner
from skclimb._training import train
from skclimb._training.job import Job, Stopping
from skclimb._training.lockstep import Lockstep
from tests.boosters.helpers import (
    CAT,
    HIST,
    LGBM,
    XGB,
    category_params,
    every_library,
    prepare,
    table,
    weights,
    with_categories,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*max_rounds")
X, y = table()
STOPPING = Stopping(2, 5, "r2")


@pytest.fixture(autouse=True)
def large(monkeypatch):
    """From 101 rows on, these tables count as large."""
    monkeypatch.setattr(dataset, "LARGE_CELLS", 500)


class Watched:
    """Stands in for a function, and knows which of its results are still held."""

    def __init__(self, monkeypatch, owner, name):
        self._function, self.made = getattr(owner, name), []
        monkeypatch.setattr(owner, name, self)

    def __call__(self, *args):
        result = self._function(*args)
        self.made.append(weakref.ref(result))
        return result

    def held(self):
        return [each for made in self.made if (each := made()) is not None]


def new_runner(n_jobs=1):
    data = dataset.build_dataset(
        X, y, estimator_type="regressor", sample_weight=None, groups=None, params={}, cv=3, seed=0
    )
    return runner.Runner(data, n_jobs, None, Progress(0))


def run(jobs_runner, *jobs):
    for _, result in jobs_runner.run(dict(enumerate(jobs))):
        assert result.error is None


@every_library
def test_no_copy_of_the_rows_is_held_while_folds_train(library, monkeypatch):
    cuts, report, held = Watched(monkeypatch, fold_types, "take"), Lockstep.report, []

    def spy(*args):
        held.extend(len(cut) for cut in cuts.held())
        return report(*args)

    monkeypatch.setattr(Lockstep, "report", spy)
    job, jobs_runner = Job(prepare(library.make()), (0, 1, 2), STOPPING), new_runner()
    run(jobs_runner, job, job)
    assert max(held, default=0) <= 1 and cuts.made


def test_large_samples_make_way_for_whole_folds_and_those_for_the_refit(monkeypatch):
    folds, jobs_runner = Watched(monkeypatch, train, "preprocess"), new_runner()
    model = prepare(XGB.make())

    def held_after(*jobs):
        run(jobs_runner, *jobs)
        return sorted(len(fold.train_rows) for fold in folds.held())

    assert held_after(*(Job(model, (0,), STOPPING, max_rows=n) for n in (50, 150))) == [50, 150]
    assert held_after(Job(model, (0, 1, 2), STOPPING)) == [50, 200, 200, 200]
    assert held_after(Job(model, (0,), STOPPING, max_rows=50)) == [50, 200, 200, 200]
    assert len(folds.made) == 5
    assert held_after(Job(model).on_all_rows(2)) == []


def test_one_librarys_bins_make_way_for_the_next(monkeypatch):
    pytest.importorskip("lightgbm")
    from skclimb._boosters import lgbm_bins

    bins, make, jobs_runner = [], lgbm_bins._bin, new_runner()

    def spy(*args):
        binned = make(*args)
        bins.append(weakref.ref(binned.valid))
        return binned

    monkeypatch.setattr(lgbm_bins, "_bin", spy)
    run(jobs_runner, Job(prepare(LGBM.make()), (0,), STOPPING))
    assert bins[0]() is not None
    run(jobs_runner, Job(prepare(HIST.make()), (0,), STOPPING))
    assert bins[0]() is None


def test_members_without_lockstep_share_one_fold_at_a_time(monkeypatch):
    folds, fit, held = Watched(monkeypatch, train, "preprocess"), Ridge.fit, []
    monkeypatch.setattr(Ridge, "fit", lambda *args: held.append(len(folds.held())) or fit(*args))
    members = [make_pipeline(StandardScaler(), Ridge(alpha)) for alpha in (1, 10)]
    HillClimbRegressor(members, cv=4, predict_with="folds").fit(X, y)
    assert (held, len(folds.made)) == ([1] * 8, 4)


def test_no_more_large_jobs_start_than_fill_the_cores(monkeypatch):
    threads, do = set(), runner.train
    monkeypatch.setattr(
        runner, "train", lambda *args: threads.add(threading.current_thread()) or do(*args)
    )
    run(new_runner(n_jobs=2), *[Job(prepare(XGB.make()), (0, 1, 2), STOPPING)] * 3)
    assert threads == {threading.current_thread()}


@every_library
@pytest.mark.parametrize("kind", ["float32", "float64", "categories"])
@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_large_folds_keep_the_invariant(library, kind, task, monkeypatch):
    if library is CAT:
        pytest.importorskip("catboost")
        monkeypatch.setattr("skclimb._boosters.cat_pools._MAX_QUANTIZED_ROWS", 100)
    X, y = table(task)
    params = category_params(library) if kind == "categories" else {}
    X = with_categories(X) if kind == "categories" else np.asfortranarray(X, dtype=kind)
    space = {library.depth: [8], "learning_rate": [0.3]}
    options = {"cv": KFold(3), "scoring": "neg_log_loss" if task == "multiclass" else "r2"}
    search = EarlyStoppingRandomSearch(
        library.make(task, **params), space, n_iter=1, max_rounds=5, random_state=0, **options
    ).fit(X, y)
    assert kind == "categories" or X.flags.writeable
    scores = cross_val_score(search.best_estimator_, X, y, **options)
    assert search.best_score_ == pytest.approx(scores.mean(), rel=1e-9)
    assert "max_cached_hist_node" not in search.best_estimator_.get_params()


@pytest.mark.parametrize("name", ["sample_weight", "baseline"])
def test_catboosts_raw_folds_are_views_of_one_pool(name, monkeypatch):
    pytest.importorskip("catboost")
    from skclimb._boosters import cat_pools

    monkeypatch.setattr(cat_pools, "_MAX_QUANTIZED_ROWS", 100)
    wholes, view = [], cat_pools._view
    monkeypatch.setattr(
        cat_pools, "_view", lambda *args: wholes.append((made := view(*args)).held[0]) or made
    )

    def scores():
        search = EarlyStoppingRandomSearch(CAT.make(), n_iter=2, cv=3, max_rounds=5, random_state=0)
        return search.fit(X, y, **{name: weights()}).cv_results_["mean_test_score"]

    viewed = scores()
    assert (len(wholes), len(set(map(id, wholes)))) == (3 + 2 * 3, 1)
    monkeypatch.setattr(dataset, "LARGE_CELLS", X.size)
    np.testing.assert_array_equal(viewed, scores())
    assert len(wholes) == 3 + 2 * 3
