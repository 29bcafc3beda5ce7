from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics import make_scorer

from skclimb import hill_climb
from skclimb._climb.lookahead import combinations
from tests.climb.reference import (
    mae,
    make_predictions,
    naive_climb,
    rmse,
    rmsle,
    sklearn_score,
    uncorrelated_errors,
)

LOSSES = {
    "neg_root_mean_squared_error": rmse,
    "neg_root_mean_squared_log_error": rmsle,
    "neg_mean_absolute_error": mae,
}


@pytest.mark.parametrize("lookahead", [1, 2, 3])
@pytest.mark.parametrize("scoring", LOSSES)
def test_classic_climber_equals_the_naive_one(scoring, lookahead):
    for seed in range(4):
        P, y = make_predictions("regression", 150, 7, seed)
        result = hill_climb(P, y, scoring=scoring, lookahead=lookahead, patience=0)
        expected = naive_climb(P, y, LOSSES[scoring], lookahead=lookahead)
        assert result.counts.tolist() == expected.tolist()


@pytest.mark.parametrize("patience", [1, 3, None])
@pytest.mark.parametrize("scoring", LOSSES)
def test_walking_on_equals_the_naive_climber(scoring, patience):
    P, y = make_predictions("regression", 150)
    result = hill_climb(P, y, scoring=scoring, lookahead=1, patience=patience, max_size=40)
    expected = naive_climb(P, y, LOSSES[scoring], patience=patience, max_size=40)
    assert result.counts.tolist() == expected.tolist()


def test_a_climb_of_many_members_looks_ahead_exhaustively_on_squared_error():
    P, y = uncorrelated_errors([1] + [3] * 138 + [50], 200), np.zeros(200)
    P[:, 60] = -P[:, 139]  # alone, these two are the worst additions of all
    result = hill_climb(P, y, patience=0, max_size=3)
    assert np.flatnonzero(result.counts).tolist() == [0, 60, 139]
    assert result.score == pytest.approx(-1 / 3)


@pytest.mark.parametrize(
    "scoring", [None, "neg_mean_absolute_error", make_scorer(rmse, greater_is_better=False)]
)
def test_a_pair_helps_where_no_single_addition_does(scoring):
    first, swing = uncorrelated_errors([1, 5]).T
    P, y = np.column_stack([first, swing, -swing]), np.zeros(64)
    assert hill_climb(P, y, scoring=scoring, lookahead=1, patience=0).counts.tolist() == [1, 0, 0]
    result = hill_climb(P, y, scoring=scoring, patience=0, max_size=3)
    assert result.counts.tolist() == [1, 1, 1]
    assert result.history[1]["added"] == ["member_1", "member_2"]


def test_nine_to_one_is_found_by_walking_on():
    P, y = uncorrelated_errors([1, 3]), np.zeros(64)
    assert hill_climb(P, y).counts.tolist() == [9, 1]
    assert hill_climb(P, y, patience=0).counts.tolist() == [1, 0]


@pytest.mark.parametrize("scoring", ["roc_auc", "accuracy", "average_precision", "neg_log_loss"])
def test_default_is_no_worse_than_its_simpler_settings(scoring):
    for seed in range(3):
        P, y = make_predictions("binary", 200, 5, seed)
        default = hill_climb(P, y, scoring=scoring, max_size=30, tune_decision=False).score
        for simpler in ({"lookahead": 1}, {"patience": 0}):
            assert (
                default
                >= hill_climb(
                    P, y, scoring=scoring, max_size=30, tune_decision=False, **simpler
                ).score
            )


def test_accuracy_tries_other_ties_but_never_a_duplicate():
    gains = []
    for seed in range(4):
        P, y = make_predictions("binary", 600, 8, seed)
        result = hill_climb(
            np.hstack([P, P]), y, scoring="accuracy", max_size=30, tune_decision=False
        )
        plain = hill_climb(P, y, scoring="accuracy", max_size=30, tune_decision=False, lookahead=1)
        assert not result.counts[8:].any()
        gains.append(result.score - plain.score)
    assert min(gains) >= 0 and max(gains) > 0


def test_no_pair_improves_the_default_result():
    P, y = make_predictions("regression")
    result = hill_climb(P, y, max_size=200, patience=5)
    for pair in combinations_with_replacement(range(6), 2):
        counts = result.counts + np.bincount(pair, minlength=6)
        assert rmse(y, P @ counts / counts.sum()) >= -result.score * (1 - 1e-7)


