"""What a raw column becomes, against pandas' own readings."""

import io
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skclimb import TableEncodedBooster
from tests.boosters.helpers import HIST, XGB

pd = pytest.importorskip("pandas")
rng = np.random.default_rng(0)
AMOUNTS = rng.uniform(0, 900, 200).round(2)


def fitted(values, library=XGB, **params):
    X = pd.DataFrame({"odd": values})
    return TableEncodedBooster(library.make(**params)).fit(X, np.arange(len(X))), X


def encoded(values):
    model, X = fitted(values)
    return model.booster_input(X)


def kind(values):
    return fitted(values)[0].encoding_["columns"][0]["kind"]


@pytest.mark.parametrize(
    "form",
    [None, "%Y-%m-%d %H:%M:%S", "%Y%m%dT%H%M%S", "%Y-%m-%d %H:%M:%S UTC", "%Y/%m/%d %H:%M:%S"],
)
def test_the_parts_of_dates(form):
    dates = pd.Series(pd.to_datetime(rng.integers(-1e9, 2e9, 200), unit="s"))
    dates[3] = pd.NaT
    found = encoded(dates if form is None else dates.dt.strftime(form))
    assert list(found) == ["odd", "odd_month", "odd_weekday", "odd_hour"]
    assert_allclose(found.odd, (dates - dates.min()) / pd.Timedelta(days=1), rtol=1e-6)
    assert_array_equal(found.odd_month, dates.dt.month)
    assert_array_equal(found.odd_weekday, dates.dt.day_of_week)
    assert_array_equal(np.floor(found.odd_hour), dates.dt.hour)


def test_a_moment_is_the_same_in_every_zone():
    dates = pd.Series(pd.date_range("2021-03-01", periods=200, freq="7h", tz="Europe/Rome"))
    model, X = fitted(dates)
    for other in (dates.dt.tz_convert("Asia/Tokyo"), dates.astype(str)):
        assert model.booster_input(pd.DataFrame({"odd": other})).equals(model.booster_input(X))


def test_unseen_levels_and_those_seen_once_are_missing():
    model, _ = fitted(["b", "a", " a", "b", "once", None, ""])
    new = pd.DataFrame({"odd": ["a", "b ", "once", "new", None]})
    assert_array_equal(model.booster_input(new).odd, [0, 1, np.nan, np.nan, np.nan])


def test_an_id_takes_no_room_and_gives_no_split():
    model, X = fitted([f"user{at}" for at in range(200)])
    assert model.encoding_["columns"][0]["levels"] == []
    assert np.ptp(model.predict(X)) == 0


def test_the_commonest_levels_are_kept_where_the_library_has_a_limit():
    values = [f"level {at}" for at in range(12) for _ in range(2 + at)]
    model, _ = fitted(values, HIST, max_bins=3)
    assert model.encoding_["columns"][0]["levels"] == ["level 10", "level 11", "level 9"]


@pytest.mark.parametrize("marker", ["?", " ", "unknown"])
def test_markers_among_numbers_are_named_and_count_as_missing(marker):
    values = AMOUNTS.astype(str).astype(object)
    values[5] = marker
    with pytest.warns(UserWarning, match="Column 'odd' holds numbers as text") as caught:
        found = encoded(values)
    assert repr(marker) in str(caught[0].message)
    assert_allclose(found.odd, np.where(np.arange(200) == 5, np.nan, AMOUNTS), rtol=1e-6)


@pytest.mark.parametrize(
    ("values", "sample"),
    [
        ([f"{amount}".replace(".", ",") for amount in AMOUNTS], r"\d+,\d+"),
        ([f"${amount * 100:,.0f}" for amount in AMOUNTS], r"\$\d+"),
        ([*AMOUNTS.astype(str), ">900"], ">900"),
        (pd.date_range("2020-01-01", periods=200).strftime("%d/%m/%Y"), "01/01/2020"),
        (pd.date_range("2020-01-01", periods=200).strftime("%d %b %Y"), "01 Jan 2020"),
        ([f"1\N{NO-BREAK SPACE}{at},5" for at in range(100, 300)], "1"),
    ],
)
def test_what_cannot_safely_be_read_is_refused_unless_it_is_called_categories(values, sample):
    with pytest.raises(ValueError, match=f"Column 'odd' looks like .*, but '{sample}"):
        fitted(values)
    assert kind(pd.Categorical([*values, *values])) == "category"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (AMOUNTS.astype(str), "number"),
        (["20", "60", "120"] * 20, "category"),
        (["1", "2", "5+"] * 20, "category"),
        ([f"{at:05}" for at in range(100)] * 2, "category"),
        ([f"10.0.{at}.1" for at in range(100)] * 2, "category"),
        (["05", *AMOUNTS.astype(str)], "number"),
        (pd.to_timedelta(AMOUNTS.round(), "h").astype(str), "number"),
        ([f"{at}_1" for at in range(100)] * 2, "category"),
        ([None] * 20, "empty"),
    ],
)
def test_numerals_that_are_labels_stay_categories(values, expected):
    assert kind(values) == expected


def test_a_row_read_on_its_own_is_encoded_as_in_the_whole_file():
    lines = ["007,1.5,True,2020-01-01,", "TRUE,,,,", "1.50,2,False,2020-05-01,", ",3,True,,"]

    def read(rows):
        return pd.read_csv(io.StringIO("\n".join(["code,size,flag,day,empty", *rows])))

    model = TableEncodedBooster(XGB.make()).fit(read(lines * 5), np.arange(20))
    alone = pd.concat([model.booster_input(read([line])) for line in lines])
    assert_array_equal(alone, model.booster_input(read(lines * 5))[:4])


def test_text_among_numbers_at_prediction_is_never_passed_over():
    new = pd.DataFrame({"odd": ["1,5"]})
    with pytest.raises(ValueError, match="'odd' held numbers in fit, but now holds '1,5'"):
        fitted(AMOUNTS)[0].predict(new)
    with warnings.catch_warnings(action="error"):
        model, _ = fitted(AMOUNTS.astype(str))
    with pytest.warns(UserWarning, match="'odd'.*'1,5'"):
        model.predict(new)


def test_lists_in_cells_are_refused():
    with pytest.raises(TypeError, match="Column 'odd' holds lists"):
        fitted([[1], [2]] * 5)
