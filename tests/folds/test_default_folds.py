"""What `cv` means when it is left out, an integer or a column, on rows in the order they came."""

import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier, XGBRegressor

from skclimb import EarlyStoppingRandomSearch, HillClimbClassifier, HillClimbRegressor, hill_climb
from tests.folds.test_folds import blend, search
from tests.support import SpyRidge, read_log, regression, with_row_ids

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
either = pytest.mark.parametrize("build", [blend, search])
X, y = regression(300)
ROWS = np.arange(len(y))
SORTED = np.argsort(y)


def held_out(fitted, groups=None):
    return [rows.tolist() for _, rows in fitted.cv_.split(X, y, groups)]


@either
def test_default_folds_are_shuffled_by_random_state_or_a_fixed_seed(build):
    unseeded, again, seeded = (build(Ridge(), random_state=s).fit(X, y) for s in (None, None, 7))
    assert held_out(unseeded) == held_out(again) != held_out(seeded)
    folds = KFold(5, shuffle=True, random_state=7)
    assert held_out(seeded) == [rows.tolist() for _, rows in folds.split(X)]


def test_sorted_rows_give_as_good_a_model():
    model = search(XGBRegressor(max_depth=2), random_state=0)
    shuffled = clone(model).fit(X, y).best_score_
    assert model.fit(X[SORTED], y[SORTED]).best_score_ == pytest.approx(shuffled, abs=0.05)


@pytest.mark.parametrize("groups", [None, ROWS // 10, ROWS % 3], ids=["rows", "groups", "few"])
@pytest.mark.parametrize("booster", [XGBRegressor, XGBClassifier])
def test_cv_gives_best_score_back(booster, groups):
    target = y if booster is XGBRegressor else np.where(y > np.quantile(y, 0.7), "up", "down")
    fitted = search(booster(max_depth=2)).fit(X, target, groups=groups)
    scores = cross_val_score(clone(fitted.best_estimator_), X, target, cv=fitted.cv_, groups=groups)
    assert scores.mean() == pytest.approx(fitted.best_score_)
    assert len(scores) == (3 if groups is not None and groups[1] else 5)


@pytest.mark.parametrize(
    "cv",
    [
        lambda: None,
        lambda: 3,
        lambda: KFold(3, shuffle=True),
        lambda: KFold(3, shuffle=True, random_state=np.random.RandomState(0)),
        lambda: KFold(3, shuffle=True).split(X),
        lambda: ROWS % 3,
    ],
)
def test_a_blends_cv_gives_its_out_of_fold_predictions(cv):
    fitted = HillClimbRegressor([("s", search(Ridge()))], cv=cv()).fit(X, y)
    for folds in (fitted.cv_, fitted.searches_["s"].cv_):
        expected = cross_val_predict(Ridge(), X, y, cv=folds)
        np.testing.assert_allclose(fitted.oof_predictions_[:, 0], expected)


@pytest.mark.parametrize("form", ["array", "list", "floats", "column", "pandas", "polars"])
def test_a_column_of_fold_numbers(form):
    numbers = np.array([-1, 1, 2, 5])[ROWS % 4]
    forms = {"array": numbers, "list": numbers.tolist(), "floats": numbers * 1.0}
    forms["column"] = numbers[:, None]
    column = forms[form] if form in forms else pytest.importorskip(form).Series(numbers)
    folds = PredefinedSplit(numbers)
    expected = cross_val_score(Ridge(), X, y, cv=folds).mean()
    assert clone(search(Ridge(), cv=column)).fit(X, y).best_score_ == pytest.approx(expected)
    fitted = HillClimbRegressor([search(Ridge(a), cv=column) for a in (1, 99)]).fit(X, y)
    assert np.isnan(fitted.oof_predictions_[:, 0]).tolist() == (numbers == -1).tolist()
    ours, theirs = (hill_climb(fitted.oof_predictions_, y, cv=cv) for cv in (column, folds))
    assert ours.heldout_score == theirs.heldout_score


@either
@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (ROWS[1:] % 3, "299 fold numbers but there are 300 rows"),
        (ROWS % 3 - 2, "from 0 up"),
        (ROWS % 3 / 2, "whole fold numbers"),
        (np.array(["a", "b"])[ROWS % 2], "pass it as groups"),
        (np.where(ROWS == 4, np.nan, ROWS % 3), "first: row 4"),
        (ROWS, "holds ids"),
        (ROWS * 0 - 1, "numbers 0 folds"),
    ],
)
def test_a_column_that_is_no_fold_numbers_is_refused(build, cv, message):
    with pytest.raises(ValueError, match=message):
        build(Ridge(), cv=cv).fit(X, y)


