"""A table's columns behind one face, whichever library holds them."""

from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from skclimb._typing import Table

FEW_ROWS = 50


class Storage(Enum):
    """What a column's dtype says that it holds."""

    NUMBERS = auto()
    CATEGORIES = auto()
    DATES = auto()
    #: Durations and times of day.
    TIMES = auto()
    #: Text too.
    OBJECTS = auto()


@dataclass(frozen=True)
class RawColumn:
    #: Its position, if the table has no names.
    name: Hashable
    storage: Storage
    #: A narwhals series or a NumPy array.
    values: Any

    def numbers(self) -> np.ndarray:
        """Return stored numbers as floats, and stored dates as seconds since 1970."""
        if self.storage is Storage.DATES:
            return self.values.dt.timestamp("ms").cast(nw.Float64).to_numpy() / 1000
        if isinstance(self.values, np.ndarray):
            return self.values.astype(float)
        # Only a cast makes NaN of a missing flag, but Arrow refuses to cast large integers.
        is_flags = self.values.dtype == nw.Boolean
        return (self.values.cast(nw.Float64) if is_flags else self.values).to_numpy().astype(float)

    def distinct(self) -> tuple[list[Any], np.ndarray]:
        """Return the different values, and each row's position among them."""
        values = self.values if isinstance(self.values, np.ndarray) else self.values.to_list()
        positions: dict[Any, int] = defaultdict(count().__next__)
        try:
            rows = np.fromiter(map(positions.__getitem__, values), np.intp, len(values))
        except TypeError:
            raise TypeError(
                f"Column {self.name!r} holds lists or the like, but a booster's argument must be a "
                "table of strings, dates and numbers. Drop it, or spread it over several columns."
            ) from None
        return list(positions), rows


def as_frame(X: Table) -> nw.DataFrame[Any] | None:
    """Return None for anything else, and for a frame in which two columns share a name."""
    with suppress(nw.exceptions.DuplicateError):
        if isinstance(frame := nw.from_native(X, pass_through=True), nw.DataFrame):
            return frame
    return None


def read_columns(X: Table) -> list[RawColumn] | None:
    """Return the columns of a frame, a dense array or a list of rows; None for anything else."""
    if (frame := as_frame(X)) is not None:
        return [RawColumn(each.name, storage_of(each), each) for each in frame.iter_columns()]
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
    if not isinstance(array, np.ndarray) or array.ndim != 2:
        return None
    storage = Storage.NUMBERS if array.dtype.kind in "biuf" else Storage.OBJECTS
    return [RawColumn(at, storage, values) for at, values in enumerate(np.asarray(array).T)]


def read_few_rows(X: Table) -> tuple[list[Hashable], list[list[Any]]] | None:
    """Return a short frame's names and each column's values: far quicker than its columns."""
    table: Any = X
    if nw.dependencies.is_pandas_dataframe(X) and 0 < len(X) <= FEW_ROWS:
        # With much text, one row is several times quicker; but only objects keep its values.
        row = table.iloc[0].to_numpy()[None] if len(X) == 1 else None
        rows = row if row is not None and row.dtype == object else table.to_numpy(object)
        names, cells = table.columns.tolist(), rows.T.tolist()
    elif nw.dependencies.is_polars_dataframe(X) and 0 < len(X) <= FEW_ROWS:
        names, cells = table.columns, list(map(list, zip(*table.rows(), strict=True)))
    else:
        return None
    try:
        hash(tuple(map(tuple, cells)))
    except TypeError:
        return None  # lists and the like, which the columns refuse
    return (names, cells) if len(set(names)) == len(names) else None


def storage_of(column: Any) -> Storage:
    dtype = column.dtype
    if dtype == nw.Unknown:  # as pandas' sparse columns are
        kind = getattr(column.to_native().dtype, "kind", "O")
        return Storage.NUMBERS if kind in "biuf" else Storage.OBJECTS
    if dtype.is_integer() or dtype.is_float() or dtype == nw.Boolean:
        return Storage.NUMBERS
    if dtype in (nw.Categorical, nw.Enum):
        return Storage.CATEGORIES
    if dtype in (nw.Date, nw.Datetime):
        return Storage.DATES
    return Storage.TIMES if dtype.is_temporal() else Storage.OBJECTS
