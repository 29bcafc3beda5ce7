"""Aliases, checks, limits and built-in spaces."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import ParameterSampler

from skclimb._boosters import find_adapter
from skclimb._boosters.spaces import Shape
from tests.boosters.helpers import (
    CAT,
    HIST,
    LGBM,
    XGB,
    Fold,
    every_library,
    every_task,
    over,
    prepare,
    table,
)

ROOT = Path(__file__).parents[2]


def predictions(estimator):
    fold = Fold(*table())
    return fold.refit(estimator, 4).predict(fold.valid.X)


ALIASES = [
    (XGB, "reg_alpha", "alpha", 0.1, 9.0),
    (XGB, "reg_lambda", "lambda", 0.1, 50.0),
    (XGB, "learning_rate", "eta", 0.05, 0.5),
    (XGB, "gamma", "min_split_loss", 0.1, 15.0),
    (XGB, "random_state", "seed", 1, 2),
    (LGBM, "learning_rate", "eta", 0.05, 0.5),
    (LGBM, "reg_alpha", "lambda_l1", 0.1, 9.0),
    (LGBM, "colsample_bytree", "feature_fraction", 0.9, 0.3),
    (LGBM, "min_child_samples", "min_data_in_leaf", 3, 40),
    (LGBM, "subsample", "sub_row", 0.9, 0.4),
    (CAT, "learning_rate", "eta", 0.05, 0.5),
    (CAT, "depth", "max_depth", 1, 4),
    (CAT, "l2_leaf_reg", "reg_lambda", 1, 50),
]


@pytest.mark.parametrize(("library", "name", "alias", "old", "new"), ALIASES)
def test_a_searched_alias_beats_its_twin(library, name, alias, old, new):
    def make(**params):
        others = {k: v for k, v in library.params.items() if k != name}
        return library.cls()(**others, **params)

    expected = predictions(prepare(make(**{name: new})))
    assert not np.array_equal(expected, predictions(prepare(make(**{name: old}))))
    for on_base, searched in [(name, alias), (alias, name)]:
        candidate = prepare(make(**{on_base: old}), **{searched: new})
        assert candidate.get_params()[searched] == new
        assert_array_equal(predictions(candidate), expected)


@over(XGB, LGBM, CAT)
def test_clashing_aliases_are_refused(library):
    clashing = library.make(eta=0.01)
    adapter = find_adapter(clashing)
    with pytest.raises(ValueError, match="Search only one"):
        adapter.check(library.make(), ["eta", "learning_rate"], [])
    with pytest.raises(ValueError, match="Keep only one"):
        adapter.check(clashing, [], [])
    adapter.check(clashing, ["learning_rate"], [])


@every_library
def test_a_misspelt_parameter_gets_a_suggestion(library):
    estimator = library.make()
    with pytest.raises(ValueError, match=r"no parameter 'lerning_rate'.*mean 'learning_rate'"):
        find_adapter(estimator).check(estimator, ["lerning_rate"], [])
    with pytest.raises(ValueError, match="no parameter 'zzz'"):
        find_adapter(estimator).check(estimator, ["zzz"], [])


@over(XGB, LGBM)
def test_a_misspelling_on_the_estimator_is_caught_too(library):
    estimator = library.make(max_dept=3)
    with pytest.raises(ValueError, match="mean 'max_depth'"):
        find_adapter(estimator).check(estimator, [], [])


@pytest.mark.parametrize(
    ("library", "name", "message"),
    [
        *((library, "eval_set", "is not needed") for library in (XGB, LGBM, CAT)),
        (LGBM, "eval_X", "is not needed"),
        (HIST, "X_val", "is not needed"),
        (XGB, "xgb_model", "from scratch"),
        (CAT, "init_model", "from scratch"),
    ],
)
def test_fit_parameters_that_are_refused(library, name, message):
    estimator = library.make()
    with pytest.raises(ValueError, match=f"'{name}' .*{message}"):
        find_adapter(estimator).check(estimator, [], ["sample_weight", name])


@pytest.mark.parametrize(
    ("library", "params"),
    [
        (XGB, {"booster": "dart"}),
        (XGB, {"booster": "gblinear"}),
        (XGB, {"rate_drop": 0.1}),
        (XGB, {"objective": "binary:logitraw"}),
        (LGBM, {"boosting_type": "dart"}),
        (LGBM, {"boosting": "dart"}),
        (CAT, {"model_shrink_rate": 0.1}),
        (CAT, {"posterior_sampling": True}),
        (CAT, {"counter_calc_method": "Full"}),
        (CAT, {"task_type": "GPU"}),
        (CAT, {"eval_fraction": 0.2}),
    ],
)
def test_boosters_that_cannot_be_cut_are_refused(library, params):
    with pytest.raises(ValueError, match="cannot be stopped early"):
        prepare(library.make(**params))


@pytest.mark.parametrize(
    ("library", "params", "limits"),
    [
        *((library, {}, (None, None)) for library in (XGB, LGBM, CAT, HIST)),
        (XGB, {"early_stopping_rounds": 2, "n_estimators": 3}, (2, 3)),
        (LGBM, {"early_stopping_rounds": np.int64(2), "n_estimators": 3}, (2, 3)),
        (LGBM, {"n_iter_no_change": 2, "num_iterations": 3}, (2, 3)),
        (LGBM, {"max_iter": 3, "early_stopping_round": 0}, (None, 3)),
        (CAT, {"early_stopping_rounds": 2, "n_estimators": 3, "use_best_model": True}, (2, 3)),
        (CAT, {"od_type": "Iter", "iterations": 3}, (20, 3)),
        (HIST, {"early_stopping": True}, (10, None)),
        (HIST, {"n_iter_no_change": 2, "max_iter": 3}, (2, 3)),
        (HIST, {"n_iter_no_change": 2, "early_stopping": False}, (None, None)),
    ],
)
def test_own_limits_are_read_and_then_overridden(library, params, limits):
    estimator = prepare(library.make(**params))
    assert find_adapter(estimator).own_limits(estimator) == limits
    fold = Fold(*table())
    cut, curve = fold.assert_cut_equals_refit(estimator, 25, stop=25)
    assert len(curve) == 25
    assert_array_equal(
        cut.predict(X := fold.valid.X), fold.refit(prepare(library.make()), 25).predict(X)
    )


@every_library
def test_seeding(library):
    adapter = find_adapter(library.make())

    def seeded(seed, /, **params):
        return predictions(adapter.quiet(adapter.seeded(library.make(**params), seed)))

    assert not np.array_equal(seeded(1), seeded(2))
    assert_array_equal(seeded(1), seeded(2, random_state=1))
    alias = {"XGB": "seed", "LGBM": "seed", "CatBoost": "random_seed"}.get(library.prefix)
    if alias:
        assert_array_equal(seeded(1), seeded(2, **{alias: 1}))


@over(XGB, LGBM, HIST)
def test_a_generator_as_the_seed_is_pinned_and_left_alone(library):
    generator = np.random.RandomState(0)
    Fold(*table()).assert_cut_equals_refit(prepare(library.make(random_state=generator)))
    assert generator.rand() == np.random.RandomState(0).rand()


@every_library
def test_the_learning_rate_in_effect(library):
    default = library.cls()()
    adapter = find_adapter(default)
    rate = adapter.learning_rate(default)
    limited = dict.fromkeys(library.threads, 1)
    assert_array_equal(
        predictions(prepare(default, **limited)),
        predictions(prepare(default, learning_rate=rate, **limited)),
    )
    assert adapter.learning_rate(adapter.configure(default, {"learning_rate": 0.5})) == 0.5


@over(XGB, LGBM, CAT)
def test_a_thread_limit_is_lifted_from_a_fitted_model(library):
    model = Fold(*table()).refit(prepare(library.make()), 1)
    adapter = find_adapter(model)
    (name,) = library.threads
    with adapter.thread_limit(model, 3):
        assert model.get_params()[name] == 3
    assert model.get_params()[name] == 1


@every_library
def test_a_fitted_estimator_is_configured_as_if_fresh(library):
    fitted = Fold(*table("binary")).refit(prepare(library.make("binary")), 2)
    Fold(*table("multiclass")).assert_cut_equals_refit(prepare(fitted, learning_rate=0.2))


@every_library
@every_task
def test_the_built_in_space_trains(library, task):
    estimator = library.cls(task)()
    adapter = find_adapter(estimator)
    space = adapter.default_space(estimator, Shape(1000, has_categories=True))
    assert "learning_rate" in space
    estimator.set_params(**dict.fromkeys(library.threads, 1))
    fold = Fold(*table(task))
    for params in ParameterSampler(space, 2, random_state=0):
        fold.assert_cut_equals_refit(prepare(estimator, **params), 2, stop=3)


@every_library
def test_the_built_in_space_leaves_the_users_settings_alone(library):
    estimator = library.cls()(**{"learning_rate" if library is HIST else "eta": 0.05})
    space = find_adapter(estimator).default_space(estimator, Shape(1000, has_categories=True))
    assert space and "learning_rate" not in space


@pytest.mark.filterwarnings("ignore:`XGBRF:FutureWarning")
def test_estimators_without_rounds_have_no_adapter():
    xgboost = pytest.importorskip("xgboost")
    for cls in (Ridge, xgboost.XGBRFRegressor, xgboost.XGBRFClassifier):
        assert find_adapter(cls()) is None


def test_no_library_is_imported_unasked():
    code = (
        "import sys; from sklearn.linear_model import Ridge;"
        "from skclimb._boosters import find_adapter, safe_clone;"
        "find_adapter(safe_clone(Ridge()));"
        "sys.exit(bool({'xgboost', 'lightgbm', 'catboost'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0
