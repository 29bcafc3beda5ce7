"""WeightsDisplay."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skclimb._typing import Estimator
from skclimb.plot._canvas import AS_TEXT, BLUE, GREY, ORANGE, axes_or_new, short
from skclimb.plot._fitted import fitted_blend
from skclimb.result import HillClimbResult


@dataclass(eq=False, repr=False)
class WeightsDisplay:
    """A bar for each member's weight in the blend, the heaviest on top.

    Parameters
    ----------
    result : HillClimbResult
        The climb.

    Attributes
    ----------
    bars_ : BarContainer
        The matplotlib bars, from top to bottom.
    ax_, figure_
        The matplotlib Axes and Figure.
    """

    result: HillClimbResult

    @classmethod
    def from_estimator(
        cls, blend: Estimator | HillClimbResult, ax: Any = None, *, max_bars: int = 20
    ) -> Self:
        """Draw a fitted blend, or the result of `hill_climb`. See `plot` for `max_bars`."""
        return cls(fitted_blend(blend)[0]).plot(ax, max_bars=max_bars)

    def plot(self, ax: Any = None, *, max_bars: int = 20) -> Self:
        """Draw on `ax`, or on a new figure.

        With more members than `max_bars`, the unselected are left out, and the lightest of the
        others share the last bar.
        """
        if max_bars < 2:
            raise ValueError(f"max_bars must be 2 or more; got {max_bars}.")
        result = self.result
        order = np.lexsort((-result.member_scores, -abs(result.weights)))
        n_selected = np.count_nonzero(result.counts)
        if len(order) > max_bars:
            order = order[:n_selected]
        names = [short(result.names[at]) for at in order]
        weights = result.weights[order].tolist()
        colors = [ORANGE if weight < 0 else BLUE for weight in weights]
        if len(order) > max_bars:
            rest = slice(max_bars - 1, None)
            names[rest] = [f"{len(names[rest])} others, in sum"]
            weights[rest], colors[rest] = [sum(weights[rest])], [GREY]

        ax = axes_or_new(ax, height=1 + 0.27 * max(len(names), 4))
        self.bars_ = ax.barh(range(len(names)), weights, color=colors)
        ax.bar_label(self.bars_, [f"{each:.3f}" for each in weights], padding=3, fontsize="small")
        ax.set_yticks(range(len(names)), names, **AS_TEXT)
        ax.set_ylim(len(names) - 0.4, -0.6)
        ax.margins(x=0.27)
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.set_xlabel(f"weight ({n_selected:,} of {len(result.names):,} members selected)")
        self.ax_, self.figure_ = ax, ax.figure
        return self
