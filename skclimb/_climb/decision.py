"""Under a metric of labels: what to climb in its place, and which decision rule to learn."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from skclimb._climb.criterion import make_criterion
from skclimb._climb.metrics.base import Metric
from skclimb._climb.problem import Problem
from skclimb._climb.rules import Rule, Ruled, expected_label, tilted

#: Learns a rule from a blend, of shape (width, rows), by a metric bound to those rows.
type Learner = Callable[[np.ndarray, Metric], Rule]

#: Beyond so many classes, a number for each would take long to learn and be mostly noise.
_MOST_FREE_CLASSES = 20
#: A member whose mean probability of a class is off by this much, in log odds, is skewed.
_SKEW = 0.5
_N_FOLDS = 5
#: The kind of rule is chosen on a sample of so many probabilities, or else of so many rows.
_MOST_CELLS, _LEAST_ROWS = 100_000, 5000
#: Values this close, relatively, may be one value in 32 bits.
_ROUNDING = 3e-7
_OFFSETS = np.linspace(-1, 1, 13)
#: A metric of labels is rough, so each offset is judged together with its neighbours.
_SMOOTHING = np.exp(-0.5 * ((_OFFSETS[:, None] - _OFFSETS) / 0.2) ** 2)
_SMOOTHING /= _SMOOTHING.sum(axis=1, keepdims=True)


def smooth_stand_in(problem: Problem) -> Problem:
    """Return the problem under a metric that sees every change in the probabilities.

    The Brier score would pass over a good member whose probabilities class weights have skewed.
    """
    target, predictions = problem.target, problem.predictions
    members = map(predictions.member, range(len(predictions.names)))
    means = [np.average(member, axis=0, weights=target.weights) for member in members]
    shares = np.average(target.indicators(), axis=1, weights=target.weights)
    counted = np.clip(shares * target.n_rows, 1, target.n_rows - 1)
    noise = 3 / np.sqrt(np.minimum(counted, target.n_rows - counted))
    skews = abs(logit(np.clip(means, 1e-9, 1 - 1e-9)) - logit(counted / target.n_rows))
    by_order = (skews > _SKEW + noise).any() or problem.blender.space == "rank"
    scoring = "roc_auc_ovr" if by_order else "neg_brier_score"
    return replace(problem, criterion=make_criterion(scoring, target))


def with_rule(problem: Problem, rule: Rule) -> Problem:
    bind = problem.criterion.bind
    ruled = replace(problem.criterion, bind=lambda target: Ruled(bind(target), rule))
    return problem if rule is None else replace(problem, criterion=ruled)


def choose_learner(
    problem: Problem, blend: np.ndarray, folds: np.ndarray | None, deadline: float
) -> Learner | None:
    """Return the learner whose rules do best on held-out folds; None if the plain rule does."""
    rows = problem.sample(max(_MOST_CELLS // len(blend), _LEAST_ROWS))
    problem, blend, folds = (
        problem.take(rows),
        blend[:, rows],
        None if folds is None else folds[rows],
    )
    target, classes = problem.target, np.asarray(problem.target.classes)
    if folds is None or folds.max() < 1:
        folds = np.empty(target.n_rows, np.intp)  # each class is dealt out like cards
        folds[np.argsort(target.values[0], kind="stable")] = np.arange(target.n_rows) % _N_FOLDS
    held_out = np.flatnonzero(folds >= 0)
    judge = problem.take(held_out)
    best, best_score = None, judge.score(blend[:, held_out])
    for at, learner in enumerate(_learners(classes)):
        if at and time.time() >= deadline:
            break
        decided = blend.copy()
        for fold in range(folds.max() + 1):
            others = np.flatnonzero(folds != fold)
            rule = learner(blend[:, others], problem.take(others).metric)
            decided[:, folds == fold] = tilted(blend[:, folds == fold], rule, classes)
        if (score := judge.score(decided[:, held_out])) > best_score:
            best, best_score = learner, score
    return best


def _learners(classes: np.ndarray) -> list[Learner]:
    if len(classes) == 2:
        return [_threshold]
    ordered: list[Learner] = [_cut_points] if classes.dtype.kind in "iuf" else []
    free: list[Learner] = [_free_factors] if len(classes) <= _MOST_FREE_CLASSES else []
    return [*ordered, _factors_by_rarity, *free]


def _threshold(blend: np.ndarray, metric: Metric) -> Rule:
    hits = metric.target.indicators()
    below, above = blend[~hits].max(initial=0), blend[hits].min(initial=1)
    if above - below > _ROUNDING:  # a gap between the classes is too narrow a peak to smooth
        return {"threshold": float(below + above) / 2}
    at_levels = _cuts(blend)

    def rule(levels: np.ndarray) -> Rule:
        return {"threshold": at_levels(levels).item()}

    loss = _loss_of(rule, blend, metric)
    start = min(np.linspace(-1, 1, 17)[:, None] * np.log(blend.size), key=loss)
    return rule(_descend(loss, start))


def _cut_points(blend: np.ndarray, metric: Metric) -> Rule:
    """Start from the cuts that predict each label as often as it occurs."""
    target = metric.target
    at_levels = _cuts(expected_label(blend, np.asarray(target.classes)))

    def rule(levels: np.ndarray) -> Rule:
        return {"cut_points": np.sort(at_levels(levels)).tolist()}

    counts = np.bincount(target.values[0], minlength=len(blend)) + 0.01
    start = logit(counts.cumsum()[:-1] / counts.sum())
    is_free = len(blend) <= _MOST_FREE_CLASSES
    return rule(_descend(_loss_of(rule, blend, metric), start) if is_free else start)


def _factors_by_rarity(blend: np.ndarray, metric: Metric) -> Rule:
    return _factors(_rarity_logs(blend, metric))


def _free_factors(blend: np.ndarray, metric: Metric) -> Rule:
    start = _rarity_logs(blend, metric)
    return _factors(_descend(_loss_of(_factors, blend, metric), start, widths=(1,)))


def _rarity_logs(blend: np.ndarray, metric: Metric) -> np.ndarray:
    """Return the logarithms of the best factors that are one power of the classes' rarity."""
    rarity = -np.log(np.average(blend, axis=1, weights=metric.target.weights).clip(min=1e-9))
    loss = _loss_of(lambda power: _factors(power * rarity), blend, metric)
    return _descend(loss, np.array([0.5]), widths=(0.75,)) * rarity


