"""What `blend_space="auto"` comes to."""

from dataclasses import replace

import numpy as np

from skclimb._climb.bagging import climb_bags
from skclimb._climb.blender import EPS
from skclimb._climb.metrics.likelihood import LogLoss
from skclimb._climb.options import ClimbOptions
from skclimb._climb.problem import Problem
from skclimb._threads import Threads

#: The short climbs that compare the spaces: their steps, and their rows times classes.
_STEPS, _MOST_CELLS = 10, 200_000
#: In standard errors, and as a share of the loss. A smaller lead is often lost on new rows, where
#: one member may give the true class no chance.
_CLEAR_LEAD, _LEAST_LEAD = 3, 0.05


def in_better_space(problem: Problem, options: ClimbOptions, threads: Threads) -> Problem:
    """Return a linear problem as it is, or in the logit space if that is clearly better.

    Where many classes are nearly separable, a plain average keeps every member's doubts.
    """
    target = problem.target
    is_open = isinstance(problem.metric, LogLoss) and target.is_multiclass
    if not is_open or len(problem.predictions.names) == 1:
        return problem
    blender = problem.criterion.blender(
        target, replace(options, blend_space="logit"), probabilities=True
    )
    sample = problem.take(problem.sample(_MOST_CELLS // target.width))
    short = replace(options, max_size=min(options.max_size, _STEPS), lookahead=1, n_bags=1)
    linear = _row_losses(sample, short, threads)
    gains = linear - _row_losses(replace(sample, blender=blender), short, threads)
    needed = max(_CLEAR_LEAD * gains.std() / np.sqrt(len(gains)), _LEAST_LEAD * linear.mean())
    return replace(problem, blender=blender) if gains.mean() > needed else problem


def _row_losses(problem: Problem, options: ClimbOptions, threads: Threads) -> np.ndarray:
    counts, _ = climb_bags(problem.kernel(threads), options, seed=0)
    blend, target = problem.blend(counts, problem.knots(counts)), problem.target
    losses = -np.log(np.take_along_axis(blend, target.values, axis=0)[0].clip(min=EPS))
    return losses if target.weights is None else losses * target.weights
