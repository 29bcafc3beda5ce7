"""Few rows take a quicker way through the encodings, and must come out the same."""

import numpy as np
import pytest
from sklearn.preprocessing import TargetEncoder

from skclimb import HillClimbRegressor, TableEncoder
from skclimb._tables import encoding
from skclimb._tables.means import gather_means, look_up

pd = pytest.importorskip("pandas")


def awkward(seed, n_rows=120):
    rng = np.random.default_rng(seed)
    moments = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(10**7, size=n_rows), "s")
    columns = {
        "float": np.where(rng.random(n_rows) < 0.1, np.inf, rng.normal(size=n_rows)),
        "narrow": rng.normal(size=n_rows).astype(np.float32),
        "nullable": pd.array(rng.integers(9, size=n_rows), "Int64"),
        "flag": pd.array(rng.random(n_rows) < 0.5, "boolean"),
        "text": rng.choice(["a", " b", "007", "TRUE", ""], n_rows),
        "long id": pd.Categorical(2**60 + rng.integers(4, size=n_rows)),
        "moment": moments,
        "zoned": moments.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        "iso": moments.astype(str),
        "duration": moments - moments[0],
        "nothing": np.nan,
    }
    frame = pd.DataFrame(columns)
    return frame.mask(rng.random(frame.shape) < 0.1)


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize(
    "columns", [slice(None), ["float", "long id"], ["nullable", "flag"], ["moment"]]
)
def test_few_rows_are_encoded_as_they_are_among_many(library, columns):
    X = awkward(0).loc[:, columns]
    if library == "polars":
        X = pytest.importorskip("polars").from_pandas(X)
    codes = TableEncoder().fit(X).columns_
    whole = encoding.encode(X, codes, by_name=True)
    for size in (1, 7):
        parts = [
            encoding.encode(X[at : at + size], codes, by_name=True) for at in range(0, 120, size)
        ]
        np.testing.assert_array_equal(np.vstack(parts), whole)


@pytest.mark.parametrize("kind", ["continuous", "multiclass"])
def test_means_are_looked_up_as_scikit_learn_does(kind):
    rng = np.random.default_rng(0)
    levels, new = rng.integers([0, -5, 3], [4, 9, 40], (200, 3)), rng.integers(-9, 45, (25_000, 3))
    encoder = TargetEncoder(target_type=kind).fit(levels, rng.integers(3, size=200))
    np.testing.assert_allclose(look_up(gather_means(encoder), new), encoder.transform(new), 1e-6)


def test_a_blend_reads_its_table_once_and_predicts_as_its_members_do(monkeypatch):
    X = awkward(1, n_rows=200)
    y = X.narrow.fillna(0) + (X.text == "a")
    blend = HillClimbRegressor(cv=2, keep_members="all", random_state=0).fit(X, y)
    for name, member in blend.named_estimators_.items():
        np.testing.assert_array_equal(blend.member_predictions(X)[name], member.predict(X))
    whole = blend.member_predictions(X)
    for name, alone in blend.member_predictions(X[3:4]).items():
        np.testing.assert_allclose(alone, whole[name][3:4], atol=1e-5)

    read, tables = encoding.read_columns, []
    monkeypatch.setattr(encoding, "read_columns", lambda table: tables.append(table) or read(table))
    blend.member_predictions(X)
    assert sum(table is X for table in tables) == 1
