"""The facts about a table on which it depends whether a boosting library takes it as it is."""

from collections.abc import Hashable
from functools import partial
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from skclimb._tables.columns import RawColumn, Storage, as_frame, read_columns
from skclimb._tables.values import is_missing
from skclimb._typing import Table


class ColumnFacts(NamedTuple):
    name: Hashable
    storage: Storage
    #: The dtype, as its own library spells it.
    dtype: str
    has_infinity: bool = False
    has_gaps: bool = False
    #: Whether NumPy makes floats of it, as it does of "1.5" and None.
    casts_to_floats: bool = True
    #: Of the values that are not missing.
    types: frozenset[type] = frozenset({object})
    n_levels: int = 0

    @property
    def is_polars_categorical(self) -> bool:
        return self.dtype.startswith("Categorical")

    @property
    def is_read_from_array(self) -> bool:
        """Whether XGBoost and LightGBM read it from an array: they cast objects, but not text."""
        return self.casts_to_floats and "U" not in self.dtype

    def holds_only(self, *types: type) -> bool:
        return all(issubclass(own, types) for own in self.types)


class Survey(NamedTuple):
    columns: list[ColumnFacts]
    #: What holds the table: "pandas", "polars" and so on, or "numpy".
    library: str

    @property
    def names(self) -> list[Hashable]:
        return [column.name for column in self.columns]


def survey_table(X: Table) -> Survey | None:
    """Return None for an array of finite numbers, and for what has no columns to read."""
    if isinstance(X, np.ndarray) and X.dtype.kind not in "OUM" and not _has_infinity(X):
        return None
    if (columns := read_columns(X)) is None:
        return None
    facts = [_facts(column) for column in columns]
    frame = as_frame(X)
    return Survey(facts, "numpy" if frame is None else frame.implementation.value)


def _facts(column: RawColumn) -> ColumnFacts:
    dtype = str(getattr(nw.to_native(column.values, pass_through=True), "dtype", ""))
    facts = partial(ColumnFacts, column.name, column.storage, dtype)
    if column.storage in (Storage.DATES, Storage.TIMES):
        return facts(casts_to_floats=False)
    if column.storage is Storage.NUMBERS:
        numbers = column.numbers()
        is_series = not isinstance(column.values, np.ndarray)
        are_whole = is_series and (
            column.values.dtype.is_integer() or column.values.dtype == nw.Boolean
        )
        return facts(
            has_infinity=_has_infinity(numbers),
            has_gaps=bool(np.isnan(numbers).any()),
            types=frozenset({int if are_whole else float}),
        )
    try:
        values, _ = column.distinct()
    except TypeError:  # lists, which CatBoost may have been told to read
        return facts(casts_to_floats=False)
    present = [value for value in values if isinstance(value, str) or not is_missing(value)]
    try:
        floats = np.array(values, dtype=object).astype(float)
    except TypeError, ValueError:
        floats = None
    return facts(
        has_infinity=floats is not None and _has_infinity(floats),
        has_gaps=len(present) < len(values),
        casts_to_floats=floats is not None,
        types=frozenset(map(type, present)),
        n_levels=len(present),
    )


def _has_infinity(array: np.ndarray) -> bool:
    if array.dtype.kind != "f":
        return False
    # Unlike isinf, these make no array as large as the table.
    ends = [extreme.reduce(np.asarray(array), None, initial=0) for extreme in (np.fmin, np.fmax)]
    return bool(np.isinf(ends).any())
