"""Rankers in the search and the blends, and the mean NDCG."""

import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, ndcg_score
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRanker

from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor, hill_climb
from skclimb._boosters import safe_clone
from skclimb.metrics import mean_ndcg

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
RANKERS = {"xgboost": "XGBRanker", "lightgbm": "LGBMRanker", "catboost": "CatBoostRanker"}


@pytest.fixture(params=RANKERS)
def ranker(request):
    return getattr(pytest.importorskip(request.param), RANKERS[request.param])


def queries(seed=0, n_rows=900):
    """The rows of a query are scattered, and its name is text."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    y = np.digitize(X[:, 0] - X[:, 1] ** 2 + 0.5 * rng.normal(size=n_rows), [-0.5, 0.5, 1.2])
    return X, y, np.char.add("q", rng.integers(n_rows // 12, size=n_rows).astype(str))


def by_loop(y, scores, groups, weights=None, k=None):
    rows = [np.flatnonzero(groups == each) for each in np.unique(groups)]
    rows = [each for each in rows if y[each].any()]
    values = [ndcg_score([y[r]], [scores[r]], k=k) if len(r) > 1 else 1 for r in rows]
    return np.average(values, weights=None if weights is None else [weights[r[0]] for r in rows])


def query_weights(groups):
    return 1.0 + np.unique(groups, return_inverse=True)[1] % 4


def plain_fit(model, X, y, groups, weights):
    order = np.argsort(groups, kind="stable")
    _, firsts, codes, sizes = np.unique(groups[order], True, True, True)
    params = {
        "XGBRanker": {"qid": codes, "sample_weight": weights[order][firsts]},
        "LGBMRanker": {"group": sizes, "sample_weight": weights[order]},
        "CatBoostRanker": {"group_id": codes, "group_weight": weights[order]},
    }
    return safe_clone(model).fit(X[order], y[order], **params[type(model).__name__])


def search(estimator, **options):
    options = {"n_iter": 2, "cv": 3, "max_rounds": 40, "random_state": 0} | options
    return EarlyStoppingRandomSearch(estimator, **options)


@pytest.mark.parametrize("k", [None, 1, 5])
@pytest.mark.parametrize("seed", range(3))
def test_mean_ndcg_is_scikit_learns_by_query(seed, k):
    rng = np.random.default_rng(seed)
    y, groups = rng.poisson(0.5, 300), rng.geometric(0.04, 300)
    scores, weights = rng.normal(size=300).round(seed), query_weights(groups)
    found = mean_ndcg(y, scores, groups=groups, k=k, sample_weight=weights)
    assert found == pytest.approx(by_loop(y, scores, groups, weights, k))


def test_a_search_keeps_the_invariant_and_ranks_new_queries(ranker):
    X, y, groups = queries()
    weights = query_weights(groups)
    fitted = search(ranker()).fit(X, y, weights, groups)
    scores = []
    for train, test in fitted.cv_.split(X, y, groups):
        model = plain_fit(fitted.best_estimator_, X[train], y[train], groups[train], weights[train])
        scores.append(by_loop(y[test], model.predict(X[test]), groups[test], weights[test]))
    assert fitted.best_score_ == pytest.approx(np.mean(scores), abs=1e-6)
    assert "ndcg" in fitted.curve_metric_.lower()
    assert 0.8 < fitted.learning_curves_[fitted.best_index_].max() <= 1
    X, y, groups = queries(seed=1)
    stored = pickle.loads(pickle.dumps(fitted))
    assert stored.score(X, y, groups=groups) == pytest.approx(by_loop(y, fitted.predict(X), groups))
    assert stored.score(X, y, groups=groups) > 0.85


@pytest.mark.parametrize(
    ("package", "params", "weight"),
    [("lightgbm", {}, 0.001), ("catboost", {"loss_function": "LambdaMart"}, 1)],
)
def test_the_built_in_space_does_not_drown_a_ranker_in_its_penalty(package, params, weight):
    X, y, groups = queries()
    model = getattr(pytest.importorskip(package), RANKERS[package])(**params)
    assert search(model).fit(X, y, np.full(len(y), weight), groups).best_score_ > 0.87


def test_xgboosts_own_metric_takes_any_relevance():
    X, y, groups = queries()
    model = XGBRanker(objective="rank:pairwise", eval_metric="auc")
    assert search(model).fit(X, y / 2, groups=groups).curve_metric_ == "auc"


def test_a_raw_table_and_a_pipeline(ranker):
    X, y, groups = queries()
    raw = np.column_stack([X[:, 1:].astype(object), np.where(X[:, 0] > 0, "high", "low")])
    for table, estimator in ((raw, ranker()), (X, make_pipeline(StandardScaler(), ranker()))):
        fitted = search(estimator, n_iter=1).fit(table, y, groups=groups)
        assert by_loop(y, fitted.predict(table), groups) > 0.85


def test_a_blend_climbs_the_mean_ndcg(ranker):
    X, y, groups = queries()
    members = [
        ("search", search(ranker())),
        ("stopped", ranker(early_stopping_rounds=5, n_estimators=30)),
        Ridge(),
    ]
    blend = HillClimbRegressor(members, cv=3, max_size=10, random_state=0).fit(X, y, groups=groups)
    oof = blend.member_predictions()
    assert blend.member_scores_ == pytest.approx(
        [by_loop(y, each, groups) for each in oof.values()]
    )
    assert blend.oof_score_ == pytest.approx(by_loop(y, blend.result_.predict(oof), groups))
    again = hill_climb(oof, y, scoring=make_scorer(mean_ndcg), groups=groups, max_size=10)
    np.testing.assert_array_equal(again.counts, blend.counts_)
    X, y, groups = queries(seed=1)
    assert blend.score(X, y, groups=groups) == pytest.approx(by_loop(y, blend.predict(X), groups))


def test_a_metric_of_ones_own_gets_the_groups():
    def top_three(y, scores, groups):
        return by_loop(y, scores, groups, k=3)

    X, y, groups = queries(n_rows=240)
    found = [
        HillClimbRegressor([Ridge(), XGBRanker(n_estimators=9)], scoring=scoring, cv=2, max_size=3)
        .fit(X, y, groups=groups)
        .heldout_score_
        for scoring in (make_scorer(top_three), make_scorer(mean_ndcg, k=3))
    ]
    assert found[0] == pytest.approx(found[1])


def test_a_metric_that_can_do_without_groups_is_no_ranking():
    def error(y, predicted, groups=None):
        return -abs(y - predicted).mean()

    X, y, _ = queries(n_rows=120)
    found = HillClimbRegressor([Ridge()], scoring=make_scorer(error)).fit(X, y - 1)
    assert found.oof_score_ == pytest.approx(error(y - 1, found.oof_predictions_[:, 0]))


def test_nested_cross_validation_routes_the_queries():
    X, y, groups = queries()
    with config_context(enable_metadata_routing=True):
        scores = cross_val_score(
            search(XGBRanker()), X, y, cv=GroupKFold(2), params={"groups": groups}
        )
    assert scores.min() > 0.85


def test_what_cannot_be_ranked_is_refused():
    X, y, groups = queries(n_rows=120)
    for target, params, message in [
        (y, {}, "needs each row's query"),
        (y - 1, {"groups": groups}, "0 or more"),
        (y, {"groups": groups, "qid": groups}, "'qid' is not needed"),
        (y, {"groups": groups, "sample_weight": np.arange(1, 121)}, "differs within a query"),
    ]:
        with pytest.raises(ValueError, match=message):
            search(XGBRanker()).fit(X, target, **params)
