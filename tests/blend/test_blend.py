"""The blends, against `cross_val_predict` and plain arithmetic."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, log_loss, root_mean_squared_log_error
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier, XGBRegressor

from skclimb import (
    EarlyStoppingRandomSearch,
    HillClimbClassifier,
    HillClimbRegressor,
    hill_climb,
)
from tests.search.reference import naive_candidate
from tests.support import SpyRidge, read_log, regression, with_row_ids

X, y = regression()
FOLDS = list(KFold(3, shuffle=True, random_state=0).split(X))
MEMBERS = [
    ("ridge", Ridge()),
    ("knn", make_pipeline(StandardScaler(), KNeighborsRegressor())),
    ("far", DummyRegressor(strategy="constant", constant=1e4)),
]


def out_of_fold(members, target, **options):
    columns = [cross_val_predict(each, X, target, cv=FOLDS, **options) for _, each in members]
    return np.stack(columns, axis=1)


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error", "neg_median_absolute_error"])
def test_a_blend_is_a_climb_on_cross_val_predict(scoring):
    fitted = HillClimbRegressor(MEMBERS, cv=FOLDS, scoring=scoring).fit(X, y)
    expected = out_of_fold(MEMBERS, y)
    np.testing.assert_allclose(fitted.oof_predictions_, expected)
    result = hill_climb(expected, y, scoring=scoring, cv=FOLDS)
    np.testing.assert_array_equal(fitted.counts_, result.counts)
    assert fitted.heldout_score_ == pytest.approx(result.heldout_score)
    assert (
        list(fitted.named_estimators_) == list(fitted.get_feature_names_out()) == ["ridge", "knn"]
    )
    refits = np.column_stack([clone(each).fit(X, y).predict(X) for _, each in MEMBERS[:2]])
    np.testing.assert_allclose(fitted.transform(X), refits)
    np.testing.assert_allclose(fitted.predict(X), refits @ fitted.weights_[:2])
    summary = fitted.summary()
    assert summary["count"].tolist() == fitted.counts_.tolist()
    assert (summary["fit_time"] > 0).all()


def test_several_outputs():
    target = np.column_stack([y, X[:, 0] * 9 - y])
    fitted = HillClimbRegressor(MEMBERS[:2], cv=FOLDS).fit(X, target)
    np.testing.assert_allclose(fitted.oof_predictions_, out_of_fold(MEMBERS[:2], target))
    refits = [clone(each).fit(X, target).predict(X) for _, each in MEMBERS[:2]]
    np.testing.assert_allclose(fitted.predict(X), np.average(refits, 0, fitted.weights_))


def test_predicting_with_folds_averages_the_fold_models():
    fitted = HillClimbRegressor(MEMBERS, cv=FOLDS, predict_with="folds").fit(X, y)
    averages = [
        np.mean([clone(each).fit(X[train], y[train]).predict(X) for train, _ in FOLDS], axis=0)
        for _, each in MEMBERS
    ]
    np.testing.assert_allclose(fitted.predict(X), fitted.weights_ @ averages)


@pytest.mark.parametrize("predict_with", ["refit", "folds"])
def test_an_unselected_member_is_never_refitted_kept_or_called(predict_with, tmp_path):
    log, features = tmp_path / "log", with_row_ids(X)
    members = [SpyRidge(log, alpha=1.0), SpyRidge(log, alpha=1e9)]
    fitted = HillClimbRegressor(members, cv=FOLDS, max_members=1, predict_with=predict_with)
    fitted.fit(features, y).predict(features)
    events = [entry["event"] for entry in read_log(log) if entry["alpha"] == 1e9]
    assert events == ["fit", "predict"] * 3 + ["predict"]  # the last call is timed
    assert list(fitted.named_estimators_) == ["spyridge-1"]


def test_squared_log_clips_each_member_at_zero():
    target = np.maximum(y - 14, 0)
    search = EarlyStoppingRandomSearch(Ridge(), {"alpha": [0.1]})
    fitted = HillClimbRegressor(
        [search, MEMBERS[1]], cv=FOLDS, scoring="neg_root_mean_squared_log_error"
    ).fit(X, target)
    assert fitted.oof_predictions_.min() < 0
    blend = fitted.oof_predictions_.clip(0) @ fitted.weights_
    assert fitted.oof_score_ == pytest.approx(-root_mean_squared_log_error(target, blend))
    np.testing.assert_allclose(fitted.predict(X), fitted.transform(X).clip(0) @ fitted.weights_)


def test_a_booster_with_early_stopping_is_stopped_as_the_search_would():
    booster = XGBRegressor(max_depth=2, random_state=0)
    n_rounds, _ = naive_candidate(booster, X, y, FOLDS, patience=5, max_rounds=100)
    member = clone(booster).set_params(early_stopping_rounds=5)
    fitted = HillClimbRegressor([member], cv=FOLDS).fit(X, y)
    booster.set_params(n_estimators=n_rounds)
    np.testing.assert_allclose(fitted.oof_predictions_, out_of_fold([("", booster)], y))
    np.testing.assert_allclose(fitted.predict(X), booster.fit(X, y).predict(X))


def test_equal_unseeded_members_get_different_seeds():
    forests = [RandomForestRegressor(2), RandomForestRegressor(2)]
    first, second = HillClimbRegressor(forests, random_state=0).fit(X, y).oof_predictions_.T
    assert not np.allclose(first, second)


CLASSIFIERS = [("linear", LogisticRegression()), ("knn", KNeighborsClassifier(3))]


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
@pytest.mark.parametrize("edges", [[14], [11, 17], [14, np.sort(y)[-1]]], ids=["2", "3", "rare"])
def test_classifiers_blend_probabilities(edges):
    labels = np.array(["low", "mid", "high"])[np.digitize(y, edges)]
    members = [*CLASSIFIERS, ("xgb", XGBClassifier(n_estimators=5, max_depth=2))]
    fitted = HillClimbClassifier(members, cv=FOLDS).fit(X, labels)
    expected = out_of_fold(CLASSIFIERS, labels, method="predict_proba")
    expected = expected[..., 1] if len(edges) == 1 else expected
    np.testing.assert_allclose(fitted.oof_predictions_[:, :2], expected, atol=1e-9)
    blend = np.average(fitted.oof_predictions_, axis=1, weights=fitted.weights_)
    assert fitted.oof_score_ == pytest.approx(-log_loss(labels, blend), rel=1e-6)
    refits = [each.predict_proba(X) for each in fitted.estimators_]
    probabilities = np.average(refits, axis=0, weights=fitted.weights_[fitted.counts_ > 0])
    np.testing.assert_allclose(fitted.predict_proba(X), probabilities, atol=1e-6)
    assert (fitted.predict(X) == np.unique(labels)[probabilities.argmax(axis=1)]).all()


def test_a_rank_blend_still_predicts_probabilities_and_labels():
    rare = y > np.quantile(y, 0.85)
    members = [LogisticRegression(), GaussianNB()]
    ranked = HillClimbClassifier(members, scoring="roc_auc", blend_space="rank").fit(X, rare)
    assert ranked.predict_proba(X)[:, 1].mean() == pytest.approx(0.15, abs=0.04)
    assert ranked.score(X, rare) > 0.85
    assert get_scorer("roc_auc")(ranked, X, rare) > 0.9


def test_parameters_reach_members_named_or_bare():
    blend = HillClimbRegressor([Ridge(), ("knn", KNeighborsRegressor())], cv=2)
    grid = {"m__ridge__alpha": [1.0, 1e9], "m__knn": ["drop"]}
    pipeline = make_pipeline(StandardScaler(), blend)
    pipeline.steps[-1] = ("m", blend)
    search = GridSearchCV(pipeline, grid, cv=FOLDS).fit(X, y)
    assert search.best_estimator_["m"].member_names_.tolist() == ["ridge"]
    expected = cross_val_score(make_pipeline(StandardScaler(), Ridge()), X, y, cv=FOLDS).mean()
    assert search.cv_results_["mean_test_score"] == pytest.approx([expected, 0], abs=0.05)
    assert search.best_score_ == pytest.approx(expected)


def test_a_search_tunes_a_blend():
    blend = HillClimbRegressor([("ridge", Ridge()), ("xgb", XGBRegressor(n_estimators=5))], cv=2)
    space = {"ridge__alpha": [1.0, 1e9], "xgb__alpha": [1e9]}
    search = EarlyStoppingRandomSearch(blend, space, cv=FOLDS, random_state=0).fit(X, y)
    assert search.best_params_["ridge__alpha"] == 1.0
    expected = cross_val_score(search.best_estimator_, X, y, cv=FOLDS).mean()
    assert search.best_score_ == pytest.approx(expected)


class Flaky(Ridge):
    def __init__(self, fault=None, alpha=1.0):
        super().__init__(alpha=alpha)
        self.fault = fault

    def fit(self, X, y):
        if self.fault == len(y):
            raise RuntimeError("no luck")
        return super().fit(X, y)

    def predict(self, X):
        return np.where((X[:, 0] > 0.99) & (self.fault == "nan"), np.nan, super().predict(X))


@pytest.mark.parametrize(
    ("member", "message"),
    [
        (Flaky(len(FOLDS[2][0])), "Member 'bad' failed in fold 2: RuntimeError: no luck"),
        (Flaky(len(y)), "Member 'bad' failed on all rows"),
        (Flaky("nan"), r"Member 'bad' predicted NaN .* of 200 rows \(first: row \d+, fold \d\)"),
        (EarlyStoppingRandomSearch(Ridge(), {"alpha": [-1]}), "Member 'bad' failed: All 1 cand"),
    ],
)
def test_a_failing_member_raises_or_is_dropped(member, message):
    blend = HillClimbRegressor([("bad", member), MEMBERS[1]], cv=FOLDS)
    with pytest.raises(ValueError, match=message):
        blend.fit(X, y)
    with pytest.warns(FitFailedWarning, match=message):
        blend.set_params(on_error="drop").fit(X, y)
    assert (list(blend.failures_), blend.member_names_.tolist()) == (["bad"], ["knn"])
    np.testing.assert_allclose(blend.predict(X), clone(MEMBERS[1][1]).fit(X, y).predict(X))
    with pytest.raises(ValueError, match="Every member failed"):
        blend.set_params(knn="drop").fit(X, y)


@pytest.mark.parametrize(
    ("extra", "options", "message"),
    [
        ([("spy", Ridge())], {}, "2 members are named 'spy'"),
        ([("a__b", Ridge())], {}, "Rename it"),
        ([("cv", Ridge())], {}, "Rename it"),
        ([("c", LogisticRegression())], {}, "'c' .* is not a regressor"),
        ([("c", EarlyStoppingRandomSearch(XGBClassifier()))], {}, "is not a regressor"),
        ([("c", Ridge)], {}, "Pass an instance"),
        ([("r", make_pipeline(Ridge(alpha=-1)))], {}, "Member 'r': The 'alpha' parameter"),
        ([("f", FrozenEstimator(Ridge().fit(X, y)))], {}, "hill_climb"),
        ([("f", make_pipeline(FrozenEstimator(Ridge().fit(X, y))))], {}, "hill_climb"),
        ([("s", EarlyStoppingRandomSearch(XGBRegressor(), {"dpeth": [1]}))], {}, "dpeth"),
        ([], {"max_size": 0}, "max_size"),
        ([], {"predict_with": "fold"}, "predict_with"),
        ([], {"scoring": "rmse"}, "rmse"),
        ([], {"scoring": root_mean_squared_log_error}, "make_scorer"),
        ([], {"estimators": []}, "no members"),
        ([], {"spy": "drop"}, "no members"),
    ],
)
def test_mistakes_are_refused_before_any_training(extra, options, message, tmp_path):
    blend = HillClimbRegressor([("spy", SpyRidge(tmp_path / "log")), *extra])
    with pytest.raises((ValueError, TypeError), match=message):
        (blend.set_params(**options) if options else blend).fit(X, y)
    assert not read_log(tmp_path / "log")


def test_a_classifier_without_probabilities_is_refused():
    with pytest.raises(ValueError, match="CalibratedClassifierCV"):
        HillClimbClassifier([LinearSVC()]).fit(X, y > 14)
