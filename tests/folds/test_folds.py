"""Splitters, groups and weights, as a spy estimator sees them."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
    cross_validate,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBRegressor

from skclimb import EarlyStoppingRandomSearch, HillClimbClassifier, HillClimbRegressor
from tests.support import SpyRidge, SpyStep, read_log, regression, with_row_ids

X, y = regression(120)
X = with_row_ids(X)
GROUPS = np.random.default_rng(0).integers(0, 15, len(y))
WEIGHTS = np.random.default_rng(1).integers(0, 4, len(y)).astype(float)
SPLITTERS = [
    GroupKFold(3),
    TimeSeriesSplit(3),
    RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ShuffleSplit(3, test_size=0.3, random_state=0),
    PredefinedSplit(np.arange(len(y)) % 3 - 1),
]


@pytest.fixture(params=[False, True], ids=["unrouted", "routed"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


def blend(estimator, **options):
    return HillClimbRegressor([("only", estimator)], **options)


def search(estimator, **options):
    return EarlyStoppingRandomSearch(estimator, {}, **options)


@pytest.mark.parametrize("build", [blend, search])
@pytest.mark.parametrize("cv", SPLITTERS, ids=lambda cv: type(cv).__name__)
def test_a_spy_sees_each_split_and_its_weights(build, cv, routing, tmp_path):
    log, groups = tmp_path / "log", GROUPS if isinstance(cv, GroupKFold) else None
    model = build(make_pipeline("passthrough", SpyRidge(log)), cv=cv)
    model.fit(X, y, sample_weight=WEIGHTS, groups=groups)
    seen = [(entry["trained"], entry["rows"]) for entry in read_log(log, "predict")]
    splits = [(train.tolist(), test.tolist()) for train, test in cv.split(X, y, groups)]
    timed = [(splits[-1][0], np.resize(splits[-1][1], 1000).tolist())] if build is blend else []
    assert seen == splits + timed
    assert all(not set(trained) & set(rows) for trained, rows in seen)
    assert all(fit["weights"] == WEIGHTS[fit["rows"]].tolist() for fit in read_log(log, "fit"))


@pytest.mark.parametrize("cv", SPLITTERS, ids=lambda cv: type(cv).__name__)
def test_a_boosters_preprocessing_sees_only_training_rows_with_weight(cv, tmp_path):
    log, groups = tmp_path / "log", GROUPS if isinstance(cv, GroupKFold) else None
    model = search(make_pipeline(SpyStep(log), XGBRegressor(max_depth=2)), cv=cv, refit=False)
    model.fit(X, y, sample_weight=WEIGHTS, groups=groups)
    expected = [train[WEIGHTS[train] > 0].tolist() for train, _ in cv.split(X, y, groups)]
    assert sorted(entry["rows"] for entry in read_log(log)) == sorted(expected)


@pytest.mark.parametrize("cv", SPLITTERS[1:], ids=lambda cv: type(cv).__name__)
def test_out_of_fold_predictions_average_repeats_and_leave_gaps(cv):
    every = np.full((cv.get_n_splits(), len(y)), np.nan)
    for own, (train, test) in zip(every, cv.split(X), strict=True):
        own[test] = Ridge().fit(X[train], y[train], WEIGHTS[train]).predict(X[test])
    expected = np.ma.masked_invalid(every).mean(axis=0).filled(np.nan)
    fitted = blend(Ridge(), cv=cv).fit(X, y, sample_weight=WEIGHTS)
    np.testing.assert_allclose(fitted.oof_predictions_[:, 0], expected)
    held = ~np.isnan(expected)
    loss = np.average((expected - y)[held] ** 2, weights=WEIGHTS[held]) ** 0.5
    assert fitted.oof_score_ == pytest.approx(-loss)


@pytest.mark.parametrize(
    "nest",
    [
        lambda spy: blend(spy, cv=3),
        lambda spy: blend(blend(spy, cv=2), cv=3),
        lambda spy: search(blend(search(spy), cv=2), cv=3),
        lambda spy: blend(make_pipeline("passthrough", GridSearchCV(spy, {}, cv=2)), cv=3),
    ],
)
def test_groups_stay_whole_at_any_depth(nest, routing, tmp_path):
    log = tmp_path / "log"
    nest(SpyRidge(log)).fit(X, y, groups=GROUPS.astype(str), sample_weight=WEIGHTS + 1)
    predictions = read_log(log, "predict")
    assert len(predictions) >= 3
    for entry in predictions:
        assert not set(GROUPS[entry["trained"]]) & set(GROUPS[entry["rows"]])
    assert all(entry["weights"] for entry in read_log(log, "fit"))


def test_groups_and_weights_pass_through_cross_validation(routing, tmp_path):
    log = tmp_path / "log"
    params = {"groups": GROUPS, "sample_weight": WEIGHTS}
    outer = {} if routing else {"groups": GROUPS}
    results = cross_validate(blend(SpyRidge(log)), X, y, cv=GroupKFold(2), params=params, **outer)
    assert np.isfinite(results["test_score"]).all()
    for entry in read_log(log, "predict"):
        assert not set(GROUPS[entry["trained"]]) & set(GROUPS[entry["rows"]])


def test_grouped_folds_of_a_classifier_are_stratified():
    groups = np.arange(len(y)) // 4
    rare = groups % 10 == 0  # unstratified, all three of these groups would share a fold
    model = HillClimbClassifier([LogisticRegression(max_iter=1000)], cv=2)
    assert np.isfinite(model.fit(X[:, :2], rare, groups=groups).oof_score_)


def test_a_member_without_weights_is_named_once_and_skips_zero_weight_rows():
    members = [("knn", make_pipeline(StandardScaler(), KNeighborsRegressor()))]
    with pytest.warns(UserWarning, match="'knn' cannot take sample_weight") as caught:
        fitted = HillClimbRegressor(members).fit(X, y, sample_weight=WEIGHTS)
    assert len(caught) == 1
    expected = clone(members[0][1]).fit(X[WEIGHTS > 0], y[WEIGHTS > 0]).predict(X)
    np.testing.assert_allclose(fitted.predict(X), expected)


def test_weights_may_be_addressed_to_the_last_step():
    model = search(make_pipeline(StandardScaler(), Ridge()))
    addressed = clone(model).fit(X, y, ridge__sample_weight=WEIGHTS).best_score_
    assert addressed == clone(model).fit(X, y, sample_weight=WEIGHTS).best_score_
    assert addressed != model.fit(X, y).best_score_


@pytest.mark.parametrize(
    ("step", "params"),
    [
        (StandardScaler(), {"standardscaler__sample_weight": WEIGHTS}),
        (SelectFromModel(AdaBoostRegressor(n_estimators=3, random_state=0)), {}),
    ],
)
def test_earlier_steps_are_fitted_with_routing_off(step, params):
    pipeline = make_pipeline(step, Ridge(alpha=100))
    search = EarlyStoppingRandomSearch(pipeline, {"ridge__alpha": [100]}, cv=3).fit(X, y, **params)
    expected = cross_val_score(pipeline, X, y, cv=3, params=params).mean()
    assert search.best_score_ == pytest.approx(expected)


def test_explicit_routing_requests_are_honoured():
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        pipeline = make_pipeline(scaler, Ridge().set_fit_request(sample_weight=False))
        expected = clone(pipeline).fit(X, y, sample_weight=WEIGHTS + 1).predict(X)
        with pytest.warns(UserWarning, match="cannot take sample_weight"):
            fitted = blend(pipeline).fit(X, y, sample_weight=WEIGHTS + 1)
        np.testing.assert_allclose(fitted.predict(X), expected)


@pytest.mark.parametrize("scaler_is_weighted", [False, True])
def test_target_encoder_works_with_routing_on(scaler_is_weighted):
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=scaler_is_weighted)
        pipeline = make_pipeline(TargetEncoder(), scaler, XGBRegressor(max_depth=2))
        fitted = search(pipeline).fit((X[:, :5] * 3).round(), y, sample_weight=WEIGHTS)
    assert fitted.best_score_ > 0.2
    assert (fitted.best_estimator_[1].n_samples_seen_ == WEIGHTS.sum()) == scaler_is_weighted


def test_an_unseeded_splitter_is_drawn_once_and_seeded_by_random_state():
    cv = KFold(3, shuffle=True)
    fitted = HillClimbRegressor([Ridge(), Ridge()], cv=cv).fit(X, y)
    np.testing.assert_array_equal(*fitted.oof_predictions_.T)
    seeded = search(Ridge(), cv=cv, random_state=5).fit(X, y)
    folds = KFold(3, shuffle=True, random_state=5)
    assert seeded.best_score_ == pytest.approx(cross_val_score(Ridge(), X, y, cv=folds).mean())
    assert cv.random_state is None


ROWS = np.arange(len(y))


@pytest.mark.parametrize("build", [blend, search])
@pytest.mark.parametrize(
    ("cv", "arguments", "message"),
    [
        (3, {"y": y[1:]}, "X has 120 rows and y has"),
        (3, {"y": np.where(ROWS == 7, np.nan, y)}, r"NaN.* 1 of 120 rows \(first: row 7\)"),
        (3, {"y": [None, *y[1:]]}, "first: row 0"),
        (3, {"y": ["a"] * len(y)}, "numeric y"),
        (3, {"sample_weight": WEIGHTS[1:]}, "one weight a row"),
        (3, {"sample_weight": WEIGHTS - 1}, "negative"),
        (3, {"sample_weight": ROWS >= 40}, "fold 0 have weight zero"),
        (3, {"groups": GROUPS[1:]}, "one label a row"),
        (3, {"groups": np.where(ROWS == 3, np.nan, GROUPS)}, "groups contains NaN"),
        (3, {"eval_set": [(X, y)]}, "eval_set is n"),
        (KFold(3), {"groups": GROUPS}, "groups on both sides"),
        ([(ROWS[:70], ROWS[60:])], {}, "10 rows on both sides"),
        ([(ROWS[:70], ROWS[70:] + 500)], {}, "row positions"),
        ([], {}, "no splits"),
    ],
)
def test_bad_data_is_refused_before_any_training(build, cv, arguments, message, tmp_path):
    log = tmp_path / "log"
    with pytest.raises(ValueError, match=message):
        build(SpyRidge(log), cv=cv).fit(**{"X": X, "y": y} | arguments)
    assert not read_log(log)


@pytest.mark.filterwarnings("ignore:.*cannot take sample_weight")
def test_meta_estimators_get_weights_only_if_they_can_use_them(routing):
    labels, stump = y > np.median(y), DecisionTreeClassifier(max_depth=1, random_state=0)
    boosted, one_vs_rest = (
        AdaBoostClassifier(n_estimators=3, random_state=0),
        OneVsRestClassifier(stump),
    )
    fitted = [
        HillClimbClassifier([each]).fit(X, labels, WEIGHTS) for each in (boosted, one_vs_rest)
    ]
    with config_context(enable_metadata_routing=False):
        boosted.fit(X, labels, WEIGHTS)
        one_vs_rest.fit(X[WEIGHTS > 0], labels[WEIGHTS > 0])
    for ours, expected in zip(fitted, (boosted, one_vs_rest), strict=True):
        np.testing.assert_allclose(ours.predict_proba(X), expected.predict_proba(X))


def test_a_blend_without_cv_takes_its_searchs_splitter():
    in_order = search(Ridge(), cv=TimeSeriesSplit(3))
    assert np.isnan(blend(in_order).fit(X, y).oof_predictions_).sum() == 30
    with pytest.raises(ValueError, match="different splitters"):
        HillClimbRegressor([in_order, search(Ridge(), cv=KFold(3))]).fit(X, y)


class Halves:
    def get_n_splits(self, *_):
        return 1

    def split(self, X, y=None, groups=None):
        yield ROWS[:60], ROWS[60:]


def test_searches_that_share_a_users_splitter_still_agree_once_cloned():
    searches = [search(Ridge(alpha), cv=Halves()) for alpha in (1, 2)]
    fitted = clone(HillClimbRegressor(searches)).fit(X, y)
    assert np.isnan(fitted.oof_predictions_[:, 0]).tolist() == [True] * 60 + [False] * 60
