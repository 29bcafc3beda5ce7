"""Which members to climb on, when together they cost too much.

But for the luck of a walk, fewer members blend no better, so the blend of a pool bounds all those
within it. A pool whose blend is too dear is split by the first of its members to go, and the most
promising is tried next.
"""

import heapq
import time
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from skclimb._climb.kernels.base import Kernel
from skclimb._climb.options import ClimbOptions
from skclimb._climb.walk import Point, Walk

#: The most pools to try, by whether the kernel is cheap; and the steps of a trial's walk.
_MOST_POOLS, _TRIAL_STEPS = {True: 200, False: 40}, 30
#: Spares costs such as 0.1 and 0.2 a refusal by a limit of 0.3.
_ROUNDING = 1 + 1e-9

type Pool = frozenset[int]


def read_costs(costs: Any, max_cost: float | None, names: Sequence[Hashable]) -> np.ndarray | None:
    """Return the members' costs in their order, if there is a limit."""
    if (costs is None) != (max_cost is None):
        raise ValueError("costs and max_cost go together. Pass both, or neither.")
    if costs is None:
        return None
    if hasattr(costs, "iloc") and not set(names).isdisjoint(costs.index):
        costs = costs.to_dict()
    if isinstance(costs, Mapping):
        if missing := [name for name in names if name not in costs]:
            raise ValueError(f"costs lacks the member(s) {missing[:5]}. Give each a cost.")
        costs = [costs[name] for name in names]
    values = np.asarray(costs, dtype=np.float64)
    if values.shape != (len(names),) or not (values >= 0).all():
        raise ValueError(
            f"costs must hold a number of 0 or more for each of the {len(names):,} members, in "
            "their order or by name."
        )
    if not (isinstance(max_cost, Real) and values.min() <= float(max_cost) * _ROUNDING):
        raise ValueError(
            f"max_cost must be a number no less than the cheapest member's {values.min():g}; got "
            f"{max_cost!r}."
        )
    return values


def affordable_pool(kernel: Kernel, options: ClimbOptions) -> np.ndarray:
    """Return the members of the best blend found whose costs add up to no more than the limit."""
    everyone, costs, limit = np.arange(kernel.n_members), options.costs, options.max_cost
    if costs is None or limit is None or costs.sum() <= limit * _ROUNDING:
        return everyone
    limit *= _ROUNDING
    short = replace(options, max_size=min(options.max_size, _TRIAL_STEPS), lookahead=1)

    @cache
    def walk(pool: Pool) -> Point:
        return Walk(kernel, np.array(sorted(pool)), short).run().best

    def loss(pool: Pool) -> float:
        return walk(pool).loss

    first = frozenset(everyone[costs <= limit].tolist())
    queue: list[tuple[float, int, Pool, Pool]] = [(-np.inf, 0, first, frozenset())]
    best = frozenset({min(first, key=lambda member: (kernel.member_losses[member], member))})
    for _ in range(_MOST_POOLS[kernel.cheap]):
        if not queue or queue[0][0] >= loss(best):
            break
        *_, pool, paid = heapq.heappop(queue)
        point = walk(pool)
        worth = abs(point.counts) / costs.clip(min=1e-300) ** 0.5
        order = [at for at in np.lexsort((costs, -worth)).tolist() if at in pool]
        best = min(best, _filled([*paid, *order], costs, limit), key=loss)
        if time.time() >= options.deadline:
            break
        if costs[point.counts != 0].sum() > limit:
            selected = sorted((at for at in order if point.counts[at]), key=lambda at: -costs[at])
            for part in _parts(pool, paid, selected, costs, limit):
                heapq.heappush(queue, (point.loss, -len(part[1]), *part))
    return np.array(sorted(best))


def _filled(members: list[int], costs: np.ndarray, limit: float) -> Pool:
    """Take each member in turn, if there is room for it."""
    taken = []
    for member in dict.fromkeys(members):
        if costs[member] <= limit:
            taken.append(member)
            limit -= costs[member]
    return frozenset(taken)


def _parts(
    pool: Pool, paid: Pool, selected: list[int], costs: np.ndarray, limit: float
) -> Iterator[tuple[Pool, Pool]]:
    """Yield the pool without each selected member, those before it being paid for."""
    for member in selected:
        left = limit - costs[list(paid)].sum()
        if left < 0:
            return
        rest = paid | {other for other in pool if other != member and costs[other] <= left}
        if member not in paid and rest:
            yield rest, paid
        paid |= {member}
