"""The search from end to end, over every library."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import accuracy_score, get_scorer, r2_score, root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from skclimb import EarlyStoppingRandomSearch
from tests.boosters.helpers import (
    CAT,
    HIST,
    LGBM,
    XGB,
    category_params,
    every_library,
    every_task,
    over,
    response,
    table,
    weights,
    with_categories,
)
from tests.boosters.test_curves import CatBoostSquaredError, squared_error

CV = KFold(2, shuffle=True, random_state=0)
RMSE = "neg_root_mean_squared_error"


def search(estimator, space=None, **options):
    defaults = {"n_iter": 2, "cv": CV, "early_stopping_rounds": 3, "random_state": 0}
    space = space or {"learning_rate": [0.3, 0.5]}
    return EarlyStoppingRandomSearch(estimator, space, **defaults | options)


def assert_invariant(fitted, X, y):
    scores = cross_val_score(
        clone(fitted.best_estimator_), X, y, cv=CV, scoring=fitted.scoring, error_score="raise"
    )
    assert fitted.best_score_ == pytest.approx(scores.mean(), rel=1e-9)
    return fitted


@every_library
@every_task
def test_invariant_and_silence(library, task, capfd):
    X, y = table(task)
    base = library.make(task)
    before = pickle.dumps(base)
    fitted = search(base, scoring=RMSE if task == "regression" else "neg_log_loss").fit(X, y)
    assert_invariant(fitted, X, y)
    assert type(fitted.best_estimator_) is type(base)
    assert fitted.best_estimator_.get_params()[library.rounds] == fitted.best_n_rounds_
    assert_array_equal(response(pickle.loads(pickle.dumps(fitted)), X), response(fitted, X))
    assert pickle.dumps(base) == before
    assert capfd.readouterr() == ("", "")


@every_library
def test_round_count_is_the_best_of_the_mean_curve_of_weighted_refits(library):
    (X, y), w = table(), weights()
    fitted = search(library.make(), {"learning_rate": [0.7]}, n_iter=1, scoring=RMSE)
    best = fitted.fit(X, y, sample_weight=w).best_estimator_

    def score(n_rounds):
        model = clone(best).set_params(**{library.rounds: n_rounds})
        return np.mean(
            [
                get_scorer(RMSE)(
                    clone(model).fit(X[a], y[a], sample_weight=w[a]), X[b], y[b], sample_weight=w[b]
                )
                for a, b in CV.split(X)
            ]
        )

    curve = [score(n) for n in range(1, fitted.best_n_rounds_ + 4)]
    assert np.argmax(curve) + 1 == fitted.best_n_rounds_
    assert fitted.best_score_ == pytest.approx(max(curve))


@every_library
def test_built_in_space_with_a_race_on_categories_and_string_labels(library):
    X, codes = table("multiclass")
    X, y = with_categories(X), np.array(["low", "mid", "high"])[codes]
    base = library.make("multiclass", **category_params(library))
    options = {"n_iter": 6, "cv": CV, "early_stopping_rounds": 3, "random_state": 0}
    fitted = EarlyStoppingRandomSearch(base, scoring="neg_log_loss", **options).fit(X, y)
    assert list(fitted.classes_) == ["high", "low", "mid"]
    likeliest = fitted.classes_[fitted.predict_proba(X).argmax(axis=1)]
    assert_array_equal(fitted.predict(X).ravel(), likeliest)
    assert_invariant(fitted, X, y)


@pytest.mark.parametrize(
    ("library", "params"),
    [
        (XGB, {"scale_pos_weight": 4}),
        (LGBM, {"class_weight": {"no": 1, "yes": 4}}),
        (CAT, {"class_weights": {"yes": 4, "no": 1}}),
        (CAT, {"class_weights": [1, 4]}),
        (HIST, {"class_weight": "balanced"}),
    ],
    ids=str,
)
def test_class_weights(library, params):
    X, codes = table("binary")
    y = np.array(["no", "yes"])[codes]
    weighted = clone(search(library.make("binary", **params), scoring="roc_auc")).fit(X, y)
    assert_invariant(weighted, X, y)
    assert weighted.predict_proba(X)[:, 1].mean() > codes.mean() + 0.03


@over(XGB, LGBM, CAT)
@pytest.mark.filterwarnings("ignore:Failed to (import numba|optimize)")
def test_custom_objective(library):
    params = {"objective": squared_error}
    if library is CAT:
        params = {"objective": CatBoostSquaredError(), "eval_metric": "RMSE"}
    X, y = table()
    fitted = search(library.make(**params), scoring=RMSE).fit(X, y - 10)
    assert fitted.best_score_ > -0.95 * y.std()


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
def test_the_users_metric_stops_and_the_scorer_scores(library, params):
    X, y = table("binary")
    space = {"learning_rate": [0.3]}
    own = search(library.make("binary", **params), space, n_iter=1, scoring="neg_log_loss")
    by_auc = search(library.make("binary"), space, n_iter=1, scoring="roc_auc")
    assert own.fit(X, y).best_n_rounds_ == by_auc.fit(X, y).best_n_rounds_
    assert_invariant(own, X, y)


@every_library
def test_subclass(library):
    class Logged(library.cls()):
        def fit(self, X, y):
            return super().fit(X, np.log(y))

        def predict(self, X):
            return np.exp(super().predict(X))

    X, y = table()
    fitted = search(Logged(**library.params), {"learning_rate": [0.6]}, n_iter=1, scoring=RMSE)
    assert_invariant(fitted.fit(X, y), X, y)
    assert root_mean_squared_error(y, fitted.predict(X)) < y.std()


@over(XGB, LGBM, CAT)
def test_offsets_are_split_with_the_rows(library):
    X, y = table()
    offset = 50 * np.random.default_rng(2).normal(size=len(y))
    fitted = search(library.make(), scoring=RMSE)
    fitted.fit(X, y - 10 + offset, **{library.offset: offset})
    assert fitted.best_n_rounds_ > 1
    assert -y.std() < fitted.best_score_ < 0
    # The library's own curve, which starts from the offsets, is the oracle for the score.
    assert fitted.best_score_ == pytest.approx(fitted.learning_curves_[fitted.best_index_].max())


@over(XGB, LGBM, CAT)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_scored_with_their_offsets(library, n_classes):
    X, y = table()
    codes = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    offset = np.random.default_rng(2).normal(size=(len(y), n_classes)) + np.eye(n_classes)[codes]
    offset = offset[:, 1] if n_classes == 2 else offset
    fitted = search(library.make("binary"), scoring="neg_log_loss")
    fitted.fit(X, np.array(["a", "b", "c"])[codes], **{library.offset: offset})
    curve = fitted.learning_curves_[fitted.best_index_]
    assert fitted.best_score_ == pytest.approx(curve.max(), rel=1e-5)


@every_library
@pytest.mark.parametrize("outer", ["pipeline", "target"])
def test_nested_pipelines_and_a_transformed_target(library, outer):
    X, y = table()
    X, y = X * 1000 + 5000, np.exp(y / 4)
    logged = {"func": np.log, "inverse_func": np.exp}
    if outer == "pipeline":
        inner = TransformedTargetRegressor(library.make(), **logged)
        model = Pipeline([("scale", StandardScaler()), ("rest", Pipeline([("target", inner)]))])
        name = "rest__target__regressor__learning_rate"
    else:
        inner = Pipeline([("scale", StandardScaler()), ("boost", library.make())])
        model, name = TransformedTargetRegressor(inner, **logged), "regressor__boost__learning_rate"
    fitted = assert_invariant(search(model, {name: [0.2, 0.3]}, scoring=RMSE).fit(X, y), X, y)
    assert fitted.best_n_rounds_ > 2


@over(XGB, LGBM, CAT)
def test_a_searched_alias_takes_effect(library):
    X, y = table()
    by_alias = search(library.make(), {"eta": [0.4, 0.6]}, race=False).fit(X, y)
    by_name = search(library.make(), {"learning_rate": [0.4, 0.6]}, race=False).fit(X, y)
    assert_allclose(by_alias.cv_results_["mean_test_score"], by_name.cv_results_["mean_test_score"])
    assert_array_equal(by_alias.predict(X), by_name.predict(X))


@every_library
def test_mistakes_are_named(library):
    X, y = table()
    with pytest.raises(ValueError, match="Did you mean 'learning_rate'"):
        search(library.make(), {"learn_rate": [0.1, 0.2]}).fit(X, y)
    name = "X_val" if library is HIST else "eval_set"
    with pytest.raises(ValueError, match="not needed"):
        search(library.make()).fit(X, y, **{name: X if library is HIST else [(X, y)]})


@pytest.mark.parametrize(
    ("library", "params"),
    [(XGB, {"booster": "dart"}), (XGB, {"booster": "gblinear"}), (LGBM, {"boosting_type": "dart"})],
    ids=str,
)
def test_dart_and_gblinear_are_refused(library, params):
    with pytest.raises(ValueError, match="cannot be stopped early"):
        search(library.make(**params)).fit(*table())


@over(XGB, LGBM, CAT)
def test_two_workers_give_the_same_result_and_leave_no_thread_limit(library):
    X, y = table()
    (threads,) = library.threads
    model = make_pipeline(StandardScaler(), library.make(**{threads: None}))
    space = {f"{model.steps[-1][0]}__learning_rate": [0.3, 0.4, 0.5]}
    one, two = (search(model, space, n_iter=3, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert_allclose(one.cv_results_["mean_test_score"], two.cv_results_["mean_test_score"])
    assert two.best_estimator_[-1].get_params().get(threads) is None


@every_library
@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_default_scoring_is_weighted(library, task):
    X, y = table(task)
    weights = np.arange(len(y)) % 3
    fitted = search(library.make(task), scoring=None).fit(X, y, sample_weight=weights)
    metric = r2_score if task == "regression" else accuracy_score
    assert fitted.predict(X).shape == y.shape
    expected = metric(y, fitted.predict(X), sample_weight=weights)
    assert fitted.score(X, y, sample_weight=weights) == pytest.approx(expected)


@over(XGB)
def test_predicting_without_the_offsets_warns(library):
    X, y = table()
    fitted = search(library.make()).fit(X, y, base_margin=y)
    assert_allclose(fitted.predict(X, base_margin=y), y, atol=1e-4)
    with pytest.warns(UserWarning, match="without them"):
        fitted.predict(X)


def test_polars_categories_that_would_crash_catboost_are_refused():
    pl = pytest.importorskip("polars")
    kinds = ["a", "b"] * 20
    frame = pl.DataFrame({"kind": pl.Series(kinds, dtype=pl.Categorical), "text": kinds})
    with pytest.raises(ValueError, match=r"columns \['kind'\]"):
        search(CAT.make(text_features=["text"])).fit(frame, np.arange(40.0))
