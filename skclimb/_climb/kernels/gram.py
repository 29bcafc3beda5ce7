"""Squared error from the Gram matrix of the residuals: after one pass, no row is read again."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from skclimb._climb.blender import Blender
from skclimb._climb.kernels.base import Kernel
from skclimb._climb.metrics.squared import Brier, SquaredError
from skclimb._climb.predictions import Predictions
from skclimb._threads import Threads

MAX_MEMBERS = 6000  # their pairs are just within the limit of a look-ahead
_STRIP = 96
_CANCELLATION = 1e-5  # a sum this much smaller than its terms has lost too many digits


class GramKernel(Kernel):
    """Holds the lower triangle only, as strips of rows laid end to end."""

    cheap = True

    def __init__(
        self, predictions: Predictions, metric: SquaredError, blender: Blender, gram: np.ndarray
    ) -> None:
        super().__init__(len(predictions.members))
        self._predictions, self._metric, self._blender, self.gram = (
            predictions,
            metric,
            blender,
            gram,
        )
        self._members = np.arange(self.n_members)
        self._offsets = np.concatenate(
            [
                np.arange(cells.start, cells.stop, members.stop)
                for members, cells in _strips(self.n_members)
            ]
        )
        self.squares = gram[self._offsets + self._members]
        self._step_squares = np.concatenate([self.squares, self.squares])
        self._counts = np.zeros(self.n_members, dtype=np.int64)
        self._products = np.zeros_like(self._step_squares)  # of each step with the summed blend

    def losses(self, counts: np.ndarray, moves: np.ndarray) -> np.ndarray:
        self._move_to(counts)
        sums = counts @ self._products[: self.n_members]
        alone = 2 * self._products + self._step_squares
        totals = np.add.reduce(counts)
        for position, steps in enumerate(moves.T):
            signs = self.step_signs[steps]
            sums = sums + alone.take(steps, axis=0)
            totals = totals + signs
            for earlier in moves.T[:position]:
                cells = self._cells(self.step_members[steps], self.step_members[earlier])
                sums += (2 * signs * self.step_signs[earlier])[:, None] * cells
        sums /= (totals * totals)[:, None]
        return self._metric.finish(np.maximum(sums, 0, out=sums))

    def loss(self, counts: np.ndarray) -> float:
        chosen = np.flatnonzero(counts)
        weights = counts[chosen] / counts.sum()
        self._move_to(counts)
        sums = weights @ self._products[chosen] / counts.sum()
        if (sums >= _CANCELLATION * (weights**2 @ self.squares[chosen])).all():
            return float(self._metric.finish(sums[None])[0])
        members = self._predictions.selected(counts)
        blend = self._blender.blend(members, counts[chosen], [None] * len(chosen))
        return self._metric.loss(np.atleast_2d(blend.T))

    def losses_without(self, counts: np.ndarray, members: np.ndarray) -> np.ndarray:
        self._move_to(counts)
        copies = counts[members, None].astype(np.float64)
        sums = counts @ self._products[: self.n_members]
        sums = sums + copies * (copies * self.squares[members] - 2 * self._products[members])
        return self._metric.finish(sums.clip(min=0) / (counts.sum() - copies) ** 2)

    def rest(self, part: np.ndarray) -> np.ndarray | None:
        """Overwrite some rows' Gram matrix with the other rows'; None if that is imprecise."""
        rest = np.subtract(self.gram, part, out=part)
        precise = rest[self._offsets + self._members] >= _CANCELLATION * self.squares
        return rest if precise.all() else None

    def _cells(self, left: np.ndarray, right: np.ndarray | int) -> np.ndarray:
        positions = self._offsets[np.maximum(left, right)] + np.minimum(left, right)
        return self.gram.take(positions, axis=0)

    def _move_to(self, counts: np.ndarray) -> None:
        change = counts - self._counts
        changed = change.nonzero()[0]
        if len(changed) > 1 or (len(changed) and change[changed[0]] * counts[changed[0]] <= 0):
            # Taking a wild member back out of a sum would leave its rounding error behind.
            self._products[:] = 0
            change, changed = counts, counts.nonzero()[0]
        added, subtracted = self._products[: self.n_members], self._products[self.n_members :]
        for member in changed.tolist():
            added += change[member] * self._cells(self._members, member)
        np.negative(added, out=subtracted)
        self._counts = counts


def gram_matrix(
    predictions: Predictions, metric: SquaredError, blender: Blender, threads: Threads
) -> np.ndarray:
    """Weighted products of residuals, as (cells, outputs), accumulated in float64."""
    strips = list(_strips(len(predictions.members)))
    pooled = isinstance(metric, Brier)  # its classes are summed, so they can share a matrix
    weights = metric.target.weights
    order: Literal["K", "C"] = "K" if predictions.width == 1 else "C"

    def accumulate(share: slice) -> np.ndarray:
        gram = np.zeros((strips[-1][1].stop, 1 if pooled else predictions.width))
        for rows, block in predictions.blocks(share):
            residuals = np.subtract(
                blender.enter(block), metric.truth[:, rows], dtype=np.float64, order=order
            )
            if weights is not None:
                residuals *= np.sqrt(weights[rows])
            if pooled:
                residuals = residuals.reshape(len(residuals), 1, -1)
            for output, matrix in enumerate(residuals.swapaxes(0, 1)):
                for members, cells in strips:
                    gram[cells, output] += (matrix[members] @ matrix[: members.stop].T).ravel()
        return gram

    gram, *others = threads.map(accumulate, predictions.shares())
    return sum(others, gram)


def _strips(n_members: int) -> Iterator[tuple[slice, slice]]:
    """Each strip's members, and where its rectangle, cut at the diagonal, is stored."""
    end = 0
    for first in range(0, n_members, _STRIP):
        last = min(first + _STRIP, n_members)
        start, end = end, end + (last - first) * last
        yield slice(first, last), slice(start, end)
