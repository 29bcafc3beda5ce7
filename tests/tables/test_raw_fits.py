"""Searches and blends on a table as `read_csv` gives it."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skclimb import EarlyStoppingRandomSearch, HillClimbClassifier, TableEncodedBooster
from skclimb._folds import encoded
from tests.boosters.helpers import CAT, HIST, LGBM, XGB, every_library, over

pd = pytest.importorskip("pandas")
rng = np.random.default_rng(0)
N = 300
days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, N), "D")
X = pd.DataFrame(
    {
        "id": [f"row-{at}" for at in range(N)],
        "shop [kind]": rng.choice(["mall", "web", "kiosk", None], N),
        "day": days.strftime("%Y-%m-%d"),
        "size: m2": np.where(rng.random(N) < 0.05, np.inf, rng.normal(size=N)),
        "floor": rng.integers(0, 3, N),
        "empty": np.nan,
        "constant": "x",
    }
)
y = (
    3.0 * (X["shop [kind]"] == "web").to_numpy()
    + 2 * (days.day_of_week > 4)
    + rng.normal(0, 0.3, N)
)
LABELS = np.where(y > 1, "high", "low")


def search(estimator, space=None, **options):
    options = {"n_iter": 2, "cv": 3, "random_state": 0, "max_rounds": 40} | options
    return EarlyStoppingRandomSearch(estimator, space, **options)


@every_library
@pytest.mark.parametrize("task", ["regression", "binary"])
def test_the_winner_carries_its_encoding(library, task):
    target = y if task == "regression" else LABELS
    fitted = search(library.make(task)).fit(X[:240], target[:240])
    winner = pickle.loads(pickle.dumps(fitted.best_estimator_))
    assert winner.score(X[240:], target[240:]) > 0.85
    assert list(winner.feature_names_in_) == list(X)
    again = clone(winner).set_params(**fitted.best_params_)
    scores = cross_val_score(again, X[:240], target[:240], cv=fitted.cv_)
    assert scores.mean() == pytest.approx(fitted.best_score_)
    assert_array_equal(again.fit(X[:240], target[:240]).predict(X), fitted.predict(X))
    method = "predict" if task == "regression" else "predict_proba"
    assert_array_equal(
        getattr(fitted.best_booster_, method)(fitted.booster_input(X)), getattr(fitted, method)(X)
    )


@over(XGB, LGBM, HIST)
def test_text_gives_the_model_that_prepared_categories_give(library):
    raw = X[["shop [kind]", "floor"]].set_axis(["shop", "floor"], axis=1)
    prepared = raw.astype({"shop": "category"})
    fits = [search(library.make()).fit(table, y) for table in (raw, prepared)]
    assert [type(each.best_estimator_) for each in fits] == [TableEncodedBooster, library.cls()]
    assert_allclose(fits[0].predict(raw), fits[1].predict(prepared), rtol=1e-6)


@every_library
def test_single_rows_and_other_orders_of_columns(library):
    fitted = search(library.make()).fit(X, y)
    batch = X[:2].assign(**{"shop [kind]": ["new", None], "day": None, "size: m2": [1.0, np.nan]})
    rows = batch.assign(**{"size: m2": pd.Series([1, None], dtype=object)}).to_dict("records")
    for model in (fitted, fitted.best_estimator_):
        alone = [model.predict(pd.DataFrame([row]).iloc[:, ::-1])[0] for row in rows]
        assert_array_equal(alone, model.predict(batch))
        with pytest.raises(ValueError, match=r"lacks the columns \['day'\]"):
            model.predict(X.drop(columns="day"))


@every_library
@pytest.mark.parametrize("frames", ["pandas", "polars"])
def test_a_none_in_a_single_row_of_numbers(library, frames):
    frame = pytest.importorskip(frames).DataFrame
    fitted = search(library.make()).fit(frame({"a": y, "b": X.floor.to_numpy()}), y)
    expected = fitted.predict(frame({"a": [np.nan], "b": [1]}))
    assert_array_equal(fitted.predict(frame({"a": [None], "b": [1]})), expected)


def test_each_fold_learns_its_levels_once_and_from_its_training_rows(monkeypatch):
    learnt_from = []

    def spy(table, *args):
        learnt_from.append(list(table.index))
        return learn(table, *args)

    learn = encoded.learn_encoding
    monkeypatch.setattr(encoded, "learn_encoding", spy)
    fitted = search(XGB.make(), {"max_depth": [1, 2, 3]}, n_iter=3, race=False, refit=False)
    folds = [list(train) for train, _ in fitted.fit(X, y).cv_.split(X)]
    assert sorted(learnt_from) == sorted(folds)


def test_a_pipeline_gets_the_table_as_it_is_and_its_booster_what_it_can_take():
    def without_id(table):
        assert table.dtypes.equals(X.dtypes)
        return table.drop(columns="id")

    pipeline = make_pipeline(FunctionTransformer(without_id), XGB.make())
    fitted = search(pipeline).fit(X, y)
    scores = cross_val_score(fitted.best_estimator_, X, y, cv=fitted.cv_)
    assert scores.mean() == pytest.approx(fitted.best_score_)
    assert fitted.best_score_ > 0.85
    assert_array_equal(fitted.best_booster_.predict(fitted.booster_input(X)), fitted.predict(X))


def test_under_a_target_transformer():
    fitted = search(TransformedTargetRegressor(XGB.make(), transformer=StandardScaler())).fit(X, y)
    scores = cross_val_score(fitted.best_estimator_, X, y, cv=fitted.cv_)
    assert scores.mean() == pytest.approx(fitted.best_score_)


@pytest.mark.parametrize(
    ("library", "name"), [(LGBM, "categorical_feature"), (CAT, "cat_features")], ids=str
)
def test_categories_declared_to_fit(library, name):
    fitted = search(library.make()).fit(X, y, **{name: ["floor"]})
    assert fitted.best_estimator_.encoding_["columns"][4]["levels"] == ["0", "1", "2"]


@every_library
def test_rows_of_weight_zero_teach_nothing(library):
    weights = (np.arange(N) % 4 > 0).astype(float)
    other = X.assign(**{"shop [kind]": X["shop [kind]"].where(weights > 0, "ghost")})
    first, second = (search(library.make()).fit(each, y, weights) for each in (X, other))
    assert_array_equal(first.predict(other), second.predict(other))


def test_a_doubtful_column_is_named_before_any_training(monkeypatch):
    monkeypatch.setattr(XGB.cls(), "fit", lambda *_, **__: pytest.fail("trained"))
    with pytest.raises(ValueError, match=r"^Column 'price' looks like numbers, but '0,5'"):
        search(XGB.make()).fit(X.assign(price=[f"{at},5" for at in range(N)]), y)


@pytest.mark.parametrize("predict_with", ["refit", "folds"])
def test_a_blend_of_all_boosters(predict_with):
    members = [library.make("binary", **{library.rounds: 20}) for library in (LGBM, CAT, HIST)]
    members.append(search(XGB.make("binary")))
    blend = HillClimbClassifier(members, cv=3, predict_with=predict_with, random_state=0)
    blend.fit(X[:240], LABELS[:240])
    assert blend.member_scores_.min() > -0.3
    assert pickle.loads(pickle.dumps(blend)).score(X[240:], LABELS[240:]) > 0.9


@pytest.mark.filterwarnings("ignore:Column 'odd' holds numbers as text")
@pytest.mark.parametrize(
    "values",
    [
        ["?", *y[1:]],
        ["?", *(str(at % 12) for at in range(1, N))],
        ["40+", *(str(at % 39) for at in range(1, N))],
    ],
)
def test_every_fold_reads_a_column_as_the_whole_table_does(values):
    table = pd.DataFrame({"odd": values, "floor": X.floor})
    fitted = search(XGB.make(), cv=2).fit(table, y)
    folds = cross_validate(fitted.best_estimator_, table, y, cv=fitted.cv_, return_estimator=True)
    assert folds["test_score"].mean() == pytest.approx(fitted.best_score_)
    models = [fitted.best_estimator_, *folds["estimator"]]
    assert len({model.encoding_["columns"][0]["kind"] for model in models}) == 1


def test_a_subclass_with_its_own_fit_gets_the_table_as_it_is():
    def is_web(table):
        return (table[["shop [kind]"]] == "web").to_numpy(float)

    class Own(XGB.cls()):
        def fit(self, X, y):
            return super().fit(is_web(X), y)

        def predict(self, X):
            return super().predict(is_web(X))

    fitted = search(Own(), {"max_depth": [1]}, n_iter=1).fit(X, y)
    assert type(fitted.best_estimator_) is Own
    assert fitted.best_score_ > 0.5


@pytest.mark.parametrize("library", [XGB, CAT], ids=str)
def test_a_row_of_objects_keeps_its_integers(library):
    table = pd.DataFrame({"floor": X.floor, "size": y})
    declared = {"cat_features": ["floor"]} if library is CAT else {}
    fitted = search(library.make(**declared)).fit(table, y)
    assert_array_equal(fitted.predict(table[:1].astype(object)), fitted.predict(table[:1]))


def test_a_pipeline_predicts_from_the_table_as_it_is():
    seen = []
    step = FunctionTransformer(lambda table: seen.append(table) or table.astype(float))
    row = X[["floor"]][:1].astype(object)
    search(make_pipeline(step, XGB.make())).fit(X[["floor"]], y).predict(row)
    assert seen[-1] is row


def test_lightgbm_categories_declared_as_text():
    fitted = search(LGBM.make(categorical_column="4")).fit(X, y)
    assert fitted.best_estimator_.encoding_["columns"][4]["kind"] == "category"


@over(XGB, LGBM, HIST)
@pytest.mark.parametrize("levels", [["mall", "web", "kiosk", "new"], [10, 20, 30, 40]])
def test_a_category_dtype_takes_new_rows_as_they_come(library, levels):
    *known, unseen = levels
    table = pd.DataFrame({"shop": pd.Categorical(np.resize(known, N)), "floor": X.floor})
    target = 3.0 * (table.shop == known[1]) + table.floor
    fitted = search(library.make("regression")).fit(table, target)

    def rows(values, dtype=None):
        return pd.DataFrame({"shop": pd.Series(values, [7, 3], dtype), "floor": 1})

    expected = fitted.best_estimator_.predict(rows([known[1], None], table.shop.dtype))
    for dtype in (None, "category", object):
        for second in (unseen, None):
            assert_array_equal(fitted.predict(rows([known[1], second], dtype)), expected)
    assert_array_equal(fitted.predict(rows([None, None]))[1], expected[1])


def test_a_polars_enum_takes_new_rows_as_text():
    pl = pytest.importorskip("polars")
    dtype = pl.Enum(["mall", "web"])
    table = pl.DataFrame({"shop": pl.Series(["mall", "web"] * 50, dtype=dtype)})
    fitted = search(XGB.make("regression")).fit(table, [0.0, 1.0] * 50)
    expected = fitted.predict(pl.DataFrame({"shop": pl.Series(["web", None], dtype=dtype)}))
    assert_array_equal(fitted.predict(pl.DataFrame({"shop": ["web", "new"]})), expected)
