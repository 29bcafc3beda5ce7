"""The members' predictions, read where they lie: nothing here copies them all."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

_BLOCK_CELLS = 2**16  # half a megabyte of float64, so a block is worked on inside the cache
_MIN_BLOCK_ROWS = 64


@dataclass(frozen=True)
class Predictions:
    """Named members, read into floats: each is (rows,) or (rows, classes or outputs)."""

    names: list[Hashable]
    members: Sequence[np.ndarray]
    matrix: np.ndarray | None = None  # all members at once, if they lie in one array
    rows: np.ndarray | None = None  # the rows in use, if not all

    @classmethod
    def from_matrix(cls, matrix: np.ndarray, names: Sequence[Hashable]) -> Predictions:
        if matrix.shape[2:] == (1,):
            matrix = matrix[..., 0]
        return cls(list(names), list(matrix.swapaxes(0, 1)), matrix)

    @property
    def n_rows(self) -> int:
        return len(self.members[0] if self.rows is None else self.rows)

    @property
    def width(self) -> int:
        """How many numbers a member predicts for a row."""
        return 1 if self.members[0].ndim == 1 else self.members[0].shape[1]

    @property
    def dtype(self) -> np.dtype:
        return np.result_type(np.float32, *{member.dtype for member in self.members})

    def take(self, rows: np.ndarray) -> Predictions:
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def column(self, index: int) -> Predictions:
        """Each member's predictions of one class or output."""
        if self.matrix is not None:
            return Predictions.from_matrix(self.matrix[..., index], self.names)
        return Predictions(self.names, [member[:, index] for member in self.members])

    def member(self, index: int) -> np.ndarray:
        return self.members[index] if self.rows is None else self.members[index][self.rows]

    def selected(self, counts: np.ndarray) -> Iterator[np.ndarray]:
        return map(self.member, np.flatnonzero(counts).tolist())

    def shares(self) -> list[slice]:
        """Runs of rows for threads. They depend on the shape alone, and so does all rounding."""
        n_cells = self.n_rows * len(self.members) * self.width
        n_shares = max(1, min(16, n_cells // 2**21, self.n_rows // (32 * len(self.members))))
        edges = [self.n_rows * share // n_shares for share in range(n_shares + 1)]
        return [slice(*ends) for ends in pairwise(edges)]

    def blocks(self, share: slice = slice(None)) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of rows, each with its read-only predictions as (members, width, rows)."""
        step = max(_BLOCK_CELLS // (len(self.members) * self.width), _MIN_BLOCK_ROWS)
        if self.matrix is None:  # a call per member and block would cost more than the cache saves
            step = max(step, min(2048, self.n_rows // 32))
        first, last, _ = share.indices(self.n_rows)
        for start in range(first, last, step):
            run = slice(start, min(start + step, last))
            rows: slice | np.ndarray = run if self.rows is None else self.rows[run]
            if self.matrix is None:
                block = np.array([member[rows] for member in self.members])
            else:
                block = self.matrix[rows].swapaxes(0, 1)
            yield run, block[:, None] if block.ndim == 2 else block.swapaxes(1, 2)

    def predicted_rows(self) -> np.ndarray:
        """A mask that is False where every member is NaN: those rows were never held out."""
        predicted: np.ndarray = ~_as_columns(np.isnan(self.member(0))).min(axis=1)
        suspects = np.flatnonzero(~predicted)
        for run, block in self.take(suspects).blocks():
            predicted[suspects[run]] = ~np.isnan(block).all(axis=(0, 1))
        return predicted

    def check(self, *, probabilities: bool, multiclass: bool = False) -> bool:
        """Refuse NaN, infinity and, if asked, non-probabilities. True if all lie in [0, 1]."""
        slack = sum_slack(self.width)
        bounded = True
        for _, block in self.blocks():
            low, high = block.min(), block.max()
            bounded = bounded and bool(low >= 0 and high <= 1)
            if not (np.isfinite(low) and np.isfinite(high)):
                self._blame(
                    lambda values: ~np.isfinite(values).all(axis=1),
                    "NaN or infinity",
                    "Only rows that are NaN for every member count as never held out: make them so "
                    "for the others too, or leave the member out.",
                )
            if probabilities and not bounded:
                self._blame(
                    lambda values: ((values < 0) | (values > 1)).any(axis=1),
                    "values outside [0, 1]",
                    "Probabilities are needed: if these are logits, apply scipy.special.expit "
                    "(softmax for several classes); if it is an id column, drop it.",
                )
            if probabilities and multiclass and abs(_sums(block, "mkr") - 1).max() > slack:
                self._blame(
                    lambda values: abs(_sums(values, "rk") - 1) > slack,
                    "class probabilities that do not sum to 1",
                    "Divide each row by its sum, and check that the last axis holds the classes.",
                )
        return bounded

    def _blame(
        self, find_faults: Callable[[np.ndarray], ArrayLike], fault: str, remedy: str
    ) -> None:
        for index, name in enumerate(self.names):
            faults = np.flatnonzero(find_faults(_as_columns(self.member(index))))
            if len(faults):
                first = faults[0] if self.rows is None else self.rows[faults[0]]
                raise ValueError(
                    f"Member {name!r} has {fault} in {len(faults):,} of {self.n_rows:,} rows "
                    f"(first: row {first}). {remedy}"
                )


def sum_slack(n_classes: int) -> float:
    """How far from 1 a row may sum: files hold probabilities with as few as two decimals."""
    return min(0.005 * n_classes, 0.05)


def _as_columns(values: np.ndarray) -> np.ndarray:
    return values[:, None] if values.ndim == 1 else values


def _sums(values: np.ndarray, axes: str) -> np.ndarray:
    """Sum over the classes, axis k: on a short axis einsum is several times faster than sum."""
    return np.einsum(f"{axes}->{axes.replace('k', '')}", values)


def check_length(predictions: Predictions, n_rows: int) -> None:
    if predictions.n_rows == n_rows:
        return
    remedy = "Each row of predictions must belong to one row of y."
    if len(predictions.members) == n_rows:
        remedy = (
            "It looks transposed: members go along the second axis, so pass predictions.T, or "
            "np.stack(list_of_members, axis=1)."
        )
    raise ValueError(f"predictions has {predictions.n_rows:,} rows but y has {n_rows:,}. {remedy}")
