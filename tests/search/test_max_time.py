"""`max_time`, on a clock that ticks with the rows trained on, and with nothing else."""

import time

import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from skclimb import EarlyStoppingRandomSearch

X, y = make_friedman1(600, 6, noise=0.5, random_state=0)
X_test, y_test = make_friedman1(2000, 6, noise=0.5, random_state=1)
SLOW_SPACE = {"eta": loguniform(0.002, 0.01), "max_depth": [2, 3, 4]}


class Clock:
    now = 0.0

    @classmethod
    def tick(cls, n_rows):
        """One second for a pass over the whole table."""
        cls.now += n_rows / len(y)


@pytest.fixture(autouse=True)
def _clock(monkeypatch):
    Clock.now = 0.0
    for name in ("time", "perf_counter"):
        monkeypatch.setattr(time, name, lambda: Clock.now)


def squared_error(target, predicted):
    Clock.tick(len(target))
    return predicted - target, np.ones(len(target))


class SlowRidge(Ridge):
    def fit(self, X, y):
        Clock.tick(len(y) * (10 if self.alpha < 1 else 1))
        return super().fit(X, y)


class SlowScaler(StandardScaler):
    def fit(self, X, y=None):
        Clock.tick(100 * len(X))
        return super().fit(X, y)


def booster():
    return XGBRegressor(objective=squared_error, base_score=y.mean())


def timed(estimator, space=None, **options):
    options = {"cv": 3, "n_jobs": 1, "random_state": 0, **options}
    start = Clock.now
    search = EarlyStoppingRandomSearch(estimator, space, **options).fit(X, y)
    return search, Clock.now - start


def assert_says_what_was_trained(search):
    scores = cross_val_score(search.best_estimator_, X, y, cv=search.cv_)
    assert scores.mean() == pytest.approx(search.best_score_, abs=1e-6)
    assert search.best_params_ == search.cv_results_["params"][search.best_index_]
    assert search.best_params_.items() <= search.best_estimator_.get_params().items()


@pytest.mark.parametrize("max_time", [60, 400])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_iter": 2},
        {"race": False},
        {"space": SLOW_SPACE},
        {"space": SLOW_SPACE, "race": False},
    ],
    ids=["default", "few", "no race", "slow rates", "slow rates, no race"],
)
def test_the_whole_fit_ends_in_time_with_a_useful_model(max_time, options):
    search, seconds = timed(booster(), max_time=max_time, **options)
    assert seconds <= 1.1 * max_time
    assert search.score(X_test, y_test) > (0.7 if max_time == 60 else 0.88)
    assert_says_what_was_trained(search)
    assert search.best_estimator_.get_booster().num_boosted_rounds() == search.best_n_rounds_


def test_a_longer_time_is_used_and_gives_a_better_model():
    budgets = 40, 400, 10_000
    searches, seconds = zip(
        *(timed(booster(), n_iter=None, max_time=t) for t in budgets), strict=True
    )
    assert all(
        0.7 * most <= used <= 1.1 * most for most, used in zip(budgets, seconds, strict=True)
    )
    assert np.all(np.diff([search.score(X_test, y_test) for search in searches]) > 0)
    assert len(searches[-1].cv_results_["params"]) > 40


@pytest.mark.parametrize(
    "options", [{}, {"n_iter": 3}, {"space": {"max_depth": [1, 2, 3, 4, 5]}}], ids=str
)
def test_ample_time_changes_nothing(options):
    free, limited = (
        timed(booster(), max_time=t, early_stopping_rounds=3, **options)[0] for t in (None, 1e6)
    )
    for name in ("params", "status", "n_rounds", "mean_test_score"):
        np.testing.assert_equal(limited.cv_results_[name], free.cv_results_[name])


def test_the_refit_of_slow_preprocessing_is_allowed_for():
    search, seconds = timed(make_pipeline(SlowScaler(), booster()), n_iter=None, max_time=600)
    assert seconds <= 660
    assert search.score(X_test, y_test) > 0.8


def test_slow_preprocessing_is_foreseen_from_a_sample(monkeypatch):
    monkeypatch.setattr("skclimb._search.screening.SMALLEST_SAMPLE", 100)
    search, seconds = timed(make_pipeline(SlowScaler(), booster()), max_time=450)
    assert seconds <= 1.1 * 450
    assert search.score(X_test, y_test) > 0.7


def test_a_slow_scorer_is_allowed_for():
    def scorer(model, X, y):
        Clock.now += 30
        return model.score(X, y)

    assert timed(booster(), SLOW_SPACE, scoring=scorer, cv=10, max_time=900)[1] <= 990


def test_a_winner_stopped_too_soon_warns_though_the_fit_was_in_time():
    with pytest.warns(UserWarning, match="table: the best model was stopped after"):
        timed(booster(), max_time=8)


def test_a_little_spare_time_leaves_a_halving_alone():
    space = {"alpha": loguniform(1, 100)}
    free, seconds = timed(SlowRidge(), space, cv=5)
    limited, _ = timed(SlowRidge(), space, cv=5, max_time=1.3 * seconds)
    np.testing.assert_equal(limited.cv_results_["status"], free.cv_results_["status"])


def test_a_search_without_a_number_tries_each_of_a_grid_once():
    search, _ = timed(Ridge(), {"alpha": list(range(1, 71))}, cv=2, n_iter=None, max_time=1e6)
    assert sorted(search.cv_results_["param_alpha"]) == list(range(1, 71))


def test_without_a_refit_the_folds_get_its_time():
    fits = (timed(booster(), SLOW_SPACE, max_time=100, refit=refit)[0] for refit in (True, False))
    with_refit, without = (search.best_n_rounds_ for search in fits)
    assert without > 1.2 * with_refit


@pytest.mark.parametrize("race", [True, False])
@pytest.mark.parametrize("n_iter", [40, None])
def test_an_estimator_without_rounds_starts_only_what_can_finish(race, n_iter):
    space = {"alpha": loguniform(0.1, 100)}
    search, seconds = timed(SlowRidge(), space, n_iter=n_iter, race=race, max_time=100)
    assert 50 < seconds <= 110
    assert_says_what_was_trained(search)


def test_a_small_grid_ends_a_search_without_a_number():
    search, seconds = timed(SlowRidge(), {"alpha": [1, 2, 3]}, n_iter=None, max_time=1e6)
    assert search.cv_results_["status"].tolist() == ["complete"] * 3
    assert seconds == pytest.approx(3 * 2 + 1)


@pytest.mark.parametrize("race", [True, False])
@pytest.mark.parametrize("has_rounds", [True, False])
def test_with_no_time_the_least_work_is_done_with_a_warning(has_rounds, race):
    estimator = booster() if has_rounds else SlowRidge()
    with pytest.warns(UserWarning, match="max_time=0 is too short"):
        search, seconds = timed(estimator, {"alpha": loguniform(1, 9)}, max_time=0, race=race)
    assert seconds == pytest.approx(2 + 1)  # one pass over each fold, and one over all rows
    assert sorted(search.cv_results_["status"]) == ["complete"] + ["skipped"] * 39
    assert_says_what_was_trained(search)


def test_a_search_needs_a_number_or_a_time():
    with pytest.raises(ValueError, match="Set one of the two"):
        timed(booster(), n_iter=None)
