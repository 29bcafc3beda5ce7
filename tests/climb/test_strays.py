"""Columns that are no predictions are refused by their values, and honest ones are not."""

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.model_selection import KFold, StratifiedKFold

from skclimb import hill_climb
from skclimb._climb.run import score_predictions
from skclimb._climb.target import read_target
from tests.climb.reference import make_predictions, rmse

pytestmark = pytest.mark.filterwarnings("error")

N = 3000
rng = np.random.default_rng(1)
P, y = make_predictions("regression", N, 2)
B, b = make_predictions("binary", N, 2)
C, c = make_predictions("classes", N, 2)
WORDS, ROWS, SHUFFLED = np.array(["no", "yes"])[b], np.arange(N), rng.permutation(N)
BY_CLASS, BY_VALUE = np.argsort(b, kind="stable"), np.argsort(y)
COUNTS, GRADES = rng.poisson(y / 3), np.digitize(y, np.quantile(y, [0.2, 0.4, 0.6, 0.8]))
RARE = (ROWS % 150 == 7).astype(int)
RANKS = rankdata(B, axis=0)
AUC = {"scoring": "roc_auc"}


def with_column(members, values):
    return {"first": members[:, 0], "odd": values, "last": members[:, 1]}


def fold_numbers(splitter, labels):
    numbers = np.empty(N, dtype=int)
    for number, (_, test) in enumerate(splitter.split(labels, labels)):
        numbers[test] = number
    return numbers


