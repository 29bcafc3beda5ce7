"""A blend's `max_time`, on a clock that ticks with the rows trained on, and with nothing else."""

import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import TimeSeriesSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from xgboost import XGBRegressor

from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor

X, y = make_friedman1(6000, 6, noise=0.5, random_state=0)
X_test, y_test = make_friedman1(1000, 6, noise=0.5, random_state=1)


class Clock:
    now = 0.0


@pytest.fixture(autouse=True)
def _clock(monkeypatch):
    Clock.now = 0.0
    for name in ("time", "perf_counter"):
        monkeypatch.setattr(time, name, lambda: Clock.now)


class Slow(Ridge):
    """Takes `seconds` on the whole table, and less by a power of the rows on fewer."""

    def __init__(self, seconds=1, power=1, alpha=1):
        super().__init__(alpha)
        self.seconds, self.power = seconds, power

    def fit(self, X, target):
        Clock.now += self.seconds * (len(target) / len(y)) ** self.power
        return super().fit(X, target)


def squared_error(target, predicted):
    Clock.now += len(target) / len(y)
    return predicted - target, np.ones(len(target))


def booster(**params):
    """Takes a second for a round on the whole table."""
    own = {"max_depth": 3, "max_bin": 32, "early_stopping_rounds": 3, "base_score": y.mean()}
    return XGBRegressor(objective=squared_error, **own | params)


def timed(members, max_time, **options):
    options = {"cv": 3, "n_jobs": 1, "random_state": 0, "max_size": 20, **options}
    start = Clock.now
    blend = HillClimbRegressor(members, max_time=max_time, **options).fit(X, y)
    return blend, Clock.now - start


def test_ample_time_changes_nothing():
    members = [("xgb", booster(learning_rate=0.4)), ("slow", Slow()), KNeighborsRegressor()]
    (limited, _), (unlimited, _) = timed(members, 1e5), timed(members, None)
    assert_array_equal(limited.oof_predictions_, unlimited.oof_predictions_)
    assert_array_equal(limited.predict(X_test), unlimited.predict(X_test))
    assert limited.skipped_ == unlimited.skipped_ == []


@pytest.mark.parametrize("seed", range(25))
def test_any_members_keep_to_the_time(seed):
    rng = np.random.default_rng(seed)
    costs = {f"m{at}": (10 ** rng.uniform(0, 2.5), rng.choice([1, 2, 3])) for at in range(5)}
    members = [("quick", Slow(0.1))] + [(name, Slow(*cost)) for name, cost in costs.items()]
    max_time = 10 ** rng.uniform(1.7, 2.7)
    blend, seconds = timed(members, max_time, cv=int(rng.choice([2, 3, 5])))
    assert seconds <= 1.1 * max_time + 1
    assert sorted([*blend.member_names_, *blend.skipped_]) == sorted(dict(members))
    assert "quick" in blend.member_names_


def test_a_member_that_would_crowd_out_the_rest_waits_for_them():
    members = [("greedy", Slow(40)), *((f"m{at}", Slow(8, alpha=at)) for at in range(3))]
    blend, _ = timed(members, 120)
    assert blend.skipped_ == ["greedy"]
    blend, _ = timed(members, 160)
    assert list(blend.member_names_) == list(dict(members))


def test_a_booster_gets_the_rate_that_time_allows_and_says_so():
    losses = []
    for max_time in (150, 600):
        blend, seconds = timed([("xgb", booster(learning_rate=0.001))], max_time)
        assert seconds <= 1.1 * max_time + 1
        losses.append(np.mean((blend.predict(X_test) - y_test) ** 2))
        params = blend.member_params_[0] | {"n_estimators": blend.member_n_rounds_[0]}
        same = booster(early_stopping_rounds=None, **params)
        assert_allclose(cross_val_predict(same, X, y, cv=3), blend.oof_predictions_[:, 0], 1e-5)
    assert losses[1] < losses[0] < 0.1 * y_test.var()


def test_a_booster_in_haste_leaves_quick_members_their_turn():
    members = [("xgb", booster(learning_rate=0.001)), ("slow", Slow(30)), ("quick", Slow(1))]
    blend, seconds = timed(members, 120)
    assert seconds <= 133
    assert (list(blend.member_names_), blend.skipped_) == (["xgb", "quick"], ["slow"])
    assert len(blend.named_estimators_["xgb"]) == 3


def test_the_refit_is_the_first_thing_given_up():
    blend, _ = timed([("only", Slow(10))], 26)
    [folds] = blend.estimators_
    assert_allclose(blend.predict(X_test), np.mean([each.predict(X_test) for each in folds], 0))
    assert isinstance(timed([("only", Slow(10))], 40)[0].estimators_[0], Slow)


def test_a_time_series_keeps_its_refit():
    members = [(f"m{at}", Slow(10, alpha=at)) for at in range(9)]
    blend, seconds = timed(members, 100, cv=TimeSeriesSplit(3))
    assert seconds <= 111
    assert blend.skipped_
    assert all(isinstance(model, Slow) for model in blend.estimators_)


def test_searches_share_what_is_left():
    search = EarlyStoppingRandomSearch(booster(), {"max_depth": [2, 3, 4], "eta": [0.01, 0.02]})
    blend, seconds = timed([("a", search), ("b", search), ("slow", Slow(10))], 900)
    assert seconds <= 991
    assert {name.partition("#")[0] for name in blend.member_names_} == {"a", "b", "slow"}


def test_a_search_without_time_is_skipped():
    search = EarlyStoppingRandomSearch(booster(), {"max_depth": [2, 3]})
    blend, seconds = timed([("search", search), ("slow", Slow(1))], 20)
    assert seconds <= 23
    assert (blend.skipped_, blend.searches_) == (["search"], {})


def test_one_member_always_completes():
    with pytest.warns(UserWarning, match="max_time=1 is too short"):
        blend, _ = timed([("a", Slow(100)), ("b", Slow(100))], 1)
    assert len(blend.member_names_) == len(blend.skipped_) == 1


def test_a_failure_is_not_taken_for_a_lack_of_time():
    members = [("bad", KNeighborsRegressor(10**5)), ("good", Slow())]
    with pytest.raises(ValueError, match="Member 'bad' failed"):
        timed(members, 100)
    with pytest.warns(match="Dropped 1 member"):
        blend, _ = timed(members, 100, on_error="drop")
    assert (list(blend.failures_), blend.skipped_) == (["bad"], [])


def test_a_slow_scorer_ends_the_climb_in_time():
    def error(target, predicted):
        Clock.now += 1
        return np.mean(abs(target - predicted))

    scoring = make_scorer(error, greater_is_better=False)
    blend, seconds = timed([Slow(), KNeighborsRegressor()], 150, scoring=scoring, max_size=100)
    assert seconds <= 166
    assert blend.oof_score_ >= blend.member_scores_.max()
    assert np.isnan(blend.heldout_score_)
