"""Warn of a climb whose predictions are probably, but not surely, a mistake."""

import warnings

import numpy as np
from scipy.optimize import linear_sum_assignment

from skclimb._climb.reading.sample import Sample
from skclimb._climb.target import read_target
from skclimb._typing import Column
from skclimb.result import HillClimbResult

_ROWS = 2048
_MIN_ROWS = 100
_ROWS_FOR_SIGN = 5000  # enough to see the sign of a correlation
_LEAD = 2  # how many times lower an in-sample loss is, at the least
_SQUARED = ("neg_mean_squared_error", "neg_mean_squared_log_error", "r2")


_READY_MADE_ADVICE = (
    "the predictions belong to these rows of y and are on its scale: not logarithms or "
    "percentages, nor skewed by class weights"
)


def warn_if_no_better_than_constant(
    result: HillClimbResult, advice: str = _READY_MADE_ADVICE
) -> None:
    if result._details["baseline"] is not None:
        scoring, score, constant = result._details["baseline"]
        warnings.warn(
            f"The blend does no better than a constant, beyond luck: its {scoring} is "
            f"{score:.4g}, and a constant's {constant:.4g}. Check that {advice}.",
            stacklevel=3,
        )


def warn_if_in_sample(sample: Sample, result: HillClimbResult) -> None:
    """Warn if a few members' loss is a fraction of all the others'."""
    ranking = np.argsort(-result.member_scores, kind="stable")
    scores = result.member_scores[ranking]
    losses = (1 if scores[0] > 0 else 0) - scores  # scores rise to 1, and negated losses to 0
    lead = _LEAD**2 if result.scoring in _SQUARED else _LEAD
    ahead = np.flatnonzero(losses[:-1] * lead < losses[1:])[:1] + 1
    if losses[0] < 0 or not len(ahead):
        return
    count = ahead[0]
    # Boosters often halve the loss of linear models, so many leaders need a wider lead.
    if count > max(1, len(scores) / 3) and losses[count - 1] * lead**2 > losses[count]:
        return
    # The rest may only be badly scaled, or mere baselines, and a lead on few rows may be luck.
    (leader, rival), truth = _read(sample, result, ranking[count - 1 : count + 1].tolist())
    if truth.shape[1] < _MIN_ROWS:
        return
    least, rivals = _unexplained(leader, truth), _unexplained(rival, truth)
    is_perfect = scores[0] == 1 and losses[count] > 0.01
    if is_perfect or (
        rivals.mean() < 0.98 * truth.var(axis=1).sum()
        and least.mean() * _LEAD < rivals.mean()
        and _z_score(rivals - least) > 3
    ):
        names = ", ".join(repr(result.names[at]) for at in ranking[:count])
        warnings.warn(
            f"Member(s) {names} may be in-sample: {result.scoring} is {scores[0]:.4g}, and at best "
            f"{scores[count]:.4g} for the rest. A model that saw these rows, or the target, takes "
            "weight that it will not earn on new rows. Check that its predictions are out-of-fold.",
            stacklevel=3,
        )


def warn_if_reversed(best: np.ndarray, y: Column, classes: np.ndarray) -> bool:
    """Warn if even the best member seems to be the probability of the lesser of two labels."""
    step = max(1, len(best) // _ROWS_FOR_SIGN)
    values = best[::step] if best.ndim == 1 else best[::step, 1]
    known = np.isfinite(values)
    if known.sum() < 2:
        return False
    with np.errstate(all="ignore"):
        hits = np.asarray(y).ravel()[::step] == classes[1]
        correlation = np.corrcoef(values[known], hits[known])[0, 1]
    if correlation < -max(0.1, 4 / np.sqrt(known.sum())):
        lesser, greater = classes.tolist()
        warnings.warn(
            f"Predictions are read as the probability of the greater label, {greater!r}, but even "
            f"the best member is higher where y is {lesser!r}. If they are the probability of "
            f"{lesser!r}, pass y == {lesser!r}.",
            stacklevel=3,
        )
        return True
    return False


def warn_if_classes_swapped(sample: Sample, result: HillClimbResult) -> bool:
    """Warn of the first member whose columns fit y's classes much better in another order."""
    if result.classes is None or len(result.classes) < 3:
        return False
    small = sample.draw(_ROWS // 4)
    for index, name in enumerate(result.names):
        [member], truth = _read(small, result, [index])
        if truth.shape[1] < _MIN_ROWS:
            return False
        member -= member.mean(axis=1, keepdims=True)
        _, order = linear_sum_assignment(truth @ member.T, maximize=True)
        own, best = (member * truth).sum(axis=0), (member[order] * truth).sum(axis=0)
        luck = 4 + np.sqrt(2 * len(order) * np.log(len(order)))  # of the best of all orders
        if own.sum() < 0.8 * best.sum() and _z_score(best - own) > luck:
            warnings.warn(
                f"The columns of member {name!r} are read as the classes "
                f"{result.classes.tolist()}, but they fit y far better as "
                f"{result.classes[order.argsort()].tolist()}. If that is their order, name each "
                "column after its label.",
                stacklevel=3,
            )
            return True
    return False


def _read(
    sample: Sample, result: HillClimbResult, members: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Some predicted rows, as (members, width, rows), and what they should be."""
    rows = sample.draw(_ROWS).rows
    target = read_target(sample.y[rows], result.classes)
    truth = target.values if result.classes is None else target.indicators().astype(np.float64)
    values = [np.atleast_2d(sample.predictions.members[at][rows].T) for at in members]
    block = np.array(values, dtype=np.float64)[:, -len(truth) :]  # of two classes, the greater
    predicted = np.isfinite(block).all(axis=(0, 1))
    return block[..., predicted], truth[:, predicted]


def _unexplained(member: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each row's squared error, after the shift and scale that suit the member best."""
    member, truth = (each - each.mean(axis=1, keepdims=True) for each in (member, truth))
    slope = (member * truth).sum() / ((member**2).sum() or 1)
    return ((truth - slope * member) ** 2).sum(axis=0)


def _z_score(gains: np.ndarray) -> float:
    return gains.mean() * np.sqrt(len(gains)) / (gains.std() or 1e-300)
