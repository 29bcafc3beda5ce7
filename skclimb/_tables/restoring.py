"""Giving new rows the dtypes of the training rows, for a booster that reads them itself."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from skclimb._tables.columns import RawColumn, Storage, as_frame, storage_of
from skclimb._tables.values import as_level, is_missing, is_number
from skclimb._typing import Table


def number_names(X: Table) -> list[Hashable]:
    """Return the names of a frame's columns of numbers."""
    return [column.name for column in _columns(X) if storage_of(column) is Storage.NUMBERS]


def dtype_levels(X: Table) -> dict[Hashable, list[Any]]:
    """Return by name the levels of the columns whose dtype lists them."""
    return {
        column.name: column.cat.get_categories().to_list()
        for column in _columns(X)
        if column.dtype == nw.Enum
        or (column.dtype == nw.Categorical and column.implementation.is_pandas())
    }


def with_numbers_restored(X: Table, names: Sequence[Hashable]) -> Table:
    """Return a frame in which those of `names` that a None has made objects are numbers."""
    # Asked of pandas, that takes a tenth of the time of the schema.
    are_numbers = nw.dependencies.is_pandas_dataframe(X) and all(
        each.kind in "biuf" for each in X.dtypes.tolist()
    )
    if not names or are_numbers or (frame := as_frame(X)) is None:
        return X
    schema: Any = frame.schema
    restored = []
    for name in names:
        if schema.get(name) in (nw.Object, nw.String, nw.Unknown):
            column = frame.get_column(name)  # type: ignore[arg-type]
            if storage_of(column) is Storage.NUMBERS:
                continue
            values = [np.nan if is_missing(value) else value for value in column.to_list()]
            if all(map(is_number, values)):
                are_whole = all(isinstance(value, Integral) for value in values)
                numbers = np.array(values, dtype=int if are_whole else float)
                restored.append(nw.new_series(column.name, numbers, backend=frame.implementation))
    return frame.with_columns(restored).to_native() if restored else X


def with_categories_restored(X: Table, levels: Mapping[Hashable, list[Any]]) -> Table:
    """Return a frame in which these columns are categories, and an unseen level is missing."""
    if not levels or (frame := as_frame(X)) is None or frame.implementation.is_pyarrow():
        return X
    now, restored = dtype_levels(X), []
    for name in filter(levels.__contains__, frame.columns):
        if now.get(name) and set(now[name]) <= set(levels[name]):
            continue
        column = frame.get_column(name)
        values, rows = RawColumn(name, storage_of(column), column).distinct()
        by_text = {as_level(level): level for level in levels[name] if not is_missing(level)}
        exact = {level: level for level in levels[name]}
        known = [exact.get(each, by_text.get(as_level(each))) for each in values]
        dtype, cells = nw.Enum(levels[name]), [known[row] for row in rows]
        restored.append(nw.new_series(name, cells, dtype, backend=frame.implementation))
    return frame.with_columns(restored).to_native() if restored else X


def _columns(X: Table) -> list[Any]:
    frame = as_frame(X)
    return [] if frame is None else list(frame.iter_columns())