@pytest.mark.parametrize(
    ("task", "scoring", "loss"),
    [
        ("regression", "neg_root_mean_squared_error", rmse),
        ("regression", "neg_mean_absolute_error", mae),
        ("binary", "neg_log_loss", lambda y, p: -np.log(np.where(y, p, 1 - p)).mean()),
    ],
)
def test_convex_losses_come_close_to_the_simplex_optimum(task, scoring, loss):
    P, y = make_predictions(task, 2000, 12)
    optimum = minimize(
        lambda w: loss(y, P @ w / w.sum()),
        np.full(12, 1 / 12),
        method="SLSQP",
        bounds=[(0, 1)] * 12,
    )
    assert -hill_climb(P, y, scoring=scoring).score <= optimum.fun * 1.001


@pytest.mark.parametrize(
    "scoring", ["neg_root_mean_squared_error", "r2", "neg_mean_absolute_error"]
)
def test_counts_ignore_units_and_offsets(scoring):
    P, y = make_predictions("regression", 1000)
    counts = hill_climb(P, y, scoring=scoring).counts.tolist()
    assert hill_climb(P * 1e-6, y * 1e-6, scoring=scoring).counts.tolist() == counts
    assert hill_climb(P + 1e9, y + 1e9, scoring=scoring).counts.tolist() == counts


@pytest.mark.parametrize("scoring", LOSSES)
def test_duplicates_lose_ties_and_odd_members_do_no_harm(scoring):
    P, y = make_predictions("regression")
    counts = hill_climb(P, y, scoring=scoring).counts.tolist()
    padded = np.column_stack([P, P, np.full(len(y), 1e30)])
    assert hill_climb(padded, y, scoring=scoring).counts.tolist() == counts + [0] * 7
    assert hill_climb(P[:, 0], y, scoring=scoring).counts.tolist() == [1]


def test_history_leads_to_the_kept_blend():
    P, y = make_predictions("regression")
    result = hill_climb(P, y, max_size=30)
    counts = np.zeros(6, int)
    for move in result.history:
        np.add.at(counts, [result.names.index(name) for name in move["added"]], 1)
        assert move["size"] == counts.sum()
        assert move["score"] == pytest.approx(-rmse(y, P @ counts / counts.sum()), rel=1e-12)
        assert move["kept"] == (counts.tolist() == result.counts.tolist())
    assert counts.sum() == 30


@pytest.mark.parametrize(
    "scoring", ["neg_mean_absolute_error", make_scorer(mae, greater_is_better=False)]
)
def test_history_and_log_hold_no_estimate_when_steps_are_sifted(scoring, capsys):
    rng = np.random.default_rng(0)
    y = rng.normal(size=20_000)
    shared = rng.normal(size=(20_000, 1)) * rng.uniform(0.2, 1, 26)
    P = y[:, None] + shared + 0.3 * rng.normal(size=shared.shape)
    result = hill_climb(P, y, scoring=scoring, allow_negative=True, max_size=40, verbose=2)
    log, counts = capsys.readouterr().out, np.zeros(26)
    for move in result.history:
        for key, sign in (("added", 1), ("subtracted", -1)):
            np.add.at(counts, [result.names.index(name) for name in move[key]], sign)
        assert move["score"] == pytest.approx(-mae(y, P @ counts / counts.sum()), rel=1e-12)
        assert f"size {move['size']}, score {move['score']:.6g}" in log
    assert counts.min() < 0


def test_tol_ignores_small_gains():
    P, y = make_predictions("regression")
    assert hill_climb(P, y, tol=0.05).counts.sum() < hill_climb(P, y, tol=0).counts.sum()


@pytest.mark.parametrize("options", [{}, {"n_bags": 6}, {"allow_negative": True}, {"lookahead": 3}])
@pytest.mark.parametrize("max_members", [1, 3])
def test_max_members(max_members, options):
    P, y = make_predictions("regression", n_members=10)
    result = hill_climb(P, y, max_members=max_members, random_state=0, **options)
    assert np.count_nonzero(result.counts) == max_members


