"""`estimators=None`, called as users call it and judged on test rows."""

import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_wine, make_blobs, make_friedman1
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import log_loss, make_scorer, mean_pinball_loss, r2_score
from sklearn.model_selection import TimeSeriesSplit, train_test_split

from skclimb import HillClimbClassifier, HillClimbRegressor, default_members

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
QUICK = {"cv": 2, "random_state": 0}


@pytest.fixture
def _no_extras(monkeypatch):
    for name in ("lightgbm", "catboost"):
        monkeypatch.setitem(sys.modules, name, None)


required_only = pytest.mark.usefixtures("_no_extras")


def shops(n_rows):
    """Return a raw table, and a target whose noise has variance 1."""
    pd = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, n_rows), "D")
    X = pd.DataFrame(
        {
            "id": [f"row-{at}" for at in range(n_rows)],
            "shop [kind]": rng.choice(["web", "mall", None], n_rows),
            "day": days.astype(str),
            "area": np.where(rng.random(n_rows) < 0.1, np.nan, rng.uniform(0, 3, n_rows)),
            "open": rng.random(n_rows) < 0.5,
        }
    )
    effects = 4 * (X["shop [kind]"] == "web") + 3 * (days.day_of_week > 4) + 2 * X.area.fillna(4)
    return X, (5 + effects + rng.normal(size=n_rows)).to_numpy()


def test_a_raw_table_is_fitted_nearly_to_its_noise():
    X, X_test, y, y_test = train_test_split(*shops(1200), train_size=600, random_state=0)
    blend = pickle.loads(pickle.dumps(HillClimbRegressor(**QUICK).fit(X, y)))
    predictions = blend.predict(X_test)
    assert np.mean((predictions - y_test) ** 2) < 1.25
    assert_allclose(blend.predict(X_test[:1].astype(object)), predictions[:1], rtol=1e-5)
    assert blend.estimators is None


