import pickle

import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from sklearn.metrics import cohen_kappa_score, f1_score, make_scorer, recall_score
from sklearn.model_selection import KFold

from skclimb import hill_climb

KAPPA = make_scorer(cohen_kappa_score, weights="quadratic")


def rare(n_rows=8000, seed=0):
    rng = np.random.default_rng(seed)
    signal = 1.3 * rng.normal(size=n_rows) - 3
    y = rng.random(n_rows) < expit(signal)
    return expit(signal[:, None] + 0.4 * rng.normal(size=(n_rows, 3))), y.astype(int)


def graded(shares, n_rows=6000):
    rng = np.random.default_rng(0)
    grades = np.arange(len(shares))
    logits = np.log(shares) + 0.6 * rng.normal(size=(n_rows, 1)) * (grades - grades.mean())
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return softmax(logits[:, None] + 0.3 * rng.normal(size=(n_rows, 3, len(shares))), axis=2), y


@pytest.mark.parametrize("weighted", [False, True])
def test_a_threshold_is_nearly_the_best_of_all_on_new_rows(weighted):
    (P, y), (P_new, y_new) = rare(), rare(seed=1)
    weights = np.where(y, 3.0, 1.0) if weighted else None
    new_weights = np.where(y_new, 3.0, 1.0) if weighted else None
    result = hill_climb(P, y, scoring="f1", sample_weight=weights)
    blend = result.predict(P_new)
    labels = result.predict_labels(P_new)
    np.testing.assert_array_equal(labels, blend > result.decision_rule["threshold"])
    by_loop = [f1_score(y_new, blend > t, sample_weight=new_weights) for t in np.arange(1, 30) / 50]
    assert f1_score(y_new, labels, sample_weight=new_weights) > max(by_loop) - 0.015
    assert max(by_loop) > by_loop[24] + 0.1


def test_every_score_is_of_the_rules_labels():
    P, y = rare(3000)
    labels = np.array(["no", "yes"])[y]
    result = hill_climb(P, labels, scoring="f1")
    threshold = result.decision_rule["threshold"]
    assert result.score == pytest.approx(f1_score(y, result.predict_labels(P) == "yes"))
    assert result.member_scores == pytest.approx([f1_score(y, p > threshold) for p in P.T])
    assert result.average_score == pytest.approx(f1_score(y, P.mean(axis=1) > threshold))
    assert [move["score"] for move in result.history if move["kept"]] == [result.score]
    for shown in (repr(result.summary()), result.summary()._repr_html_()):
        assert f"above a probability of {threshold:.4g}" in shown
    assert pickle.loads(pickle.dumps(result)).decision_rule == result.decision_rule


def test_the_heldout_score_learns_the_rule_without_the_fold():
    P, y = rare(3000)
    labels = np.empty_like(y)
    for train, test in KFold(3).split(P):
        labels[test] = hill_climb(P[train], y[train], scoring="f1").predict_labels(P[test])
    result = hill_climb(P, y, scoring="f1", cv=KFold(3))
    assert result.heldout_score == pytest.approx(f1_score(y, labels))


def test_ordered_labels_get_cut_points():
    P, y = graded([0.03, 0.25, 0.45, 0.24, 0.03])
    result = hill_climb(P[:3000], y[:3000] + 3, scoring=KAPPA, max_size=10)
    blend, labels = result.predict(P[3000:]), result.predict_labels(P[3000:])
    cuts = result.decision_rule["cut_points"]
    np.testing.assert_array_equal(labels, np.digitize(blend @ np.arange(3, 8), cuts, True) + 3)
    learnt, plain = (
        cohen_kappa_score(y[3000:], each, weights="quadratic")
        for each in (labels - 3, blend.argmax(axis=1))
    )
    assert learnt > plain + 0.02


