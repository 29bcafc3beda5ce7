"""A fold on fewer rows, for jobs that need only a rough answer."""

import numpy as np

from skclimb._folds.dataset import Dataset
from skclimb._folds.splits import Split


def sampled_split(data: Dataset, fold: int, max_rows: int | None) -> Split:
    """Return a fold's training and held-out rows, at most `max_rows` of each, in their order.

    A sample is the same every time, and contains every smaller one. It has a row of each class
    on its side, even if that takes more than `max_rows`.
    """
    train, held_out = data.splits[fold]
    return _sample(data, train, max_rows), _sample(data, held_out, max_rows)


def _sample(data: Dataset, rows: np.ndarray, max_rows: int | None) -> np.ndarray:
    if max_rows is None or len(rows) <= max_rows:
        return rows
    # Unlike a Generator's, this stream is the same in every release of NumPy.
    order: np.ndarray = np.random.RandomState(0).permutation(len(rows))
    if data.queries is not None:  # whole queries, but for the last
        turns = np.random.RandomState(0).permutation(data.queries.max() + 1)
        order = np.argsort(turns[data.queries[rows]], kind="stable")
    if data.weights is not None:
        is_weightless = data.weights[rows] == 0
        order = order[np.argsort(is_weightless[order], kind="stable")]
    chosen = np.zeros(len(rows), dtype=bool)
    if data.classes is not None:
        shuffled = rows[order]
        _, firsts = np.unique(data.y[shuffled], return_index=True)
        chosen[order[firsts]] = True
    others = order[~chosen[order]]
    chosen[others[: max(max_rows - chosen.sum(), 0)]] = True
    return rows[chosen]
