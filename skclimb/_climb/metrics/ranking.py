"""ROC AUC and average precision, exact with ties and weights; one-vs-rest for many classes."""

from abc import abstractmethod
from math import isqrt

import numpy as np

from skclimb._climb.metrics.base import RowIndex, SlopedMetric, dot
from skclimb._climb.target import Target

_LEAST_COARSE_ROWS = 20_000


class RankingMetric(SlopedMetric):
    optimum = 1.0
    additive = False
    continuous = False

    def __init__(self, target: Target, *, by_prevalence: bool = False) -> None:
        super().__init__(target)
        self._hits = target.indicators()
        self._positions = np.arange(target.n_rows, dtype=np.int32)
        self._hit_weights = self._add_up(self._hits, slice(None))
        # A class that is absent, or alone, has no curve.
        self._columns = np.flatnonzero(self._hits.any(axis=1) & ~self._hits.all(axis=1)).tolist()
        shares = self._hit_weights if by_prevalence else np.ones(target.width)
        self._shares = shares[self._columns] / shares[self._columns].sum()

    def check(self) -> None:
        if not len(self._columns):
            raise ValueError("A ranking metric needs rows of at least two classes, with weight.")

    def sums(self, blends: np.ndarray, rows: RowIndex) -> np.ndarray:
        return np.array([[self._area(blend[k], k) for k in self._columns] for blend in blends])

    def finish(self, sums: np.ndarray) -> np.ndarray:
        return 1 - dot(sums, self._shares) if len(self._columns) else np.full(len(sums), np.nan)

    def gradient(self, blend: np.ndarray) -> np.ndarray:
        """Of the loss smoothed over bins: a row gains by the density of the other class."""
        gradient = np.zeros_like(blend)
        weights = self.target.weights
        n_bins = isqrt(self.target.n_rows)
        edges = np.linspace(0, self.target.n_rows, n_bins + 1).astype(np.intp)
        starts, sizes = edges[:-1], np.diff(edges)
        for column, share in zip(self._columns, self._shares, strict=True):
            order, scores = self._descending(blend[column])
            hits = self._hits[column][order]
            masses = np.ones(len(order)) if weights is None else weights[order]
            found = np.add.reduceat(masses * hits, starts)
            seen = np.add.reduceat(masses, starts)
            widths = scores[starts] - scores[np.minimum(edges[1:], len(order) - 1)]
            rates = share * self._swap_gains(found, seen) / np.where(widths > 0, widths, np.inf)
            del scores
            slopes = np.repeat(rates * seen, sizes)
            slopes *= hits
            masses *= np.subtract(np.repeat(rates * found, sizes), slopes, out=slopes)
            gradient[column, order] = masses
        return gradient

    @abstractmethod
    def _area(self, scores: np.ndarray, column: int) -> float:
        """The metric for one class; `scores` may be overwritten."""

    @abstractmethod
    def _swap_gains(self, found: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """By bin, from the top: the gain when a positive passes a negative, both of weight 1."""

    def _curve(self, scores: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray]:
        """The weight of the positives, and of all rows, at or above each distinct score."""
        weights = self.target.weights
        if weights is None:
            keys = _sorted_with_labels(_as_keys(scores), self._hits[column])[::-1]
            found, seen, levels = np.cumsum(keys & 1), self._positions + 1, keys >> 1
        else:
            order, levels = self._descending(scores)
            masses = weights[order]
            found, seen = np.cumsum(masses * self._hits[column][order]), np.cumsum(masses)
        last = np.append(levels[1:] != levels[:-1], True)
        return (found, seen) if last.all() else (found[last], seen[last])

    def _descending(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A descending argsort, and the scores in that order."""
        mask = (1 << len(scores).bit_length()) - 1
        order = _as_keys(scores.copy())
        order |= mask
        order ^= self._positions
        order.sort()
        order = ~order[::-1] & mask
        ordered = scores[order]
        if (ordered[1:] > ordered[:-1]).any():  # some differ only in the bits the positions took
            repair = np.argsort(-ordered, kind="stable")
            order, ordered = order[repair], ordered[repair]
        return order, ordered


class RocAuc(RankingMetric):
    def _area(self, scores: np.ndarray, column: int) -> float:
        positive = self._hit_weights[column]
        pairs = positive * (self.total_weight - positive)
        if self.target.weights is not None:
            found, seen = self._curve(scores, column)
            missed = seen - found
            doubled = dot(missed[1:] - missed[:-1], found[1:] + found[:-1]) + missed[0] * found[0]
            return float(doubled / (2 * pairs))
        return _wins(scores, self._hits[column], self._positions) / pairs

    def _swap_gains(self, found: np.ndarray, seen: np.ndarray) -> np.ndarray:
        return np.full(len(found), 1 / (found.sum() * (seen - found).sum()))


class AveragePrecision(RankingMetric):
    def _area(self, scores: np.ndarray, column: int) -> float:
        found, seen = self._curve(scores, column)
        precisions = found / seen
        area = dot(found[1:] - found[:-1], precisions[1:]) + found[0] * precisions[0]
        return float(area / found[-1])

    def _swap_gains(self, found: np.ndarray, seen: np.ndarray) -> np.ndarray:
        return (found.cumsum() - found / 2) / (seen.cumsum() - seen / 2) ** 2 / found.sum()


def _wins(scores: np.ndarray, hits: np.ndarray, positions: np.ndarray) -> float:
    """The pairs in which a positive is above a negative; a tie is half. Overwrites `scores`.

    32 bits sort twice as fast as 64, so only the rows that they leave tied are compared in full.
    """
    with np.errstate(over="ignore"):
        narrow = scores.astype(np.float32)
    if len(scores) < _LEAST_COARSE_ROWS or not np.isfinite(narrow).all():
        return _count_wins(_as_keys(scores), hits, positions)[0]
    coarse = _as_keys(narrow)
    wins, tied = _count_wins(coarse.copy(), hits, positions)
    is_tied = np.zeros(2**16, dtype=bool)  # by the last 16 bits: other rows do no harm
    is_tied[tied.astype(np.uint16)] = True
    if len(rows := np.flatnonzero(is_tied[coarse.astype(np.uint16)])):
        wins -= _count_wins(coarse[rows], hits[rows], positions)[0]
        wins += _count_wins(_as_keys(scores[rows]), hits[rows], positions)[0]
    return wins


def _count_wins(
    keys: np.ndarray, hits: np.ndarray, positions: np.ndarray
) -> tuple[float, np.ndarray]:
    """As `_wins`, for even integers; and those at which a pair ties."""
    keys = _sorted_with_labels(keys, hits)
    # Among equal scores the negatives come first, so each tie shows once, at the changeover.
    changes = np.flatnonzero((keys[1:] ^ keys[:-1]) == 1)
    tied, n_hits = keys[changes], np.count_nonzero(hits)
    negatives = changes + 1 - keys.searchsorted(tied)
    n_tied = negatives @ (keys.searchsorted(tied + 1, side="right") - changes - 1)
    keys &= 1
    keys *= positions[: len(keys)]
    return float(keys.sum(dtype=np.int64) - n_hits * (n_hits - 1) / 2 - n_tied / 2), tied


def _sorted_with_labels(keys: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """Sort even integers in place, with the label as their last bit: argsort is far slower."""
    keys |= hits
    keys.sort()
    return keys


def _as_keys(scores: np.ndarray) -> np.ndarray:
    """Overwrite scores with even integers that sort and tie as they do."""
    low, high = scores.min(), scores.max()
    if max(-low, high) >= 2:  # below 2 the exponent's top bit is free; this scaling is exact
        scores *= 2.0 ** -int(np.frexp(max(-low, high))[1])
    keys = scores.view(f"i{scores.itemsize}")
    signs = keys >> (8 * scores.itemsize - 1) if low < 0 else None
    keys <<= 1
    if signs is not None:
        keys ^= signs
        keys -= signs
    return keys
