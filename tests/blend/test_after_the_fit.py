"""Members' predictions, decisions and the time to predict."""

import pickle
import threading
import time

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from skclimb import HillClimbClassifier, HillClimbRegressor, hill_climb

rng = np.random.default_rng(0)
X, X_new = rng.normal(size=(2, 900, 3))
y = X[:, 0] + np.sin(2 * X[:, 1]) + 0.7 * rng.normal(size=900)
REGRESSORS = [("ridge", Ridge()), ("useless", DummyRegressor(strategy="quantile", quantile=1))]
CLASSIFIERS = [("linear", LogisticRegression()), ("useless", DummyClassifier())]
TASKS = {
    "regression": y,
    "outputs": np.column_stack([y, -y]),
    "two classes": np.where(y > 0, "up", "down"),
    "three classes": np.array(["a", "b", "c"])[np.digitize(y, [-1, 1])],
}


@pytest.mark.parametrize("predict_with", ["refit", "folds"])
@pytest.mark.parametrize("task", TASKS)
def test_every_members_predictions_merge_with_a_team_mates(task, predict_with):
    target, folds = TASKS[task], KFold(3)
    kind, members, theirs, method = (
        HillClimbRegressor,
        REGRESSORS,
        KNeighborsRegressor(20),
        "predict",
    )
    if "classes" in task:
        kind, members, theirs, method = (
            HillClimbClassifier,
            CLASSIFIERS,
            KNeighborsClassifier(20),
            "predict_proba",
        )
    blend = kind(members, cv=folds, keep_members="all", predict_with=predict_with).fit(X, target)
    oof, new = blend.member_predictions(), blend.member_predictions(X_new)
    trained_on = (
        [train for train, _ in folds.split(X)] if predict_with == "folds" else [slice(None)]
    )
    last = (slice(None), 1) if task == "two classes" else ...
    for name, member in members:
        expected = cross_val_predict(member, X, target, cv=folds, method=method)
        np.testing.assert_allclose(oof[name], expected[last])
        models = [clone(member).fit(X[rows], target[rows]) for rows in trained_on]
        expected = np.mean([getattr(each, method)(X_new) for each in models], axis=0)
        np.testing.assert_allclose(new[name], expected[last])

    their_oof = cross_val_predict(theirs, X, target, cv=folds, method=method)
    their_new = getattr(theirs.fit(X, target), method)(X_new)
    result = hill_climb(oof | {"theirs": their_oof}, target)
    assert result.score > blend.oof_score_
    by_hand = sum(
        w * each for w, each in zip(result.weights, [*new.values(), their_new[last]], strict=True)
    )
    np.testing.assert_allclose(result.predict(new | {"theirs": their_new})[last], by_hand)


def test_predict_calls_only_the_selected_and_a_missing_member_names_the_remedy(monkeypatch):
    few, every = (
        HillClimbRegressor(REGRESSORS, keep_members=each).fit(X, y) for each in ("selected", "all")
    )
    new = few.member_predictions(X_new)
    assert list(new) == list(every.named_estimators_) == ["ridge"]
    assert type(pickle.loads(pickle.dumps(new))) is dict
    with pytest.raises(KeyError, match='keep_members="all"'):
        new["useless"]
    with pytest.raises(ValueError, match='keep_members="all"'):
        hill_climb(few.member_predictions(), y + 2).predict(new)
    monkeypatch.delattr(DummyRegressor, "predict")
    np.testing.assert_array_equal(every.predict(X_new), few.predict(X_new))


def test_predict_applies_the_rule_and_the_probabilities_stay():
    labels = np.where(y > 2.2, "rare", "common")
    members = [("linear", LogisticRegression()), ("bayes", GaussianNB())]
    blend = HillClimbClassifier(members, scoring="f1", random_state=0).fit(X, labels)
    probabilities = blend.predict_proba(X_new)[:, 1]
    average = blend.transform(X_new) @ blend.weights_[blend.counts_ != 0]
    np.testing.assert_allclose(probabilities, average)
    np.testing.assert_array_equal(
        blend.predict(X_new) == "rare", probabilities > blend.decision_rule_["threshold"]
    )
    assert blend.score(X, labels) == f1_score(labels, blend.predict(X), pos_label="rare")
    assert "Decision: 'rare' above" in repr(blend.summary())
    plain = clone(blend).set_params(tune_decision=False).fit(X, labels)
    assert plain.decision_rule_ is None
    assert blend.heldout_score_ > plain.heldout_score_ + 0.05


class Clocked(Ridge):
    """Takes `seconds` for every 1,000 rows, on a clock that nothing else moves."""

    now = 0.0

    def __init__(self, seconds=0.0, columns=(0,)):
        super().__init__()
        self.seconds, self.columns = seconds, columns

    def fit(self, X, y):
        return super().fit(np.sin(2 * X) * np.isin(range(3), self.columns), y)

    def predict(self, X):
        Clocked.now += self.seconds * len(X) / 1000
        return super().predict(np.sin(2 * X))


@pytest.fixture
def clocked(monkeypatch):
    monkeypatch.setattr(time, "perf_counter", lambda: Clocked.now)
    return [
        ("both", Clocked(0.9, (0, 1))),
        ("first", Clocked(0.02, (0,))),
        ("second", Clocked(0.03, (1,))),
    ]


@pytest.mark.parametrize(("predict_with", "n_models"), [("refit", 1), ("folds", 3)])
def test_the_selected_members_fit_the_time_to_predict(clocked, predict_with, n_models):
    blend = HillClimbRegressor(clocked, cv=3, predict_with=predict_with)
    assert "both" in blend.fit(X, y).named_estimators_
    summary = blend.set_params(max_predict_time=0.06 * n_models).fit(X, y).summary()
    assert summary["predict_time"] == pytest.approx(np.array([0.9, 0.02, 0.03]) * n_models)
    assert list(blend.named_estimators_) == ["first", "second"]
    sizes = [len(pickle.dumps(each)) / 1e6 for each in blend.estimators_]
    np.testing.assert_allclose(summary["size_mb"], [np.nan, *sizes])


def test_a_refit_that_is_given_up_is_paid_for(clocked, monkeypatch):
    monkeypatch.setattr("skclimb._blend.schedule.Schedule.refits", lambda *_: {})
    blend = HillClimbRegressor(clocked, cv=3, max_time=1e6, max_predict_time=0.1).fit(X, y)
    start = Clocked.now
    blend.predict(np.zeros((1000, 3)))
    assert 0.05 < Clocked.now - start <= 0.1


class Fussy(Ridge):
    def fit(self, X, y):
        self.lock_ = threading.Lock()
        return super().fit(X, y)

    def predict(self, X):
        assert len(np.unique(X, axis=0)) == len(X)
        return super().predict(X)


def test_a_member_that_takes_no_repeated_rows_and_no_pickling():
    summary = HillClimbRegressor([Fussy()]).fit(X, y).summary()
    assert summary["predict_time"][0] > 0
    assert np.isnan(summary["size_mb"][0])


def test_a_time_that_no_member_meets_gives_the_quickest(clocked):
    with pytest.warns(UserWarning, match="quickest alone, at 0.02 s"):
        blend = HillClimbRegressor(clocked, max_predict_time=0.001).fit(X, y)
    assert list(blend.named_estimators_) == ["first"]
