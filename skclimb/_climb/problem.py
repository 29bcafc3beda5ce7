"""Prepare a climb: check the predictions against the target, and keep the rows that count."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skclimb._climb.blender import Blender, Knots
from skclimb._climb.criterion import Criterion
from skclimb._climb.kernels.base import Kernel
from skclimb._climb.kernels.choose import row_kernel_for, suits_gram
from skclimb._climb.kernels.gram import GramKernel, gram_matrix
from skclimb._climb.metrics.base import Metric
from skclimb._climb.metrics.squared import SquaredError
from skclimb._climb.options import ClimbOptions
from skclimb._climb.predictions import Predictions, check_length
from skclimb._climb.target import Target
from skclimb._threads import Threads


@dataclass(frozen=True)
class Problem:
    """All that a climb needs to score any blend of these rows."""

    predictions: Predictions
    target: Target
    criterion: Criterion
    blender: Blender
    probabilities: bool  # whether the members must predict probabilities

    @cached_property
    def metric(self) -> Metric:
        return self.criterion.bind(self.target)

    def take(self, rows: np.ndarray) -> Problem:
        return replace(self, predictions=self.predictions.take(rows), target=self.target.take(rows))

    def sample(self, n_rows: int) -> np.ndarray:
        """The positions of at most so many rows, the same every time."""
        return np.sort(np.random.RandomState(0).permutation(self.target.n_rows)[:n_rows])

    def gram(self, threads: Threads) -> np.ndarray:
        assert isinstance(self.metric, SquaredError)
        with np.errstate(all="ignore"):
            return gram_matrix(self.predictions, self.metric, self.blender, threads)

    def kernel(self, threads: Threads, gram: np.ndarray | None = None) -> Kernel:
        """The fastest kernel for the problem. `gram` is its Gram matrix, if already known."""
        predictions, metric, blender = self.predictions, self.metric, self.blender
        if not suits_gram(metric, blender, len(predictions.members)):
            return row_kernel_for(predictions, metric, blender)(
                predictions, metric, blender, threads
            )
        assert isinstance(metric, SquaredError)
        kernel = GramKernel(
            predictions, metric, blender, self.gram(threads) if gram is None else gram
        )
        if not np.isfinite(kernel.squares).all():
            predictions.check(probabilities=False)
            name = predictions.names[np.isfinite(kernel.squares).all(axis=1).argmin()]
            raise ValueError(f"The squared errors of member {name!r} overflow. Rescale or drop it.")
        return kernel

    def knots(self, counts: np.ndarray) -> list[Knots]:
        """What the blender needs to know of each selected member."""
        if self.blender.space != "rank":
            return [None] * np.count_nonzero(counts)
        return [self.blender.knots(member.T) for member in self.predictions.selected(counts)]

    def blend(self, counts: np.ndarray, knots: list[Knots]) -> np.ndarray:
        """The blend of these rows, as (width, rows)."""
        blend = self.blender.blend(self.predictions.selected(counts), counts[counts != 0], knots)
        return np.atleast_2d(blend.T)

    def score(self, blend: np.ndarray) -> float:
        with np.errstate(all="ignore"):
            return self.metric.optimum - self.metric.loss(np.ascontiguousarray(blend))


def prepare(
    predictions: Predictions, target: Target, criterion: Criterion, options: ClimbOptions
) -> Problem:
    """Check the predictions, and leave out the rows never held out or without weight."""
    check_length(predictions, target.n_rows)
    if target.classes is not None and (target.width, predictions.width) == (1, 2):
        predictions.take(np.flatnonzero(predictions.predicted_rows())).check(
            probabilities=True, multiclass=True
        )
        predictions = predictions.column(1)
    _check_width(predictions, target)
    used = predictions.predicted_rows()
    if target.weights is not None:
        used &= target.weights > 0
    if not used.any():
        raise ValueError("No row has both predictions and weight, so there is nothing to score.")
    if not used.all():
        rows = np.flatnonzero(used)
        predictions, target = predictions.take(rows), target.take(rows)

    needed = criterion.needs_probabilities(target, options)
    blender = criterion.blender(target, options, probabilities=needed)
    problem = Problem(predictions, target, criterion, blender, needed)
    plain = target.classes is None and not blender.floor_members
    if plain and suits_gram(problem.metric, blender, len(predictions.members)):
        return problem  # NaN and infinity will show in the Gram matrix, which saves a pass
    is_bounded = predictions.check(probabilities=needed, multiclass=target.is_multiclass)
    if is_bounded and target.classes is not None and not needed:
        return replace(problem, blender=criterion.blender(target, options, probabilities=True))
    return problem


def _check_width(predictions: Predictions, target: Target) -> None:
    if predictions.width == target.width:
        return
    if target.classes is None or target.is_multilabel:
        raise ValueError(
            f"y has {target.width} output(s), but each member predicts {predictions.width}. For "
            "several outputs, predictions must be (rows, members, outputs)."
        )
    raise ValueError(
        f"y has {len(target.classes):,} classes, but each member predicts {predictions.width} "
        "column(s). Pass probabilities as (rows, members, classes), the classes in sorted order, "
        "or choose a regression metric."
    )
