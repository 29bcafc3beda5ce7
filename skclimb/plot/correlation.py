"""ErrorCorrelationDisplay."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skclimb._climb.predictions import Predictions, check_length
from skclimb._climb.reading.formats import RawPredictions, check_aligned
from skclimb._climb.target import read_target
from skclimb._typing import Column, Estimator
from skclimb.plot._canvas import (
    AS_TEXT,
    BLUE,
    GREY,
    ORANGE,
    axes_or_new,
    label_points,
    label_score_axis,
    short,
)
from skclimb.plot._fitted import fitted_blend
from skclimb.result import HillClimbResult

_MAX_LABELS = 10


@dataclass(eq=False, repr=False)
class ErrorCorrelationDisplay:
    """Each member's score against how closely its errors follow those of the best member.

    A blend gains most from members high up and to the left: good, yet wrong on other rows. The
    area of a marker grows with the member's weight.

    Parameters
    ----------
    result : HillClimbResult
        The climb.
    correlations : ndarray of shape (n_members,)
        Pearson's correlation of each member's errors with the best member's. An error is the
        prediction minus the target: a probability minus 0 or 1 for classes, and a difference of
        log1p under a squared-log metric. Constant errors have correlation 0.

    Attributes
    ----------
    ax_, figure_
        The matplotlib Axes and Figure.
    """

    result: HillClimbResult
    correlations: np.ndarray

    @classmethod
    def from_estimator(
        cls,
        blend: Estimator | HillClimbResult,
        y: Column,
        ax: Any = None,
        *,
        predictions: RawPredictions | None = None,
        sample_weight: Column | None = None,
    ) -> Self:
        """Draw a fitted blend, or the result of `hill_climb`.

        Parameters
        ----------
        blend : HillClimbRegressor, HillClimbClassifier or HillClimbResult
            The fitted blend.
        y : array-like
            The target that it was fitted on. Rows never held out are left out.
        ax : Axes, default=None
            None makes a new figure.
        predictions : array, DataFrame or mapping, default=None
            What `hill_climb` was given. An estimator has its own, in `oof_predictions_`.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows in the correlation.
        """
        result, own = fitted_blend(blend)
        predictions = own if predictions is None else predictions
        if predictions is None:
            raise ValueError(
                "The result of hill_climb does not keep the predictions. Pass predictions= too."
            )
        check_aligned(predictions, y=y, sample_weight=sample_weight)
        members = _all_members(result, predictions)
        return cls(result, _correlations(result, members, y, sample_weight)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax, result = axes_or_new(ax), self.result
        x, scores, weights = self.correlations, result.member_scores, result.weights
        sizes = 25 + 250 * abs(weights) / abs(weights).max()
        for label, chosen, style in [
            ("not selected", weights == 0, {"color": GREY, "s": 14}),
            ("selected", weights > 0, {"color": BLUE, "s": sizes[weights > 0]}),
            ("subtracted", weights < 0, {"color": ORANGE, "s": sizes[weights < 0], "marker": "v"}),
        ]:
            if chosen.any():
                ax.scatter(x[chosen], scores[chosen], alpha=0.7, linewidths=0, label=label, **style)
        best = short(result.names[scores.argmax()])
        ax.set_xlabel(f"correlation of errors with the best member\n({best})", **AS_TEXT)
        label_score_axis(ax, result.scoring)
        ax.margins(0.12)
        ax.set_xticks([tick for tick in ax.get_xticks() if ax.get_xlim()[0] <= tick <= 1 + 1e-9])
        for handle in ax.legend(loc="best", fontsize="small").legend_handles:
            handle.set_sizes([30])
        order = np.lexsort((-scores, -abs(weights)))
        if len(order) > _MAX_LABELS:
            order = order[: min(np.count_nonzero(weights), _MAX_LABELS)]
        order = order[np.isfinite(scores.take(order))]
        points = [(x[at], scores[at], short(result.names[at])) for at in order]
        label_points(ax, points, side=-1, markers=np.column_stack([x, scores])[weights != 0])
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _all_members(result: HillClimbResult, raw: RawPredictions) -> Predictions:
    predictions = result._read(raw, range(len(result.names)))
    return (
        predictions.column(1)
        if result.classes is not None and (result._details["width"], predictions.width) == (1, 2)
        else predictions
    )


def _correlations(
    result: HillClimbResult, predictions: Predictions, y: Column, weights: Column | None
) -> np.ndarray:
    target = read_target(y, result.classes, weights)
    check_length(predictions, target.n_rows)
    if predictions.width != target.width:
        raise ValueError(
            f"Each member predicts {predictions.width} column(s), but y needs {target.width}. Pass "
            "the y that the blend was fitted on."
        )
    rows = np.flatnonzero(predictions.predicted_rows())
    predictions, target = predictions.take(rows), target.take(rows)
    scale: Callable[[np.ndarray], np.ndarray] = np.asarray
    if result.scoring.endswith("squared_log_error"):
        scale = _log1p_from_zero
    truth = scale(target.values) if result.classes is None else target.indicators()
    root_weights = 1.0 if target.weights is None else np.sqrt(target.weights)

    def unit_errors(member: int) -> np.ndarray:
        errors = scale(predictions.member(member).T.astype(np.float64)) - truth
        errors -= np.average(errors, axis=1, weights=target.weights, keepdims=True)
        errors = (errors * root_weights).ravel()
        return errors / (np.linalg.norm(errors) or 1.0)

    best = unit_errors(int(result.member_scores.argmax()))
    return np.array([unit_errors(member) @ best for member in range(len(result.names))])


def _log1p_from_zero(values: np.ndarray) -> np.ndarray:
    return np.log1p(values.clip(min=0))
