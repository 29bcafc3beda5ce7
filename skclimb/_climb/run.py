"""The climb from start to end, as `hill_climb` and the estimators both call it."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skclimb._climb.bagging import climb_bags
from skclimb._climb.baseline import baseline
from skclimb._climb.criterion import Criterion, make_criterion
from skclimb._climb.decision import choose_learner, smooth_stand_in, with_rule
from skclimb._climb.heldout import heldout_score, number_folds
from skclimb._climb.kernels.base import Kernel
from skclimb._climb.kernels.choose import suits_gram
from skclimb._climb.kernels.gram import GramKernel
from skclimb._climb.lookahead import check_lookahead
from skclimb._climb.options import ClimbOptions
from skclimb._climb.predictions import Predictions
from skclimb._climb.problem import Problem, prepare
from skclimb._climb.scoring import wants_rule
from skclimb._climb.space import in_better_space
from skclimb._climb.target import Target
from skclimb._climb.walk import Point, Route
from skclimb._progress import Progress
from skclimb._seeds import draw_seed
from skclimb._targets import as_floats
from skclimb._threads import climb_threads
from skclimb._typing import RandomState, Scoring


def check_climb(options: ClimbOptions, scoring: Scoring, target: Target, n_members: int) -> None:
    """Raise every error that can be known before any member has predicted."""
    _checked_criterion(options, scoring, target, n_members).bind(target).check()


def climb(
    predictions: Predictions,
    target: Target,
    *,
    scoring: Scoring | None,
    options: ClimbOptions,
    heldout_folds: Sequence[np.ndarray] | None,
    n_jobs: int | None,
    random_state: RandomState,
    progress: Progress,
) -> dict[str, Any]:
    """Climb, and return `HillClimbResult`'s fields. `heldout_folds` lists each fold's test rows."""
    names, seed = predictions.names, draw_seed(random_state)
    criterion = _checked_criterion(options, scoring, target, len(names))
    judged = prepare(predictions, target, criterion, options)
    judged.metric.check()
    folds = None if heldout_folds is None else number_folds(heldout_folds, judged)
    decides = options.tune_decision and wants_rule(scoring, target)

    with climb_threads(n_jobs) as threads:
        if options.blend_space == "auto":
            judged = in_better_space(judged, options, threads)
        problem = smooth_stand_in(judged) if decides else judged
        kernel = problem.kernel(threads)
        _check_scorable(kernel, problem)
        counts, routes = _reported_climb(kernel, problem, options, seed, progress)
        knots, score = problem.knots(counts), problem.metric.optimum - _loss(kernel, counts, routes)
        whole = kernel if isinstance(kernel, GramKernel) else None
        learner = rule = None
        if decides:
            blend = judged.blend(counts, knots)
            learner = choose_learner(judged, blend, folds, options.deadline)
            rule = None if learner is None else learner(blend, judged.metric)
            kernel = with_rule(judged, rule).kernel(threads)
            routes = [_rescored(route, kernel) for route in routes]
        found = _scores(kernel, counts, routes, names, judged.metric.optimum) | {
            "heldout_score": None,
            "classes": target.classes,
            "scoring": criterion.name,
            "decision_rule": rule,
            "_details": {
                "blender": problem.blender._asdict(),
                "knots": knots,
                "stand_in": problem.criterion.name if decides else None,
                "width": target.width,
                "probabilities": problem.probabilities,
                "baseline": baseline(problem, scoring, counts, score),
            },
        }
        del kernel  # each fold makes its own working copy
        if folds is not None:
            found["heldout_score"] = heldout_score(
                problem, folds, options, seed, threads, whole, judged, learner
            )
    return found


def score_predictions(predictions: ArrayLike, target: Target, scoring: Scoring | None) -> float:
    """Score one model's predictions as the climb would; NaN if the metric is undefined."""
    values = as_floats(predictions, "predictions")
    member = Predictions.from_matrix(values[:, None], ["predictions"])
    problem = prepare(member, target, make_criterion(scoring, target), ClimbOptions())
    return problem.score(problem.blend(np.ones(1, dtype=np.int64), [None]))


def _reported_climb(
    kernel: Kernel, problem: Problem, options: ClimbOptions, seed: int, progress: Progress
) -> tuple[np.ndarray, list[Route]]:
    names, optimum = problem.predictions.names, problem.metric.optimum

    def report(point: Point) -> None:
        move = _describe(point, names, optimum)
        steps = [f"+{name}" for name in move["added"]] + [f"-{name}" for name in move["subtracted"]]
        message = f"[climb] {' '.join(steps)}, size {point.size}, score {move['score']:.6g}"
        progress.expect(max(options.max_size - point.size, 0) + 1, "climbing")
        progress.step(message, move["score"] if options.n_bags == 1 else None)

    counts, routes = climb_bags(kernel, options, seed, report)
    if len(routes) > 1:
        score = optimum - kernel.loss(counts)
        progress.step(f"[climb] bags together, score {score:.6g}", score)
    return counts, routes


def _loss(kernel: Kernel, counts: np.ndarray, routes: list[Route]) -> float:
    return routes[0].best.loss if len(routes) == 1 else kernel.loss(counts)


def _rescored(route: Route, kernel: Kernel) -> Route:
    points = [point._replace(loss=kernel.loss(point.counts)) for point in route.points]
    return Route(points, route.kept)


def _scores(
    kernel: Kernel, counts: np.ndarray, routes: list[Route], names: list[Hashable], optimum: float
) -> dict[str, Any]:
    loss = _loss(kernel, counts, routes)
    return {
        "names": list(names),
        "counts": counts,
        "score": optimum - loss,
        "member_scores": optimum - kernel.member_losses,
        "average_score": optimum - kernel.loss(np.ones_like(counts)),
        "drop_losses": _drop_losses(kernel, counts, loss),
        "history": _history(routes, names, optimum),
    }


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
    metric = criterion.bind(replace(target, weights=None).take(np.arange(1)))  # for its type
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