@pytest.mark.parametrize("scoring", LOSSES)
def test_negative_counts_cancel_a_shared_error(scoring):
    error = uncorrelated_errors([1])[:, 0]
    P, y = 20 + np.column_stack([error, 2 * error]), np.full(64, 20.0)
    result = hill_climb(P, y, scoring=scoring, allow_negative=True, max_size=3)
    assert result.counts.tolist() == [2, -1]
    assert result.score == pytest.approx(0, abs=1e-13)
    assert result.history[-1]["subtracted"] == ["member_1"]


@pytest.mark.parametrize("task", ["binary", "classes"])
@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score", "roc_auc_ovr"])
def test_negative_counts_yield_valid_probabilities(task, scoring):
    P, y = make_predictions(task, n_members=3)
    P = 0.3 * P + 0.7 * P[:, :1].mean(axis=0)  # timid members, which extrapolation sharpens
    P[:, 0] = P[:, 0].mean(axis=0)
    options = {"scoring": scoring, "max_size": 20}
    result = hill_climb(P, y, allow_negative=True, **options)
    assert result.score >= hill_climb(P, y, **options).score
    assert result.counts.sum() > 0 and abs(result.counts).sum() <= 20
    assert scoring == "roc_auc_ovr" or result.counts.min() < 0
    assert result.score == pytest.approx(sklearn_score(scoring, y, result.predict(P)))
    wild = result.predict(make_predictions(task, n_members=3, seed=1)[0])
    assert wild.min() >= 0 and wild.max() <= 1
    assert task == "binary" or np.allclose(wild.sum(axis=1), 1)


@pytest.mark.parametrize("n_bags", [2, 25])
def test_bags_have_an_equal_say(n_bags):
    P, y = make_predictions("regression", n_members=12)
    state = np.random.get_state()[1].copy()
    result = hill_climb(P, y, n_bags=n_bags, random_state=0)
    hill_climb(P, y, n_bags=2)
    assert (np.random.get_state()[1] == state).all()
    shares, counts = [], np.zeros((n_bags, 12))
    for move in result.history:
        np.add.at(counts[move["bag"]], [result.names.index(name) for name in move["added"]], 1)
        if move["kept"]:
            shares.append(counts[move["bag"]] / move["size"])
    assert (np.count_nonzero(counts, axis=1) <= 6).all()
    assert result.counts.dtype.kind == "i"
    np.testing.assert_allclose(result.weights, np.mean(shares, axis=0), atol=1e-6)
    assert result.score == pytest.approx(-rmse(y, P @ result.weights))
    assert (hill_climb(P, y, n_bags=n_bags, random_state=0).counts == result.counts).all()
    assert (hill_climb(P, y, n_bags=n_bags, random_state=1).counts != result.counts).any()


@pytest.mark.parametrize(("n_items", "length"), [(1, 3), (5, 4), (200, 2), (40, 3)])
def test_combinations(n_items, length):
    found = np.concatenate(list(combinations(n_items, length)))
    assert np.array_equal(found, list(combinations_with_replacement(range(n_items), length)))


@pytest.mark.parametrize(
    ("scoring", "n_members", "limit"),
    [(None, 200, "20,000,000"), ("neg_mean_absolute_error", 20, "20,000")],
)
def test_a_vast_lookahead_is_refused(scoring, n_members, limit):
    with pytest.raises(ValueError, match=f"lookahead=6 .* limit for this metric is {limit}\\."):
        hill_climb(*make_predictions("regression", 20, n_members), scoring=scoring, lookahead=6)


@pytest.mark.parametrize(
    "options",
    [
        {"max_size": 10**6},
        {"n_bags": 10**6, "patience": 0},
        {"max_size": 5000, "n_bags": 5000},
        {"patience": 10**6, "max_size": 10**9},
    ],
)
def test_a_vast_climb_is_refused(options):
    with pytest.raises(ValueError, match=rf"{next(iter(options))}=.* the limit is 100,000\."):
        hill_climb(*make_predictions("regression"), **options)


def test_patience_ends_a_walk_of_any_max_size():
    P, y = make_predictions("regression")
    result = hill_climb(P, y, max_size=10**9, patience=0, lookahead=1)
    assert result.counts.tolist() == naive_climb(P, y, rmse).tolist()


def test_verbose_logs_each_move(capsys):
    P, y = make_predictions("regression")
    hill_climb(P, y)
    assert capsys.readouterr() == ("", "")
    result = hill_climb(P, y, lookahead=1, max_size=12, verbose=2)
    assert len(capsys.readouterr().out.splitlines()) == len(result.history) == 12
