"""The combinations that a look-ahead tries, and the limit on their number."""

from collections.abc import Iterator
from math import comb

import numpy as np

from skclimb._climb.options import ClimbOptions

EXHAUSTIVE_MEMBERS = 20  # beyond this, a kernel that reads the rows combines a shortlist
SHORTLIST = 8
_LIMITS = {True: 20_000_000, False: 20_000}  # by whether the kernel is cheap
_CHUNK = 2**13


def check_lookahead(options: ClimbOptions, n_members: int, *, cheap: bool) -> None:
    if options.n_bags > 1:
        n_members = bag_size(n_members)
    n_steps = n_members * (2 if options.allow_negative else 1)
    if not cheap and n_members > EXHAUSTIVE_MEMBERS:
        n_steps = SHORTLIST
    depth = min(options.lookahead, options.max_size - 1)
    n_combinations = comb(n_steps + depth, depth) - 1
    if depth > 1 and n_combinations > _LIMITS[cheap]:
        count = f"{n_combinations:,}" if n_combinations < 10**18 else "over 10**18"
        raise ValueError(
            f"lookahead={options.lookahead} with {n_members:,} members means {count} "
            f"combinations for one move; the limit for this metric is {_LIMITS[cheap]:,}. Lower "
            "lookahead, or pass fewer members."
        )


def bag_size(n_members: int) -> int:
    """Half of the members, but never so few that a bag has no choice to make."""
    return min(n_members, max(2, (n_members + 1) // 2))


def combinations(n_items: int, length: int) -> Iterator[np.ndarray]:
    """Every multiset of `length` items, as sorted rows in lexicographic order, in chunks."""
    if length == 1:
        yield np.arange(n_items)[:, None]
        return
    per_chunk = max(1, _CHUNK // n_items)
    for prefixes in combinations(n_items, length - 1):
        for start in range(0, len(prefixes), per_chunk):
            heads = prefixes[start : start + per_chunk]
            repeats = n_items - heads[:, -1]
            chunk = np.empty((length, repeats.sum()), dtype=np.intp)
            chunk[:-1] = np.repeat(heads.T, repeats, axis=1)
            chunk[-1] = np.arange(chunk.shape[1]) + np.repeat(n_items - repeats.cumsum(), repeats)
            yield chunk.T