@either
def test_an_integer_does_not_shuffle_and_warns_of_sorted_rows(build):
    assert held_out(build(Ridge(), cv=3).fit(X, y)) == ROWS.reshape(3, -1).tolist()
    with pytest.warns(UserWarning) as caught:
        build(Ridge(), cv=3).fit(X[SORTED], y[SORTED])
    assert "cv=3 does not shuffle" in str(caught[0].message)
    assert "cv=None" in str(caught[0].message)


def test_classes_that_drift_warn_but_rows_sorted_by_class_do_not():
    model = HillClimbClassifier([LogisticRegression()], cv=3)
    model.fit(X[SORTED], y[SORTED] > 14)
    drifting = y + ROWS / 25 > 20
    with pytest.warns(UserWarning, match="does not shuffle"):
        model.fit(X, drifting)


def dated(kind, order):
    days = np.datetime64("2020-01-01") + (order // 2).astype("timedelta64[D]")
    if kind == "array":
        return np.column_stack([days.astype(str), X.astype(object)])
    library, _, form = kind.partition(" ")
    values = days.astype(str).tolist() if form == "text" else days.astype("datetime64[us]")
    columns = {"day": values} | {f"x{at}": column for at, column in enumerate(X.T)}
    frame = pytest.importorskip(library).DataFrame(columns)
    return frame.set_index("day") if form == "index" else frame


def numbers(table):
    return np.asarray(table[:, 1:] if type(table).__module__.startswith("polars") else table)[
        :, -6:
    ].astype(float)


@either
@pytest.mark.parametrize(
    "kind", ["pandas", "pandas text", "pandas index", "polars", "polars text", "array"]
)
def test_dates_in_order_warn_once_of_default_folds(build, kind):
    model = make_pipeline(FunctionTransformer(numbers), Ridge())
    with warnings.catch_warnings(record=True, action="always") as caught:
        build(model).fit(dated(kind, ROWS), y)
    [message] = [str(each.message) for each in caught]
    assert "overstate" in message and "TimeSeriesSplit" in message
    assert {"array": "column 0", "pandas index": "the index"}.get(kind, "'day'") in message
    build(model, cv=KFold(shuffle=True)).fit(dated(kind, ROWS), y)
    build(model).fit(dated(kind, SORTED), y)


@pytest.mark.parametrize("n_groups", [3, 5])
def test_members_with_their_own_cv_work_on_few_groups(n_groups, tmp_path):
    log, groups = tmp_path / "log", ROWS % n_groups
    spy = SpyRidge(log)
    members = [
        RidgeCV(),
        LassoCV(cv=10),
        GridSearchCV(spy, {}),
        GridSearchCV(spy, {}, cv=GroupKFold(5)),
        blend(spy, cv=5),
        blend(spy),
        make_pipeline("passthrough", blend(EarlyStoppingRandomSearch(spy, {}))),
    ]
    HillClimbRegressor(members).fit(with_row_ids(X), y, groups=groups)
    for entry in read_log(log, "predict"):
        assert not set(groups[entry["trained"]]) & set(groups[entry["rows"]])
    calibrated = CalibratedClassifierCV(LogisticRegression())
    assert HillClimbClassifier([calibrated]).fit(X, y > 14, groups=groups).score(X, y > 14) > 0.7


@pytest.mark.parametrize("seed", range(10))
def test_default_folds_of_groups_are_stratified(seed):
    groups, rare = ROWS // 5, np.isin(ROWS // 5, np.random.default_rng(seed).permutation(60)[:10])
    fitted = HillClimbClassifier([LogisticRegression()]).fit(X + rare[:, None], rare, groups=groups)
    assert [rare[rows].sum() for _, rows in fitted.cv_.split(X, rare, groups)] == [10] * 5


def test_one_group_cannot_be_split():
    with pytest.raises(ValueError, match="of one group"):
        blend(RidgeCV()).fit(X, y, groups=ROWS % 2)
