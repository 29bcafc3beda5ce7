"""ClimbDisplay."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

from skclimb._typing import Estimator
from skclimb.plot._canvas import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    axes_or_new,
    label_points,
    label_score_axis,
    short,
)
from skclimb.plot._fitted import fitted_blend
from skclimb.result import HillClimbResult

_MAX_LABELS = 8


@dataclass(eq=False, repr=False)
class ClimbDisplay:
    """The score after each move of the climb, with the blend that was kept.

    The first members to enter are named; a minus sign marks one that was subtracted. Each bag
    has its own line.

    Parameters
    ----------
    result : HillClimbResult
        The climb.

    Attributes
    ----------
    lines_ : list
        The matplotlib line of each bag.
    ax_, figure_
        The matplotlib Axes and Figure.
    """

    result: HillClimbResult

    @classmethod
    def from_estimator(cls, blend: Estimator | HillClimbResult, ax: Any = None) -> Self:
        """Draw a fitted blend, or the result of `hill_climb`."""
        return cls(fitted_blend(blend)[0]).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax, result = axes_or_new(ax), self.result
        bags = [list(moves) for _, moves in groupby(result.history, lambda move: move["bag"])]
        alone = len(bags) == 1
        style = {"marker": ".", "markersize": 4} if alone else {"linewidth": 0.8, "alpha": 0.5}
        self.lines_ = [
            ax.plot([move["score"] for move in moves], color=BLUE, **style)[0] for moves in bags
        ]
        kept = [(at, move["score"]) for bag in bags for at, move in enumerate(bag) if move["kept"]]
        label = f"kept: {result.score:.6g}" if alone else f"kept in each of {len(bags)} bags"
        if stand_in := result._details.get("stand_in"):
            label += f" (the best by {stand_in})"
        size = 170 if alone else 50
        ax.scatter(*zip(*kept, strict=True), size, ORANGE, marker="*", zorder=3, label=label)
        levels = [
            ("blend of the bags", None if alone else result.score, ORANGE, "-"),
            ("blend, held out", result.heldout_score, GREEN, "--"),
            ("best single member", result.member_scores.max(), GREY, ":"),
        ]
        for name, score, color, dashes in levels:
            if score is not None and score > float("-inf"):
                ax.axhline(score, color=color, linestyle=dashes, label=f"{name}: {score:.6g}")
        self._scale_moves(ax, max(map(len, bags)) - 1)
        label_score_axis(ax, result.scoring)
        ax.margins(y=0.1)
        ax.legend(loc="center right", framealpha=1, fontsize="small")
        if alone:
            points = _entrances(bags[0][: kept[0][0] + 1])[:_MAX_LABELS]
            label_points(ax, points, side=1, markers=self.lines_[0].get_xydata())
        self.ax_, self.figure_ = ax, ax.figure
        return self

    @staticmethod
    def _scale_moves(ax: Any, n_moves: int) -> None:
        """Give the first moves room: nearly all the gain is theirs."""
        ax.set_xscale("symlog", linthresh=2, linscale=0.5)
        ticks = [0, *(step * 10**power for power in range(7) for step in (1, 2, 5))]
        ax.set_xticks([tick for tick in ticks if tick <= max(n_moves, 1)])
        ax.xaxis.set_major_formatter("{x:g}")
        ax.set_xticks([], minor=True)
        ax.set_xlim(-0.25, 1.15 * max(n_moves, 1))
        ax.set_xlabel("move")


def _entrances(moves: list[dict[str, Any]]) -> list[tuple[float, float, str]]:
    """Return the moves that bring in a new member, each with its label."""
    seen: set[Hashable] = set()
    points = []
    for at, move in enumerate(moves):
        signs = dict.fromkeys(move["added"], "+" if at else "")
        signs |= dict.fromkeys(move["subtracted"], "\N{MINUS SIGN}")
        new = [sign + short(name) for name, sign in signs.items() if name not in seen]
        if new:
            points.append((float(at), move["score"], "\n".join(new)))
        seen.update(signs)
    return points
