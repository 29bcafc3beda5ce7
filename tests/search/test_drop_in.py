"""What carries over from `RandomizedSearchCV`, checked against it."""

from functools import partial

import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.model_selection import RandomizedSearchCV, TunedThresholdClassifierCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from skclimb import EarlyStoppingRandomSearch
from tests.support import SPACE, SpyRidge, read_log, regression, with_row_ids

X, y = regression()
ALPHAS = {"alpha": loguniform(0.01, 100)}


def two_scores(model, X, y):
    return {"r2": model.score(X, y), "mae": -mean_absolute_error(y, model.predict(X))}


@pytest.mark.parametrize(
    ("estimator", "space", "options"),
    [
        (Ridge(), ALPHAS, {}),
        (Ridge(), {"alpha": np.arange(1.0, 30), "fit_intercept": [True, False]}, {}),
        (Ridge(), [ALPHAS, {"alpha": [5.0], "solver": ["svd", "lsqr"]}], {}),
        (Ridge(), ALPHAS, {"scoring": ["r2", "neg_median_absolute_error"], "refit": "r2"}),
        (Ridge(), ALPHAS, {"scoring": {"a": "r2", "b": "explained_variance"}, "refit": False}),
        (Ridge(), ALPHAS, {"scoring": two_scores, "refit": "mae"}),
        (Ridge(), ALPHAS, {"refit": lambda results: int(results["mean_test_score"].argmin())}),
        (KernelRidge(kernel="precomputed"), ALPHAS, {}),
        (KMeans(random_state=0), {"n_clusters": [2, 3, 4, 5, 6, 7]}, {}),
    ],
)
def test_results_equal_randomized_search(estimator, space, options):
    features = X @ X.T if isinstance(estimator, KernelRidge) else X
    target = None if isinstance(estimator, KMeans) else y
    options = {"n_iter": 6, "cv": 3, "random_state": 4} | options
    theirs = RandomizedSearchCV(estimator, space, **options).fit(features, target)
    ours = EarlyStoppingRandomSearch(estimator, space, race=False, **options).fit(features, target)
    assert set(ours.cv_results_) == {*theirs.cv_results_, "n_rounds", "status"}
    for key, column in theirs.cv_results_.items():
        if "test_" in key:
            np.testing.assert_allclose(ours.cv_results_[key], column)
        elif key.startswith("param_"):
            assert ours.cv_results_[key].tolist() == column.tolist()
    for name in ("best_index_", "best_params_", "best_score_", "n_splits_", "multimetric_"):
        assert getattr(ours, name, None) == pytest.approx(getattr(theirs, name, None))
    for method in ("predict", "predict_proba", "transform"):
        assert hasattr(ours, method) == hasattr(theirs, method)
    if theirs.refit:
        np.testing.assert_allclose(ours.predict(features), theirs.predict(features))
        assert ours.score(features, target) == pytest.approx(theirs.score(features, target))


@pytest.mark.parametrize("space", [ALPHAS, {"alpha": range(1, 9)}, {"alpha": range(1, 9000)}])
def test_more_iterations_keep_the_earlier_candidates(space):
    few, more = (
        EarlyStoppingRandomSearch(Ridge(), space, n_iter=n, cv=2, random_state=0).fit(X, y)
        for n in (3, 7)
    )
    assert more.cv_results_["params"][:3] == few.cv_results_["params"]
    assert len({params["alpha"] for params in more.cv_results_["params"]}) == 7


def test_only_complete_candidates_have_scores_and_the_race_changes_none():
    search = EarlyStoppingRandomSearch(XGBRegressor(), SPACE, n_iter=16, cv=3, random_state=0)
    raced = clone(search).fit(X, y).cv_results_
    full = search.set_params(race=False).fit(X, y).cv_results_
    complete = raced["status"] == "complete"
    assert 0 < complete.sum() < 16
    assert np.isnan(raced["mean_test_score"][~complete]).all()
    assert (raced["rank_test_score"][~complete] == complete.sum() + 1).all()
    for key in ("mean_test_score", "n_rounds"):
        np.testing.assert_array_equal(raced[key][complete], full[key][complete])


