"""What the built-in spaces of all libraries share: how they follow the table, and their roles."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np


class Role(Enum):
    """What a parameter does, whatever its library calls it."""

    TREE_SIZE = auto()
    LEAF_SIZE = auto()
    ROW_SHARE = auto()
    COLUMN_SHARE = auto()
    L2 = auto()
    #: The most levels that are split one at a time.
    ONE_HOT = auto()
    #: The most levels that a split may set apart.
    LEVELS_APART = auto()
    #: Best left at the low end, unless the table shows otherwise.
    RARELY_NEEDED = auto()


class Shape(NamedTuple):
    """What a built-in space needs to know of the table."""

    #: In a fold's training rows.
    n_rows: int
    #: Whether any column holds categories or text.
    has_categories: bool

    @property
    def depths(self) -> list[int]:
        """Up to the depth at which a full tree has four rows a leaf."""
        deepest = int(np.clip(round(math.log2(self.n_rows)) - 2, 4, 12))
        return list(range(max(2, deepest - 8), deepest + 1))

    def leaf_counts(self, most: int) -> list[int]:
        """Up to a leaf for every 30 rows, and over a range of 32 to 1. Large tables get more."""
        most = int(np.clip(self.n_rows / 30, 16, most if self.n_rows < 50_000 else 256))
        return steps(max(4, most // 32), most)

    @property
    def largest_leaf(self) -> int:
        """The most rows that a leaf may be required to have."""
        return int(np.clip(math.sqrt(self.n_rows) / 2, 4, 300))


def steps(low: int, high: int) -> list[int]:
    """Return about ten whole numbers from `low` to `high`, evenly spaced on a log scale."""
    return sorted({round(value) for value in np.geomspace(low, high, 10).tolist()})
