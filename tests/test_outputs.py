"""Multilabel targets, and a booster for each output."""

import pickle

import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from skclimb import EarlyStoppingRandomSearch, HillClimbClassifier, hill_climb

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
PREFIXES = {
    "xgboost": "XGB",
    "lightgbm": "LGBM",
    "catboost": "CatBoost",
    "sklearn.ensemble": "HistGradientBoosting",
}
rng = np.random.default_rng(0)
X = rng.normal(size=(400, 4))
AMOUNTS = X[:, :3] + 0.5 * rng.normal(size=(400, 3))
FLAGS = (AMOUNTS > [0, 0.5, 1]).astype(int)
NAMES = np.array(["low", "mid", "top"])[np.digitize(AMOUNTS, [-0.5, 0.5])]
RAW = np.column_stack([X.astype(object), np.where(X[:, 0] > 0, "up", "down")])
CASES = {
    "amounts": (MultiOutputRegressor, "Regressor", AMOUNTS, None),
    "flags": (MultiOutputClassifier, "Classifier", FLAGS, "roc_auc"),
    "flags, one against the rest": (OneVsRestClassifier, "Classifier", FLAGS, "f1_micro"),
    "classes": (OneVsRestClassifier, "Classifier", NAMES[:, 0], "neg_log_loss"),
}


def search(estimator, **options):
    options = {"n_iter": 2, "cv": 3, "max_rounds": 60, "random_state": 0} | options
    return EarlyStoppingRandomSearch(estimator, **options)


def mean_log_loss(y, probabilities, **weights):
    return np.mean(
        [metrics.log_loss(*each, **weights) for each in zip(y.T, probabilities.T, strict=True)]
    )


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("package", PREFIXES)
def test_boosters_in_a_wrapper_keep_the_invariant(package, case):
    wrapper, kind, y, scoring = CASES[case]
    booster = getattr(pytest.importorskip(package), PREFIXES[package] + kind)()
    fitted = search(wrapper(booster), scoring=scoring).fit(RAW, y)
    scores = cross_val_score(fitted.best_estimator_, RAW, y, cv=fitted.cv_, scoring=scoring)
    assert fitted.best_score_ == pytest.approx(scores.mean(), abs=1e-6)
    assert 1 < fitted.best_n_rounds_ <= 60
    assert "estimator__learning_rate" in fitted.best_params_
    refitted = clone(fitted.best_estimator_).fit(RAW, y)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(fitted)).predict(RAW), refitted.predict(RAW)
    )


def test_the_rounds_are_the_best_for_the_mean_of_outputs_of_any_scale():
    y = AMOUNTS * [1, 1000, 0.001]
    model = make_pipeline(StandardScaler(), MultiOutputRegressor(XGBRegressor(max_depth=2)))
    fitted = search(model, param_distributions={}, n_iter=1, max_rounds=25).fit(X, y)
    name = "multioutputregressor__estimator__n_estimators"
    by_loop = [
        cross_val_score(model.set_params(**{name: n}), X, y, cv=3).mean() for n in range(1, 26)
    ]
    np.testing.assert_allclose(fitted.learning_curves_[0], by_loop, atol=1e-5)
    assert fitted.best_n_rounds_ == np.argmax(by_loop) + 1


def test_outputs_of_text_labels():
    def accuracy(model, X, y):
        return np.mean(model.predict(X) == y)

    fitted = search(MultiOutputClassifier(XGBClassifier()), scoring=accuracy).fit(X, NAMES)
    scores = cross_val_score(fitted.best_estimator_, X, NAMES, cv=3, scoring=accuracy)
    assert fitted.best_score_ == pytest.approx(scores.mean())
    assert fitted.best_score_ > 0.6


@pytest.mark.filterwarnings("ignore:Label not")
@pytest.mark.parametrize("wrapper", [MultiOutputClassifier, OneVsRestClassifier])
def test_a_label_that_a_fold_lacks(wrapper):
    y = np.column_stack([np.arange(400) == 0, FLAGS]).astype(int)
    member = search(wrapper(HistGradientBoostingClassifier()), n_iter=1, scoring="roc_auc")
    blend = HillClimbClassifier([member], cv=3).fit(X, y)
    [oof] = blend.member_predictions().values()
    assert not oof[:100, 0].any()
    assert metrics.roc_auc_score(FLAGS, oof[:, 1:]) > 0.85


@pytest.mark.parametrize("package", ["xgboost", "catboost"])
def test_a_booster_that_takes_several_labels_itself(package):
    booster = getattr(pytest.importorskip(package), PREFIXES[package] + "Classifier")()
    if package == "catboost":
        booster.set_params(loss_function="MultiLogloss")
    fitted = search(booster, scoring="f1_micro").fit(RAW, FLAGS)
    scores = cross_val_score(fitted.best_estimator_, RAW, FLAGS, cv=3, scoring="f1_micro")
    assert fitted.best_score_ == pytest.approx(scores.mean())
    assert fitted.best_score_ > 0.7


