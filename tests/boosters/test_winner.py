"""What a search makes of a booster as users set it up, and what it hands back."""

import numpy as np
import pytest
import xgboost
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsOneClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skclimb import EarlyStoppingRandomSearch, HillClimbClassifier, HillClimbRegressor
from tests.boosters.helpers import CAT, LGBM, XGB, every_library, table
from tests.boosters.test_curves import logistic

X, y = table()
LABELS = np.array(["no", "yes"])[table("binary")[1]]


def search(estimator, space=None, **options):
    options = {"n_iter": 1, "cv": 2, "random_state": 0, "early_stopping_rounds": 3} | options
    return EarlyStoppingRandomSearch(estimator, space, **options)


@every_library
def test_best_booster_is_the_librarys_model_whatever_wraps_it(library):
    fitted = search(make_pipeline(StandardScaler(), library.make("binary"))).fit(X, LABELS)
    assert type(fitted.best_booster_) is library.cls("binary")
    scaled = fitted.best_estimator_[0].transform(X)
    assert_array_equal(fitted.best_booster_.predict_proba(scaled), fitted.predict_proba(X))
    logged = TransformedTargetRegressor(library.make(), func=np.log, inverse_func=np.exp)
    fitted = search(logged).fit(X, y)
    assert_array_equal(np.exp(fitted.best_booster_.predict(X)), fitted.predict(X))


def test_best_booster_saves_and_loads():
    fitted = search(XGB.make("binary")).fit(X, LABELS)
    loaded = xgboost.Booster(model_file=fitted.best_booster_.get_booster().save_raw())
    assert_array_equal(loaded.predict(xgboost.DMatrix(X)), fitted.predict_proba(X)[:, 1])
    with pytest.raises(AttributeError, match="Ridge, which is no booster"):
        _ = EarlyStoppingRandomSearch(Ridge(), {}).fit(X, y).best_booster_


def test_best_params_apply_to_a_winner_with_text_labels():
    fitted = search(make_pipeline("passthrough", XGB.make("binary"))).fit(X, LABELS)
    winner = fitted.best_estimator_.set_params(**fitted.best_params_)
    assert_array_equal(fitted.predict_proba(X), winner.fit(X, LABELS).predict_proba(X))
    winner.set_params(xgbclassifier__max_depth=9, xgbclassifier__estimator__gamma=2)
    assert (winner[-1].estimator.max_depth, winner[-1].estimator.gamma) == (9, 2)


@pytest.mark.parametrize(
    ("name", "alias", "value"),
    [
        ("learning_rate", "eta", 0.5),
        ("learning_rate", "shrinkage_rate", 0.5),
        ("num_leaves", "max_leaves", 3),
        ("reg_lambda", "l2_regularization", 50),
        ("min_child_samples", "min_samples_leaf", 40),
    ],
)
def test_a_lightgbm_alias_on_the_booster_takes_effect(name, alias, value):
    for build in (search, lambda booster: HillClimbRegressor([booster], cv=2, random_state=0)):
        named, aliased = (
            build(LGBM.cls()(**{key: value}, n_jobs=1)).fit(X, y) for key in (name, alias)
        )
        assert_array_equal(aliased.predict(X), named.predict(X))


def test_catboost_categories_by_position_in_an_array():
    levels = np.digitize(X, [-1, 0, 1])
    fitted = search(CAT.make(cat_features=[0, 1])).fit(levels, y)
    again = clone(fitted.best_estimator_).fit(levels, y)
    assert again.get_cat_feature_indices() == [0, 1]
    assert_array_equal(again.predict(levels), fitted.predict(levels))


def test_lightgbm_reads_its_words_in_any_case():
    with pytest.raises(ValueError, match="cannot be stopped early"):
        search(LGBM.make(boosting_type="DART")).fit(X, y)
    assert "subsample" not in search(LGBM.cls()(boosting_type="GOSS")).fit(X, y).best_params_


def test_lightgbms_raw_scores_are_not_taken_for_probabilities():
    booster = LGBM.make("binary", objective=logistic)
    for model in (
        search(booster),
        search(booster, scoring="neg_log_loss"),
        HillClimbClassifier([booster]),
    ):
        with pytest.raises(ValueError, match="gives raw scores"):
            model.fit(X, LABELS)

    def margin(model, X, y):
        return np.mean((model.predict(X, raw_score=True) > 0) == (y == "yes"))

    assert search(booster, scoring=margin).fit(X, LABELS).best_score_ > 0.65


@pytest.mark.parametrize("limit", ["max_rounds", "early_stopping_rounds"])
@pytest.mark.parametrize(
    "estimator",
    [
        MultiOutputClassifier(make_pipeline(StandardScaler(), xgboost.XGBClassifier())),
        make_pipeline(StandardScaler(), OneVsOneClassifier(xgboost.XGBClassifier())),
        GradientBoostingClassifier(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_limits_on_rounds_that_cannot_be_driven_are_refused(estimator, limit):
    with pytest.raises(ValueError, match="cannot count or stop the rounds"):
        EarlyStoppingRandomSearch(estimator, {}, **{limit: 7}).fit(X, table("binary")[1])


def test_the_built_in_space_refuses_a_normal_distribution():
    with pytest.raises(ValueError, match="Pass param_distributions"):
        search(XGB.make(objective="reg:normal")).fit(X, y)
