"""What is scored when `scoring` is left out, the labels are text or the model learns nothing."""

import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, QuantileRegressor, Ridge
from sklearn.metrics import (
    average_precision_score,
    brier_score_loss,
    f1_score,
    make_scorer,
    mean_absolute_error,
    mean_pinball_loss,
    r2_score,
    recall_score,
)
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from skclimb import EarlyStoppingRandomSearch, HillClimbClassifier, HillClimbRegressor, hill_climb
from skclimb.metrics import mean_expectile_loss
from tests.boosters.helpers import CAT, HIST, LGBM, XGB, every_library, table, weights

X, y = table(n_rows=600)
_, CODES = table("binary", n_rows=600)
UPPER = {
    "XGB": {"objective": "reg:quantileerror", "quantile_alpha": 0.9},
    "LGBM": {"objective": "Quantile"},
    "CatBoost": {"loss_function": "Quantile:alpha=0.9"},
    "HistGradientBoosting": {"loss": "quantile", "quantile": 0.9},
}
PINBALL = make_scorer(mean_pinball_loss, alpha=0.9, greater_is_better=False)


def search(estimator, space=None, **options):
    options = {"cv": 3, "random_state": 0, "early_stopping_rounds": 5} | options
    return EarlyStoppingRandomSearch(estimator, space or {}, **options)


@every_library
def test_a_quantile_booster_is_scored_by_its_quantile(library):
    fitted = search(make_pipeline(StandardScaler(), library.make(**UPPER[library.prefix])))
    fitted.fit(X, y)
    expected = cross_val_score(fitted.best_estimator_, X, y, cv=3, scoring=PINBALL).mean()
    assert fitted.best_score_ == pytest.approx(expected)
    assert fitted.score(X, y) == pytest.approx(PINBALL(fitted, X, y))


def test_an_expectile_booster_is_scored_by_its_expectile():
    fitted = search(CAT.make(loss_function="Expectile:alpha=0.8")).fit(X, y)
    errors = y - fitted.predict(X)
    expected = np.average(abs(0.8 - (errors < 0)) * errors**2, weights=weights(600))
    assert fitted.score(X, y, sample_weight=weights(600)) == pytest.approx(-expected)
    assert mean_expectile_loss(np.c_[y, y], np.c_[y, y - 2], alpha=0.8) == pytest.approx(1.6)


def test_a_blend_of_quantile_models_keeps_their_coverage():
    linear = QuantileRegressor(quantile=0.9, alpha=0)
    members = [
        search(XGB.make(), {name: [value] for name, value in UPPER["XGB"].items()}),
        XGB.make(**UPPER["XGB"], max_depth=8, n_estimators=30),
        TransformedTargetRegressor(
            HIST.make(**UPPER[HIST.prefix]), func=np.log, inverse_func=np.exp
        ),
        GradientBoostingRegressor(loss="quantile", n_estimators=10),
        GridSearchCV(linear, {}, cv=2),
    ]
    fitted = HillClimbRegressor(members, cv=3, max_size=10, random_state=0).fit(X[:400], y[:400])
    blended = fitted.oof_predictions_ @ fitted.weights_
    assert fitted.oof_score_ == pytest.approx(-mean_pinball_loss(y[:400], blended, alpha=0.9))
    assert np.mean(y[400:] <= fitted.predict(X[400:])) > 0.84
    assert fitted.score(X, y) == pytest.approx(PINBALL(fitted, X, y))


def test_mixed_quantiles_need_a_scoring():
    upper, median = XGB.make(**UPPER["XGB"]), QuantileRegressor(alpha=0)
    for model in (
        HillClimbRegressor([upper, median]),
        HillClimbRegressor([upper, Ridge()]),
        search(upper, {"quantile_alpha": [0.1, 0.9]}),
    ):
        with pytest.raises(ValueError, match=r"the 0\.9 quantile.*set scoring"):
            model.fit(X, y)
        assert model.set_params(scoring="neg_mean_absolute_error").fit(X, y).score(X, y) < 0
    centre = HillClimbRegressor([median, Ridge()]).fit(X, y)
    assert centre.result_.scoring == "neg_root_mean_squared_error"


