"""A booster cut to n rounds is the booster fitted for n rounds."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from skclimb._boosters import find_adapter
from tests.boosters.helpers import (
    CAT,
    HIST,
    LGBM,
    XGB,
    Fold,
    category_params,
    every_library,
    every_task,
    over,
    prepare,
    response,
    table,
    weights,
    with_categories,
)


@every_library
@every_task
@pytest.mark.parametrize("n_rounds", [1, 5])
def test_cut_equals_refit_with_weights_and_missing_values(library, task, n_rounds):
    X, y = table(task)
    X[::7, 0] = np.nan
    estimator = prepare(library.make(task), n_classes=len(set(y)))
    Fold(X, y, sample_weight=weights()).assert_cut_equals_refit(estimator, n_rounds)


@every_library
@pytest.mark.parametrize("task", ["regression", "binary"])
def test_pandas_categories(library, task):
    X, y = table(task)
    estimator = prepare(library.make(task, **category_params(library)))
    cut, _ = Fold(with_categories(X), y).assert_cut_equals_refit(estimator)
    names = cut.feature_names_ if library is CAT else cut.feature_names_in_
    assert list(names) == ["x0", "x1", "x2", "x3", "x4"]


@every_library
def test_polars(library):
    X, y = table()
    pytest.importorskip("pyarrow")
    Fold(pytest.importorskip("polars").DataFrame(X), y).assert_cut_equals_refit(
        prepare(library.make())
    )


@over(XGB, CAT, HIST)
def test_polars_categories(library):
    X, y = table()
    pytest.importorskip("pyarrow")
    estimator = prepare(library.make(**category_params(library)))
    fold = Fold(with_categories(X, "polars"), y)
    cut, curve = fold.assert_cut_equals_refit(estimator, scoring="r2")
    assert curve[4] == pytest.approx(cut.score(*fold.valid[:2]), 1e-5)


@over(XGB, LGBM, CAT)
def test_sparse(library):
    X, y = table()
    Fold(sparse.csr_matrix(X * (X > 0)), y).assert_cut_equals_refit(prepare(library.make()))


@every_library
def test_lists(library):
    X, y = table("binary")
    Fold(X.tolist(), y.tolist()).assert_cut_equals_refit(prepare(library.make("binary")))


@over(LGBM, CAT, HIST)
@pytest.mark.parametrize("labels", [["no", "maybe", "yes"], [2, 1, 1], [True, False, False]])
def test_any_labels(library, labels):
    X, codes = table("multiclass")
    y = np.array(labels)[codes]
    fold = Fold(X, y)
    cut, curve = fold.assert_cut_equals_refit(prepare(library.make("binary")), scoring="accuracy")
    assert list(cut.classes_) == sorted(set(labels))
    assert curve[4] == pytest.approx(np.mean(np.ravel(cut.predict(fold.valid.X)) == fold.valid.y))


@over(XGB, LGBM, CAT)
def test_offsets_reach_training_and_validation(library):
    X, y = table()
    offset = 50 * np.random.default_rng(2).normal(size=len(y))
    fold = Fold(X, y - 10 + offset, **{library.offset: offset})
    estimator = prepare(library.make())
    assert find_adapter(estimator).offset_params == {library.offset}
    _, curve = fold.assert_cut_equals_refit(estimator, scoring="neg_root_mean_squared_error")
    assert -2 < curve[-1] < 0


@over(XGB, CAT)
def test_several_outputs(library):
    X, y = table()
    params = {"loss_function": "MultiRMSE"} if library is CAT else {}
    fold = Fold(X, np.c_[y, 3 * X[:, 3]])
    estimator = prepare(library.make(**params))
    _, curve = fold.assert_cut_equals_refit(estimator, scoring="r2")
    assert curve[0] < curve[-1] < 0


@every_library
def test_a_target_with_nothing_to_learn(library):
    X, _ = table()
    params = {"allow_const_label": True, "bootstrap_type": "No"} if library is CAT else {}
    estimator = prepare(library.make(**params))
    fold = Fold(X, np.full(len(X), 3.0))
    trained, curve = fold.run(estimator, scoring="r2")
    assert np.isfinite(curve).all()
    assert trained.count_leaves(50) > 0
    assert_allclose(trained.truncate(50).predict(X), 3.0)


@every_library
def test_training_ends_at_max_rounds_whatever_the_estimator_says(library):
    estimator = prepare(library.make(**{library.rounds: 2}))
    fold = Fold(*table())
    trained, curve = fold.run(estimator, stop=100, max_rounds=6)
    assert len(curve) == 6
    assert_array_equal(
        trained.truncate(99).predict(fold.valid.X), fold.refit(estimator, 6).predict(fold.valid.X)
    )


@every_library
@every_task
def test_leaves_of_stumps_are_counted(library, task):
    X, y = table(task)
    trained, _ = Fold(X, y).run(prepare(library.make(task, **{library.depth: 1})))
    trees = 3 if task == "multiclass" and library is not CAT else 1
    trained.truncate(2)
    assert [trained.count_leaves(n) for n in (1, 5, 99)] == [2 * trees, 10 * trees, 16 * trees]


@every_library
def test_the_cut_estimator_keeps_nothing_of_ours(library):
    threads = {"n_jobs": None} if library in (XGB, LGBM) else {}
    threads = {"thread_count": None} if library is CAT else threads
    estimator = prepare(library.make(**threads))
    before = pickle.dumps(estimator)
    fold = Fold(*table(n_rows=1500))
    cut = fold.run(estimator, scoring="neg_mean_absolute_error", stop=20)[0].truncate(2)
    assert pickle.dumps(estimator) == before

    with find_adapter(estimator).thread_limit(refit := fold.refit(estimator, 2), 1):
        expected = refit.predict(fold.valid.X)
    assert repr(sorted(cut.get_params().items())) == repr(sorted(refit.get_params().items()))
    saved = pickle.dumps(cut)
    assert b"skclimb" not in saved
    assert len(saved) < 1.2 * len(pickle.dumps(refit))
    assert_array_equal(pickle.loads(saved).predict(fold.valid.X), expected)
    if library is not HIST:
        assert_allclose(cut.feature_importances_, refit.feature_importances_)
    assert_array_equal(clone(cut).fit(*fold.train[:2]).predict(fold.valid.X), expected)


@every_library
def test_candidates_share_bins_unless_they_bin_differently(library):
    fold = Fold(*table())
    base = library.make()
    fold.assert_cut_equals_refit(prepare(base))
    n_built = len(fold.built)
    fold.assert_cut_equals_refit(prepare(base, learning_rate=0.1, **{library.depth: 2}))
    assert len(fold.built) == n_built > 0
    fold.assert_cut_equals_refit(prepare(base, **{library.bins: 8}))
    assert len(fold.built) > n_built


@every_library
@pytest.mark.parametrize("categories", [False, True])
def test_candidates_in_lockstep_threads_are_exact_and_silent(library, categories, capfd):
    X, y = table("binary")
    fold = Fold(with_categories(X) if categories else X, y)
    base = library.make("binary", **(category_params(library) if categories else {}))
    candidates = [prepare(base, learning_rate=rate) for rate in (0.1, 0.2, 0.4)]
    barrier = threading.Barrier(len(candidates), timeout=60)
    with ThreadPoolExecutor(len(candidates)) as pool:
        runs = list(pool.map(lambda c: fold.run(c, each=barrier.wait), candidates))
    for candidate, (trained, _) in zip(candidates, runs, strict=True):
        assert_array_equal(
            response(trained.truncate(6), X_valid := fold.valid.X),
            response(fold.refit(candidate, 6), X_valid),
        )
    assert capfd.readouterr() == ("", "")


@every_library
def test_an_interrupt_passes_through(library):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Fold(*table()).run(prepare(library.make()), each=interrupt)
