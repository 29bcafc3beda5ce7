"""Taking rows by position from anything scikit-learn accepts as X."""

from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _num_samples

from skclimb._typing import Table


def count_rows(table: Table) -> int:
    return int(_num_samples(table))


def take(table: Table, positions: np.ndarray, axis: int = 0) -> Any:
    """Return a copy of the rows (or columns) at `positions`, of the same type as `table`."""
    return _safe_indexing(table, positions, axis=axis)
