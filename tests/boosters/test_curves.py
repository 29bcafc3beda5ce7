"""The validation curve, checked against scikit-learn's scorers."""

import numpy as np
import pytest
from sklearn.metrics import get_scorer, log_loss, mean_absolute_error, roc_auc_score

from tests.boosters.helpers import (
    CAT,
    HIST,
    LGBM,
    XGB,
    Fold,
    every_library,
    over,
    prepare,
    table,
    weights,
)

ALL = (XGB, LGBM, CAT, HIST)
FOLLOWED = [
    ("regression", "r2", ALL),
    ("regression", "neg_mean_squared_error", ALL),
    ("regression", "neg_root_mean_squared_error", ALL),
    ("regression", "neg_mean_absolute_error", ALL),
    ("regression", "neg_mean_absolute_percentage_error", (XGB, HIST)),
    ("regression", "neg_mean_squared_log_error", (XGB, HIST)),
    ("regression", "neg_root_mean_squared_log_error", (XGB, HIST)),
    ("binary", "neg_log_loss", ALL),
    ("binary", "accuracy", ALL),
    ("binary", "roc_auc", ALL),
    ("binary", "neg_brier_score", ALL),
    ("binary", "average_precision", (LGBM, HIST)),
    ("multiclass", "neg_log_loss", ALL),
    ("multiclass", "accuracy", ALL),
]


def assert_follows(fold, estimator, scoring):
    trained, curve = fold.run(estimator, scoring)
    X, y, params = fold.valid
    assert trained.metric == scoring
    assert curve[4] == pytest.approx(get_scorer(scoring)(trained.truncate(5), X, y, **params), 1e-5)


@pytest.mark.parametrize(
    ("library", "task", "scoring"),
    [
        pytest.param(library, task, scoring, id=f"{library.prefix}-{task}-{scoring}")
        for task, scoring, libraries in FOLLOWED
        for library in libraries
    ],
)
def test_curve_is_the_score(library, task, scoring):
    for per_row in ({}, {"sample_weight": weights()}):
        assert_follows(Fold(*table(task), **per_row), prepare(library.make(task)), scoring)


@every_library
def test_weights_that_are_all_one(library):
    fold = Fold(*table("binary"), sample_weight=np.ones(300))
    assert_follows(fold, prepare(library.make("binary")), "roc_auc")


@pytest.mark.parametrize(
    ("library", "params"),
    [
        (XGB, {"scale_pos_weight": 5}),
        (LGBM, {"class_weight": {0: 1, 1: 5}}),
        (LGBM, {"is_unbalance": True}),
        (CAT, {"class_weights": [1, 5]}),
        (CAT, {"class_weights": {1: 5, 0: 1}}),
        (CAT, {"auto_class_weights": "SqrtBalanced"}),
        (CAT, {"scale_pos_weight": 5}),
        (HIST, {"class_weight": "balanced"}),
    ],
    ids=str,
)
@pytest.mark.parametrize("per_row", [{}, {"sample_weight": weights()}], ids=["plain", "weighted"])
def test_class_weights_train_but_do_not_distort_the_curve(library, params, per_row):
    fold = Fold(*table("binary"), **per_row)
    plain = fold.run(prepare(library.make("binary"), 2), "neg_log_loss")[1]
    estimator = prepare(library.make("binary", **params), 2)
    assert fold.assert_cut_equals_refit(estimator, scoring="neg_log_loss")[1] != plain
    assert_follows(fold, estimator, "neg_log_loss")
    assert_follows(fold, estimator, "roc_auc")


@every_library
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_without_a_scorer_the_curve_is_the_negated_loss(library, task):
    fold = Fold(*table(task))
    trained, curve = fold.run(prepare(library.make(task)))
    proba = trained.truncate(5).predict_proba(fold.valid.X)
    assert curve[4] == pytest.approx(-log_loss(fold.valid.y, proba), 1e-5)


@over(XGB, LGBM, CAT)
def test_a_scorer_the_library_lacks_leaves_its_own_metric(library):
    fold, estimator = Fold(*table("binary")), prepare(library.make("binary"))
    trained, curve = fold.run(estimator, "f1_macro")
    assert "logloss" in trained.metric.lower()
    assert curve == fold.run(estimator)[1]


@every_library
def test_a_validation_fold_may_lack_a_class(library):
    X, y = table("multiclass")
    y[200:] = np.minimum(y[200:], 1)
    fold = Fold(X, y)
    trained, curve = fold.run(prepare(library.make("multiclass")), "neg_log_loss")
    proba = trained.truncate(5).predict_proba(fold.valid.X)
    assert curve[4] == pytest.approx(-log_loss(fold.valid.y, proba, labels=[0, 1, 2]), 1e-5)


