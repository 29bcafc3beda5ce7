"""X as users hold it, and the promise that nothing of theirs changes."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
import scipy.sparse
from scipy.stats import uniform
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from xgboost import XGBRegressor

from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor
from tests.support import SPACE, regression

X, y = regression(150)
COLUMNS = list("abcdef")


def model(**options):
    search = EarlyStoppingRandomSearch(XGBRegressor(), SPACE, n_iter=2)
    members = [("xgb", search), ("ridge", Ridge(solver="sparse_cg", tol=1e-12))]
    return HillClimbRegressor(members, cv=3, random_state=0, **options)


@pytest.fixture(scope="module")
def expected():
    return model().fit(X, y).predict(X)


def shuffled_index():
    pd = pytest.importorskip("pandas")
    index = np.random.default_rng(0).permutation(len(y)) * 2
    return pd.DataFrame(X, index, COLUMNS), pd.Series(y, index, dtype="Float64")


def polars_frame():
    pl = pytest.importorskip("polars")
    return pl.DataFrame(X, COLUMNS), pl.Series(y)


@pytest.mark.parametrize(
    "hold",
    [shuffled_index, polars_frame, lambda: (X.tolist(), list(y)), lambda: (X, y.astype(object))],
)
def test_containers_give_the_same_result(hold, expected):
    features, target = hold()
    np.testing.assert_allclose(model().fit(features, target).predict(features), expected, 1e-6)


def test_a_sparse_matrix_that_cannot_be_sliced(expected):
    fitted = model().fit(scipy.sparse.coo_matrix(X), y)
    np.testing.assert_allclose(fitted.predict(scipy.sparse.csr_matrix(X)), expected, 1e-6)


@pytest.mark.parametrize("hold", [shuffled_index, polars_frame])
def test_columns_are_matched_by_name_in_predict(hold, expected):
    features, target = hold()
    fitted = model().fit(features, target)
    np.testing.assert_allclose(fitted.predict(features[COLUMNS[::-1]]), expected, 1e-6)
    features.columns = [*COLUMNS[:-1], "z"]
    with pytest.raises(ValueError, match=r"lacks the columns \['f'\]"):
        fitted.predict(features)


def test_text_reaches_the_members_as_given():
    texts = ["dear cheap" if value > np.median(y) else "plain old" for value in y]
    search = EarlyStoppingRandomSearch(make_pipeline(TfidfVectorizer(), XGBRegressor()), n_iter=2)
    assert HillClimbRegressor([search], cv=2).fit(texts, y).score(texts, y) > 0.5


@pytest.mark.parametrize("random_state", [None, 0, np.random.RandomState(0)])
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_nothing_of_the_users_changes(random_state, n_jobs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode = make_column_transformer((TargetEncoder(), [0]), remainder="passthrough")
    booster = make_pipeline(StandardScaler(copy=False), encode, XGBRegressor(max_depth=2))
    members = [
        EarlyStoppingRandomSearch(booster, {"xgbregressor__eta": uniform(0.2, 0.3)}, n_iter=2),
        make_pipeline(StandardScaler(copy=False), Ridge(copy_X=False)),
        RandomForestRegressor(3),
    ]
    blend = HillClimbRegressor(
        members, cv=KFold(2, shuffle=True), n_jobs=n_jobs, random_state=random_state
    )
    features, target = X.copy(), y.copy()

    def state():
        generator = np.random.get_state()
        seeds = pickle.dumps((generator[1].tolist(), generator[2], random_state))
        return repr(blend.get_params()), seeds, list(warnings.filters)

    before = state()
    blend.fit(features, target)
    assert state() == before
    np.testing.assert_array_equal(features, X)
    np.testing.assert_array_equal(target, y)
    assert not hasattr(members[2], "estimators_")
    assert not list(tmp_path.iterdir())
    # A member that scales in place must not spoil what the next one is given.
    np.testing.assert_array_equal(blend.predict(features), blend.predict(X.copy()))
    np.testing.assert_array_equal(features, X)


def test_a_fresh_process_predicts_identically(tmp_path):
    fitted = [model().fit(X, y), model(predict_with="folds").fit(X, y)]
    fitted.append(clone(fitted[0].estimators[0][1]).fit(X, y))
    path = tmp_path / "models.pkl"
    path.write_bytes(pickle.dumps((X, fitted, [each.predict(X) for each in fitted])))
    assert b"skclimb._" not in path.read_bytes()  # so that private modules are free to move
    script = (
        "import pickle, sys; X, models, expected = pickle.load(open(sys.argv[1], 'rb'));"
        "print([bool((m.predict(X) == e).all()) for m, e in zip(models, expected)])"
    )
    output = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert output.strip() == "[True, True, True]"


def test_a_scripts_own_code_survives_a_fit_in_other_processes():
    script = """
import pickle
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skclimb import HillClimbRegressor

def doubled(X):
    return [[2 * x for x in row] for row in X]

class Shifted(Ridge):
    def predict(self, X):
        return super().predict(X) + SHIFT

SHIFT = 0
member = make_pipeline(FunctionTransformer(doubled), Shifted())
blend = HillClimbRegressor([member], n_jobs=2, predict_with="folds")
blend.fit([[x] for x in range(20)], range(20))
SHIFT = 1000
loaded = pickle.loads(pickle.dumps(blend))
print(loaded.estimators_[0][0][0].func is doubled, loaded.predict([[0]])[0] > 999)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "True True"


def test_integer_column_names_are_matched_too(expected):
    features = pytest.importorskip("pandas").DataFrame(X)
    reordered = features[[5, 4, 3, 2, 1, 0]]
    np.testing.assert_allclose(model().fit(features, y).predict(reordered), expected, 1e-6)


def test_fold_models_treat_categories_as_a_plain_fit_does():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"kind": pd.Categorical(np.array(list("abcd"))[(y // 7 % 4).astype(int)])})
    search = EarlyStoppingRandomSearch(XGBRegressor(), {})
    folds = [(np.arange(100), np.arange(100, 150))]
    fitted = HillClimbRegressor([search], cv=folds, predict_with="folds").fit(frame, y)
    plain = XGBRegressor(n_estimators=fitted.member_n_rounds_[0])
    plain.fit(frame[:100], y[:100])
    recoded = frame[frame["kind"] != "a"].astype(str).astype("category")
    np.testing.assert_allclose(fitted.predict(recoded), plain.predict(recoded))