@pytest.mark.parametrize("wrap", [MultiOutputClassifier, OneVsRestClassifier, clone])
def test_a_search_takes_the_mean_log_loss_of_the_labels(wrap):
    fitted = search(wrap(XGBClassifier()), scoring="neg_log_loss").fit(X, FLAGS)

    def by_label(model, X, y):
        given = model.predict_proba(X)
        return -mean_log_loss(y, np.array(given)[..., 1].T if type(given) is list else given)

    scores = cross_val_score(fitted.best_estimator_, X, FLAGS, cv=3, scoring=by_label)
    assert fitted.best_score_ == pytest.approx(scores.mean(), abs=1e-6)
    assert fitted.score(X, FLAGS) == pytest.approx(by_label(fitted, X, FLAGS), abs=1e-6)


def test_the_default_score_of_labels_is_weighted():
    weights = 1.0 + 9 * FLAGS[:, 2]
    fitted = search(MultiOutputClassifier(XGBClassifier())).fit(X, FLAGS, weights)
    expected = metrics.accuracy_score(FLAGS, fitted.predict(X), sample_weight=weights)
    assert fitted.score(X, FLAGS, weights) == pytest.approx(expected)
    with pytest.warns(UserWarning, match="cannot take sample_weight"):
        search(MultiOutputClassifier(XGBClassifier())).fit(X, NAMES, weights)


def test_too_many_outputs_to_stop_together_are_refused():
    with pytest.raises(ValueError, match="each of 300 outputs"):
        search(MultiOutputRegressor(XGBRegressor())).fit(X, np.tile(AMOUNTS, 100))


def test_a_booster_of_one_output_is_refused_with_the_remedy():
    with pytest.raises(ValueError, match="Wrap it in MultiOutputClassifier"):
        search(HistGradientBoostingClassifier()).fit(X, FLAGS)


@pytest.mark.parametrize("n_labels", [2, 3])
@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc", "f1_micro", "accuracy"])
def test_a_multilabel_blend_scores_as_scikit_learn_does(scoring, n_labels):
    y = FLAGS[:, :n_labels].astype(bool)
    members = [
        XGBClassifier(early_stopping_rounds=5, max_depth=2),
        ExtraTreesClassifier(10),
        OneVsRestClassifier(LogisticRegression()),
    ]
    blend = HillClimbClassifier(
        members, scoring=scoring, cv=3, max_size=5, keep_members="all", random_state=0
    )
    blend.fit(X[:300], y[:300])

    def expected(y, probabilities, labels):
        return {
            "neg_log_loss": -mean_log_loss(y, probabilities),
            "roc_auc": metrics.roc_auc_score(y, probabilities),
            "f1_micro": metrics.f1_score(y, labels, average="micro"),
            "accuracy": metrics.accuracy_score(y, labels),
        }[scoring]

    result, oof = blend.result_, blend.member_predictions()
    assert blend.oof_score_ == pytest.approx(
        expected(y[:300], result.predict(oof), result.predict_labels(oof))
    )
    probabilities, labels = blend.predict_proba(X[300:]), blend.predict(X[300:])
    assert (labels.dtype, labels.shape) == (bool, (100, n_labels))
    assert blend.score(X[300:], y[300:]) == pytest.approx(expected(y[300:], probabilities, labels))
    assert metrics.roc_auc_score(y[300:], probabilities) > 0.85
    again = hill_climb(oof, y[:300], scoring=scoring, max_size=5)
    np.testing.assert_allclose(again.predict(blend.member_predictions(X[300:])), probabilities)


def test_the_sifted_log_loss_of_labels_finds_the_weights_of_a_full_climb(monkeypatch):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(60_000, 1, 2))
    y = (signal[:, 0] + rng.logistic(size=(60_000, 2)) > 0).astype(int)
    P = 1 / (
        1 + np.exp(-signal - np.linspace(0.3, 1, 10)[:, None] * rng.normal(size=(60_000, 10, 2)))
    )
    sifted = hill_climb(P, y, scoring="neg_log_loss", max_size=20)
    monkeypatch.setattr("skclimb._climb.kernels.choose.worth_sifting", lambda *_: False)
    assert (sifted.counts == hill_climb(P, y, scoring="neg_log_loss", max_size=20).counts).all()


def test_default_members_take_several_labels():
    blend = HillClimbClassifier(cv=3, random_state=0).fit(RAW[:300], FLAGS[:300])
    assert not blend.failures_
    assert metrics.roc_auc_score(FLAGS[300:], blend.predict_proba(RAW[300:])) > 0.9