def test_rounding_changes_few_labels_of_years():
    P, y = graded([0.03, 0.25, 0.45, 0.24, 0.03], n_rows=2000)
    result = hill_climb(P, y + 2001, scoring=KAPPA, max_size=10)
    assert "cut_points" in result.decision_rule
    assert np.mean(result.predict_labels(P) != result.predict_labels(P.round(3))) < 0.01


def test_a_threshold_lies_between_the_values_that_votes_take():
    P, y = rare(3000)
    votes = np.random.default_rng(0).binomial(5, P[:, :1]) / 5
    result = hill_climb(votes, y, scoring="f1")
    assert result.decision_rule["threshold"] in (pytest.approx(0.1), pytest.approx(0.3))


def test_a_threshold_finds_the_middle_of_a_gap():
    rng = np.random.default_rng(0)
    y = rng.random(1000) < 0.05
    scores = np.where(y, rng.uniform(0.3, 0.6, 1000), rng.uniform(0, 0.05, 1000))
    assert 0.15 < hill_climb(scores, y, scoring="f1").decision_rule["threshold"] < 0.2


def test_named_classes_get_factors():
    P, y = graded([0.05, 0.85, 0.1])
    names = np.array(["a", "b", "c"])
    result = hill_climb(P[:3000], names[y[:3000]], scoring="f1_macro", max_size=10)
    blend, labels = result.predict(P[3000:]), result.predict_labels(P[3000:])
    by_hand = (blend * result.decision_rule["factors"]).argmax(axis=1)
    np.testing.assert_array_equal(labels, names[by_hand])
    learnt, plain = (
        f1_score(y[3000:], each, average="macro") for each in (by_hand, blend.argmax(1))
    )
    assert learnt > plain + 0.05


def test_the_plain_rule_stays_where_nothing_beats_it():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=500)
    P = np.clip(0.3 + 0.4 * y[:, None] + 0.08 * rng.normal(size=(500, 4)), 0, 1)
    result = hill_climb(P, y, scoring="f1")
    assert result.decision_rule is None
    np.testing.assert_array_equal(result.predict_labels(P), y)


@pytest.mark.filterwarnings("ignore:Precision is ill-defined")
@pytest.mark.parametrize(
    "options",
    [
        {"scoring": "f1", "tune_decision": False},
        *({"scoring": each} for each in ("recall", "precision", "roc_auc")),
    ],
)
def test_no_rule_is_learnt(options):
    P, y = rare(1500)
    result = hill_climb(P, y, max_size=4, **options)
    assert result.decision_rule is None
    np.testing.assert_array_equal(result.predict_labels(P), result.predict(P) > 0.5)


def test_no_rule_is_learnt_for_a_recall_that_choosing_all_would_make_perfect():
    P, y = rare(1000)
    one_class = make_scorer(recall_score, labels=[1], average="macro")
    assert hill_climb(P, y, scoring=one_class, max_size=2).decision_rule is None
    labels, by_label = y.reshape(-1, 2), P.reshape(-1, 2, 3).swapaxes(1, 2)
    assert hill_climb(by_label, labels, scoring="recall_micro", max_size=2).decision_rule is None
    assert hill_climb(P, y, scoring="recall_macro").decision_rule["threshold"] < 0.2


def test_a_good_member_with_class_weights_beats_a_calibrated_poor_one():
    P, y = rare()
    poor = expit(-2.4 + 0.3 * np.random.default_rng(5).normal(size=len(y)))
    result = hill_climb({"weighted": expit(logit(P[:, 0]) + 3), "poor": poor}, y, scoring="f1")
    assert result.score > hill_climb(P[:, :1], y, scoring="f1").score - 0.01


def test_labels_are_refused_for_a_regression_and_for_empty_rows():
    P, y = rare(500)
    with pytest.raises(ValueError, match="was a regression"):
        hill_climb(P, y).predict_labels(P)
    with pytest.raises(ValueError, match="no label"):
        hill_climb(P, y, scoring="f1").predict_labels(np.full((1, 3), np.nan))