@pytest.mark.parametrize("labels", [["low", "top"], ["low", "mid", "top"]])
def test_text_labels_are_learnt(labels):
    """The log loss would warn of probabilities that do not sum to one."""
    X, y = shops(800)
    y = np.array(labels)[y.argsort().argsort() * len(labels) // len(y)]
    X, X_test, y, y_test = train_test_split(X, y, train_size=400, random_state=0)
    blend = HillClimbClassifier(**QUICK).fit(X, y)
    assert log_loss(y_test, blend.predict_proba(X_test)) < 0.45 * np.log(len(labels))


@required_only
def test_none_means_the_public_list():
    X, y = load_wine(return_X_y=True)
    members = default_members(X, y, "classification")
    implied, given = (HillClimbClassifier(each, **QUICK).fit(X, y) for each in (None, members))
    assert list(implied.member_names_) == [name for name, _ in members]
    assert_array_equal(implied.predict_proba(X), given.predict_proba(X))


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_extras_join_when_installed(task, monkeypatch):
    def packages():
        members = default_members(np.eye(40), np.arange(40) % 2, task)
        finals = (each[-1] if hasattr(each, "steps") else each for _, each in members)
        return {type(each).__module__.partition(".")[0] for each in finals}

    for name in ("lightgbm", "catboost"):
        pytest.importorskip(name)
        assert name in packages()
        monkeypatch.setitem(sys.modules, name, None)
        assert name not in packages()


@pytest.mark.parametrize("counts", [(57, 3), (30, 28, 2), (30, 29, 1)])
def test_sixty_rows_with_a_rare_class(counts):
    y = np.repeat(np.arange(len(counts)), counts)
    X = 4 * y[:, None] + np.random.default_rng(0).normal(size=(60, 3))
    with pytest.warns(UserWarning, match="The least populated class"):
        blend = HillClimbClassifier(random_state=0).fit(X, y)
    assert_array_equal(blend.predict([[0, 0, 0], [4, 4, 4]]), [0, 1])


@required_only
def test_free_text_is_read():
    rng = np.random.default_rng(0)
    words = rng.choice([f"word{at}" for at in range(20)], (600, 6))
    X = np.array([[" ".join(row), rng.normal()] for row in words], dtype=object)
    y = (words == "word3").sum(axis=1) - (words == "word7").sum(axis=1)
    blend = HillClimbRegressor(**QUICK).fit(X[:400], y[:400])
    assert r2_score(y[400:], blend.predict(X[400:])) > 0.7


@pytest.mark.parametrize("form", ["sparse", "outputs", "list", "negative", "series"])
@required_only
def test_other_forms_of_a_regression(form):
    X, y = make_friedman1(700, 6, noise=1, random_state=0)
    X = {"sparse": sparse.csr_array(X), "list": X.tolist()}.get(form, X)
    y = {"outputs": np.c_[y, -y], "negative": y - 20}.get(form, y)
    blend = HillClimbRegressor(**QUICK | ({"cv": TimeSeriesSplit()} if form == "series" else {}))
    assert blend.fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.75


@required_only
@pytest.mark.parametrize("routing", [False, True])
def test_rows_of_weight_zero_teach_nothing(routing):
    X, y = load_wine(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, random_state=0)
    spoilt = np.tile(X, (2, 1)), np.r_[y, (y + 1) % 3]
    extra = {"sample_weight": np.repeat([1, 0], len(y)), "groups": np.tile(np.arange(len(y)), 2)}
    with config_context(enable_metadata_routing=routing):
        assert HillClimbClassifier(**QUICK).fit(*spoilt, **extra).score(X_test, y_test) > 0.9


@required_only
def test_spare_time_goes_to_variants(monkeypatch):
    monkeypatch.setattr("skclimb._blend.variants.MOST_VARIANTS", 3)
    X, y = load_wine(return_X_y=True)
    unlimited = HillClimbClassifier(**QUICK).fit(X, y)
    blend = clone(unlimited).set_params(max_time=1e5).fit(X, y)
    assert list(blend.member_names_) == [*unlimited.member_names_, "xgb#1", "xgb#2", "xgb#3"]
    assert len(set(blend.member_scores_)) == len(blend.member_names_)


def test_a_large_table_gets_no_member_whose_time_outgrows_its_rows():
    y = np.arange(200_000) % 3
    small, large = (
        dict(default_members(y[:n, None], y[:n], "classification")) for n in (5000, None)
    )
    assert "knn" in set(small) - set(large)
    assert large["xgb"].learning_rate > small["xgb"].learning_rate


@pytest.mark.parametrize(
    ("X", "y", "task", "message"),
    [
        (np.eye(4), np.arange(4), "ranking", "task must be"),
        (np.eye(2), ["1.5", "(2)"], "regression", r"numeric y.*\(2\)"),
        (np.eye(4), np.arange(3), "regression", "inconsistent numbers"),
        (np.eye(4), np.arange(4) / 3, "classification", "use a regressor"),
        (np.eye(4), 2 * np.eye(4), "classification", "one label per row"),
        (["a b", "c d"], [0, 1], "classification", "not a table"),
    ],
)
def test_bad_input_is_refused(X, y, task, message):
    with pytest.raises(ValueError, match=message):
        default_members(X, y, task)


@required_only
def test_equal_rows_predict_alone_as_in_a_batch():
    X = np.random.default_rng(0).choice(["a", "b", "c"], (500, 2)).astype(object)
    y = (X[:, 0] == X[:, 1]) - 0.5
    kernel = dict(default_members(X, y, "regression"))["kernel_features"].fit(X, y)
    alone = [kernel.predict(X[[at]])[0] for at in range(20)]
    assert_allclose(alone, kernel.predict(X)[:20], atol=1e-5)
    assert_allclose(alone, y[:20], atol=0.05)


@required_only
def test_every_fold_reads_text_as_the_whole_table_has_it():
    ages = np.resize(np.arange(45, 91), 200)
    X = np.array(
        [["90+" if age == 90 else str(age), "?" if age < 47 else age] for age in ages], "O"
    )
    with pytest.warns(UserWarning, match="Column 1 holds numbers") as caught:
        blend = HillClimbRegressor(random_state=0).fit(X, ages)
    assert (len(caught), blend.failures_) == (1, {})


@required_only
def test_the_scale_of_the_weights_does_not_matter():
    X, y = make_friedman1(200, 5, random_state=0)
    small, large = (HillClimbRegressor(**QUICK).fit(X, y, np.full(200, w)) for w in (2**-12, 64))
    assert_array_equal(small.predict(X), large.predict(X))
    assert small.score(X, y) > 0.8


@required_only
def test_a_default_member_that_fails_is_dropped():
    y = np.r_[np.zeros(10), np.arange(1, 201) % 2]
    cv = [(np.arange(10), np.arange(10, 12)), (np.arange(110), np.arange(110, 210))]
    with pytest.warns(FitFailedWarning, match="Member 'linear' failed"):
        blend = HillClimbClassifier(cv=cv, random_state=0).fit(y[:, None], y)
    assert_array_equal(blend.predict([[0], [1]]), [0, 1])


@required_only
def test_a_loss_that_only_creeps_ends_a_default_booster():
    X, y = make_friedman1(200, 5, random_state=0)
    default = dict(default_members(X, y, "regression"))["xgb"]
    members = [default, clone(default).set_params(early_stopping_rounds=30)]
    n_default, n_plain = HillClimbRegressor(members, **QUICK).fit(X, y).member_n_rounds_
    assert n_default < 0.7 * n_plain


@required_only
@pytest.mark.parametrize(
    ("scoring", "best"),
    [
        ("neg_mean_absolute_error", 1),
        ("neg_root_mean_squared_log_error", 1.6),
        (make_scorer(mean_pinball_loss, alpha=0.1, greater_is_better=False), 0.15),
    ],
)
def test_a_skewed_target_is_predicted_as_the_scoring_asks(scoring, best):
    """`best` is the ideal prediction for the noise, whose mean is 3."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (1500, 1))
    y = 100 * X[:, 0] + rng.lognormal(0, 1.5, 1500)
    blend = HillClimbRegressor(scoring=scoring, **QUICK).fit(X, y)
    assert blend.predict([[0]])[0] == pytest.approx(best, abs=0.5)


def test_the_discriminant_rules_out_no_class():
    X, y = make_blobs(1000, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    discriminant = dict(default_members(X, y, "classification"))["discriminant"].fit(X, y)
    assert discriminant.predict_proba(X).min() > 1e-4
    assert discriminant.score(X, y) > 0.99


def test_a_table_of_sentences_alone():
    words = np.random.default_rng(0).choice(list("abcdefghij"), (300, 9))
    X, y = [[" ".join(row)] for row in words], (words == "a").any(axis=1)
    assert HillClimbClassifier(**QUICK).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9
