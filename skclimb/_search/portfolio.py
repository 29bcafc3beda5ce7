"""What is known of a built-in space before any training, by the role of each parameter.

Positions are quantiles of the space, so they follow it from one library and table to the next.
"""

from __future__ import annotations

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
#: What a parameter gains over its range, in SDs of the scores, beyond what screening shows.
#: A high rate punishes large and loosely held trees, whose noise a low rate averages out.
_HIDDEN_GAINS = {
    Role.TREE_SIZE: 0.4,
    Role.LEAF_SIZE: -0.2,
    Role.COLUMN_SHARE: -0.05,
    Role.L2: -0.15,
}


def starts(roles: Sequence[Role | None]) -> np.ndarray:
    """Return the positions of the first candidates."""
    return np.transpose([_STARTS[role] for role in roles])


def hidden_gains(roles: Sequence[Role | None]) -> np.ndarray:
    return np.array([_HIDDEN_GAINS.get(role, 0) if role else 0 for role in roles])
