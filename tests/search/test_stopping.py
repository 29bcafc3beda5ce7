"""Round counts, scores and the invariant, against a naive loop and `cross_val_score`."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from xgboost import XGBClassifier, XGBRegressor

from skclimb import EarlyStoppingRandomSearch
from skclimb._wrappers import final_prefix
from tests.search.reference import naive_candidate
from tests.support import SPACE, SpyStep, prefixed, read_log, regression, with_row_ids

RMSE = "neg_root_mean_squared_error"
X, y = regression()
FOLDS = list(KFold(3, shuffle=True, random_state=1).split(X))


def search(estimator, space=SPACE, **options):
    options = {"n_iter": 4, "cv": FOLDS, "scoring": RMSE, "random_state": 0} | options
    return EarlyStoppingRandomSearch(estimator, prefixed(final_prefix(estimator), space), **options)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("patience", "splits", "weighted", "n_jobs"),
    [(1, FOLDS, False, None), (4, FOLDS, True, 2), (20, FOLDS, False, 2), (5, FOLDS[:1], True, 1)],
)
def test_without_a_race_every_candidate_equals_a_naive_loop(patience, splits, weighted, n_jobs):
    weights = np.random.default_rng(0).integers(0, 4, len(y)).astype(float) if weighted else None
    fitted = search(
        XGBRegressor(random_state=3),
        cv=splits,
        race=False,
        early_stopping_rounds=patience,
        max_rounds=70,
        n_jobs=n_jobs,
    ).fit(X, y, sample_weight=weights)
    results = fitted.cv_results_
    assert set(results["status"]) == {"complete"}
    for at, params in enumerate(results["params"]):
        booster = XGBRegressor(random_state=3, **params)
        n_rounds, scores = naive_candidate(booster, X, y, splits, patience, 70, weights)
        assert results["n_rounds"][at] == n_rounds
        ours = [results[f"split{fold}_test_score"][at] for fold in range(len(splits))]
        assert ours == pytest.approx(scores, rel=1e-6)
        assert fitted.learning_curves_[at][n_rounds - 1] == pytest.approx(np.mean(scores), rel=1e-5)
        assert len(fitted.learning_curves_[at]) == min(n_rounds + patience, 70)


def logged(estimator):
    return TransformedTargetRegressor(estimator, func=np.log, inverse_func=np.exp)


@pytest.mark.parametrize(
    "estimator",
    [
        XGBRegressor(),
        make_pipeline(StandardScaler(), XGBRegressor()),
        make_pipeline(StandardScaler(), make_pipeline("passthrough", XGBRegressor())),
        logged(make_pipeline(StandardScaler(), XGBRegressor())),
        make_pipeline(StandardScaler(), logged(XGBRegressor())),
        make_pipeline(TargetEncoder(), XGBRegressor()),
    ],
    ids=["bare", "pipeline", "nested", "target-outside", "target-inside", "target-encoder"],
)
@pytest.mark.parametrize("random_state", [0, None])
def test_cross_val_score_of_the_winner_gives_best_score(estimator, random_state):
    features, target = (X * 5).round() + 100, y + 50
    fitted = search(estimator, random_state=random_state).fit(features, target)
    winner = fitted.best_estimator_
    assert type(winner) is type(estimator)
    scores = cross_val_score(clone(winner), features, target, cv=FOLDS, scoring=RMSE)
    assert fitted.best_score_ == pytest.approx(scores.mean(), rel=1e-9)
    # Validation rows or targets left untransformed would stop at once, at a poor score.
    assert fitted.best_n_rounds_ > 3
    assert -fitted.best_score_ < 0.9 * y.std()
    refitted = clone(winner).fit(features, target)
    np.testing.assert_array_equal(fitted.predict(features), refitted.predict(features))


def test_target_encoder_does_not_leak_into_training():
    identifiers = np.arange(len(y))[:, None]
    fitted = search(make_pipeline(TargetEncoder(), XGBRegressor()), n_iter=2).fit(identifiers, y)
    # Encoded in-sample, a unique identifier would be the target itself.
    assert np.corrcoef(fitted.predict(identifiers) + 1e-6 * X[:, 5], y)[0, 1] < 0.6


def test_equal_preprocessing_is_fitted_once_a_fold(tmp_path):
    log = tmp_path / "log"
    pipeline = Pipeline([("step", SpyStep(log)), ("xgb", XGBRegressor())])
    space = {"step__scale": [1.0, 2.0], "xgb__max_depth": [1, 2, 3]}
    EarlyStoppingRandomSearch(pipeline, space, cv=FOLDS, refit=False, race=False, n_jobs=2).fit(
        with_row_ids(X), y
    )
    fits = sorted((entry["scale"], entry["rows"]) for entry in read_log(log))
    assert fits == sorted((scale, train.tolist()) for scale in (1, 2) for train, _ in FOLDS)


def test_limits_fall_back_to_the_boosters_own():
    booster = XGBRegressor(early_stopping_rounds=3, n_estimators=500)
    fitted = search(booster, race=False).fit(X, y)
    lengths = [len(curve) for curve in fitted.learning_curves_]
    assert lengths == (fitted.cv_results_["n_rounds"] + 3).tolist()
    assert fitted.best_estimator_.early_stopping_rounds is None
    with pytest.warns(ConvergenceWarning, match="max_rounds=4"):
        assert search(XGBRegressor(n_estimators=4)).fit(X, y).best_n_rounds_ == 4


def test_max_rounds_does_not_silently_override_a_searched_cap():
    with pytest.raises(ValueError, match="would override"):
        search(XGBRegressor(), {"n_estimators": [5, 10]}, max_rounds=3).fit(X, y)


@pytest.mark.parametrize("labels", [["b", "c"], [1, 2], [False, True]])
def test_xgboost_answers_in_the_users_labels(labels):
    target = np.array(labels)[(y > np.median(y)).astype(int)]
    fitted = search(XGBClassifier(), scoring="neg_log_loss").fit(X, target)
    assert fitted.classes_.tolist() == labels
    assert (fitted.best_estimator_.predict(X) == target).mean() > 0.8
    scores = cross_val_score(fitted.best_estimator_, X, target, cv=FOLDS, scoring="neg_log_loss")
    assert fitted.best_score_ == pytest.approx(scores.mean())


def test_a_class_missing_from_a_fold_is_scored_as_improbable():
    target = np.digitize(y, [np.median(y)]) * 2
    target[FOLDS[0][1][0]] = 1
    fitted = search(XGBClassifier(), scoring="neg_log_loss", race=False).fit(X, target)
    assert fitted.predict_proba(X).shape == (len(X), 3)
    results = fitted.cv_results_
    assert (results["split0_test_score"] < -15 / len(FOLDS[0][1])).all()
    assert np.isfinite(results["mean_test_score"]).all()
