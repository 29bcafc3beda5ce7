"""What one library does and the others do not."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_absolute_error
from xgboost.callback import EarlyStopping, LearningRateScheduler

from skclimb._boosters import find_adapter
from skclimb._boosters.spaces import Shape
from skclimb._boosters.xgb import _configured_params
from tests.boosters.helpers import CAT, HIST, LGBM, XGB, Fold, prepare, table, with_categories


def test_xgboost_stopping_callback_sets_patience_metric_and_direction():
    stopper = EarlyStopping(rounds=2, metric_name="mae", maximize=True, save_best=True)
    estimator = prepare(XGB.make(eval_metric=["mae", "rmse"], callbacks=[stopper]))
    assert find_adapter(estimator).own_limits(estimator) == (2, None)
    fold = Fold(*table())
    cut, curve = fold.assert_cut_equals_refit(estimator, 8, scoring="r2")
    assert curve[7] == pytest.approx(mean_absolute_error(fold.valid.y, cut.predict(fold.valid.X)))
    assert cut.callbacks is None
    assert not stopper.stopping_history


def test_xgboost_used_stopping_callback_does_not_end_the_next_fit():
    fold = Fold(*table())
    used = XGB.make(callbacks=[EarlyStopping(rounds=1)])
    used.fit(*fold.train[:2], eval_set=[fold.valid[:2]], verbose=False)
    cut, _ = fold.assert_cut_equals_refit(prepare(used))
    assert cut.get_booster().num_boosted_rounds() == 5


def test_xgboost_stopping_callback_on_a_metric_not_computed():
    estimator = prepare(XGB.make(callbacks=[EarlyStopping(rounds=2, metric_name="mae")]))
    with pytest.raises(ValueError, match="Add it to eval_metric"):
        Fold(*table()).run(estimator)


def test_xgboost_other_callbacks_run():
    fold = Fold(*table())
    scheduled = XGB.make(callbacks=[LearningRateScheduler(lambda epoch: 0.5 / (1 + epoch))])
    assert fold.assert_cut_equals_refit(prepare(scheduled))[1] != fold.run(prepare(XGB.make()))[1]


@pytest.mark.parametrize(
    "params",
    [
        {"tree_method": "exact"},
        {"tree_method": "approx"},
        {"num_parallel_tree": 3},
        {"grow_policy": "lossguide", "max_leaves": 5},
        {"objective": "reg:absoluteerror"},
        {"objective": "reg:quantileerror", "quantile_alpha": 0.8},
        {"objective": "reg:quantileerror", "quantile_alpha": np.array([0.1, 0.9])},
        {"missing": 0.0},
    ],
    ids=str,
)
def test_xgboost_variants(params):
    X, y = table()
    fold = Fold(X * (X > -1), y)
    fold.run(prepare(XGB.make()))
    fold.assert_cut_equals_refit(prepare(XGB.make(**params)), scoring="r2")


def test_xgboost_booster_gives_up_its_copy_of_a_thread_limit():
    def n_threads(model):
        return json.loads(model.get_booster().save_config())["learner"]["generic_param"]["nthread"]

    fold, estimator = Fold(*table()), prepare(XGB.make(n_jobs=None))
    cut = fold.run(estimator, n_threads=1)[0].truncate(2)
    assert n_threads(cut) == "0"
    with find_adapter(cut).thread_limit(cut, 1):
        assert n_threads(cut) == "1"
    assert n_threads(cut) == "0"


def test_xgboost_category_seen_only_in_validation():
    X, y = table()
    X[:200, 0] = np.minimum(X[:200, 0], 0.9)
    fold = Fold(with_categories(X), y)
    estimator = prepare(XGB.make(enable_categorical=True))
    cut, curve = fold.assert_cut_equals_refit(estimator, scoring="r2")
    assert curve[4] == pytest.approx(cut.score(*fold.valid[:2]), 1e-5)


def test_lightgbm_searched_subsample_takes_effect():
    fold, base = Fold(*table()), LGBM.cls()(n_jobs=1)
    assert fold.run(prepare(base, subsample=0.5))[1] != fold.run(prepare(base, subsample=1.0))[1]
    assert prepare(LGBM.make(subsample_freq=4), subsample=0.5).subsample_freq == 4


@pytest.mark.parametrize("params", [{"boosting_type": "goss"}, {"data_sample_strategy": "goss"}])
def test_lightgbm_goss_is_not_combined_with_bagging(params):
    estimator = LGBM.cls()(n_jobs=1, learning_rate=0.5, **params)
    assert "subsample" not in find_adapter(estimator).default_space(estimator, Shape(1000, False))
    Fold(*table()).assert_cut_equals_refit(prepare(estimator, subsample=0.5))


@pytest.mark.parametrize(
    "params",
    [
        {"min_child_samples": 2},
        {"min_child_samples": 60, "feature_pre_filter": True},
        {"linear_tree": True},
        {"boosting_type": "rf"},
        {"objective": "quantile", "alpha": 0.8},
        {"extra_trees": True},
        {"min_data_in_bin": 30},
    ],
    ids=str,
)
def test_lightgbm_variants_after_another_candidate_binned_the_fold(params):
    X, y = table()
    X[:, 0] = X[:, 0] > 1.3
    fold = Fold(X, y)
    fold.run(prepare(LGBM.make(min_child_samples=50)))
    fold.assert_cut_equals_refit(prepare(LGBM.make(), **params))


def test_lightgbm_rounds_that_find_no_split():
    X, y = table()
    X[:, 1:] = X[:, 1:] > 2  # too rare to split on, so only some rounds grow a tree
    estimator = prepare(LGBM.make(colsample_bytree=0.3))
    cut, _ = Fold(X, y).assert_cut_equals_refit(estimator, 20, stop=30)
    assert 1 < cut.booster_.current_iteration() < 20


def test_lightgbm_polars_categories_are_refused():
    X, y = table()
    with pytest.raises(ValueError, match=r"only from pandas.*'x0', 'x1'"):
        Fold(with_categories(X, "polars"), y).run(prepare(LGBM.make()))


def test_lightgbm_two_classes_under_a_multiclass_objective():
    fold = Fold(*table("binary"))
    estimator = prepare(LGBM.make("binary", objective="multiclass", num_class=2))
    trained, curve = fold.run(estimator, "neg_log_loss")
    assert trained.metric == "neg_log_loss" and curve[0] < curve[-1] < 0


def test_lightgbm_fit_parameters():
    lightgbm = pytest.importorskip("lightgbm")
    X, y = table()
    X[:, 0] = np.digitize(X[:, 0], [-1, 0, 1])
    plain = Fold(X, y).run(estimator := prepare(LGBM.make()))[1]
    schedule = lightgbm.reset_parameter(learning_rate=lambda i: 0.5 / (1 + i))
    for common in ({"categorical_feature": [0]}, {"callbacks": [schedule]}):
        assert Fold(X, y, common).assert_cut_equals_refit(estimator)[1] != plain
    with pytest.raises(ValueError, match="early_stopping callback is not needed"):
        Fold(X, y, {"callbacks": [lightgbm.early_stopping(3)]}).run(estimator)


@pytest.mark.parametrize(
    ("task", "params"),
    [
        ("regression", {}),
        ("binary", {}),
        ("multiclass", {}),
        ("regression", {"loss_function": "Poisson"}),
        ("regression", {"loss_function": "Expectile:alpha=0.3"}),
        ("regression", {"loss_function": "Tweedie:variance_power=1.5"}),
        ("binary", {"leaf_estimation_method": "Gradient"}),
        ("multiclass", {"leaf_estimation_method": "Gradient"}),
    ],
    ids=str,
)
def test_catboost_short_fit_keeps_the_defaults_of_a_long_one(task, params):
    class Stop:
        def after_iteration(self, info):
            return info.iteration < 3

    X, y = table(task)
    X, y = with_categories(X), y / 10 if task == "regression" else y
    base = CAT.make(task, cat_features=["x0", "x1"], **params)
    estimator = prepare(base, len(set(y)))
    adapter = find_adapter(base)
    long = adapter.quiet(adapter.seeded(base, 7)).fit(X, y, callbacks=[Stop()])
    short = adapter.with_rounds(estimator, 3).fit(X, y)
    raw = {"prediction_type": "RawFormulaVal"}
    assert_array_equal(short.predict(X, **raw), long.predict(X, **raw))


@pytest.mark.parametrize(
    "params",
    [
        {"learning_rate": None},
        {"monotone_constraints": [1, 0, 0, 0, 0]},
        {"langevin": True},
        {"diffusion_temperature": 100},
        {"boosting_type": "Ordered"},
        {"grow_policy": "Lossguide", "max_leaves": 5},
        {"ignored_features": [1]},
        {"loss_function": "MAE"},
    ],
    ids=str,
)
def test_catboost_variants(params):
    Fold(*table()).assert_cut_equals_refit(prepare(CAT.make(**params)))


def test_catboost_text():
    X, y = table("binary")
    text = [f"w{label} v{i % 5}" for i, label in enumerate(y)]
    fold = Fold(with_categories(X).assign(x0=text, x1=0), y)
    fold.assert_cut_equals_refit(prepare(CAT.make("binary", text_features=["x0"])), 2)


def test_catboost_categories_given_to_fit():
    X, y = table()
    fold = Fold(with_categories(X), y, {"cat_features": ["x0", "x1"]})
    fold.assert_cut_equals_refit(prepare(CAT.make()))


@pytest.mark.parametrize("class_weights", [[1, 3], {"yes": 3, "no": 1}])
def test_catboost_result_can_be_cloned_by_scikit_learn(class_weights):
    X, y = table("binary")
    X, y = with_categories(X), np.array(["no", "yes"])[y]
    base = CAT.make("binary", cat_features=["x0", "x1"], class_weights=class_weights)
    with pytest.raises(RuntimeError, match="Cannot clone"):
        clone(base)
    model = clone(find_adapter(base).with_rounds(prepare(base), 3)).fit(X, y)
    assert list(model.classes_) == ["no", "yes"]
    assert model.get_all_params()["class_weights"] == [1, 3]


def test_catboost_log_link_is_not_read_as_the_target():
    X, y = table()
    fold = Fold(X, y / 10)
    trained, _ = fold.run(prepare(CAT.make(loss_function="Poisson")), "neg_mean_squared_error")
    assert trained.metric == "neg_Poisson"


def test_catboost_metric_of_the_same_family_as_the_loss():
    fold = Fold(*table())
    estimator = CAT.make(loss_function="Quantile:alpha=0.9", eval_metric="Quantile:alpha=0.5")
    cut, curve = fold.assert_cut_equals_refit(prepare(estimator))
    error = mean_absolute_error(fold.valid.y, cut.predict(fold.valid.X))
    assert curve[4] == pytest.approx(-error / 2, 1e-4)


def test_catboost_prints_when_asked(capfd):
    Fold(*table()).refit(prepare(CAT.make(verbose=1)), 2)
    assert "learn" in capfd.readouterr().out


def test_hist_does_not_stop_by_itself_on_many_rows():
    fold = Fold(*table("binary", n_rows=15_300))
    estimator = prepare(HIST.make("binary"))
    cut, curve = fold.assert_cut_equals_refit(estimator)
    assert cut.n_iter_ == 5
    assert curve[4] == pytest.approx(-log_loss(fold.valid.y, cut.predict_proba(fold.valid.X)))


def test_hist_prints_its_losses_when_asked(capsys):
    Fold(*table()).assert_cut_equals_refit(prepare(HIST.make(verbose=2)))
    assert "val loss" in capsys.readouterr().out


@pytest.mark.parametrize("scoring", [None, "r2"])
def test_xgboost_without_its_default_metric(scoring):
    fold, estimator = Fold(*table()), prepare(XGB.make(disable_default_eval_metric=True))
    cut, curve = fold.assert_cut_equals_refit(estimator, scoring=scoring)
    assert curve == fold.run(prepare(XGB.make()), scoring)[1]
    assert cut.get_params()["disable_default_eval_metric"] is True


@pytest.mark.filterwarnings("error")
def test_xgboost_knows_the_parameters_of_its_own_version():
    _configured_params.cache_clear()
    config = json.loads(XGB.make(n_estimators=1).fit(*table()).get_booster().save_config())
    booster = config["learner"]["gradient_booster"]
    for name in {**booster["tree_train_param"], **booster["gbtree_train_param"]}:
        find_adapter(XGB.make()).check(XGB.make(), [name], [])


def test_lightgbm_accuracy_is_not_its_top_k_error():
    fold = Fold(*table("multiclass"))
    trained, curve = fold.run(prepare(LGBM.make("multiclass", multi_error_top_k=2)), "accuracy")
    assert curve[4] == pytest.approx(trained.truncate(5).score(*fold.valid[:2]))


def test_lightgbm_unknown_metric():
    with pytest.raises(ValueError, match="no metric 'rmsle'"):
        Fold(*table()).run(prepare(LGBM.make(metric="rmsle")))


@pytest.mark.parametrize(
    "params",
    [
        {"feature_weights": [1, 1e-5, 0.5, 1, 1]},
        {"feature_weights": {1: 0.01}},
        {"monotone_constraints": [-1, 0, 0, 0, 0]},
        {"monotone_constraints": {0: -1}},
        {"first_feature_use_penalties": [90.0, 0, 0, 0, 0]},
        {"per_object_feature_penalties": {0: 9}},
        {"per_float_feature_quantization": ["0:border_count=2"]},
        {"ignored_features": np.array([0]), "custom_metric": ["MAE", "R2"]},
    ],
    ids=str,
)
def test_catboost_lists_and_dicts_become_clonable_and_mean_the_same(params):
    X, y = table()
    common = {"iterations": 5, "model_shrink_rate": 0, "random_seed": 7}
    expected = CAT.make(**params, **common, silent=True, allow_writing_files=False).fit(X, y)
    ours = clone(prepare(CAT.make(**params, **common))).fit(X, y)
    assert_array_equal(ours.predict(X), expected.predict(X))


def test_lightgbm_categories_by_the_names_given_to_an_array():
    X, y = table()
    X[:, 0] = np.digitize(X[:, 0], [-1, 0, 1])
    named = {"feature_name": list("abcde"), "categorical_feature": ["a"]}
    Fold(X, y, common=named).assert_cut_equals_refit(prepare(LGBM.make()))
