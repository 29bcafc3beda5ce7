"""RaceDisplay."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skclimb._typing import Estimator
from skclimb.plot._canvas import BLUE, GREY, ORANGE, axes_or_new, label_score_axis
from skclimb.plot._fitted import fitted_search

_STYLES: dict[str, dict[str, Any]] = {
    "pruned (screening run)": {"color": GREY, "linewidth": 0.8, "marker": "x", "markersize": 5},
    "complete": {"color": BLUE, "linewidth": 1.2, "marker": "o", "markersize": 5},
    "best": {"color": ORANGE, "linewidth": 2.2, "marker": "*", "markersize": 13},
}


@dataclass(eq=False, repr=False, kw_only=True)
class RaceDisplay:
    """Each candidate's learning curve, with a marker where it stopped.

    A pruned candidate's curve is its screening run, at a raised learning rate and on part of the
    folds. It rises sooner than the real one would, and may lie above or below the complete ones.

    Parameters
    ----------
    curves : list of ndarray
        Each candidate's validation value by round; empty if it has none.
    status : sequence of str
        "complete" for a candidate trained in full.
    n_rounds : sequence of int
        Where a complete candidate is marked. The others are marked at their last round.
    best_index : int or None
        The winner.
    metric : str
        The curves' metric.

    Attributes
    ----------
    lines_ : dict
        The matplotlib line of each candidate that has a curve, by its index.
    ax_, figure_
        The matplotlib Axes and Figure.
    """

    curves: list[np.ndarray]
    status: Sequence[str] | np.ndarray
    n_rounds: Sequence[int] | np.ndarray
    best_index: int | None
    metric: str

    @classmethod
    def from_estimator(cls, search: Estimator, ax: Any = None) -> Self:
        """Draw a fitted search of a booster, or one of a blend's `searches_`."""
        search = fitted_search(search)
        if search.curve_metric_ is None:
            raise ValueError(
                "The searched estimator has no boosting rounds, so there are no learning curves. "
                "Use ParameterDisplay."
            )
        return cls(
            curves=search.learning_curves_,
            status=search.cv_results_["status"],
            n_rounds=search.cv_results_["n_rounds"],
            best_index=getattr(search, "best_index_", None),
            metric=search.curve_metric_,
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = axes_or_new(ax)
        self.lines_ = {}
        kinds = {at: self._kind(at) for at, curve in enumerate(self.curves) if len(curve)}
        for kind, style in _STYLES.items():
            chosen = [at for at in kinds if kinds[at] == kind]
            for at in chosen:
                curve = self.curves[at]
                stop = self.n_rounds[at] if self.status[at] == "complete" else len(curve)
                rounds = np.arange(1, len(curve) + 1)
                [self.lines_[at]] = ax.plot(rounds, curve, markevery=[stop - 1], **style)
            if chosen:
                label = f"{len(chosen)} {kind}"
                if kind == "best":
                    label = f"best: #{at}, {self.n_rounds[at]} rounds"
                self.lines_[at].set_label(label)
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:,g}")
        ax.xaxis.set_minor_formatter("")
        ax.set_xlabel("boosting round")
        label_score_axis(ax, self.metric)
        self._zoom(ax)
        ax.legend(loc="upper left", framealpha=1, fontsize="small")
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _kind(self, at: int) -> str:
        if at == self.best_index:
            return "best"
        return "complete" if self.status[at] == "complete" else "pruned (screening run)"

    def _zoom(self, ax: Any) -> None:
        """Show where the curves level off: their first rounds would flatten all the rest."""
        finite = (curve[np.isfinite(curve)] for curve in self.curves)
        peaks = np.array([curve.max() for curve in finite if len(curve)])
        top, (quartile, median) = peaks.max(), np.percentile(peaks, [25, 50])
        # A candidate that diverged must not set the scale either.
        depth = min(1.5 * (top - peaks.min()), 6 * (top - quartile))
        depth = max(depth, 0.15 * (median - ax.dataLim.y0) if len(peaks) < 5 else 0)
        if depth > 0:
            ax.set_ylim(top - depth, top + 0.28 * depth)  # the legend fits above every curve
