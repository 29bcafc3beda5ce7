"""Columns of classes and outputs, matched by label. The oracle is the climb on a plain array."""

import pickle

import numpy as np
import pytest

from skclimb import hill_climb
from tests.climb.reference import make_predictions

pytestmark = pytest.mark.filterwarnings("error")

C, c = make_predictions("classes", 600, 2)
B, b = make_predictions("binary", 600, 2)
BOTH = np.stack([1 - B, B], axis=2)
OUTPUTS, TARGETS = make_predictions("outputs", 600, 2)
LEVELS = ["high", "low", "very high"]


def columns_of(values, names, order=None):
    return {names[at]: values[:, at] for at in order or range(len(names))}


def wide_of(values, pattern, labels):
    return {
        pattern.format(member, label): values[:, index, at]
        for at, label in reversed(list(enumerate(labels)))
        for index, member in enumerate(["xgb", "lgbm2"])
    }


def assert_same(result, new, values, target):
    expected = hill_climb(values, target)
    assert expected.counts.all()
    assert result.counts.tolist() == expected.counts.tolist()
    assert result.score == pytest.approx(expected.score)
    stored = pickle.dumps(result)
    assert b"skclimb._" not in stored
    for predictions in (new, values):
        blend = pickle.loads(stored).predict(predictions)
        np.testing.assert_allclose(blend, np.einsum("rmk,m->rk", values, expected.weights))


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (LEVELS, LEVELS),
        (LEVELS, ["prob_high", "prob_low", "prob_very_high"]),
        (LEVELS, ["P(High)", "P(Low)", "P(Very High)"]),
        (LEVELS, ["p0", "p1", "p2"]),
        ([b"a", b"b", b"c"], ["a_proba", "b_proba", "c_proba"]),
        ([-1, 0, 1], ["p_-1", "p_0", "p_1"]),
        ([1.0, 2.0, 10.0], ["class1", "class2", "class10"]),
        ([1, 2, 3], ["0", "1", "2"]),
        (["no", "yes"], ["prob_no", "prob_yes"]),
        ([False, True], ["false", "true"]),
    ],
)
def test_class_columns_in_any_order(labels, names, frame):
    values, codes = (C, c) if len(labels) == 3 else (BOTH, b)
    order = np.roll(range(len(labels)), 1).tolist()

    def members(*orders):
        return {m: frame(columns_of(values[:, j], names, orders[j])) for j, m in enumerate("ab")}

    result = hill_climb(members(order, None), np.array(labels)[codes])
    assert_same(result, members(None, order), values, codes)
    unnamed = hill_climb(values, np.array(labels)[codes])
    assert_same(unnamed, members(order, order), values, codes)


@pytest.mark.parametrize(
    ("pattern", "parts", "labels"),
    [
        ("{}_{}", range(3), range(3)),
        ("{}_{}", range(3), LEVELS),
        ("{}-{}", range(1, 4), range(1, 4)),
        ("{}_{}", LEVELS, LEVELS),
        ("{1}_{0}", LEVELS, LEVELS),
        ("{1}_{0}", range(3), range(3)),
        ("{}_{}", range(2), range(2)),
        ("{}.{}", ["no", "yes"], ["no", "yes"]),
    ],
)
def test_one_wide_table(pattern, parts, labels, table):
    values, codes = (C, c) if len(labels) == 3 else (BOTH, b)
    wide = wide_of(values, pattern, parts)
    result = hill_climb(table(wide), np.array(labels)[codes])
    assert result.names == ["xgb", "lgbm2"]
    assert_same(result, table({"id": codes} | dict(reversed(wide.items()))), values, codes)
    with pytest.raises(ValueError, match=r"lack the selected member\(s\) \['lgbm2'\].* columns"):
        result.predict(table(dict(list(wide.items())[:-1])))


def test_members_side_by_side():
    flat = C.reshape(600, 6)
    assert_same(hill_climb(flat, c + 1), flat, C, c)
    pd = pytest.importorskip("pandas")
    assert_same(hill_climb(pd.DataFrame(flat), c + 1), pd.DataFrame(flat), C, c)
    levels = pd.concat(
        {m: pd.DataFrame(C[:, j], columns=LEVELS) for j, m in enumerate("ab")}, axis=1
    )
    result = hill_climb(levels, np.array(LEVELS)[c])
    assert result.names == ["a", "b"]
    assert_same(result, levels.iloc[:, ::-1], C, c)


def test_outputs_by_name(frame):
    names = ["width", "height", "depth"]
    target = frame(columns_of(TARGETS, names))
    wide = frame(wide_of(OUTPUTS, "{}_{}", names))
    assert_same(hill_climb(wide, target), wide, OUTPUTS, TARGETS)
    members, turned = (
        {m: frame(columns_of(OUTPUTS[:, j], names, order)) for j, m in enumerate("ab")}
        for order in ([0, 1, 2], [2, 0, 1])
    )
    assert_same(hill_climb(turned, target), members, OUTPUTS, TARGETS)
    assert_same(hill_climb(members, TARGETS), turned, OUTPUTS, TARGETS)
    with pytest.raises(ValueError, match="'b' has the columns"):
        hill_climb(members | {"b": turned["b"]}, TARGETS)


def test_numbered_seeds_stay_members():
    seeds, labels = make_predictions("binary", 600, 6)
    names = [f"{member}_{seed}" for member in "ab" for seed in range(3)]
    for target in (labels, labels + c // 2 * labels):  # two classes, and counts from 0 to 2
        assert hill_climb(columns_of(seeds, names), target).names == names


WIDE = wide_of(C, "{}_{}", range(3))


@pytest.mark.parametrize(
    ("wide", "options", "message"),
    [
        (WIDE | {"kfold": np.arange(600) % 5}, {}, r"\['kfold'\] belong to no such set"),
        (WIDE | {"nn_0": C[:, 0, 0]}, {}, r"\['nn_0'\] belong to no such set"),
        (WIDE | columns_of(np.eye(3)[c], ["y_0", "y_1", "y_2"]), {}, "'y_.' .* is the target"),
        (WIDE, {"scoring": "r2"}, "sum to 1, but scoring is a regression metric"),
        ({name: values**2 for name, values in WIDE.items()}, {}, "'xgb' .* do not sum to 1"),
        (wide_of(C, "{}_{}", LEVELS), {}, "names do not say which is which"),
    ],
)
def test_a_wide_table_that_cannot_be_read_says_why(wide, options, message):
    with pytest.raises(ValueError, match=message):
        hill_climb(wide, c, **options)


def test_columns_that_cannot_be_matched_say_why(frame):
    member = frame(columns_of(C[:, 0], ["p_low", "p_high", "p_top"]))
    with pytest.raises(ValueError, match=r"'a' has the columns .* only some name a label"):
        hill_climb({"a": member}, np.array(LEVELS)[c])


def test_default_column_numbers_are_not_taken_for_text_labels():
    pd = pytest.importorskip("pandas")
    member = pd.DataFrame(np.random.default_rng(0).dirichlet(np.ones(11), 600))
    with pytest.raises(ValueError, match="positions or labels"):
        hill_climb({"a": member}, (np.arange(600) % 11).astype(str))


def test_unlabelled_columns_in_another_order_warn():
    with pytest.warns(UserWarning, match=r"far better as \['low', 'mid', 'high'\]"):
        hill_climb(C, np.array(["low", "mid", "high"])[c])
