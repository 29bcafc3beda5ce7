"""A fitted `TargetEncoder`'s means, looked up for all columns at once.

Its own `transform` spends a tenth of a millisecond on each column, however few the rows.
"""

from typing import TypedDict

import numpy as np
from sklearn.preprocessing import TargetEncoder

_BLOCK_ROWS = 10_000


class Means(TypedDict):
    """It is stored in users' pickles."""

    #: The integer levels of all columns, sorted.
    levels: np.ndarray
    #: Sorted; each is a column's position times the number of levels, plus a level's position.
    keys: np.ndarray
    #: A row for each key, and a last one for any other. Beyond two classes, a column for each.
    values: np.ndarray


def gather_means(encoder: TargetEncoder) -> Means:
    levels = np.unique(np.concatenate(encoder.categories_))
    keys = [
        at * len(levels) + levels.searchsorted(own) for at, own in enumerate(encoder.categories_)
    ]
    width = np.size(encoder.target_mean_)
    by_column = [
        np.column_stack(encoder.encodings_[at * width : (at + 1) * width])
        for at in range(len(keys))
    ]
    values = np.vstack([*by_column, encoder.target_mean_], dtype=np.float32)
    return {"levels": levels, "keys": np.concatenate(keys), "values": values}


def look_up(means: Means, table: np.ndarray) -> np.ndarray:
    """Return what the encoder's `transform` would."""
    levels, keys, blocks = means["levels"], means["keys"], []
    for start in range(0, len(table), _BLOCK_ROWS):
        block = table[start : start + _BLOCK_ROWS].T
        places = levels[:-1].searchsorted(block)
        wanted = places + np.arange(len(block))[:, None] * len(levels)
        rows = keys[:-1].searchsorted(wanted)
        rows[(keys[rows] != wanted) | (levels[places] != block)] = -1
        blocks.append(means["values"][rows.T].reshape(block.shape[1], -1))
    return np.concatenate(blocks)