def test_a_blends_score_follows_its_scoring():
    model, w = HillClimbRegressor([Ridge()]), weights(600)
    assert model.fit(X, y).score(X, y, w) == r2_score(y, model.predict(X), sample_weight=w)
    model.set_params(scoring="neg_mean_absolute_error").fit(X, y)
    assert model.score(X, y, w) == -mean_absolute_error(y, model.predict(X), sample_weight=w)
    labels = np.array(["no", "yes"])[CODES]
    model = HillClimbClassifier([LogisticRegression()]).fit(X, labels)
    assert model.score(X, labels) == np.mean(model.predict(X) == labels)
    model.set_params(scoring="f1").fit(X, labels)
    assert model.score(X, labels) == f1_score(labels, model.predict(X), pos_label="yes")


@every_library
@pytest.mark.parametrize("scoring", ["f1", "average_precision", "neg_brier_score"])
def test_text_labels_score_as_their_codes_do(library, scoring):
    model, labels = search(library.make("binary"), scoring=scoring), np.array(["no", "yes"])[CODES]
    coded = clone(model).fit(X, CODES)
    model.fit(X, labels)
    assert model.best_score_ == pytest.approx(coded.best_score_)
    assert model.score(X, labels) == pytest.approx(coded.score(X, CODES))


def test_the_positive_label_is_the_scorers_own_or_else_the_greater():
    labels = np.array(["no", "yes"])[CODES]
    scoring = {
        "own": make_scorer(recall_score, pos_label="no"),
        "macro": make_scorer(f1_score, average="macro"),
        "brier": "neg_brier_score",
    }
    with warnings.catch_warnings(action="error", category=UserWarning):
        fitted = EarlyStoppingRandomSearch(LogisticRegression(), {}, scoring=scoring, refit="brier")
        fitted.fit(X, labels)
    expected = recall_score(labels, fitted.predict(X), pos_label="no")
    assert fitted.scorer_["own"](fitted, X, labels) == expected
    assert fitted.score(X, labels) == -brier_score_loss(CODES, fitted.predict_proba(X)[:, 1])


@every_library
def test_with_labels_1_and_2_no_curve_follows_the_other_class(library):
    fitted = search(library.make("binary"), scoring="average_precision").fit(X, CODES + 1)
    assert fitted.curve_metric_ != "average_precision"
    expected = average_precision_score(CODES == 0, fitted.predict_proba(X)[:, 0])
    assert fitted.score(X, CODES + 1) == pytest.approx(expected)


@pytest.mark.parametrize("dtype", [bytes, object])
@pytest.mark.parametrize("is_blend", [False, True])
def test_bytes_labels(dtype, is_blend):
    labels = np.array([b"no", "sí".encode()], dtype=dtype)[CODES]
    model = search(XGB.make("binary"), scoring="f1")
    if is_blend:
        model = HillClimbClassifier([model], scoring="f1", random_state=0)
    coded = clone(model).fit(X, CODES)
    model.fit(X, labels)
    assert model.classes_.tolist() == [b"no", "sí".encode()]
    assert model.predict(X).tolist() == model.classes_[coded.predict(X)].tolist()
    assert model.score(X, labels) == coded.score(X, CODES)


@pytest.mark.parametrize("kind", ["pipeline", "target", "nested", "catboost"])
@pytest.mark.parametrize("is_blend", [False, True])
def test_rows_without_weight_teach_nothing(kind, is_blend):
    levels, w = np.digitize(X[:, :1], np.linspace(-2, 2, 20)), (np.arange(600) % 3 > 0) * 1.0
    encoded = make_pipeline(TargetEncoder(target_type="continuous"), XGB.make(n_estimators=8))
    model = {
        "pipeline": lambda: encoded,
        "target": lambda: TransformedTargetRegressor(XGB.make(), transformer=StandardScaler()),
        "nested": lambda: GridSearchCV(encoded, {}, cv=2),
        "catboost": lambda: CAT.make(cat_features=[0], iterations=8),
    }[kind]()
    model = HillClimbRegressor([model]) if is_blend else EarlyStoppingRandomSearch(model, {})
    model.set_params(cv=np.arange(600) % 2, scoring="r2", random_state=0)
    with warnings.catch_warnings(action="ignore"):
        clean, spoilt = (
            clone(model).fit(levels, target, sample_weight=w).predict(levels)
            for target in (y, np.where(w, y, 1000 * X[:, 4]))
        )
    np.testing.assert_allclose(clean, spoilt, rtol=1e-6)


