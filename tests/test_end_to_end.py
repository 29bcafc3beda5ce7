"""Whole jobs as users run them: untidy tables, and the estimators inside other tools."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_predict, cross_val_score
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

from skclimb import EarlyStoppingRandomSearch, HillClimbClassifier, HillClimbRegressor
from tests.support import regression

pytestmark = pytest.mark.filterwarnings("ignore:.*reached max_rounds")

FOLDS = KFold(3, shuffle=True, random_state=0)


def search(estimator=None, **options):
    estimator = XGBRegressor(max_depth=2) if estimator is None else estimator
    options = {"n_iter": 2, "cv": FOLDS, "max_rounds": 6, "n_jobs": 1, "random_state": 0, **options}
    return EarlyStoppingRandomSearch(estimator, **options)


def blend():
    members = [("xgb", search()), ("ridge", Ridge()), ("tree", DecisionTreeRegressor(max_depth=3))]
    return HillClimbRegressor(members, cv=FOLDS, random_state=0)


def classifier_blend(**options):
    members = [("xgb", search(XGBClassifier(max_depth=2))), ("linear", LogisticRegression())]
    return HillClimbClassifier(members, **{"cv": FOLDS, "random_state": 0, **options})


either = pytest.mark.parametrize("make", [search, blend])


def test_a_table_with_text_a_rare_level_and_a_shuffled_index():
    pd = pytest.importorskip("pandas")
    values, y = regression(90)
    X = pd.DataFrame(
        {
            "size": values[:, 3],
            "town": ["rare", *np.where(values[1:, 0] > 0.5, "north", "south")],
            "notes": [f"floor{int(4 * a)} view{int(3 * b)}" for a, b in values[:, [1, 4]]],
        },
        index=np.random.default_rng(0).permutation(90) + 1000,
    )
    y = pd.Series(y, index=X.index)
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["town"]),
        (TfidfVectorizer(), "notes"),
        (StandardScaler(), ["size"]),
        sparse_threshold=1,
    )
    linear = make_pipeline(columns, Ridge())
    tuned = search(make_pipeline(columns, XGBRegressor(max_depth=2)))
    model = HillClimbRegressor([("linear", linear), ("xgb", tuned)], cv=FOLDS).fit(X, y)

    winner = tuned.fit(X, y).best_estimator_
    assert_allclose(cross_val_score(winner, X, y, cv=FOLDS).mean(), tuned.best_score_, rtol=1e-6)
    assert_allclose(model.oof_predictions_[:, 0], cross_val_predict(linear, X, y, cv=FOLDS))
    loaded = pickle.loads(pickle.dumps(model))
    assert_allclose(loaded.predict(X.iloc[[7], ::-1]), model.predict(X)[[7]])


@either
def test_a_constant_target_is_predicted(make):
    X, _ = regression(50)
    assert_allclose(make().fit(X, np.full(50, 3.0)).predict(X), 3.0, rtol=1e-6)


@either
def test_the_targets_of_rows_without_weight_do_not_matter(make):
    X, y = regression(90)
    weights = (np.arange(90) % 4 > 0).astype(float)
    clean = make().fit(X, y, sample_weight=weights)
    spoilt = make().fit(X, np.where(weights > 0, y, -500.0), sample_weight=weights)
    assert_allclose(spoilt.predict(X), clean.predict(X), rtol=1e-6)


def test_a_class_that_first_appears_late_in_a_time_series():
    X, y = regression(120)
    labels = np.where(y > np.median(y), "high", "low").astype(object)
    labels[70::5] = "late"
    model = classifier_blend(cv=TimeSeriesSplit(3), predict_with="folds").fit(X, labels)
    assert model.classes_.tolist() == ["high", "late", "low"]
    assert np.isnan(model.oof_predictions_[:30]).all()
    assert_array_equal(model.oof_predictions_[30:90, :, 1], 0)
    assert (model.oof_predictions_[90:, :, 1] > 0).all()
    assert_allclose(model.predict_proba(X).sum(axis=1), 1, rtol=1e-6)


def test_fitting_again_forgets_the_first_fit():
    X, y = regression(90)
    model = classifier_blend(scoring="roc_auc", blend_space="rank").fit(X, y > np.median(y))
    X, labels = X[:, :4], np.digitize(y, np.quantile(y, [0.3, 0.7]))
    model.set_params(scoring=None, blend_space="linear").fit(X, labels)
    fresh = classifier_blend().fit(X, labels)
    assert vars(model).keys() == vars(fresh).keys()
    assert_array_equal(model.predict_proba(X), fresh.predict_proba(X))


@either
@pytest.mark.parametrize("routing", [False, True])
def test_weights_arrive_through_multi_output(make, routing):
    X, y = regression(90)
    weights = np.random.default_rng(0).uniform(size=90)
    with config_context(enable_metadata_routing=routing):
        both = MultiOutputRegressor(make()).fit(X, np.column_stack([y, -y]), sample_weight=weights)
    assert_allclose(both.predict(X)[:, 1], make().fit(X, -y, sample_weight=weights).predict(X))


@either
def test_stacking_sees_what_a_loop_over_the_folds_gives(make):
    X, y = regression(90)
    outer, held_out = KFold(2), np.empty((90, 1))
    for train, test in outer.split(X):
        held_out[test, 0] = make().fit(X[train], y[train]).predict(X[test])
    stack = StackingRegressor([("inner", make())], Ridge(), cv=outer).fit(X, y)
    assert_allclose(stack.final_estimator_.coef_, Ridge().fit(held_out, y).coef_, rtol=1e-4)


def test_a_blend_of_one_calibrates_as_its_member_does():
    X, y = regression(90)
    labels = np.where(y > np.median(y), "yes", "no")
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    ours, plain = (
        CalibratedClassifierCV(each, cv=2).fit(X, labels).predict_proba(X)
        for each in (HillClimbClassifier([tree], cv=2), tree)
    )
    assert_allclose(ours, plain, atol=1e-6)


def test_a_blend_as_a_member_is_cross_validated_whole():
    X, y = regression(90)
    outer = HillClimbRegressor([("inner", blend()), ("ridge", Ridge(10))], cv=2, random_state=0)
    expected = cross_val_predict(blend(), X, y, cv=2)
    assert_allclose(outer.fit(X, y).oof_predictions_[:, 0], expected, rtol=1e-6)


def test_set_output_survives_cloning_and_keeps_the_index():
    pd = pytest.importorskip("pandas")
    values, y = regression(90)
    X = pd.DataFrame(values, columns=list("abcdef"), index=np.arange(90)[::-1])
    model = clone(blend().set_output(transform="pandas")).fit(X, y)
    table = model.transform(X)
    assert table.index.equals(X.index)
    assert table.columns.tolist() == model.member_names_[model.counts_ > 0].tolist()
    assert_allclose(table @ model.weights_[model.counts_ > 0], model.predict(X), rtol=1e-6)
