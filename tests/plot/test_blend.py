import sys
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from skclimb import HillClimbClassifier, HillClimbRegressor, hill_climb
from skclimb.plot import ClimbDisplay, ErrorCorrelationDisplay, WeightsDisplay
from tests.plot.reading import ODD_NAME, markers, rendered_text
from tests.support import regression


def make_predictions(n_members, n_rows=300):
    rng = np.random.default_rng(0)
    y = rng.uniform(5, 15, n_rows)
    errors = rng.normal(size=(n_rows, n_members)) + rng.normal(size=(n_rows, 1))
    return y[:, None] + errors * rng.uniform(0.5, 1, n_members), y


def against_best(result, errors):
    return np.corrcoef(errors)[result.member_scores.argmax()]


def test_the_path_follows_the_history():
    result = hill_climb(*make_predictions(3), cv=3)
    display = ClimbDisplay.from_estimator(result)
    [line] = display.lines_
    assert line.get_ydata().tolist() == [move["score"] for move in result.history]
    [[(move, score)]] = markers(display.ax_).values()
    assert result.history[int(move)]["kept"] and score == result.score
    assert f"blend, held out: {result.heldout_score:.6g}" in rendered_text(display)


def test_each_bag_has_a_path():
    result = hill_climb(*make_predictions(8), n_bags=3, random_state=0)
    display = ClimbDisplay.from_estimator(result)
    for bag, line in zip(range(3), display.lines_, strict=True):
        assert list(line.get_ydata()) == [m["score"] for m in result.history if m["bag"] == bag]
    assert f"blend of the bags: {result.score:.6g}" in rendered_text(display)


def test_bars_are_the_weights_heaviest_on_top():
    result = hill_climb(*make_predictions(8), allow_negative=True)
    assert result.weights.min() < 0
    display = WeightsDisplay.from_estimator(result)
    names = [label.get_text() for label in display.ax_.get_yticklabels()]
    widths = [bar.get_width() for bar in display.bars_]
    assert dict(zip(names, widths, strict=True)) == dict(
        zip(result.names, result.weights, strict=True)
    )
    assert sorted(widths, key=abs, reverse=True) == widths and display.ax_.yaxis_inverted()


def test_many_members_stay_readable():
    P, y = make_predictions(200)
    result = hill_climb(P, y)
    bars = WeightsDisplay.from_estimator(result, max_bars=5).bars_
    assert len(bars) == 5 and sum(bar.get_width() for bar in bars) == pytest.approx(1)
    display = ErrorCorrelationDisplay.from_estimator(result, y, predictions=P)
    assert sum(map(len, markers(display.ax_).values())) == 200
    display.figure_.canvas.draw()
    boxes = [text.get_window_extent() for text in display.ax_.texts if text.get_text()]
    assert len(boxes) > 2 and not any(a.overlaps(b) for a, b in combinations(boxes, 2))


@pytest.mark.parametrize("n_members", [1, 3])
def test_names_stay_text_on_the_axes_given(n_members, plt):
    P, y = make_predictions(n_members)
    P[:, 0] = (P[:, 0] + 3 * y) / 4
    members = dict(zip([ODD_NAME, 7, "long" * 40], P.T, strict=False))
    result = hill_climb(members, y)
    for draw in (
        lambda ax: ClimbDisplay.from_estimator(result, ax),
        lambda ax: WeightsDisplay.from_estimator(result, ax),
        lambda ax: ErrorCorrelationDisplay.from_estimator(result, y, ax, predictions=members),
    ):
        figure, ax = plt.subplots()
        display = draw(ax)
        assert (display.ax_, display.figure_) == (ax, figure)
        texts = rendered_text(display)
        assert ODD_NAME in texts and "long" * 40 not in texts


def test_correlations_leave_out_rows_never_held_out():
    X, y = regression()
    blend = HillClimbRegressor([Ridge(), KNeighborsRegressor()], cv=TimeSeriesSplit(3)).fit(X, y)
    errors = (blend.oof_predictions_.T - y)[:, 50:]
    display = ErrorCorrelationDisplay.from_estimator(blend, y)
    assert_allclose(display.correlations, against_best(blend.result_, errors))
    drawn = np.concatenate(list(markers(display.ax_).values()))
    assert set(map(tuple, drawn)) == set(
        zip(display.correlations, blend.member_scores_, strict=True)
    )


@pytest.mark.parametrize("labels", [["a", "b", "c"], ["a", "b", "a"]])
def test_correlations_of_probabilities(labels):
    X, codes = load_iris(return_X_y=True)
    y = np.array(labels)[codes]
    blend = HillClimbClassifier([GaussianNB(), KNeighborsClassifier()]).fit(X, y)
    truth = y == "b" if len(blend.classes_) == 2 else np.eye(3)[codes]
    errors = [member - truth for member in blend.oof_predictions_.swapaxes(0, 1)]
    errors = [(each - each.mean(axis=0)).ravel() for each in errors]
    correlations = ErrorCorrelationDisplay.from_estimator(blend, y).correlations
    assert_allclose(correlations, against_best(blend.result_, errors))


def test_correlations_follow_names_weights_and_a_log_metric():
    P, y = make_predictions(3)
    weights = np.arange(len(y)) % 3
    members = dict(zip("abc", P.T, strict=True))
    result = hill_climb(members, y, scoring="neg_root_mean_squared_log_error")
    display = ErrorCorrelationDisplay.from_estimator(
        result, y, predictions=dict(reversed(members.items())), sample_weight=weights
    )
    errors = np.repeat(np.log1p(P.T) - np.log1p(y), weights, axis=1)
    assert_allclose(display.correlations, against_best(result, errors))


def test_a_blend_under_a_target_transformer():
    model = TransformedTargetRegressor(HillClimbRegressor([Ridge(), KNeighborsRegressor()], cv=2))
    model.fit(*regression())
    assert WeightsDisplay.from_estimator(model).result is model.regressor_.result_


def test_what_cannot_be_drawn_says_why():
    P, y = make_predictions(3)
    result = hill_climb(P, y)
    for target, predictions, message in [
        (y, None, "Pass predictions="),
        (y, P[:, :2], "Got 2 members"),
        (y, {"member_0": y}, "lack the selected"),
        (y[:9], P, "y has 9"),
    ]:
        with pytest.raises(ValueError, match=message):
            ErrorCorrelationDisplay.from_estimator(result, target, predictions=predictions)
    with pytest.raises(TypeError, match="got Ridge"):
        ClimbDisplay.from_estimator(Ridge())
    with pytest.raises(NotFittedError):
        WeightsDisplay.from_estimator(HillClimbRegressor([Ridge()]))


def test_without_matplotlib_the_error_says_what_to_install(monkeypatch):
    result = hill_climb(*make_predictions(3))
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        WeightsDisplay.from_estimator(result)
