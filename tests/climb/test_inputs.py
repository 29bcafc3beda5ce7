import tracemalloc

import numpy as np
import pytest
from scipy.special import logit
from sklearn.metrics import f1_score, log_loss, make_scorer, mean_absolute_error, roc_auc_score

from skclimb import hill_climb
from skclimb._climb.options import ClimbOptions
from skclimb._climb.run import check_climb, score_predictions
from skclimb._climb.target import read_target
from tests.climb.reference import mae, make_predictions

P, y = make_predictions("regression", n_members=4)
NAMES = list("abcd")
COUNTS = hill_climb(P, y).counts.tolist()
MAE = "neg_mean_absolute_error"


def test_arrays_lists_mappings_and_memory_maps(tmp_path):
    np.save(tmp_path / "oof.npy", P)
    mapped = np.load(tmp_path / "oof.npy", mmap_mode="r")
    columns = {name: P[:, [j]] for j, name in enumerate(NAMES)}
    for predictions in (np.asfortranarray(P), P.tolist(), P[..., None], mapped, columns):
        assert hill_climb(predictions, y[:, None]).counts.tolist() == COUNTS
    assert hill_climb(mapped, list(y), scoring=MAE).score == hill_climb(P, y, scoring=MAE).score


def test_pandas():
    pd = pytest.importorskip("pandas")
    index = np.random.default_rng(0).permutation(len(y))
    frame, target = pd.DataFrame(P, index=index), pd.Series(y, index=index)
    for predictions in (frame, frame.astype("Float64"), frame.astype(object)):
        result = hill_climb(predictions, target.astype("Float64"))
        assert (result.names, result.counts.tolist()) == ([0, 1, 2, 3], COUNTS)
    np.testing.assert_allclose(result.predict(frame.rename(columns=str)), P @ result.weights)
    with pytest.raises(ValueError, match=r"different order.*\.loc.*to_numpy"):
        hill_climb(frame, target.sort_index())
    with pytest.raises(ValueError, match="different order"):
        hill_climb({"a": frame[0], "b": frame[1].sort_index()}, y)
    with pytest.raises(ValueError, match="and cv have the same index labels"):
        hill_climb(frame, target, cv=pd.Series(np.arange(len(y)) % 3))
    with pytest.raises(ValueError, match="Several columns are named 0"):
        hill_climb(frame[[0, 0]], y)
    holed = frame.astype("Float64")
    holed.iloc[3, 2] = pd.NA
    with pytest.raises(ValueError, match="Member 2 has NaN or infinity in 1 of 300"):
        hill_climb(holed, y)


@pytest.mark.parametrize("module", ["pandas", "polars"])
def test_frames(module):
    frames = pytest.importorskip(module)
    columns = dict(zip(NAMES, P.T, strict=True))
    result = hill_climb(frames.DataFrame(columns), y)
    assert (result.names, result.counts.tolist()) == (NAMES, COUNTS)
    with_id = frames.DataFrame({"id": [f"row {i}" for i in range(len(y))]} | columns)
    np.testing.assert_allclose(result.predict(with_id[["d", "id", *"cba"]]), P @ result.weights)
    with pytest.raises(ValueError, match=r"'id' is not an array of numbers.*text"):
        hill_climb(with_id, y)
    leaky = frames.DataFrame(columns | {"price": y})
    with pytest.raises(ValueError, match="'price' of predictions is the target itself"):
        hill_climb(leaky, leaky["price"])
    with pytest.raises(ValueError, match="'price' of predictions is the target itself"):
        hill_climb(leaky, frames.DataFrame({"price": y.astype(np.float32)}))


@pytest.mark.parametrize("task", ["binary", "classes"])
def test_labels_choose_log_loss(task):
    probabilities, codes = make_predictions(task)
    expected = hill_climb(probabilities, codes, scoring="neg_log_loss")
    words = np.array(["ant", "bee", "cat"])[codes]
    for target in (words, words.astype(object), codes > 0 if task == "binary" else codes):
        result = hill_climb(probabilities, target)
        assert (result.scoring, result.score) == ("neg_log_loss", expected.score)
        assert result.classes.tolist() == sorted(set(target.tolist()))


def test_numbered_classes_may_be_absent_or_held_as_objects():
    probabilities, codes = make_predictions("classes")
    probabilities, codes = probabilities[codes != 1], codes[codes != 1]
    result = hill_climb(probabilities, codes.astype(object))
    assert result.classes.tolist() == [0, 1, 2]
    expected = log_loss(codes, result.predict(probabilities), labels=[0, 1, 2])
    assert result.score == pytest.approx(-expected)


