"""HistGradientBoosting's private parts do what `_compat/hist.py` takes them to do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mean_squared_error

from skclimb._compat import hist
from tests.boosters.helpers import HIST, every_task, response, table, weights, with_categories
from tests.compat.helpers import relying_on


def make(task="regression", **params):
    return HIST.make(task, **{"max_iter": 4, "random_state": 0, **params})


def watched(model, X, y, keep_going, **params):
    model.set_params(early_stopping=True)
    with (
        hist.sharing_bins(
            model, lambda key, build: build(), lambda training: X if training else params["X_val"]
        ),
        hist.watching_rounds(model, keep_going),
    ):
        return model.fit(X, y, **params)


@every_task
def test_every_round_is_seen_and_can_be_the_last(task):
    X, y = table(task)
    seen = []

    def keep_going(state):
        seen.append(state.model.n_iter_)
        return len(seen) < 3

    with relying_on("_check_early_stopping_loss"):
        model = watched(make(task), X, y, keep_going, X_val=X[:50], y_val=y[:50])
        assert seen == [1, 2, 3]
        assert model.n_iter_ == 3


def test_a_round_knows_its_loss():
    X, y = table()
    X_val, y_val, w = X[:50], y[:50], weights(50)
    losses = []

    def keep_going(state):
        losses.append(state.loss(state.weights))
        return True

    with relying_on("_loss, or the arguments of _check_early_stopping_loss"):
        model = watched(make(), X, y, keep_going, X_val=X_val, y_val=y_val, sample_weight_val=w)
        stages = model.staged_predict(X_val)
        assert_allclose(losses, [mean_squared_error(y_val, p, sample_weight=w) / 2 for p in stages])


@every_task
def test_a_round_predicts_as_a_fitted_model(task):
    X, y = table(task)
    X_val, seen = X[:50], {}

    def keep_going(state):
        seen["known"] = response(state.estimator(X_val), X_val)
        seen["new"] = response(state.estimator(X_val), X)
        blank = state._replace(raw=np.zeros_like(state.raw))
        seen["blank"] = response(blank.estimator(X_val), X_val)
        return False

    expected = response(make(task, max_iter=1).fit(X, y), X)
    with relying_on("_raw_predict or _in_fit"):
        watched(make(task), X, y, keep_going, X_val=X_val, y_val=y[:50])
        assert_allclose(seen["known"], expected[:50])
        assert_allclose(seen["new"], expected)
        assert np.ptp(seen["blank"]) == 0, "it predicts anew what it knows already"


@pytest.mark.parametrize("hook", ["_preprocess_X", "_bin_data"])
def test_a_second_fit_takes_its_bins_from_the_first(hook):
    X, y = table()
    X_val, built, asked = X[:50] + 1, {}, []

    def shared(key, build):
        asked.append(key)
        if key not in built:
            built[key] = build()
        return built[key]

    def fit(model, X):
        return model.fit(X, y, X_val=X_val, y_val=y[:50])

    expected = fit(make(early_stopping=True), X)
    with relying_on(hook):
        for rows in (X, np.zeros_like(X)):  # the second fit must not read its own rows
            model = make(early_stopping=True)
            with hist.sharing_bins(model, shared, {True: rows, False: X_val}.get):
                fit(model, X[:1])
        keys = [key for key in asked if key[0] == hook]
        assert (len(keys), len(set(keys))) == (4, 2), "once each for training and validation"
        assert vars(model).keys() == vars(expected).keys()
        assert_array_equal(model.validation_score_, expected.validation_score_)
        assert_array_equal(model.predict(X), expected.predict(X))


def test_bins_that_were_not_kept_are_made_again():
    X, y = table()
    X, built = with_categories(X), {}

    def shared(key, build):
        if key not in built or key[0] == "_bin_data":
            built[key] = build()
        return built[key]

    expected = make(early_stopping=True).fit(X, y, X_val=X[:50], y_val=y[:50])
    with relying_on("_preprocess_X"):
        for _ in range(2):
            model = make(early_stopping=True)
            with hist.sharing_bins(model, shared, {True: X, False: X[:50]}.get):
                model.fit(X[:1], y, X_val=X[:1], y_val=y[:50])
            assert_array_equal(model.validation_score_, expected.validation_score_)


@every_task
def test_rounds_are_counted_and_cut(task):
    X, y = table(task)
    model, expected = (make(task, max_depth=1, max_iter=n).fit(X, y) for n in (4, 2))
    with relying_on("_predictors"):
        assert hist.leaves_by_round(model) == [2 * model.n_trees_per_iteration_] * 4
        hist.keep_rounds(model, 2)
        assert model.n_iter_ == 2
        assert_array_equal(response(model, X), response(expected, X))
