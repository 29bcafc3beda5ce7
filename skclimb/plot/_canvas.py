"""What the displays share: axes, colours, and users' names as plain text."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from skclimb.summary import shorten

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#999999"
#: Without these, a name with two dollar signs is read as a formula.
AS_TEXT = {"parse_math": False, "usetex": False}
_MAX_NAME = 32
#: Where a label is tried, in points from its marker.
_OFFSETS = [
    (11, 4),
    (11, -8),
    (-11, 4),
    (-11, -8),
    (20, 18),
    (-20, 18),
    (36, 6),
    (30, 32),
    (50, 20),
]


def new_figure(width: float = 6.4, height: float = 4.4) -> Any:
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError("skclimb.plot needs matplotlib: pip install matplotlib") from error
    return plt.figure(figsize=(width, height), layout="constrained")


def axes_or_new(ax: Any, **size: float) -> Any:
    return new_figure(**size).add_subplot() if ax is None else ax


def short(name: object) -> str:
    return shorten(str(name), _MAX_NAME)


def label_score_axis(ax: Any, metric: str) -> None:
    ax.set_ylabel(f"{metric}\n(greater is better)", **AS_TEXT)
    ax.ticklabel_format(axis="y", useOffset=False)


def label_points(
    ax: Any, points: Iterable[tuple[float, float, str]], *, side: int, markers: ArrayLike
) -> None:
    """Name the points in order, leaving out a label that finds no free place inside the axes.

    `side` is -1 to try above and to the left first, 1 for below and to the right. No label covers
    the legend, another label, or any of `markers`, which are (x, y) pairs.
    """
    ax.autoscale_view()
    taken, frame = [ax.get_legend().get_window_extent()], ax.get_window_extent()
    markers = ax.transData.transform(markers)
    for x, y, text in points:
        for right, down in _OFFSETS:
            rightwards = side * right > 0
            label = ax.annotate(
                text,
                (x, y),
                (side * right, -side * down),
                textcoords="offset points",
                ha="left" if rightwards else "right",
                va="center",
                fontsize="small",
                in_layout=False,
                bbox={"color": ax.get_facecolor(), "alpha": 0.75, "pad": 0.5},
                **AS_TEXT,
            )
            box = label.get_window_extent()
            is_free = not (box.count_overlaps(taken) or box.padded(4).count_contains(markers))
            if is_free and frame.count_contains(box.corners()) == 4:
                taken.append(box.padded(2))
                leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.6, "shrinkA": 0}
                ax.annotate("", (x, y), label.xyann, textcoords="offset points", arrowprops=leader)
                break
            label.remove()
