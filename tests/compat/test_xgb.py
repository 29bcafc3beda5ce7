"""XGBoost's private parts do what `_compat/xgb.py` takes them to do."""

import pytest
import xgboost
from numpy.testing import assert_array_equal

from tests.boosters.helpers import XGB, every_task, response, table, weights
from tests.compat.helpers import compat_for, relying_on

compat = compat_for("xgboost", "xgb")


def test_only_full_tables_are_validated_from_bins():
    X, y = table()
    assert compat.predicts_fast_from_bins(xgboost.QuantileDMatrix(X, y))
    X[0, 0] = float("nan")
    assert not compat.predicts_fast_from_bins(xgboost.QuantileDMatrix(X, y))


@every_task
def test_fit_trains_and_validates_on_the_matrices_we_make(task):
    X, y = table(task)
    model, made = XGB.make(task, n_estimators=3), []

    def make(ref, **contents):
        # Other weights than `fit` was given show that it uses what we return.
        matrix = compat.own_matrix(model, None, **contents | {"weight": weights()})
        made.append((ref, matrix))
        return matrix if ref is None else xgboost.DMatrix(**contents | {"weight": weights()})

    expected = XGB.make(task, n_estimators=3).fit(
        X,
        y,
        sample_weight=weights(),
        eval_set=[(X + 1, y)],
        sample_weight_eval_set=[weights()],
        verbose=False,
    )
    with relying_on("XGBModel._create_dmatrix"):
        with compat.matrices_from(model, make):
            model.fit(X, y, eval_set=[(X + 1, y)], verbose=False)
        assert [ref for ref, _ in made] == [None, made[0][1]]
        assert isinstance(made[0][1], xgboost.QuantileDMatrix)
        assert_array_equal(response(model, X), response(expected, X))
        assert model.evals_result() == expected.evals_result()
        assert vars(model).keys() == vars(expected).keys()


def test_the_wrapper_predicts_with_the_booster_we_set():
    X, y = table()
    model = XGB.make(n_estimators=5).fit(X, y)
    expected, cut = model.predict(X, iteration_range=(0, 2)), model.get_booster()[:2]
    with relying_on("XGBModel._Booster"):
        compat.set_booster(model, cut)
        assert model.get_booster() is cut
        assert_array_equal(model.predict(X), expected)


@every_task
@pytest.mark.parametrize("params", [{}, {"num_parallel_tree": 2}, {"gamma": 1e9}])
def test_leaves_are_those_of_the_public_dump(task, params):
    booster = XGB.make(task, n_estimators=4, **params).fit(*table(task)).get_booster()
    expected = [tree.count("leaf=") for tree in booster.get_dump()]
    with relying_on("The layout of left_children in XGBoost's UBJSON model"):
        assert compat.leaves_by_tree(booster).tolist() == expected


def test_feature_names_are_not_fetched_every_round(monkeypatch):
    X, y = table()
    names, fetches = xgboost.DMatrix.feature_names, []

    def fetch(matrix):
        fetches.append(matrix)
        return names.fget(matrix)

    def count_fetches(n_rounds, *callbacks):
        fetches.clear()
        matrix = xgboost.DMatrix(X, y, feature_names=list("abcde"), nthread=1)
        options = {"evals": [(matrix, "valid")], "callbacks": callbacks, "verbose_eval": False}
        booster = xgboost.train({"nthread": 1}, matrix, n_rounds, **options)
        assert booster.feature_names == list("abcde")
        assert not any(map(callable, vars(booster).values()))
        return len(fetches)

    monkeypatch.setattr(xgboost.DMatrix, "feature_names", property(fetch, names.fset))
    with relying_on("Booster._assign_dmatrix_features"):
        assert count_fetches(5) > count_fetches(1), "there is nothing left to skip"
        skip = compat.SkipNameChecks()
        assert count_fetches(5, skip) == count_fetches(1, skip)
