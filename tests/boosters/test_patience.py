"""A flat or briefly worse curve is not convergence, in any library."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import f1_score, log_loss, mean_pinball_loss, roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

from skclimb import EarlyStoppingRandomSearch, HillClimbClassifier
from skclimb._boosters import find_adapter
from skclimb._boosters.xgb_curve import _LOSSES, loss_metric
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

X, y = make_classification(1500, 6, n_informative=4, weights=[0.88], flip_y=0.04, random_state=0)
TRAIN, TEST = slice(1000), slice(1000, None)


def fitted(booster, space=None, **options):
    options = {"cv": 2, "random_state": 0, "early_stopping_rounds": 5} | options
    return EarlyStoppingRandomSearch(booster, space or {}, **options).fit(X[TRAIN], y[TRAIN])


@every_library
def test_accuracy_that_is_flat_at_first(library):
    found = fitted(library.make("binary", learning_rate=0.03), scoring="accuracy")
    assert f1_score(y[TEST], found.predict(X[TEST])) > 0.4


def test_the_race_and_a_blends_member_wait_out_a_flat_curve_too():
    booster = XGB.make("binary", learning_rate=0.03, max_delta_step=0.2)
    found = fitted(booster, {"reg_lambda": [1, 2, 3, 4, 5, 6]}, scoring="accuracy")
    assert "pruned" in found.cv_results_["status"]
    assert found.cv_results_["n_rounds"].min() > 10
    member = XGB.make("binary", learning_rate=0.03, early_stopping_rounds=5)
    assert HillClimbClassifier([member], scoring="accuracy", cv=2).fit(X, y).member_n_rounds_ > 30


@pytest.mark.parametrize(
    ("library", "params"),
    [
        (LGBM, {"is_unbalance": True}),
        (LGBM, {"is_unbalance": True, "metric": "binary_logloss"}),
        (LGBM, {"scale_pos_weight": 20}),
        (LGBM, {"class_weight": "balanced"}),
        (XGB, {"scale_pos_weight": 20, "base_score": 0.1, "eval_metric": "logloss"}),
        (CAT, {"auto_class_weights": "Balanced"}),
        (HIST, {"class_weight": "balanced"}),
    ],
    ids=str,
)
def test_class_weights_that_worsen_the_plain_loss(library, params):
    found = fitted(library.make("binary", learning_rate=0.05, **params), scoring="f1")
    assert f1_score(y[TEST], found.predict(X[TEST])) > 0.35


@pytest.mark.parametrize(
    ("library", "task", "params", "class_weight"),
    [
        *((each, "binary", {}, None) for each in (XGB, LGBM, CAT, HIST)),
        (XGB, "binary", {"scale_pos_weight": 5}, {0: 1, 1: 5}),
        (LGBM, "binary", {"scale_pos_weight": 5, "class_weight": {0: 2, 1: 1}}, {0: 2, 1: 5}),
        (LGBM, "binary", {"unbalance": "True"}, "balanced"),
        (LGBM, "binary", {"neg_bagging_fraction": 0.25}, {0: 1, 1: 4}),
        (LGBM, "multiclass", {"class_weight": "balanced"}, "balanced"),
        (CAT, "binary", {"scale_pos_weight": 5}, {0: 1, 1: 5}),
        (CAT, "multiclass", {"class_weights": [1, 2, 4]}, {0: 1, 1: 2, 2: 4}),
        (HIST, "multiclass", {"class_weight": "balanced"}, "balanced"),
    ],
    ids=str,
)
@pytest.mark.parametrize("own_fit", [False, True])
def test_the_loss_is_the_one_trained_class_weights_included(
    library, task, params, class_weight, own_fit
):
    class Copying(library.cls(task)):
        def fit(self, X, y, sample_weight=None):
            return super().fit(X.copy(), y, sample_weight=sample_weight)

    fold = Fold(*table(task), sample_weight=weights())
    booster = (Copying if own_fit else library.cls(task))(**library.params | params)
    trained, _ = fold.run(prepare(booster, len(set(fold.train.y))), "accuracy", stop=4)
    by_row = compute_sample_weight(class_weight, fold.train.y)
    by_class = dict(zip(fold.train.y, by_row, strict=True))
    w = fold.valid.params["sample_weight"] * [by_class[label] for label in fold.valid.y]
    proba = trained.truncate(4).predict_proba(fold.valid.X)
    assert fold.losses[3] == pytest.approx(log_loss(fold.valid.y, proba, sample_weight=w), 1e-5)


@pytest.mark.parametrize(
    ("library", "params"),
    [
        (XGB, {"objective": "reg:quantileerror", "quantile_alpha": 0.8}),
        (LGBM, {"objective": "quantile", "alpha": 0.8}),
        (CAT, {"loss_function": "Quantile:alpha=0.8"}),
        (HIST, {"loss": "quantile", "quantile": 0.8}),
    ],
    ids=str,
)
def test_the_loss_of_a_regressor_is_reported_beside_its_curve(library, params):
    fold = Fold(*table())
    trained, _ = fold.run(prepare(library.make(**params)), "neg_mean_absolute_error")
    expected = mean_pinball_loss(fold.valid.y, trained.truncate(5).predict(fold.valid.X), alpha=0.8)
    assert fold.losses[4] == pytest.approx(expected, 1e-4)


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("objective", [*_LOSSES, "reg:tweedie", "reg:squarederror"])
def test_xgboosts_losses_are_its_default_metrics(objective):
    fold = Fold(*table("binary" if objective.startswith("binary") else "regression"))
    levels = {f"{kind}_alpha": 0.8 for kind in ("quantile", "expectile") if kind in objective}
    model = XGB.make(objective=objective, n_estimators=1, **levels)
    model.fit(*fold.train[:2], eval_set=[fold.valid[:2]], verbose=False)
    expected = loss_metric(find_adapter(model), model, fold.train)
    assert list(model.evals_result()["validation_0"]) == [expected]


@pytest.mark.parametrize(
    ("name", "sign"),
    [
        ("map3", 1),
        ("ndcg_at_5", 1),
        ("precision_at_k", 1),
        ("mape_metric", -1),
        ("predict_error", -1),
    ],
)
def test_an_xgboost_functions_name_gives_its_direction(name, sign):
    def metric(y, proba):
        return sign * roc_auc_score(y, proba)

    metric.__name__ = name
    fold = Fold(*table("binary"))
    trained, curve = fold.run(prepare(XGB.make("binary", eval_metric=metric)))
    proba = trained.truncate(5).predict_proba(fold.valid.X)[:, 1]
    assert curve[4] == pytest.approx(roc_auc_score(fold.valid.y, proba))


def test_a_metric_minimised_by_mistake_warns():
    def gini(y, proba):
        return 2 * roc_auc_score(y, proba) - 1

    with pytest.warns(ConvergenceWarning, match="Check the direction"):
        fitted(XGB.make("binary", eval_metric=gini), scoring="roc_auc")


def test_a_normal_distribution_stops_on_its_likelihood():
    def likelihood(model, X, y):
        mean, log_variance = model.predict(X).T
        return norm.logpdf(y, mean, np.exp(log_variance / 2)).mean()

    fold = Fold(*table())
    trained, curve = fold.run(prepare(XGB.make(objective="reg:normal")), likelihood)
    expected = likelihood(trained.truncate(5), *fold.valid[:2])
    assert (curve[4], fold.losses[4]) == pytest.approx((expected, -expected), 1e-4)


@over(LGBM)
def test_lightgbms_r2_rises(library):
    fold = Fold(*table())
    trained, curve = fold.run(prepare(library.make(metric="r2")))
    assert curve[4] == pytest.approx(trained.truncate(5).score(*fold.valid[:2]), 1e-5)


def test_a_metric_that_is_never_defined_fails():
    with pytest.raises(ValueError, match="undefined in every round"):
        fitted(XGB.make("binary", eval_metric=lambda y, proba: np.nan))