def _factors(logs: np.ndarray) -> Rule:
    return {"factors": np.exp(logs - logs.min()).tolist()}


def _cuts(values: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Map the log odds of a share of the rows to a cut above them: so it moves alike for any data.

    A cut lies midway between two values, or rounding would decide all the rows that tie on it.
    """
    ordered = np.sort(values, axis=None)
    apart = np.flatnonzero(np.diff(ordered) > _ROUNDING * abs(ordered[1:]))
    if not len(apart):  # all rows go to one side
        return lambda levels: ordered[-1] + np.sign(levels)
    cuts, n_below = (ordered[apart] + ordered[apart + 1]) / 2, apart + 1
    halfway = (n_below[1:] + n_below[:-1]) / 2
    return lambda levels: cuts[halfway.searchsorted(expit(levels) * len(ordered))]


def _loss_of(
    rule: Callable[[np.ndarray], Rule], blend: np.ndarray, metric: Metric
) -> Callable[[np.ndarray], float]:
    def loss(numbers: np.ndarray) -> float:
        with np.errstate(all="ignore"):
            value = Ruled(metric, rule(numbers)).loss(blend)
        return value if np.isfinite(value) else 1e300

    return loss


def _descend(
    loss: Callable[[np.ndarray], float], start: np.ndarray, widths: tuple[float, ...] = (1.5, 0.5)
) -> np.ndarray:
    """Move one number at a time to its best value within each width; of equals, the nearest."""
    numbers, nearest_first = start, np.argsort(abs(_OFFSETS), kind="stable")
    for width in widths:
        for direction in np.eye(len(start)):
            trials = numbers + width * _OFFSETS[:, None] * direction
            losses = np.array([loss(trial) for trial in trials])
            smoothed = _SMOOTHING @ (losses - losses.min())
            numbers = trials[nearest_first[smoothed[nearest_first].argmin()]]
    return numbers
