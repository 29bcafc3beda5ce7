"""Warnings that the order of the rows does not suit the folds."""

import warnings
from collections.abc import Iterable, Iterator
from datetime import date
from numbers import Integral

import narwhals.stable.v2 as nw
import numpy as np
from scipy.stats import f, spearmanr

from skclimb._compat.rows import take
from skclimb._folds.dataset import Dataset
from skclimb._tables.values import ISO_DATE
from skclimb._typing import Cv, Table

_SAMPLED_ROWS = 200
_LEAST_DATES = 10
_IN_ORDER = 0.95  # the rank correlation of a date with the row's position
#: Runs of rows differ grossly if they explain this share of the target's variance, beyond chance.
_GROSS_SHARE, _CHANCE = 0.05, 1e-5


def warn_of_row_order(cv: Cv, data: Dataset) -> None:
    """Warn of shuffled folds on rows in time order, and of unshuffled ones on sorted rows."""
    if cv is None and (dates := _find_ordered_dates(data)):
        warnings.warn(
            f"The rows are in the order of {dates}, and cv=None shuffles them, so the folds "
            "overstate the score on future rows. To predict the future, sort the rows from old to "
            "new and pass cv=TimeSeriesSplit(); otherwise pass cv=KFold(shuffle=True).",
            stacklevel=4,
        )
    if isinstance(cv, Integral) and data.groups is None and _target_drifts(data):
        warnings.warn(
            f"cv={cv} does not shuffle, and the target differs grossly from fold to fold: the rows "
            "are sorted, or in time order. Boosters then stop too soon and scores mislead. Pass "
            "cv=None for shuffled folds, or cv=TimeSeriesSplit() to predict the future.",
            stacklevel=4,
        )


def _find_ordered_dates(data: Dataset) -> str | None:
    rows = np.unique(np.linspace(0, data.n_rows - 1, _SAMPLED_ROWS).astype(np.intp))
    for label, values in _date_like_columns(data.X, rows):
        # Dates in ISO form sort as text, whatever their type or time zone.
        texts = [str(value) for value in values if isinstance(value, str | date | np.datetime64)]
        dates = [text for text in texts if ISO_DATE.match(text)]
        is_dated = len(dates) >= max(_LEAST_DATES, len(rows) // 2) and len(set(dates)) > 2
        if is_dated:
            ranks = np.unique(dates, return_inverse=True)[1]
            if abs(spearmanr(ranks, np.arange(len(ranks))).statistic) > _IN_ORDER:
                return label
    return None


def _date_like_columns(X: Table, rows: np.ndarray) -> Iterator[tuple[str, Iterable[object]]]:
    """Yield a label and the values at `rows`, for each column that is not of numbers."""
    if nw.dependencies.is_pandas_dataframe(X):
        sample = X.iloc[rows].select_dtypes(exclude=["number", "bool"])
        yield from ((f"the column {name!r}", column.astype(str)) for name, column in sample.items())
        yield "the index", sample.index.to_flat_index().map(str)
    elif nw.dependencies.is_into_dataframe(X):
        for column in nw.from_native(X, eager_only=True)[rows.tolist()].iter_columns():
            if not column.dtype.is_numeric():
                yield f"the column {column.name!r}", column.to_list()
    elif isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OMU":
        yield from ((f"column {at}", column) for at, column in enumerate(take(X, rows).T))


def _target_drifts(data: Dataset) -> bool:
    n_runs = len(data.splits)
    if data.classes is not None:
        # Stratified folds hide a drift of the classes, but each takes them from different periods.
        codes = np.searchsorted(data.classes, data.y)
        if np.count_nonzero(np.diff(codes)) < 2 * len(data.classes):
            return False  # sorted by class, which stratifying undoes
        columns = (codes == code for code in range(len(data.classes)))
        return any(_runs_differ(column, n_runs) for column in columns)
    if data.y is None or data.y.dtype.kind not in "iuf":
        return False
    return any(_runs_differ(column, n_runs) for column in data.y.reshape(data.n_rows, -1).T)


def _runs_differ(values: np.ndarray, n_runs: int) -> bool:
    """An analysis of variance between equal runs of rows."""
    centred = values - values.mean(dtype=np.float64)
    total = centred @ centred
    between = sum(run.sum() ** 2 / len(run) for run in np.array_split(centred, n_runs))
    if between <= _GROSS_SHARE * total or len(values) == n_runs:
        return False
    degrees = n_runs - 1, len(values) - n_runs
    return bool(between / degrees[0] > f.isf(_CHANCE, *degrees) * (total - between) / degrees[1])
