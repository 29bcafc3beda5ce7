"""Each sort of column, for each booster, with the library's own `fit` as the oracle."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

from skclimb import HillClimbRegressor, TableEncodedBooster
from tests.boosters.helpers import CAT, HIST, LGBM, XGB, every_library
from tests.tables.columns import CASES, Y, table_of

SETTINGS = {
    LGBM.prefix: {"verbose": -1, "min_data_per_group": 5},
    CAT.prefix: {"verbose": 0, "allow_writing_files": False},
}


def make(library, **params):
    return library.make(
        **{library.rounds: 15}, random_state=0, **SETTINGS.get(library.prefix, {}), **params
    )


def own_predictions(library, X, case, **params):
    """Return None if the library cannot take X."""
    aborts = {
        LGBM.prefix: case[0] == "polars"
        and not all(t.is_integer() or t.is_float() or str(t) == "Boolean" for t in X.dtypes),
        CAT.prefix: case == ("polars", "Categorical"),
    }
    if aborts.get(library.prefix):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return make(library, **params).fit(X, Y).predict(X)
    except Exception:
        return None


def check(library, case, **params):
    X = table_of(*case)
    halves = [(np.arange(60), np.arange(60, 120))]
    blend = HillClimbRegressor([make(library, **params)], cv=halves, max_size=1).fit(X, Y)
    expected = own_predictions(library, X, case, **params)
    assert isinstance(blend.estimators_[0], TableEncodedBooster) == (expected is None)
    if expected is None:
        assert r2_score(Y, blend.predict(X)) > 0.8
    else:
        assert_allclose(blend.predict(X), expected, rtol=1e-6)


@every_library
@pytest.mark.parametrize("case", CASES, ids="-".join)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_only_what_the_library_refuses_is_encoded(library, case):
    check(library, case)


@pytest.mark.parametrize(
    ("library", "param"), [(CAT, "cat_features"), (HIST, "categorical_features")], ids=str
)
@pytest.mark.parametrize("name", ["text", "text with gaps", "integers with gaps", "Int64"])
def test_declared_categories(library, param, name):
    check(library, ("pandas", name), **{param: ["odd"]})


@pytest.mark.parametrize(
    "name", ["text with gaps", "days", "moments", "ISO text", "spans", "times"]
)
def test_every_container_gives_the_same_matrix(name):
    tables = [table_of(library, name) for library in ("pandas", "polars", "numpy")]
    models = [TableEncodedBooster(make(XGB)).fit(X, Y) for X in tables]
    first, *others = (np.asarray(model.booster_input(X)) for model in models for X in tables)
    for other in others:
        assert_array_equal(other, first)
