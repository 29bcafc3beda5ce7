"""ParameterDisplay."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, isfinite
from numbers import Real
from typing import Any, Self

import numpy as np

from skclimb._typing import Estimator, Params
from skclimb.plot._canvas import AS_TEXT, BLUE, GREY, ORANGE, label_score_axis, new_figure, short
from skclimb.plot._fitted import fitted_search
from skclimb.search import EarlyStoppingRandomSearch

_STYLES: dict[str, dict[str, Any]] = {
    "pruned (screening run)": {"color": GREY, "marker": "x", "s": 20, "linewidths": 1},
    "complete": {"color": BLUE, "s": 28},
    "best": {"color": ORANGE, "marker": "*", "s": 160},
}


@dataclass(eq=False, repr=False, kw_only=True)
class ParameterDisplay:
    """The candidates' scores against each searched parameter, in a panel each.

    Parameters
    ----------
    params : list of dict
        Each candidate's sampled parameters.
    names : list of str
        The parameters to draw.
    scores : ndarray
        Each candidate's score. One with NaN is a tick on the lower edge.
    status : sequence of str
        "complete" for a candidate trained in full.
    best_index : int or None
        The winner.
    metric : str
        The scores' metric.

    Attributes
    ----------
    axes_ : ndarray of Axes
        One for each of `names`.
    ax_, figure_
        The first of them, and the matplotlib Figure.
    """

    params: list[Params]
    names: list[str]
    scores: np.ndarray
    status: Sequence[str] | np.ndarray
    best_index: int | None
    metric: str

    @classmethod
    def from_estimator(
        cls,
        search: Estimator,
        ax: Any = None,
        *,
        names: str | Sequence[str] | None = None,
        metric: str | None = None,
    ) -> Self:
        """Draw a fitted search, or one of a blend's `searches_`.

        Parameters
        ----------
        search : EarlyStoppingRandomSearch
            The fitted search.
        ax : Axes or sequence of Axes, default=None
            One for each parameter, or one whose area they share. None makes a new figure.
        names : str or list of str, default=None
            The parameters to draw; None is all.
        metric : str, default=None
            Draws the column ``mean_test_<metric>`` of `cv_results_`, such as "score". None
            takes the one that picked the winner or, if the race pruned boosters, which leaves
            them no score, the peak of each learning curve.
        """
        search = fitted_search(search)
        results = search.cv_results_
        searched = list(dict.fromkeys(name for params in results["params"] for name in params))
        names = searched if names is None else [names] if isinstance(names, str) else list(names)
        if not names or not set(names) <= set(searched):
            raise ValueError(f"names must be among the searched parameters {searched}: {names}.")
        scores, metric = _scores(search, metric)
        return cls(
            params=results["params"],
            names=names,
            scores=scores,
            status=results["status"],
            best_index=getattr(search, "best_index_", None),
            metric=metric,
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on an Axes for each parameter, in the area of one Axes, or on a new figure."""
        self.axes_ = _panels(ax, len(self.names))
        self.ax_, self.figure_ = self.axes_[0], self.axes_[0].figure
        entries: dict[str, Any] = {}
        for panel, name in zip(self.axes_, self.names, strict=True):
            entries |= self._draw(panel, name)
            if panel is self.ax_ or np.ndim(ax) or panel.get_subplotspec().is_first_col():
                label_score_axis(panel, self.metric)
            else:
                panel.sharey(self.ax_)
                panel.tick_params(labelleft=False)
        legend = {"handles": list(entries.values()), "fontsize": "small"}
        if ax is None:
            self.figure_.legend(loc="outside upper center", ncols=4, frameon=False, **legend)
        else:
            self.ax_.legend(**legend)
        return self

    def _draw(self, ax: Any, name: str) -> dict[str, Any]:
        """Draw one panel, and return its markers by kind."""
        rows = np.flatnonzero([name in params for params in self.params])
        x = _place(ax, [self.params[row][name] for row in rows])
        scores = np.asarray(self.scores)[rows]
        kinds = np.where(np.asarray(self.status)[rows] == "complete", 1, 0)
        kinds[rows == self.best_index] = 2
        scored, markers = np.isfinite(scores), {}
        for number, (kind, style) in enumerate(_STYLES.items()):
            chosen = scored & (kinds == number)
            if chosen.any():
                markers[kind] = ax.scatter(x[chosen], scores[chosen], label=kind, **style)
        if not scored.all():
            [markers["no score"]] = ax.plot(
                x[~scored],
                np.full((~scored).sum(), 0.02),
                "|",
                color=GREY,
                label="no score",
                transform=ax.get_xaxis_transform(),
                scaley=False,
            )
        ax.margins(0.1)
        ax.set_xlabel(short(name), **AS_TEXT)
        return markers


