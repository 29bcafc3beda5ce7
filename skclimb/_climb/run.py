"""The climb from start to end, as `hill_climb` and the estimators both call it."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skclimb._climb.bagging import climb_bags
from skclimb._climb.baseline import baseline
from skclimb._climb.criterion import Criterion, make_criterion
from skclimb._climb.heldout import heldout_score, number_folds
from skclimb._climb.kernels.base import Kernel
from skclimb._climb.kernels.choose import suits_gram
from skclimb._climb.kernels.gram import GramKernel
from skclimb._climb.lookahead import check_lookahead
from skclimb._climb.options import ClimbOptions
from skclimb._climb.predictions import Predictions
from skclimb._climb.problem import Problem, prepare
from skclimb._climb.space import in_better_space
from skclimb._climb.target import Target, read_target
from skclimb._climb.walk import Point, Route
from skclimb._progress import Progress
from skclimb._seeds import draw_seed
from skclimb._targets import as_floats
from skclimb._threads import climb_threads
from skclimb._typing import Column, RandomState, Scoring


def check_climb(
    options: ClimbOptions,
    scoring: Scoring | None,
    y: Column,
    *,
    classes: np.ndarray | None,
    n_members: int,
    sample_weight: Column | None = None,
) -> None:
    """Raise every error that can be known before any member has predicted."""
    target = read_target(y, classes, sample_weight)
    criterion = _checked_criterion(options, scoring, target, n_members)
    criterion.bind(target).check()


def climb(
    predictions: np.ndarray | Predictions,
    y: Column,
    *,
    names: Sequence[Hashable],
    classes: np.ndarray | None,
    scoring: Scoring | None,
    sample_weight: Column | None,
    options: ClimbOptions,
    heldout_folds: Sequence[np.ndarray] | None,
    n_jobs: int | None,
    random_state: RandomState,
    progress: Progress,
) -> dict[str, Any]:
    """Climb on (rows, members[, classes or outputs]), and return `HillClimbResult`'s fields.

    `classes` is None for a regression. `heldout_folds` lists each fold's test rows.
    """
    if not isinstance(predictions, Predictions):
        predictions = Predictions.from_matrix(predictions, names)
    target = read_target(y, classes, sample_weight)
    criterion = _checked_criterion(options, scoring, target, len(names))
    problem = prepare(predictions, target, criterion, options)
    problem.metric.check()
    optimum, seed = problem.metric.optimum, draw_seed(random_state)

    def report(point: Point) -> None:
        move = _describe(point, names, optimum)
        steps = [f"+{name}" for name in move["added"]] + [f"-{name}" for name in move["subtracted"]]
        message = f"[climb] {' '.join(steps)}, size {point.size}, score {move['score']:.6g}"
        progress.expect(max(options.max_size - point.size, 0) + 1, "climbing")
        progress.step(message, move["score"] if options.n_bags == 1 else None)

    with climb_threads(n_jobs) as threads:
        if options.blend_space == "auto":
            problem = in_better_space(problem, options, threads)
        kernel = problem.kernel(threads)
        _check_scorable(kernel, problem)
        counts, routes = climb_bags(kernel, options, seed, report)
        loss = routes[0].best.loss
        if len(routes) > 1:
            loss = kernel.loss(counts)
            progress.step(f"[climb] bags together, score {optimum - loss:.6g}", optimum - loss)
        score = optimum - loss
        found = {
            "names": list(names),
            "counts": counts,
            "score": score,
            "member_scores": optimum - kernel.member_losses,
            "average_score": optimum - kernel.loss(np.ones_like(counts)),
            "drop_losses": _drop_losses(kernel, counts, loss),
            "heldout_score": None,
            "history": _history(routes, names, optimum),
            "classes": target.classes,
            "scoring": criterion.name,
            "_details": {
                "blender": problem.blender._asdict(),
                "knots": problem.knots(counts),
                "width": target.width,
                "probabilities": problem.probabilities,
                "baseline": baseline(problem, scoring, counts, score),
            },
        }
        if heldout_folds is not None:
            whole = kernel if isinstance(kernel, GramKernel) else None
            del kernel  # each fold makes its own working copy
            folds = number_folds(heldout_folds, problem)
            found["heldout_score"] = heldout_score(problem, folds, options, seed, threads, whole)
    return found


def score_predictions(
    predictions: ArrayLike,
    y: Column,
    *,
    scoring: Scoring | None,
    classes: np.ndarray | None,
    sample_weight: Column | None,
) -> float:
    """Score one model's predictions as the climb would; NaN if the metric is undefined."""
    target = read_target(y, classes, sample_weight)
    values = as_floats(predictions, "predictions")
    member = Predictions.from_matrix(values[:, None], ["predictions"])
    problem = prepare(member, target, make_criterion(scoring, target), ClimbOptions())
    return problem.score(problem.blend(np.ones(1, dtype=np.int64), [None]))


def _checked_criterion(
    options: ClimbOptions, scoring: Scoring | None, target: Target, n_members: int
) -> Criterion:
    options.check()
    criterion = make_criterion(scoring, target)
    criterion.check(target, options)
    if criterion.rewards_loss:
        warnings.warn(
            f"scoring takes {criterion.name} as greater-is-better, so the climb seeks the worst "
            "blend. Pass greater_is_better=False to make_scorer.",
            stacklevel=4,
        )
    blender = criterion.blender(target, options, probabilities=target.classes is not None)
    metric = criterion.bind(Target(target.values[:, :1], target.classes, None))  # for its type
    check_lookahead(options, n_members, cheap=suits_gram(metric, blender, n_members))
    return criterion


def _check_scorable(kernel: Kernel, problem: Problem) -> None:
    failed = [problem.predictions.names[j] for j in np.flatnonzero(kernel.member_losses == np.inf)]
    advice = "The scorer returned NaN or -inf."
    if "deviance" in problem.criterion.name:
        advice = "A deviance needs positive predictions, which clip=(1e-6, None) ensures."
    if len(failed) == kernel.n_members:
        raise ValueError(f"{problem.criterion.name} is undefined for every member. {advice}")
    if failed:
        warnings.warn(
            f"{problem.criterion.name} is undefined for {len(failed):,} member(s) alone (first: "
            f"{failed[0]!r}); they may still join a blend. {advice}",
            stacklevel=4,
        )


def _drop_losses(kernel: Kernel, counts: np.ndarray, loss: float) -> np.ndarray:
    drops = np.where(counts == 0, 0.0, np.nan)
    members = np.flatnonzero((counts != 0) & (counts < counts.sum()))
    drops[members] = kernel.losses_without(counts, members) - loss
    return drops


def _history(
    routes: list[Route], names: Sequence[Hashable], optimum: float
) -> list[dict[str, Any]]:
    return [
        _describe(point, names, optimum) | {"kept": index == route.kept, "bag": bag}
        for bag, route in enumerate(routes)
        for index, point in enumerate(route.points)
    ]


def _describe(point: Point, names: Sequence[Hashable], optimum: float) -> dict[str, Any]:
    n_members = len(names)
    return {
        "added": [names[step] for step in point.steps if step < n_members],
        "subtracted": [names[step - n_members] for step in point.steps if step >= n_members],
        "size": point.size,
        "score": optimum - point.loss,
    }