@pytest.mark.parametrize(
    ("library", "params"),
    [
        (LGBM, {"is_unbalance": True}),
        (LGBM, {"class_weight": "balanced"}),
        (CAT, {"auto_class_weights": "Balanced"}),
        (HIST, {"class_weight": "balanced"}),
    ],
    ids=str,
)
def test_rows_without_weight_do_not_balance_the_classes(library, params):
    w = (np.arange(600) % 3 > 0) * 1.0
    model = search(library.make("binary", **params), cv=np.arange(600) % 2)
    clean, spoilt = (
        clone(model).fit(X, labels, sample_weight=w).predict_proba(X)
        for labels in (CODES, np.where(w, CODES, 1))
    )
    np.testing.assert_allclose(clean, spoilt, rtol=1e-6)


NO_POSITIVE_IN_FOLD_1 = np.where((np.arange(600) % 3 == 1) & (CODES == 1), 0, np.arange(600) % 3)


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
def test_a_fold_without_positives_is_refused_by_name(scoring):
    options = {"cv": NO_POSITIVE_IN_FOLD_1, "scoring": scoring}
    for model in (
        search(XGB.make("binary"), **options),
        HillClimbClassifier([search(XGB.make("binary"))], **options),
        HillClimbClassifier([XGB.make("binary", early_stopping_rounds=5)], **options),
    ):
        with pytest.raises(ValueError, match="Fold 1 holds out no row of class 1"):
            model.fit(X, CODES)
    # The climb scores all held-out rows together.
    assert HillClimbClassifier([LogisticRegression()], **options).fit(X, CODES).oof_score_ > 0.5


@pytest.mark.parametrize(
    ("library", "params"),
    [
        (XGB, {"eval_metric": "auc"}),
        (LGBM, {"metric": "auc"}),
        (CAT, {"eval_metric": "AUC"}),
        (HIST, {"scoring": "roc_auc"}),
    ],
    ids=str,
)
def test_a_fold_without_positives_fails_the_boosters_own_metric(library, params):
    model = search(library.make("binary", **params), cv=NO_POSITIVE_IN_FOLD_1)
    with (
        warnings.catch_warnings(record=True),
        pytest.raises(ValueError, match=r"fold 1.*undefined"),
    ):
        model.fit(X, CODES)


NOISE = np.random.default_rng(5).permutation(600)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (search(XGB.make()), y[NOISE]),
        (search(XGB.make("binary"), scoring="roc_auc"), CODES[NOISE]),
        (search(XGB.make(**UPPER["XGB"])), y[NOISE]),
        (EarlyStoppingRandomSearch(DummyClassifier(), {}), CODES),
        (EarlyStoppingRandomSearch(DummyClassifier(), {}, scoring="f1"), CODES),
        (HillClimbRegressor([DummyRegressor()]), y),
        (HillClimbRegressor([XGB.make()], scoring="neg_mean_absolute_error"), y[NOISE]),
        (HillClimbClassifier([DummyClassifier()], scoring="accuracy"), CODES),
        (HillClimbClassifier([XGB.make("binary")]), CODES[NOISE]),
    ],
)
def test_a_model_no_better_than_a_constant_warns(model, target):
    with pytest.warns(UserWarning, match="no better than a constant"):
        model.fit(X, target)


def test_ready_made_predictions_on_another_scale_warn():
    near = y[:, None] + X[:, 3:] / 2
    for predictions, target in [(np.log1p(near), y), (100 / (1 + np.exp(10.4 - near)), CODES)]:
        with pytest.warns(UserWarning, match="no better than a constant.*percentages"):
            hill_climb(predictions, target)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("scoring", [None, "accuracy", "f1", "roc_auc", "neg_log_loss"])
def test_a_useful_model_does_not(scoring):
    model = HillClimbClassifier([search(XGB.make("binary"))], scoring=scoring, random_state=0)
    assert model.fit(X, CODES).oof_score_ != 0
    assert search(XGB.make("binary"), scoring=scoring).fit(X, CODES).best_n_rounds_ > 1