def _scores(search: EarlyStoppingRandomSearch, metric: str | None) -> tuple[np.ndarray, str]:
    results, curves = search.cv_results_, search.learning_curves_
    complete = results["status"] == "complete"
    if metric is None and any(len(curves[at]) for at in np.flatnonzero(~complete)):
        peaks = [np.fmax.reduce(curve, initial=np.nan) for curve in curves]
        return np.array(peaks), search.curve_metric_
    known = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
    if metric is None:
        metric = str(search.refit) if search.refit in known else known[0]
    if metric not in known:
        raise ValueError(f"metric must be one of {known}; got {metric!r}.")
    # A failed candidate's error_score is no measurement.
    scores = np.where(complete, results[f"mean_test_{metric}"], np.nan)
    return scores, search.scoring if isinstance(search.scoring, str) else metric


def _panels(ax: Any, count: int) -> np.ndarray:
    if np.ndim(ax):
        if np.size(ax) != count:
            raise ValueError(f"Got {np.size(ax)} axes for {count} parameters. Pass one for each.")
        return np.ravel(ax)
    if ax is not None and count == 1:
        return np.array([ax])
    n_rows = ceil(count / 4)
    n_columns = ceil(count / n_rows)
    if ax is None:
        figure = new_figure(max(1 + 2.4 * n_columns, 5), 0.6 + 2.7 * n_rows)
        grid = figure.add_gridspec(n_rows, n_columns)
    else:
        figure, grid = ax.figure, ax.get_subplotspec().subgridspec(n_rows, n_columns)
        ax.set_axis_off()
    return np.array([figure.add_subplot(grid[at]) for at in range(count)])


def _place(ax: Any, values: list[Any]) -> np.ndarray:
    """Set up the horizontal axis for a parameter's values, and return their positions."""
    if all(map(_is_number, values)):
        x = np.array(values, dtype=float)
        low, high = x.min(), x.max()
        # Values that crowd at the low end were most likely drawn on a log scale.
        if low > 0 and high > 5 * low and np.median(np.unique(x)) < (2 * low + high) / 3:
            ax.set_xscale("log")
            ax.xaxis.set_major_formatter("{x:g}")
            ax.xaxis.set_minor_formatter("")
            if high < 100 * low:
                ax.xaxis.get_major_locator().set_params(subs=(1, 2, 5))
        elif (x == x.round()).all():
            ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        return x
    numbers = sorted({str(value): value for value in values if _is_number(value)}.values())
    labels = list(dict.fromkeys([*map(str, numbers), *sorted(map(str, values))]))
    texts = [f"{number:.4g}" for number in numbers] + list(map(short, labels[len(numbers) :]))
    slanted = {"rotation": 30, "ha": "right"} if len("".join(texts)) > 18 else {}
    ax.set_xticks(range(len(labels)), texts, **slanted, **AS_TEXT)
    ax.set_xlim(-0.5, len(labels) - 0.5)
    return np.array([labels.index(str(value)) for value in values])


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)
