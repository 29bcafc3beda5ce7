"""`TableEncoder` and `EngineeredFeatures`, against plain loops."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

from skclimb import EngineeredFeatures, HillClimbRegressor, TableEncoder

pd = pytest.importorskip("pandas")
rng = np.random.default_rng(0)
N = 600
X = pd.DataFrame(
    {
        "shop": rng.choice(["mall", "web", "kiosk", None], N),
        "team": rng.choice(list("abcd"), N),
        "price": rng.lognormal(3, 1, N),
        "area": np.where(rng.random(N) < 0.1, np.nan, rng.uniform(1, 9, N)),
        "noise": rng.normal(size=N),
        "day": (pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 700, N), "D")),
    }
)
y = (2 * ((X.shop == "web") ^ (X.team < "c")) + np.log(X.price) + X.area.fillna(0) / 3).to_numpy()
each_transformer = pytest.mark.parametrize(
    "transformer",
    [
        TableEncoder(),
        TableEncoder(weigh_for="regression", random_state=0),
        EngineeredFeatures("regression", random_state=0),
    ],
    ids=repr,
)


def named(transformer, table):
    return pd.DataFrame(table, columns=transformer.get_feature_names_out())


@each_transformer
def test_a_row_alone_is_as_in_a_batch(transformer):
    fitted = pickle.loads(pickle.dumps(transformer.fit(X, y)))
    whole = fitted.transform(X)
    assert whole.shape[1] == len(set(fitted.get_feature_names_out()))
    for at in range(0, 60, 3):
        row = {name: None if pd.isna(value) else value for name, value in X.iloc[at].items()}
        assert_array_equal(fitted.transform(pd.DataFrame([row]).iloc[:, ::-1])[0], whole[at])
    with pytest.raises(ValueError, match=r"lacks the columns \['team'"):
        fitted.transform(X.drop(columns="team"))


@each_transformer
def test_every_holder_of_the_table_gives_the_same(transformer):
    pl = pytest.importorskip("polars")
    expected = transformer.fit_transform(X, y)
    for table in (pl.from_pandas(X), X.to_numpy(), X.astype({"shop": "category"})):
        assert_array_equal(transformer.fit_transform(table, y), expected)


def test_the_encoder_flags_levels_and_gaps():
    encoder = TableEncoder(max_levels=2).fit(X)
    table = named(encoder, encoder.transform(X))
    assert np.isfinite(table.to_numpy()).all()
    assert_array_equal(table["area is missing"], X.area.isna())
    flagged = sorted(name for name in table if name.startswith("team="))
    assert flagged == sorted(f"team={level}" for level in X.team.value_counts().index[:2])
    for name in flagged:
        assert_array_equal(table[name], X.team == name[-1])


def test_the_encoder_ignores_units_and_holds_values_to_the_range_seen():
    encoder = TableEncoder()
    table = named(encoder, encoder.fit_transform(X))
    assert_allclose(encoder.fit_transform(X.assign(price=X.price * 1e6 + 5e6)), table, atol=1e-4)
    assert (np.diff(table.price[X.price.argsort()]) >= 0).all()
    wild = named(encoder, encoder.fit(X).transform(X[:3].assign(price=[1e30, np.inf, -np.inf])))
    assert wild.price.tolist() == [table.price.max(), table.price.max(), table.price.min()]


def test_one_far_value_leaves_the_rest_their_scale():
    spoilt = X.assign(noise=[1e12, np.inf, *X.noise[2:]])
    encoder = TableEncoder().fit(spoilt)
    assert 0.7 < named(encoder, encoder.transform(X)).noise.std() < 1.1


def test_weighing_favours_the_columns_that_matter():
    encoder = TableEncoder(weigh_for="regression", random_state=0)
    variances = named(encoder, encoder.fit_transform(X, y)).var(ddof=0)
    assert variances.sum() == pytest.approx(1, rel=1e-4)
    assert variances["price"] > 2 * variances["noise"]


@pytest.mark.parametrize("notes", [["good value", "poor fit", None], ["?", "", None], [None]])
def test_free_text_gets_a_column_for_each_term(notes):
    table = X.assign(note=np.resize(np.array(notes, dtype=object), N))
    encoder = TableEncoder(text_columns=["note"])
    encoded = encoder.fit_transform(table)
    assert issparse(encoded)
    assert_allclose(encoded.toarray(), encoder.transform(table).toarray(), rtol=1e-6)
    if "good value" in notes:
        column = named(encoder, encoded.toarray())["note has 'good value'"]
        assert_array_equal(column > 0, table.note == "good value")


def test_arithmetic_is_of_the_strongest_numbers():
    features = EngineeredFeatures("regression", n_strongest=2, random_state=0)
    table = named(features, features.fit_transform(X, y))
    assert [name for name in table if " / " in name] == ["price / area"]
    for sign in "+-*/":
        assert_allclose(table[f"price {sign} area"], X.eval(f"price {sign} area"), 1e-4, 1e-5)


def test_a_cross_is_encoded_as_scikit_learn_encodes_the_joined_levels():
    features = EngineeredFeatures("regression", random_state=0).fit(X, y)
    table = named(features, features.transform(X))
    [cross] = [name for name in table if "shop" in name and "team" in name]
    joined = (X.shop.fillna("") + X.team).to_frame()
    expected = TargetEncoder(target_type="continuous").fit(joined, y).transform(joined)
    assert_allclose(table[cross], expected[:, 0], rtol=1e-5)


def test_training_rows_never_see_their_own_target():
    pairs, noise = pd.DataFrame({"id": np.arange(N) // 3}).astype("category"), rng.normal(size=N)
    features = EngineeredFeatures("regression", random_state=0)
    assert abs(np.corrcoef(features.fit_transform(pairs, noise)[:, -1], noise)[0, 1]) < 0.15
    assert np.corrcoef(features.transform(pairs)[:, -1], noise)[0, 1] > 0.4


class SpyRidge(Ridge):
    def fit(self, X, y):
        self.correlation_ = np.corrcoef(X[:, -1], y)[0, 1]
        return super().fit(X[:, -1:], y)

    def predict(self, X):
        return super().predict(X[:, -1:])


@pytest.mark.filterwarnings("ignore:.*no better than a constant")
@pytest.mark.parametrize("routing", [False, True])
def test_a_blend_hands_over_its_groups(routing):
    groups = np.arange(N) // 6
    table, target = pd.DataFrame({"id": groups}).astype("category"), rng.normal(size=N)[groups]
    member = make_pipeline(EngineeredFeatures("regression"), SpyRidge())

    def correlation(**fit):
        blend = HillClimbRegressor([member], cv=GroupKFold(2) if fit else None, random_state=0)
        with config_context(enable_metadata_routing=routing):
            return blend.fit(table, target, **fit).estimators_[0][-1].correlation_

    assert correlation(groups=groups) < 0.1 < 0.9 < correlation()


def test_each_class_gets_its_share_within_the_limit():
    labels = np.array(["low", "mid", "top"])[np.digitize(y, np.quantile(y, [0.3, 0.7]))]
    features = EngineeredFeatures("classification", max_encodings=7, random_state=0)
    table = named(features, features.fit(X, labels).transform(X))
    assert sum(" by " in name for name in table) == 6
    shares = pd.Series(labels == "top").groupby(X.team).transform("mean")
    assert_allclose(table["class 2 by team"], shares, atol=0.01)


@pytest.mark.parametrize(
    ("transformer", "target", "message"),
    [
        (EngineeredFeatures("ranking"), y, "task must be"),
        (EngineeredFeatures("regression"), np.where(y > 5, np.nan, y), "contains NaN"),
        (EngineeredFeatures("regression"), y[1:], "inconsistent numbers"),
        (TableEncoder(weigh_for="regression"), None, "requires y"),
        (TableEncoder(weigh_for="regression"), y[1:], "inconsistent numbers"),
        (TableEncoder(text_columns=["note"]), None, "text_columns names 'note'"),
    ],
)
def test_bad_input_is_refused(transformer, target, message):
    with pytest.raises(ValueError, match=message):
        transformer.fit(X, target)


def test_names_pass_through_a_pipeline_and_stay_distinct():
    table = X[["price", "area"]].assign(**{"price * area": X.noise})
    steps = make_pipeline(EngineeredFeatures("regression"), TableEncoder()).fit(table, y)
    names = list(steps.get_feature_names_out())
    assert {"price / area", "area is missing"} < set(names)
    assert len(names) == len(set(names)) == steps.transform(table).shape[1]
