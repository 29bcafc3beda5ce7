"""Climb on random halves of the members, and give each climb an equal say."""

from collections.abc import Callable, Iterator
from itertools import islice
from math import lcm

import numpy as np

from skclimb._climb.budget import affordable_pool
from skclimb._climb.kernels.base import Kernel
from skclimb._climb.lookahead import bag_size
from skclimb._climb.options import ClimbOptions
from skclimb._climb.walk import Point, Route, Walk

_MAX_VOTES = 1_000_000  # per bag; the common multiple of many sizes would overflow


def climb_bags(
    kernel: Kernel, options: ClimbOptions, seed: int, report: Callable[[Point], None] | None = None
) -> tuple[np.ndarray, list[Route]]:
    """The counts, and each bag's route. A single bag holds every member that can be afforded."""
    pool = affordable_pool(kernel, options)
    if options.n_bags == 1:
        route = Walk(kernel, pool, options, report).run()
        return route.best.counts, [route]
    while True:
        bags = islice(_draw_bags(pool, np.random.default_rng(seed)), options.n_bags)
        routes = [Walk(kernel, bag, options, report).run() for bag in bags]
        counts = _pool_votes([route.best.counts for route in routes])
        if options.max_members is None or np.count_nonzero(counts) <= options.max_members:
            return counts, routes
        # Together the bags chose too many members: draw them again from the heaviest.
        pool = np.sort(np.argsort(-abs(counts), kind="stable")[: options.max_members])


def _draw_bags(pool: np.ndarray, generator: np.random.Generator) -> Iterator[np.ndarray]:
    """Both halves of each shuffle, so that no member is left out by bad luck."""
    size = bag_size(len(pool))
    while True:
        shuffled = generator.permutation(pool)
        yield np.sort(shuffled[:size])
        yield np.sort(shuffled[-size:])


def _pool_votes(bags: list[np.ndarray]) -> np.ndarray:
    """Scale each bag's counts to the same total, rounding by largest remainder, and add."""
    votes = min(lcm(*(int(counts.sum()) for counts in bags)), _MAX_VOTES)
    pooled = np.zeros_like(bags[0])
    for counts in bags:
        scaled, remainders = np.divmod(counts * votes, counts.sum())
        scaled[np.argsort(-remainders, kind="stable")[: votes - scaled.sum()]] += 1
        pooled += scaled
    return pooled // np.gcd.reduce(pooled)