def test_an_estimator_without_rounds_races_on_folds_and_trains_none_twice(tmp_path):
    log = tmp_path / "log"
    search = EarlyStoppingRandomSearch(SpyRidge(log), ALPHAS, n_iter=20, random_state=0)
    search.fit(with_row_ids(X), y)
    fits = [(entry["alpha"], tuple(entry["rows"])) for entry in read_log(log, "fit")]
    assert len(set(fits)) == len(fits) < 20 * 5
    assert search.best_n_rounds_ is None
    expected = cross_val_score(
        Ridge(**search.best_params_), with_row_ids(X), y, cv=search.cv_
    ).mean()
    assert search.best_score_ == pytest.approx(expected)


def test_the_final_step_can_itself_be_searched():
    space = [
        {"model": [XGBRegressor(learning_rate=0.3)], "model__alpha": [0.0, 1e6]},
        {"model": [Ridge()], "model__alpha": [1.0]},
    ]
    pipeline = Pipeline([("scale", StandardScaler()), ("model", Ridge())])
    results = EarlyStoppingRandomSearch(pipeline, space, cv=3, race=False).fit(X, y).cv_results_
    assert results["n_rounds"][0] > 1
    assert results["n_rounds"][2] == 0
    assert results["mean_test_score"][1] < 0.05 < results["mean_test_score"][0]
    assert space[0]["model"][0].get_params()["reg_alpha"] is None


@pytest.mark.parametrize("race", [True, False])
def test_a_failed_or_nan_candidate_never_wins(race):
    def scorer(model, X, y):
        return np.nan if model.alpha == 2 else r2_score(y, model.predict(X))

    search = EarlyStoppingRandomSearch(
        Ridge(), {"alpha": [-1, 2, 50]}, scoring=scorer, error_score=9.0, race=race
    )
    with pytest.warns(FitFailedWarning, match="2 of 3 candidates failed"):
        search.fit(X, y)
    assert search.cv_results_["status"].tolist() == ["failed", "failed", "complete"]
    assert search.cv_results_["rank_test_score"].tolist() == [2, 2, 1]
    assert search.best_params_ == {"alpha": 50}


@pytest.mark.parametrize(
    ("estimator", "space", "options", "message"),
    [
        (Ridge(), {"alpha": [-1, -2]}, {}, r"All 2 candidates failed.*'alpha' parameter of Ridge"),
        (XGBRegressor(), {"subsample": [2, 3]}, {"n_jobs": 2}, "(?s)All 2 cand.*subsample"),
        (Ridge(), {"alpha": [1, -2]}, {"error_score": "raise"}, "^The 'alpha' parameter"),
        (Ridge(), {"alhpa": [1]}, {}, "Did you mean 'alpha'"),
        (make_pipeline(Ridge()), {"alpha": [1]}, {}, "Did you mean 'ridge__alpha'"),
        (make_pipeline(XGBRegressor()), {"xgb__max_depth": [1]}, {}, "'xgbregressor__max_depth'"),
        (Ridge(), None, {}, "no built-in space for Ridge"),
        (Ridge(), ALPHAS, {"n_iter": 0}, "'n_iter' parameter"),
        (Ridge(), ALPHAS, {"n_jobs": 0}, "n_jobs=0"),
        (Ridge(), ALPHAS, {"scoring": ["r2", "explained_variance"]}, "refit must name"),
        (Ridge(), ALPHAS, {"scoring": r2_score}, "make_scorer"),
        (Ridge(), ALPHAS, {"scoring": lambda y_true, y_pred: 0}, "make_scorer"),
    ],
)
def test_mistakes_are_named(estimator, space, options, message):
    search = EarlyStoppingRandomSearch(estimator, space, **options)
    with pytest.raises(ValueError, match=message):
        search.fit(X, y)
    with pytest.raises(NotFittedError):
        search.predict(X)


@pytest.mark.parametrize(
    "wrap", [partial(CalibratedClassifierCV, ensemble=False), TunedThresholdClassifierCV]
)
def test_best_booster_under_a_calibration_or_a_threshold(wrap):
    model = wrap(XGBClassifier(n_estimators=3), cv=2)
    booster = EarlyStoppingRandomSearch(model, {}, cv=2).fit(X, y > np.median(y)).best_booster_
    assert booster.get_booster().num_boosted_rounds() == 3
