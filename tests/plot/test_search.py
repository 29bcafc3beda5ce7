import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from xgboost import XGBRegressor

from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor
from skclimb.plot import ParameterDisplay, RaceDisplay
from tests.plot.reading import ODD_NAME, markers, rendered_text
from tests.support import SPACE, regression

RMSE = "neg_root_mean_squared_error"


@pytest.fixture(scope="module")
def raced():
    search = EarlyStoppingRandomSearch(
        XGBRegressor(), SPACE, n_iter=20, scoring=RMSE, cv=2, random_state=0
    ).fit(*regression())
    assert "pruned" in search.cv_results_["status"]
    return search


def ridge_search(space, **options):
    search = EarlyStoppingRandomSearch(Ridge(), space, cv=2, race=False, random_state=0, **options)
    return search.fit(*regression())


def test_each_curve_is_drawn_and_marked_where_it_stopped(raced, plt):
    _, ax = plt.subplots()
    display = RaceDisplay.from_estimator(raced, ax)
    assert (display.ax_, display.figure_, len(plt.get_fignums())) == (ax, ax.figure, 1)
    results = raced.cv_results_
    for at, curve in enumerate(raced.learning_curves_):
        line = display.lines_[at]
        assert_array_equal(line.get_ydata(), curve)
        [(rounds, score)] = line.get_xydata()[line.get_markevery()]
        if results["status"][at] == "complete":
            assert rounds == results["n_rounds"][at]
            assert score == pytest.approx(results["mean_test_score"][at], rel=1e-5)
        else:
            assert rounds == len(curve)
    assert f"best: #{raced.best_index_}, {raced.best_n_rounds_} rounds" in rendered_text(display)


def test_the_legend_hides_no_curve(raced):
    display = RaceDisplay.from_estimator(raced)
    display.figure_.canvas.draw()
    legend = display.ax_.get_legend().get_window_extent()
    points = np.concatenate([line.get_xydata() for line in display.lines_.values()])
    assert display.ax_.transData.transform(points)[:, 1].max() < legend.y0


def test_a_diverged_candidate_does_not_set_the_scale():
    curves = [np.array([-9, np.nan, peak]) for peak in np.linspace(-1, -2, 9)]
    curves += [np.array([-1e9]), np.empty(0)]
    display = RaceDisplay(
        curves=curves, status=["pruned"] * 11, n_rounds=[3] * 11, best_index=None, metric="m"
    ).plot()
    low, high = display.ax_.get_ylim()
    assert -10 < low < -2 and -1 < high < 1
    assert sorted(display.lines_) == list(range(10))


def test_pruned_candidates_show_their_peak_unless_a_metric_is_named(raced):
    results = raced.cv_results_
    depths, pruned = results["param_max_depth"].data, results["status"] == "pruned"
    peaks = np.array([curve.max() for curve in raced.learning_curves_])
    drawn = markers(ParameterDisplay.from_estimator(raced, names="max_depth").ax_)
    assert_allclose(drawn["pruned (screening run)"], np.column_stack([depths, peaks])[pruned])

    ax = ParameterDisplay.from_estimator(raced, names="max_depth", metric="score").ax_
    assert "pruned (screening run)" not in markers(ax)
    assert_allclose(markers(ax)["best"], [[depths[raced.best_index_], raced.best_score_]])
    assert_array_equal(ax.lines[0].get_xdata(), depths[pruned])


def test_panels_go_where_they_are_told(raced, plt):
    figure, axes = plt.subplots(2, 2)
    display = ParameterDisplay.from_estimator(raced, axes)
    assert list(display.axes_) == list(axes.flat)
    assert {ax.get_xlabel() for ax in axes.flat} == set(SPACE)
    with pytest.raises(ValueError, match="2 axes for 4 parameters"):
        display.plot(axes[0])

    figure, (left, right) = plt.subplots(1, 2)
    assert display.plot(right).figure_ is figure
    assert all(ax.get_position().x0 > left.get_position().x1 for ax in display.axes_)


def test_lists_of_spaces_text_values_and_failures():
    spaces = [{"alpha": [0.01, 0.1, 1, 10, 100]}, {"solver": ["svd", ODD_NAME], "max_iter": [None]}]
    with pytest.warns(FitFailedWarning):
        search = ridge_search(spaces, error_score=-99)
    display = ParameterDisplay.from_estimator(search, names=["alpha", "solver", "max_iter"])
    alpha, solver, _ = display.axes_
    assert alpha.get_xscale() == "log"
    assert sum(map(len, markers(alpha).values())) == 5
    assert sum(map(len, markers(solver).values())) == 1
    assert {ODD_NAME, "svd", "None", "no score"} <= set(rendered_text(display))


@pytest.mark.parametrize(("refit", "shown"), [(RMSE, RMSE), (False, "r2")])
def test_several_metrics(refit, shown):
    search = ridge_search({"alpha": [1, 2, 3]}, scoring=["r2", RMSE], refit=refit)
    display = ParameterDisplay.from_estimator(search)
    assert_array_equal(display.scores, search.cv_results_[f"mean_test_{shown}"])
    assert display.ax_.get_ylabel().startswith(shown)
    with pytest.raises(ValueError, match="metric must be one of"):
        ParameterDisplay.from_estimator(search, metric="score")


def test_a_search_inside_a_blend_or_a_pipeline(raced):
    search = EarlyStoppingRandomSearch(XGBRegressor(), SPACE, n_iter=2)
    blend = HillClimbRegressor([("xgb", search), ("mean", DummyRegressor())], cv=2, random_state=0)
    blend.fit(*regression())
    assert len(RaceDisplay.from_estimator(blend.searches_["xgb"]).lines_) == 2
    assert len(ParameterDisplay.from_estimator(make_pipeline(raced)).axes_) == len(SPACE)
    with pytest.raises(TypeError, match=r"searches_\[name\]"):
        RaceDisplay.from_estimator(blend)


def test_what_cannot_be_drawn_says_why(plt):
    search = ridge_search({"alpha": [1, 2]})
    with pytest.raises(ValueError, match="no boosting rounds"):
        RaceDisplay.from_estimator(search)
    with pytest.raises(ValueError, match=r"searched parameters \['alpha'\]"):
        ParameterDisplay.from_estimator(search, names="alfa")
    with pytest.raises(NotFittedError):
        RaceDisplay.from_estimator(EarlyStoppingRandomSearch(XGBRegressor()))
    assert not plt.get_fignums()
