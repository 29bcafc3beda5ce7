"""A search as a member."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from skclimb import EarlyStoppingRandomSearch, HillClimbClassifier, HillClimbRegressor
from tests.support import SPACE, regression

X, y = regression()
FOLDS = list(KFold(3, shuffle=True, random_state=0).split(X))


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_completed_candidates_become_members(in_pipeline):
    def wrap(estimator):
        return make_pipeline(StandardScaler(), estimator) if in_pipeline else estimator

    search = EarlyStoppingRandomSearch(XGBRegressor(), SPACE, n_iter=14, cv=7)
    fitted = HillClimbRegressor([("xgb", wrap(search))], cv=FOLDS, random_state=0).fit(X, y)
    results = fitted.searches_["xgb"].cv_results_
    complete = np.flatnonzero(results["status"] == "complete")
    assert 1 < len(complete) < 14
    assert fitted.member_names_.tolist() == [f"xgb#{at}" for at in complete]
    assert fitted.searches_["xgb"].curve_metric_ == "neg_root_mean_squared_error"
    refits = []
    for at, params in enumerate(fitted.member_params_):
        own = {name.rpartition("__")[2]: value for name, value in params.items()}
        member = wrap(XGBRegressor(n_estimators=fitted.member_n_rounds_[at], **own))
        expected = cross_val_predict(member, X, y, cv=FOLDS)
        np.testing.assert_allclose(fitted.oof_predictions_[:, at], expected)
        refits.append(member.fit(X, y).predict(X))
    np.testing.assert_allclose(fitted.predict(X), fitted.weights_ @ refits, rtol=1e-6)


@pytest.mark.parametrize("race", [True, False])
def test_no_candidate_is_trained_twice_on_a_fold(race, monkeypatch):
    fits, fit = [], XGBRegressor.fit

    def spy(self, X, y, **params):
        fits.append((*(getattr(self, name) for name in ("max_bin", *SPACE)), *y))
        return fit(self, X, y, **params)

    monkeypatch.setattr(XGBRegressor, "fit", spy)
    space = {"learning_rate": [0.1], "max_depth": [1, 2, 3], "subsample": [0.6, 0.7, 0.8, 0.9]}
    search = EarlyStoppingRandomSearch(XGBRegressor(), space, race=race, early_stopping_rounds=3)
    fitted = HillClimbRegressor([search], cv=FOLDS, n_jobs=2).fit(X, y)
    assert len(set(fits)) == len(fits)
    as_sampled = [fit for fit in fits if fit[:2] == (None, 0.1)]
    assert len(as_sampled) == 3 * len(fitted.member_names_) + len(fitted.estimators_)


def test_a_searchs_own_scoring_is_kept():
    search = EarlyStoppingRandomSearch(XGBRegressor(), SPACE, n_iter=2)
    search.set_params(scoring="neg_mean_absolute_error")
    fitted = HillClimbRegressor([("xgb", search)], cv=2).fit(X, y)
    assert fitted.searches_["xgb"].curve_metric_ == "neg_mean_absolute_error"
    assert not hasattr(search, "cv_results_")


@pytest.mark.parametrize("classify", [False, True])
def test_several_searches_survive_scikit_learns_tools(classify):
    blend, booster, linear, space, target = (
        (
            HillClimbClassifier,
            XGBClassifier,
            LogisticRegression,
            {"tol": [1e-4, 1e-2]},
            (y > 14).astype(str),
        )
        if classify
        else (HillClimbRegressor, XGBRegressor, Ridge, {"alpha": [1, 9]}, y)
    )
    members = [
        ("xgb", EarlyStoppingRandomSearch(booster(), SPACE, n_iter=2, early_stopping_rounds=3)),
        ("linear", EarlyStoppingRandomSearch(linear(), space)),
    ]
    model = blend(members, cv=2, random_state=0)
    grid = GridSearchCV(model, {"xgb__n_iter": [1, 2]}, cv=FOLDS[:2]).fit(X, target)
    scores = cross_val_score(clone(model), X, target, cv=FOLDS[:2])
    assert grid.cv_results_["mean_test_score"][1] == pytest.approx(scores.mean())
    assert scores.min() > 0.4
    assert len(grid.best_estimator_.member_names_) == grid.best_params_["xgb__n_iter"] + 2


@pytest.mark.filterwarnings("ignore:The blend does no better")
@pytest.mark.parametrize("is_search", [False, True])
def test_by_default_a_member_with_class_weights_learns_them(is_search):
    lightgbm = pytest.importorskip("lightgbm")
    rare = y + np.random.default_rng(0).normal(0, 6, len(y)) > 23
    member = lightgbm.LGBMClassifier(is_unbalance=True, learning_rate=0.01, early_stopping_rounds=5)
    member = EarlyStoppingRandomSearch(member, {}) if is_search else member
    assert HillClimbClassifier([member], cv=FOLDS).fit(X, rare).predict(X)[rare].mean() > 0.3


def test_a_searched_step_that_takes_no_weights_is_named():
    search = EarlyStoppingRandomSearch(make_pipeline(Ridge()), {"ridge": [KNeighborsRegressor()]})
    with pytest.warns(UserWarning, match="'near' cannot take sample_weight"):
        HillClimbRegressor([("near", search)]).fit(X, y, sample_weight=1 + X[:, 0])
