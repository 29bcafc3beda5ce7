"""Known good settings with which a built-in space starts, by the role of each parameter.

Positions are quantiles of the space, so they follow it from one library and table to the next.
"""

from collections.abc import Sequence

import numpy as np

from skclimb._boosters.spaces import Role

#: The first candidates, a column each: an all-rounder; the same with one-hot splits; small trees,
#: for noisy targets; large ones, for interactions; few columns, for redundant features.
_STARTS = {
    Role.TREE_SIZE: (0.5, 0.5, 0.15, 0.85, 0.5),
    Role.LEAF_SIZE: (0.35, 0.3, 0.65, 0.55, 0.15),
    Role.ROW_SHARE: (0.7, 0.7, 0.6, 0.5, 0.5),
    Role.COLUMN_SHARE: (0.65, 0.7, 0.45, 0.7, 0.25),
    Role.L2: (0.6, 0.3, 0.7, 0.9, 0.75),
    Role.ONE_HOT: (0.2, 0.8, 0.5, 0.2, 0.2),
    Role.LEVELS_APART: (0.7, 0.25, 0.5, 0.5, 0.75),
    Role.RARELY_NEEDED: (0.3, 0.3, 0.3, 0.3, 0.9),
    None: (0.5, 0.5, 0.5, 0.5, 0.5),
}

#: Steps from the best guess to its rivals, a column each: larger trees, looser ones, and both.
#: A high rate and a sample punish such trees far more than training in full does.
_RIVALS: dict[Role | None, tuple[float, ...]] = {
    Role.TREE_SIZE: (0.45, 0, 0.9),
    Role.LEAF_SIZE: (0, -0.3, -0.4),
    Role.COLUMN_SHARE: (0, -0.2, -0.15),
    Role.L2: (0, -0.5, -0.3),
}
#: From so many rows on, the first rival samples neither rows nor columns, as a sample needed to.
MANY_ROWS = 50_000
#: Where the best guess has trees this large, the last rival has trees so much smaller instead.
LARGE_TREES, SMALLER = 0.7, 0.45


def rivals(best: np.ndarray, roles: Sequence[Role | None], n_rows: int) -> np.ndarray:
    """Return the positions that meet the best guess in the semifinal."""
    steps = np.transpose([_RIVALS.get(role, (0, 0, 0)) for role in roles]).astype(float)
    is_tree_size = np.array([role is Role.TREE_SIZE for role in roles])
    if n_rows >= MANY_ROWS:
        steps[0] += [role in (Role.ROW_SHARE, Role.COLUMN_SHARE) for role in roles]
    if (best[is_tree_size] > LARGE_TREES).any():
        steps[-1] = -SMALLER * is_tree_size
    return best + steps


def starts(roles: Sequence[Role | None]) -> np.ndarray:
    """Return the positions of the first candidates."""
    return np.transpose([_STARTS[role] for role in roles])
