"""Any metric, by forming each move's blend from a member-major copy of the predictions."""

from functools import partial
from typing import Any

import numpy as np

from skclimb._climb.blender import Blender, weighted_sum
from skclimb._climb.kernels.base import Kernel
from skclimb._climb.metrics.base import CentredMetric, Metric
from skclimb._climb.metrics.likelihood import LogLoss
from skclimb._climb.predictions import Predictions
from skclimb._threads import Threads

_THREADED_ROWS, _THREADED_CENTRED_ROWS = 2**15, 2**18  # fewer are scored before a thread has woken
_TILE_CELLS = 2**16  # half a megabyte of float64 stays in the cache between passes


class RowKernel(Kernel):
    def __init__(
        self, predictions: Predictions, metric: Metric, blender: Blender, threads: Threads
    ) -> None:
        super().__init__(len(predictions.members))
        self._metric, self._blender = metric, blender
        #: Set if the members are held less its origin, for which 32 bits are too few.
        self._centred: CentredMetric | None = None
        if isinstance(metric, CentredMetric) and blender.is_average and predictions.dtype == float:
            self._centred = metric
        least_rows = _THREADED_ROWS if self._centred is None else _THREADED_CENTRED_ROWS
        shared = (metric.thread_safe or threads.requested) and predictions.n_rows >= least_rows
        self._scorers = threads if shared else Threads()
        self._values = _working_copy(predictions, metric, blender, threads)
        if self._centred is not None:
            self._values -= self._centred.origin
        self._counts = np.zeros(self.n_members, dtype=np.int64)
        self._sum: np.ndarray = np.zeros(self._values.shape[1:])

    def losses(self, counts: np.ndarray, moves: np.ndarray) -> np.ndarray:
        self._move_to(counts)
        score = partial(self._score, int(np.add.reduce(counts)))
        if self._scorers.count == 1:
            return score(moves)
        shares = np.array_split(moves, min(self._scorers.count, len(moves)))
        return np.concatenate(self._scorers.map(score, shares))

    def loss(self, counts: np.ndarray) -> float:
        return self._loss_of(self._summed(counts), counts.sum())

    def losses_without(self, counts: np.ndarray, members: np.ndarray) -> np.ndarray:
        if not self._metric.continuous:  # subtracting rounds otherwise, which would break ties
            others = (counts * (np.arange(self.n_members) != member) for member in members)
            return np.array(self._scorers.map(self.loss, list(others)))
        self._move_to(counts)
        losses = []
        for member in members:
            rest = np.multiply(self._values[member], -counts[member], dtype=np.float64)
            rest += self._sum
            losses.append(self._loss_of(rest, counts.sum() - counts[member]))
        return np.array(losses)

    def _loss_of(self, summed: np.ndarray, total: int) -> float:
        with np.errstate(all="ignore"):
            sums = self._sums(summed[None], np.full((1, 1), float(total)), slice(None))
            loss = float(self._metric.finish(sums)[0])
        return np.inf if np.isnan(loss) else loss

    def _score(self, total: int, moves: np.ndarray) -> np.ndarray:
        width, n_rows = self._sum.shape
        run = min(n_rows, max(_TILE_CELLS // width, 1024)) if self._metric.additive else n_rows
        batch = max(1, _TILE_CELLS // (width * run))
        plans = [[divmod(step, self.n_members) for step in move] for move in moves.tolist()]
        sizes = [total + sum(-1 if subtracts else 1 for subtracts, _ in plan) for plan in plans]
        sums: Any = 0.0
        with np.errstate(all="ignore"):
            for start in range(0, n_rows, run):
                rows = slice(start, start + run)
                base, values = self._sum[:, rows], self._values[:, :, rows]
                tile = np.empty((min(batch, len(plans)), *values.shape[1:]))
                parts = []
                for first in range(0, len(plans), batch):
                    blends, own = tile[: len(plans) - first], slice(first, first + batch)
                    for blend, plan in zip(blends, plans[own], strict=True):
                        source = base
                        for subtracts, member in plan:
                            operate = np.subtract if subtracts else np.add
                            source = operate(source, values[member], blend)
                    parts.append(self._sums(blends, np.array(sizes[own], float)[:, None], rows))
                sums = sums + (parts[0] if len(parts) == 1 else np.concatenate(parts))
            return np.fmin(self._metric.finish(sums), np.inf)  # NaN becomes infinity

    def _sums(self, summed: np.ndarray, sizes: np.ndarray, rows: slice) -> np.ndarray:
        if self._centred is not None:
            return self._centred.centred_sums(summed, sizes, rows)
        summed /= sizes[:, None]
        return self._metric.sums(self._blender.leave(summed), rows)

    def _summed(self, counts: np.ndarray) -> np.ndarray:
        chosen = np.flatnonzero(counts)
        return weighted_sum((self._values[member] for member in chosen), counts[chosen])

    def _move_to(self, counts: np.ndarray) -> None:
        change = counts - self._counts
        changed = change.nonzero()[0].tolist()
        if any(change[member] * self._counts[member] < 0 for member in changed):
            # Taking a wild member back out of a sum would leave its rounding error behind.
            self._sum = self._summed(counts)
        else:
            for member in changed:
                values, times = self._values[member], change[member]
                self._sum += values if times == 1 else np.multiply(values, times, dtype=np.float64)
        self._counts = counts


def _working_copy(
    predictions: Predictions, metric: Metric, blender: Blender, threads: Threads
) -> np.ndarray:
    """The members in the blend space, as (members, width, rows)."""
    own_class = isinstance(metric, LogLoss) and blender.multiclass and blender.is_average
    shape = (len(predictions.members), 1 if own_class else predictions.width, predictions.n_rows)
    values = np.empty(shape, dtype=predictions.dtype if blender.space == "linear" else np.float64)

    def copy(share: slice) -> None:
        for rows, block in predictions.blocks(share):
            if own_class:  # log loss reads no other
                block = block[:, metric.target.values[:, rows], np.arange(block.shape[2])]
            values[:, :, rows] = block

    threads.map(copy, predictions.shares())
    if blender.floor_members or blender.space != "linear":
        for member in values:
            member[:] = blender.enter(member, blender.knots(member))
    return values