TARGETS = {
    "copy": (P, y, y, {}),
    "float32": (P, y.astype(np.float32), y, {}),
    "rounded": (P, y.round(1), y, {}),
    "rounded to integers": (P, y.round(), y, {}),
    "y is the rounded one": (P, y, y.round(1), {}),
    "log": (P, np.log(y), y, {}),
    "quantile bins": (P, GRADES, y, {}),
    "bins that split ties": (P, rankdata(y // 0.25, "ordinal") // 301, y // 0.25, {}),
    "with holes": (P, np.where(ROWS % 7, y, np.nan), y, {}),
    "few rows": (P[:8], y[:8], y[:8], {}),
    "counts": (P / 3, COUNTS, COUNTS, {}),
    "other where weightless": (P, np.where(b, y, 0), y, {"sample_weight": b}),
    "0 and 1": (B, b, WORDS, {}),
    "1 and 2": (B, b + 1, WORDS.astype(object), AUC),
    "booleans": (B, b > 0, b, {}),
    "reversed": (B, 1 - b, WORDS, {}),
    "rare": (B, RARE, RARE, AUC),
    "codes in another order": (P, np.array([2, 0, 1])[c], c, {}),
}


@pytest.mark.parametrize("case", TARGETS)
def test_the_target_is_refused(case, table):
    members, values, target, options = TARGETS[case]
    with pytest.raises(ValueError, match=r"Column 'odd' .* is the target.*Drop it"):
        hill_climb(table(with_column(members, values)), target, **options)


NUMBERINGS = {
    "row numbers": (P, ROWS, y, {}),
    "on the scale of y": (P * 300, ROWS, y * 300, {}),
    "rows sorted by class": (B[BY_CLASS], ROWS, b[BY_CLASS], AUC),
    "shuffled after sorting by class": (B, BY_CLASS.argsort(), b, AUC),
    "shuffled floats with gaps": (B, 1e6 + 7.0 * SHUFFLED, b, AUC),
    "among ranks": (RANKS, SHUFFLED + 1, b, AUC),
    "ids that drift with y": (P, rankdata(y + rng.normal(0, 4, N)), y, {}),
    "ids of groups": (P, 1000 + SHUFFLED // 9, y, {}),
    "folds in turn": (P[:30], ROWS[:30] % 5, y[:30], {}),
    "folds from 1": (P, SHUFFLED % 10 + 1, y, {}),
    "folds drawn one by one": (P / 3, rng.integers(5, size=N), COUNTS, {}),
    "folds with -1": (B, np.where(ROWS < 90, -1, SHUFFLED % 5), WORDS, {}),
    "two folds": (B, SHUFFLED % 2, b, {}),
    "stratified": (B, fold_numbers(StratifiedKFold(5), b), b, AUC),
    "stratified as the members drift": (
        B + ROWS[:, None] / N,
        fold_numbers(StratifiedKFold(5), b),
        b,
        AUC,
    ),
    "blocks on sorted rows": (B[BY_CLASS], fold_numbers(KFold(5), b), b[BY_CLASS], AUC),
}


@pytest.mark.parametrize("case", NUMBERINGS)
def test_a_numbering_is_refused(case, table):
    members, values, target, options = NUMBERINGS[case]
    kind = "fold numbers" if "fold" in case or values.max() < 10 else "row numbers or ids"
    with pytest.raises(ValueError, match=rf"Column 'odd' .* looks like {kind}.*Drop it"):
        hill_climb(table(with_column(members, values)), target, **options)


HONEST = {
    "hard labels": (B, B[:, 0] > 0.5, b, {}),
    "hard labels in exact halves": (B, RANKS[:, 0] > N / 2, WORDS, {"scoring": "accuracy"}),
    "hard labels on sorted rows": (B[BY_CLASS], B[BY_CLASS, 0].round(), b[BY_CLASS], AUC),
    "hard labels of a rare class": (B, RARE * (ROWS > 500), RARE, {"scoring": "accuracy"}),
    "a coin": (B, rng.random(N) < 0.45, b, {}),
    "signs": (B, np.sign(B[:, 0] - 0.5), b, AUC),
    "counts": (P / 3, (P[:, 0] / 3).round(), COUNTS, {}),
    "grades": (P - 3, (rankdata(P[:, 0]) - 1) * 5 // N, GRADES, {}),
    "prices": (P * 1e7, (P[:, 0] * 1e7).astype(np.float32), y * 1e7, {}),
    "on rows sorted by y": (P[BY_VALUE], P[BY_VALUE, 0].round(), y[BY_VALUE], {}),
    "vote fractions": (B, rng.binomial(5, B[:, 0]) / 5, b, {}),
    "votes": (B, rng.binomial(4, B[:, 0]), b, AUC),
    "ranks": (B, RANKS[:, 0], b, AUC),
    "weak ranks": (RANKS, rankdata(B[:, 0] + rng.normal(0, 2, N)), b, AUC),
    "constant": (B, np.ones(N), b, {}),
    "each fold's median": (P, 5 + ROWS // 1000 % 2, y, {}),
    "perfect on a few rows": (B[:12], b[:12], b[:12], {}),
    "weightless rows": (B, B[:, 0].round(), b, {"sample_weight": ROWS % 3}),
}


@pytest.mark.parametrize("case", HONEST)
def test_an_honest_member_passes(case):
    members, values, target, options = HONEST[case]
    result = hill_climb(with_column(members, values), target, max_size=1, **options)
    read = read_target(target, result.classes, options.get("sample_weight"))
    alone = score_predictions(values, read, result.scoring)
    assert result.member_scores[1] == pytest.approx(alone)


def test_perfect_order_of_classes_and_made_up_tables_pass():
    assert hill_climb((B + 2 * b[:, None]) / 3, b, **AUC).score == 1
    assert hill_climb({"low": ROWS - 1000, "high": ROWS + 2000}, ROWS).counts.tolist() == [2, 1]


def test_arrays_and_rows_never_held_out():
    holed = np.where(ROWS[:, None] < 2000, np.nan, P)
    assert hill_climb(holed.round(), y).score < 0
    for values, fault in [(y, "is the target"), (ROWS, "looks like row numbers")]:
        with pytest.raises(ValueError, match=f"'member_2' of predictions {fault}"):
            hill_climb(np.column_stack([holed, values]), y)


def test_a_name_settles_what_the_values_leave_open():
    drifting = rankdata(B[:, 0] + rng.normal(0, 1, N))
    with pytest.raises(ValueError, match=r"'customer_id' .* row numbers or ids"):
        hill_climb({"a": B[:, 0], "customer_id": drifting}, b, **AUC)


def test_columns_inside_members(frame):
    one_hot = np.eye(3)[c]
    with pytest.raises(ValueError, match=r"member 'truth' .* is the target"):
        hill_climb({"a": C[:, 0], "truth": one_hot}, c)
    with pytest.raises(ValueError, match=r"'id' of member 'a' looks like row numbers"):
        hill_climb({"a": frame({"id": ROWS, "price": P[:, 0]})}, y)
    outputs, targets = make_predictions("outputs", N, 2)
    outputs[:, 1, 2] = targets[:, 2]
    with pytest.raises(ValueError, match="Column 2 of member 'member_1' is the target"):
        hill_climb(outputs, targets)


def test_a_member_may_be_sure_of_one_class():
    guesses = np.where(c == 0, 0, 1 + C[:, 0, 1:].argmax(axis=1))
    result = hill_climb({"tree": np.eye(3)[guesses]}, c, scoring="accuracy")
    assert result.score == pytest.approx(np.mean(guesses == c))


@pytest.mark.parametrize(
    ("members", "truth", "target", "scoring"),
    [
        (P, y, y, None),
        (P, y, y, "r2"),
        (B, b, WORDS, None),
        (B, b, b, "roc_auc"),
        (C, np.eye(3)[c], c, None),
    ],
)
def test_an_in_sample_member_warns(members, truth, target, scoring):
    memorised = 0.63 * truth + 0.37 * members[:, 0]  # as a forest does on its own rows
    with pytest.warns(UserWarning, match="'odd' may be in-sample.*out-of-fold"):
        hill_climb(with_column(members, memorised), target, scoring=scoring, max_size=2)


def test_beating_baselines_or_badly_scaled_members_does_not_warn():
    for rest in (np.full(N, y.mean()), np.log(P[:, 1])):
        result = hill_climb({"a": y + rng.normal(0, 0.9, N), "rest": rest}, y, max_size=1)
        assert result.member_scores[1] == pytest.approx(-rmse(y, rest))


def drifting(n_rows=3000):
    """Shuffled ids, a target that grows likelier with them, and two honest members."""
    generator = np.random.default_rng(1)
    ids, signal = generator.permutation(9 * n_rows)[:n_rows], generator.normal(size=n_rows)
    logits = signal + 3 * ids / ids.max() - 2
    target = (logits + generator.logistic(size=n_rows) > 0).astype(int)
    honest = 1 / (1 + np.exp(-signal - generator.normal(size=(2, n_rows)) / 2))
    return ids, target, dict(zip("ab", honest, strict=True))


def test_an_id_that_drifts_with_y_is_refused_under_a_ranking_metric_but_ranks_pass():
    ids, target, honest = drifting()
    for stray in (ids, ids * 5 // (ids.max() + 1)):
        with pytest.raises(ValueError, match=r"'odd'.*another scale"):
            hill_climb(honest | {"odd": stray}, target, scoring="roc_auc")
    ranks = (honest["a"] + honest["b"]).argsort().argsort()
    result = hill_climb(honest | {"odd": ranks}, target, scoring="roc_auc", blend_space="rank")
    assert result.member_scores.argmax() == 2


@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss"])
def test_two_in_sample_members_of_four_warn(scoring):
    _, target, honest = drifting()
    memorised = {f"forest {name}": 0.8 * target + 0.2 * each for name, each in honest.items()}
    with pytest.warns(UserWarning, match="'forest .', 'forest .' may be in-sample"):
        hill_climb(honest | memorised, target, scoring=scoring)


def test_a_timestamp_on_sorted_rows_warns():
    _, target, honest = drifting()
    order = np.argsort(target, kind="stable")
    members = {name: each[order] for name, each in honest.items()}
    members["time"] = 1.7e9 + np.random.default_rng(0).exponential(size=len(order)).cumsum()
    with pytest.warns(UserWarning, match="'time' may be in-sample"):
        hill_climb(members, target[order], scoring="roc_auc")


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
@pytest.mark.parametrize("seed", range(5))
def test_a_ranking_of_other_rows_warns(scoring, seed):
    _, target, honest = drifting()
    with pytest.warns(UserWarning, match="no better than a constant"):
        hill_climb(honest, np.random.default_rng(seed).permutation(target), scoring=scoring)
