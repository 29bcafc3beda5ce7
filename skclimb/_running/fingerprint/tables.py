"""What arrays and tables hold, without their layout in memory, which a mere copy changes."""

import hashlib
from typing import Any

import narwhals.dependencies as is_a
import numpy as np
from scipy.sparse import issparse


def table_contents(value: Any) -> tuple[Any, ...] | None:
    """Return simpler values that determine a table; None for anything else, subclasses included."""
    match str(type(value).__module__).partition(".")[0]:
        case "numpy" if type(value) in {np.ndarray, np.memmap}:
            return str(value.dtype), value.shape, _array(value)
        case "scipy" if issparse(value) and value.format in {"csr", "csc"}:
            return value.format, value.shape, value.data, value.indices, value.indptr
        case "pandas":
            return _pandas(value)
        case "polars":
            return _polars(value)
        case "pyarrow" if is_a.is_pyarrow_table(value):
            return value.schema, [column.combine_chunks() for column in value.columns]
    return None


def _array(array: np.ndarray) -> Any:
    if array.dtype.names:  # the padding between fields is arbitrary
        return [array[name] for name in array.dtype.names]
    if array.dtype.hasobject:
        return array.ravel().tolist()
    return hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data).digest()


def _pandas(value: Any) -> tuple[Any, ...] | None:
    if is_a.is_pandas_dataframe(value):
        columns = [_pandas_column(column) for _, column in value.items()]
        return value.attrs, value.index, value.columns, columns
    if is_a.is_pandas_series(value):
        return value.attrs, value.index, value.name, _pandas_column(value)
    if is_a.is_pandas_index(value):
        levels = [_pandas_column(value.get_level_values(at)) for at in range(value.nlevels)]
        return list(value.names), getattr(value, "freqstr", None), levels
    return None


def _pandas_column(column: Any) -> Any:
    dtype, array = column.dtype, column.array
    if isinstance(dtype, np.dtype):
        return column.to_numpy()
    if dtype.name == "category":
        return dtype.categories, dtype.ordered, array.codes
    # As objects, since with a missing value integers would become floats and lose digits.
    values = array.asi8 if hasattr(array, "asi8") else np.asarray(array.astype(object))
    return type(array), repr(dtype), values


def _polars(value: Any) -> tuple[Any, ...] | None:
    if is_a.is_polars_dataframe(value):
        return tuple(value.get_columns())
    if not is_a.is_polars_series(value):
        return None
    dtype, present = value.dtype, value.drop_nulls()
    if dtype.is_nested():
        values: Any = present.rechunk().__getstate__()
    elif dtype.is_integer() or dtype.is_float() or dtype.is_temporal():
        values = present.to_physical().to_numpy()
    else:  # a booster sees a category's code
        is_coded = str(dtype).startswith(("Categorical", "Enum"))
        values = present.to_list(), is_coded and present.to_physical().to_numpy()
    return value.name, str(dtype), value.is_null().to_numpy(), values
