"""From members' predictions to a blend: into the blend space, average, back, clip."""

from collections.abc import Iterable, Sequence
from math import inf
from typing import NamedTuple

import numpy as np
from scipy.special import expit

EPS = float(np.finfo(np.float64).eps)  # where scikit-learn's log loss clips a probability
_MAX_KNOTS = 4096
#: A member's (values, ranks) for each column; None unless the blend space is "rank".
type Knots = list[np.ndarray] | None


class Blender(NamedTuple):
    """The climb and `predict` both blend through this. Arrays are (..., width, rows)."""

    space: str
    floor_members: bool  # clip each member at 0 first
    multiclass: bool
    low: float
    high: float

    @property
    def clips(self) -> bool:
        return self.low > -inf or self.high < inf

    @property
    def is_average(self) -> bool:
        """Whether the average of the entered members is already the blend."""
        return self.space == "linear" and not self.clips

    @property
    def _normalises(self) -> bool:
        return self.multiclass and (self.clips or self.space == "rank")

    def knots(self, member: np.ndarray) -> Knots:
        """For "rank", each column's map from value to rank, so that no row depends on others."""
        if self.space != "rank":
            return None
        return [_rank_knots(column) for column in np.atleast_2d(member)]

    def enter(self, values: np.ndarray, knots: Knots = None) -> np.ndarray:
        """Predictions in the space where they are averaged. The input is not changed."""
        if self.floor_members:
            values = np.maximum(values, 0)
        if self.space == "log1p":
            return np.log1p(values, dtype=np.float64)
        if self.space == "logit":
            values = values.astype(np.float64).clip(EPS, 1 - EPS)
            return np.log(values if self.multiclass else values / (1 - values))
        if knots is not None:
            columns = zip(np.atleast_2d(values), knots, strict=True)
            ranks = [np.interp(column, *own) for column, own in columns]
            return np.reshape(ranks, values.shape)
        return values

    def leave(self, average: np.ndarray) -> np.ndarray:
        """The blend for an average of entered members, which is overwritten."""
        blend = average
        if self.space == "log1p":
            np.expm1(blend, out=blend)
        elif self.space == "logit" and self.multiclass:  # softmax, without its copies
            blend -= blend.max(axis=-2, keepdims=True)
            np.exp(blend, out=blend)
            blend /= blend.sum(axis=-2, keepdims=True)
        elif self.space == "logit":
            expit(blend, out=blend)
        if self.clips:
            blend.clip(self.low, self.high, out=blend)
        if self._normalises:
            np.maximum(blend, 1e-300, out=blend)  # a row of zeros becomes uniform
            blend /= blend.sum(axis=-2, keepdims=True)
        return blend

    def pull_back(self, gradient: np.ndarray, average: np.ndarray, blend: np.ndarray) -> np.ndarray:
        """Turn a gradient by the blend into one by the average that `leave` made it from."""
        if self.multiclass and (self._normalises or self.space == "logit"):
            gradient = gradient - (gradient * blend).sum(axis=0)
        if self.space == "log1p":
            gradient = gradient * (1 + blend)
        elif self.space == "logit":
            gradient = gradient * (blend if self.multiclass else blend * (1 - blend))
        elif self._normalises:
            gradient = gradient / np.maximum(average.clip(self.low, self.high).sum(axis=0), EPS)
        if self.clips:
            gradient = gradient * ((blend > self.low + 1e-200) & (blend < self.high))
        return gradient

    def blend(
        self,
        members: Iterable[np.ndarray],
        counts: Sequence[int] | np.ndarray,
        knots: Sequence[Knots],
    ) -> np.ndarray:
        """Blend members of shape (rows,) or (rows, width)."""
        entered = (self.enter(member.T, own) for member, own in zip(members, knots, strict=True))
        total = weighted_sum(entered, counts)
        total /= sum(counts)
        return self.leave(total).T


def weighted_sum(members: Iterable[np.ndarray], counts: Iterable[int]) -> np.ndarray:
    """Sum in float64, always in the same order: rounding decides ties in AUC and accuracy."""
    terms = zip(members, counts, strict=True)
    member, count = next(terms)
    total = np.multiply(member, count, dtype=np.float64)
    term = np.empty_like(total)
    for member, count in terms:
        total += member if count == 1 else np.multiply(member, count, out=term, dtype=np.float64)
    return total


def _rank_knots(column: np.ndarray) -> np.ndarray:
    """Evenly spaced order statistics, over their mid-ranks scaled into (0, 1)."""
    ordered = np.sort(column).astype(np.float64)
    positions = np.linspace(0, len(ordered) - 1, min(len(ordered), _MAX_KNOTS))
    values = np.unique(ordered[positions.round().astype(np.intp)])
    ends = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")
    return np.array([values, ends / (2 * len(ordered))])