@pytest.mark.parametrize(
    ("library", "params"),
    [
        (XGB, {"objective": "count:poisson"}),
        (LGBM, {"objective": "poisson"}),
        (HIST, {"loss": "poisson"}),
        (CAT, {"loss_function": "Quantile:alpha=0.7"}),
    ],
    ids=str,
)
def test_the_scorer_is_followed_under_another_loss(library, params):
    assert_follows(Fold(*table()), prepare(library.make(**params)), "neg_mean_squared_error")


def lightgbm_auc(y, proba):
    return "mine", roc_auc_score(y, proba), True


class CatBoostAUC:
    def is_max_optimal(self):
        return True

    def evaluate(self, approxes, target, weight):
        return roc_auc_score(list(target), list(approxes[0])), 1.0

    def get_final_error(self, error, weight):
        return error


@pytest.mark.parametrize(
    ("library", "params", "fit_params"),
    [
        (XGB, {"eval_metric": "auc"}, {}),
        (XGB, {"eval_metric": ["error", "auc"]}, {}),
        (XGB, {"eval_metric": roc_auc_score}, {}),
        (LGBM, {"metric": "auc"}, {}),
        (LGBM, {"metrics": ["auc", "binary_error"]}, {}),
        (LGBM, {"metric": "binary_error"}, {"eval_metric": "auc"}),
        (LGBM, {"metric": "None"}, {"eval_metric": lightgbm_auc}),
        (CAT, {"eval_metric": "AUC", "custom_metric": ["F1"], "metric_period": 5}, {}),
        (CAT, {"eval_metric": CatBoostAUC()}, {}),
        (HIST, {"scoring": "roc_auc"}, {}),
        (HIST, {"scoring": lambda m, X, y: roc_auc_score(y, m.predict_proba(X)[:, 1])}, {}),
    ],
)
@pytest.mark.filterwarnings("ignore:Failed to (import numba|optimize)")
def test_the_users_rising_metric_wins(library, params, fit_params):
    fold = Fold(*table("binary"), common=fit_params)
    estimator = prepare(library.make("binary", **params))
    cut, curve = fold.assert_cut_equals_refit(estimator, scoring="neg_log_loss")
    assert curve[4] == pytest.approx(get_scorer("roc_auc")(cut, *fold.valid[:2]), 1e-5)


@pytest.mark.parametrize(
    ("library", "params", "fit_params"),
    [
        (XGB, {"eval_metric": "mae"}, {}),
        (XGB, {"eval_metric": mean_absolute_error}, {}),
        (LGBM, {"metric": "mae"}, {}),
        (LGBM, {}, {"eval_metric": lambda y, p: ("mine", mean_absolute_error(y, p), False)}),
        (CAT, {"eval_metric": "MAE"}, {}),
    ],
)
def test_the_users_falling_metric_is_negated_at_any_scale(library, params, fit_params):
    X, y = table()
    fold = Fold(X, y * (1 if library is CAT else 1e-4), common=fit_params)
    cut, curve = fold.assert_cut_equals_refit(prepare(library.make(**params)), scoring="r2")
    expected = -mean_absolute_error(fold.valid.y, cut.predict(fold.valid.X))
    assert curve[4] == pytest.approx(expected, 1e-4)


def squared_error(y, prediction):
    return prediction - y, np.ones_like(prediction)


def logistic(y, margin):
    proba = 1 / (1 + np.exp(-margin))
    return proba - y, proba * (1 - proba)


class CatBoostSquaredError:
    def calc_ders_range(self, approxes, targets, weights):
        return [(targets[i] - approxes[i], -1.0) for i in range(len(targets))]


@over(XGB, LGBM, CAT)
@pytest.mark.filterwarnings("ignore:Failed to (import numba|optimize)")
def test_custom_objective(library):
    params = {"objective": squared_error}
    if library is CAT:
        params = {"objective": CatBoostSquaredError(), "eval_metric": "RMSE"}
    fold = Fold(*table())
    scoring = "neg_root_mean_squared_error"
    cut, curve = fold.assert_cut_equals_refit(prepare(library.make(**params)), scoring=scoring)
    assert curve[4] == pytest.approx(get_scorer(scoring)(cut, *fold.valid[:2]), 1e-5)


@over(XGB, LGBM)
@pytest.mark.filterwarnings("ignore:Cannot compute class probabilities")
def test_custom_objective_of_a_classifier_is_judged_on_probabilities(library):
    fold = Fold(*table("binary"))
    estimator = prepare(library.make("binary", objective=logistic))
    cut, curve = fold.assert_cut_equals_refit(estimator, scoring="neg_log_loss")
    raw = {"output_margin": True} if library is XGB else {"raw_score": True}
    margin = cut.predict(fold.valid.X, **raw)
    assert curve[4] == pytest.approx(-log_loss(fold.valid.y, 1 / (1 + np.exp(-margin))), 1e-5)