def test_labels_held_as_objects_are_stratified():
    for folds in ({"cv": 3}, {"groups": np.arange(300) // 4}):
        expected = hill_climb(B, b > 0, max_size=5, **folds).heldout_score
        assert hill_climb(B, (b > 0).astype(object), max_size=5, **folds).heldout_score == expected


def own_f1(estimator, X, y):
    return f1_score(y, estimator.predict(X), average="macro")


@pytest.mark.parametrize("dtype", ["S", object])
@pytest.mark.parametrize("task", ["binary", "classes"])
@pytest.mark.parametrize(
    "scoring",
    [
        None,
        "f1_macro",
        "roc_auc_ovo",
        own_f1,
        make_scorer(lambda y, labels: f1_score(y, labels, average="macro")),
    ],
)
def test_bytes_labels_score_as_text_does(scoring, task, dtype):
    probabilities, codes = make_predictions(task, n_members=2)
    words = np.array(["ant", "bée", "cat"])[codes]
    raw = np.char.encode(words).astype(dtype)
    result, expected = (
        hill_climb(probabilities, labels, scoring=scoring, max_size=3, cv=2, tune_decision=False)
        for labels in (raw, words)
    )
    assert (result.score, result.heldout_score) == (expected.score, expected.heldout_score)
    assert result.classes.tolist() == sorted(set(raw.tolist()))
    alone = score_predictions(probabilities[:, 0], read_target(raw, np.unique(raw), None), scoring)
    assert alone == pytest.approx(expected.member_scores[0])


def test_a_scorer_may_name_a_bytes_label():
    def recall(y, labels):
        return np.mean(labels[y == b"no"] == b"no")

    for scoring, expected in [
        (make_scorer(f1_score, pos_label=b"no"), f1_score(b == 0, B[:, 0] < 0.5)),
        (make_scorer(recall), np.mean(B[b == 0, 0] < 0.5)),
    ]:
        result = hill_climb(
            B[:, 0], np.array([b"no", b"yes"])[b], scoring=scoring, tune_decision=False
        )
        assert result.score == pytest.approx(expected)


def test_zero_and_one_are_numbers_unless_the_scoring_says_otherwise():
    assert hill_climb(*make_predictions("binary")).scoring == "neg_root_mean_squared_error"
    assert (
        hill_climb(*make_predictions("binary"), scoring=make_scorer(mae), max_size=2).classes
        is None
    )


def test_own_scorers_on_zero_and_one_get_what_they_can_read():
    def auc(estimator, X, y):
        return roc_auc_score(y, estimator.predict_proba(X)[:, 1])

    def hits(estimator, X, y):
        return np.mean(estimator.predict(X) == y)

    def weighted(y, blend, sample_weight):
        return -np.average(abs(y - blend), weights=sample_weight)

    for scoring, known, target, weights in [
        (auc, "roc_auc", b, None),
        (hits, "accuracy", b, None),
        (make_scorer(lambda y, labels: np.mean(y == labels)), "accuracy", b.astype(object), None),
        (make_scorer(weighted), MAE, b, y),
    ]:
        own, expected = (
            hill_climb(B, target, scoring=each, sample_weight=weights, max_size=1)
            for each in (scoring, known)
        )
        np.testing.assert_allclose(own.member_scores, expected.member_scores)


@pytest.mark.filterwarnings("error")
def test_probabilities_of_the_lesser_label_warn():
    words = np.array(["stay", "churn"])[b]
    with pytest.warns(UserWarning, match="pass y == 'churn'"):
        hill_climb(B, words)
    assert hill_climb(B, words == "churn").score > -np.log(2)


@pytest.mark.filterwarnings("error")
def test_a_loss_taken_as_a_score_warns():
    with pytest.warns(UserWarning, match="greater_is_better=False"):
        hill_climb(P, y, scoring=make_scorer(mean_absolute_error), max_size=1)
    scoring = make_scorer(mean_absolute_error, greater_is_better=False)
    assert hill_climb(P, y, scoring=scoring).scoring == MAE


def test_binary_members_may_hold_both_columns():
    probabilities, codes = make_predictions("binary")
    both = np.stack([1 - probabilities, probabilities], axis=2)
    result = hill_climb(both, codes)
    assert result.score == hill_climb(probabilities, codes > 0).score
    assert -log_loss(codes, result.predict(both)) == pytest.approx(result.score)
    assert result.predict(both).shape == (len(codes), 2)


@pytest.mark.parametrize("scoring", [None, MAE])
def test_rows_never_held_out_or_without_weight_are_left_out(scoring):
    expected = hill_climb(P[50:], y[50:], scoring=scoring)
    holed = P.copy()
    holed[:50] = np.nan
    result = hill_climb(holed, y, scoring=scoring)
    assert result.score == pytest.approx(expected.score)
    assert np.isnan(result.predict(holed)).tolist() == [True] * 50 + [False] * 250
    weighted = hill_climb(P, y, scoring=scoring, sample_weight=np.arange(300) >= 50)
    assert weighted.counts.tolist() == expected.counts.tolist()


@pytest.mark.parametrize("scoring", [None, MAE, "neg_mean_squared_log_error"])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("member", [0, 2])
def test_a_member_that_is_not_finite_is_named(member, value, scoring):
    bad = P.copy()
    bad[[7, 9], member] = value
    with pytest.raises(ValueError, match=rf"'member_{member}' has .* 2 of 300 rows \(first: row 7"):
        hill_climb(bad, y, scoring=scoring)


B, b = make_predictions("binary")
C, c = make_predictions("classes")


@pytest.mark.parametrize(
    ("predictions", "target", "options", "message"),
    [
        (P.T, y, {}, "transposed"),
        (list(C.swapaxes(0, 1)), c, {}, "transposed"),
        (P[1:], y, {}, "299 rows but y has 300"),
        ({"a": y, "b": y[1:]}, y, {}, "'b' has shape"),
        ({}, y, {}, "no members"),
        (P * np.nan, y, {}, "nothing to score"),
        (P * 1e200, y, {}, "overflow"),
        (P, np.where(y > 9, np.nan, y), {}, "y contains NaN"),
        (B, [None, *"ab" * 149, "a"], {}, "y contains .* a missing value"),
        (P, np.column_stack([y, y]), {}, "2 output"),
        (logit(B), b, {"scoring": "neg_log_loss"}, "logits"),
        (C / 2, c, {}, "do not sum to 1"),
        (np.full((300, 2, 100), 0.014), np.arange(300) % 100, {}, "do not sum to 1"),
        (B, b + 1, {}, "only 1 and 2.*Pass scoring"),
        (B, 2 * b - 1, {}, "only -1 and 1.*Pass scoring"),
        (B, c, {"scoring": "accuracy"}, "3 classes"),
        (B, y, {"scoring": "roc_auc"}, "continuous"),
        (B, b * 0, {"scoring": "roc_auc"}, "one class"),
        (B, b, {"scoring": "roc_auc", "sample_weight": b}, "two classes"),
        (C, c, {"scoring": "roc_auc"}, "roc_auc_ovr"),
        (C, c, {"scoring": "f1"}, "does not suit this target"),
        (P, np.array([np.inf, *y[1:]], dtype=object), {}, "infinity"),
        (B, b.astype(str), {"scoring": "r2"}, "needs a numeric y"),
        (P, y, {"scoring": mean_absolute_error}, r"make_scorer\(mean_absolute_error"),
        (P, y, {"scoring": mae}, r"make_scorer\(mae"),
        (P, y, {"scoring": "rmse"}, "Did you mean 'neg_root_mean_squared_error'"),
        (P, y, {"scoring": ["r2"]}, "one scorer"),
        (P, -y, {"scoring": "neg_mean_squared_log_error"}, "y > -1"),
        (P, -y, {"scoring": "neg_mean_poisson_deviance"}, "y >= 0"),
        (P, y, {"scoring": make_scorer(mae), "sample_weight": y}, "does not take it"),
        (P, y, {"sample_weight": -y}, "non-negative"),
        (P, y, {"sample_weight": y[1:]}, "one weight a row"),
        (P, y, {"blend_space": "logit"}, "class probabilities"),
        (P, -y, {"blend_space": "log1p"}, "y >= 0"),
        (B, b > 0, {"blend_space": "rank"}, "ranking metric"),
    ],
)
def test_bad_input(predictions, target, options, message):
    with pytest.raises(ValueError, match=message):
        hill_climb(predictions, target, **options)


@pytest.mark.parametrize(
    "option",
    [
        {"max_size": 0},
        {"max_size": 2.5},
        {"lookahead": 0},
        {"patience": -1},
        {"tol": -1},
        {"max_members": 0},
        {"allow_negative": "no"},
        {"n_bags": None},
        {"blend_space": "log"},
        {"clip": (2, 1)},
        {"clip": 3},
    ],
)
def test_bad_options_are_known_before_training(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        check_climb(ClimbOptions(**option), None, read_target(y, None), 3)


@pytest.mark.parametrize(("scoring", "classes"), [("r2", [0, 1]), ("accuracy", None)])
def test_a_metric_for_the_other_task_is_known_before_training(scoring, classes):
    with pytest.raises(ValueError, match="does not suit this task"):
        check_climb(ClimbOptions(), scoring, read_target(b, classes), 3)


@pytest.mark.parametrize(("scoring", "share"), [(None, 0.25), (MAE, 1.5)])
def test_extra_memory(scoring, share):
    predictions = np.random.default_rng(0).random((100_000, 60), dtype=np.float32)
    target = predictions[:, :9].mean(axis=1)
    predictions.flags.writeable = target.flags.writeable = False
    tracemalloc.start()
    hill_climb(predictions, target, scoring=scoring, max_size=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < share * predictions.nbytes
