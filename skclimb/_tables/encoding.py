"""From a raw table to a matrix of numbers, by the codes learnt from the training rows."""

import re
from bisect import bisect_left
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from skclimb._tables.columns import RawColumn, as_frame, read_columns, read_few_rows
from skclimb._tables.kinds import convert_values, is_stored_as
from skclimb._tables.learning import DAY, ColumnCode, warn_of_strays
from skclimb._tables.sharing import once
from skclimb._tables.values import as_level, as_number, is_number
from skclimb._typing import Table

#: Stands for infinity, and leaves room in 32 bits for a split beyond it.
LARGEST = 1e37
_PLAIN_NUMBERS = frozenset({int, float, np.int64, np.float64})
_FLAGS = {"false": 0.0, "true": 1.0}
#: What XGBoost or LightGBM refuses in a column's name.
_UNSAFE = re.compile(r'[\[\]<{}":,\r\n]')


def table_columns(X: Table) -> list[RawColumn]:
    if (columns := read_columns(X)) is None:
        raise ValueError(
            f"X is a {type(X).__name__}, not a table of rows and columns. Pass a frame or a dense "
            "2-D array; for one row, X.iloc[[0]] or X[:1]."
        )
    return columns


def encode(X: Table, codes: list[ColumnCode], *, by_name: bool) -> np.ndarray:
    """Return a column for each code, followed by the parts of any dates. NaN is missing."""
    return once(X, "encoding", (codes, by_name), lambda: _encode(X, codes, by_name))


def _encode(X: Table, codes: list[ColumnCode], by_name: bool) -> np.ndarray:
    is_floats = type(X) is np.ndarray and X.dtype.kind == "f" and X.shape[1:] == (len(codes),)
    if is_floats and all(code["kind"] == "number" for code in codes):
        return np.asarray(X, dtype=float).clip(-LARGEST, LARGEST).astype(np.float32)
    if few := once(X, "cells", None, lambda: read_few_rows(X)):
        names, cells = few
        columns = _matched(cells, names if by_name else None, codes)
        values = np.array([_read_values(*each) for each in zip(columns, codes, strict=True)], float)
        matrix = values.T.clip(-LARGEST, LARGEST).astype(np.float32, order="C")
        dates = {at: values[at] for at, code in enumerate(codes) if code["kind"] == "date"}
    else:
        raw = matched_columns(X, codes, by_name=by_name)
        matrix, dates = np.empty((len(raw[0].values), len(codes)), np.float32), {}
        for at, (column, code) in enumerate(zip(raw, codes, strict=True)):
            values = _read_column(column, code)
            matrix[:, at] = values.clip(-LARGEST, LARGEST)
            if code["kind"] == "date":
                dates[at] = values
    parts = []
    for at, seconds in dates.items():
        matrix[:, at] = (seconds - codes[at]["start"]) / DAY
        parts += [_DATE_PARTS[part](seconds) for part in _date_parts(codes[at])]
    return np.hstack([matrix, np.transpose(parts)], dtype=np.float32) if parts else matrix


def encoded_names(codes: list[ColumnCode]) -> list[str]:
    """Return the names of `encode`'s columns, distinct and such as every library takes."""
    parts = [f"{code['name']}_{part}" for code in codes for part in _date_parts(code)]
    return list(distinct_names([*(str(code["name"]) for code in codes), *parts]))


def source_columns(codes: list[ColumnCode]) -> list[int]:
    """Return for each of `encode`'s columns the position of the one that it comes from."""
    return [*range(len(codes)), *(at for at, code in enumerate(codes) for _ in _date_parts(code))]


def category_mask(codes: list[ColumnCode]) -> list[bool]:
    """Return whether each of `encode`'s columns holds the codes of categories."""
    parts = [False for code in codes for _ in _date_parts(code)]
    return [code["kind"] == "category" for code in codes] + parts


def matched_columns(X: Table, codes: list[ColumnCode], *, by_name: bool) -> list[RawColumn]:
    columns = once(X, "columns", None, lambda: table_columns(X))
    has_names = by_name and as_frame(X) is not None
    return _matched(columns, [column.name for column in columns] if has_names else None, codes)


def _matched[T](columns: list[T], names: list[Hashable] | None, codes: list[ColumnCode]) -> list[T]:
    if names is not None:
        named = dict(zip(names, columns, strict=True))
        if missing := [code["name"] for code in codes if code["name"] not in named]:
            raise ValueError(f"X lacks the columns {missing[:5]} seen in fit. Add them.")
        return [named[code["name"]] for code in codes]
    if len(columns) != len(codes):
        raise ValueError(f"X has {len(columns)} features, but fit was given {len(codes)}.")
    return columns


def _read_column(column: RawColumn, code: ColumnCode) -> np.ndarray:
    """Return a column's numbers, its dates in seconds or its levels' codes."""
    if code["kind"] == "empty":
        return np.zeros(len(column.values))
    if code["kind"] != "category" and is_stored_as(column, code["kind"]):
        return column.numbers()
    values, rows = column.distinct()
    return np.array(_read_values(values, code), dtype=float)[rows]


def _read_values(values: list[Any], code: ColumnCode) -> list[Any]:
    """As `_read_column`, with None or NaN for a gap."""
    kind = code["kind"]
    if kind == "empty":
        return [0] * len(values)
    if kind == "category":
        return _level_codes(values, code["levels"])
    if kind == "number" and _PLAIN_NUMBERS.issuperset(map(type, values)):
        return values
    numbers, strays = convert_values(values, kind)
    if strays and "markers" not in code:
        raise ValueError(
            f"Column {code['name']!r} held {kind}s in fit, but now holds "
            f"{str(strays[0])!r}. Convert it, or make such values missing."
        )
    if new := [value for value in strays if str(value) not in code["markers"]]:
        warn_of_strays(code, new)
    return numbers


def _level_codes(values: list[Any], levels: list[str]) -> list[int | None]:
    codes: list[int | None] = []
    by_number = None
    for value in values:
        at = bisect_left(levels, level := as_level(value))
        if at < len(levels) and levels[at] == level:
            codes.append(at)
        elif level and is_number(value):
            # Read on its own, a row with the level "007", "1.50" or "TRUE" holds a number.
            by_number = by_number or {
                _FLAGS.get(each.lower(), as_number(each)): code for code, each in enumerate(levels)
            }
            codes.append(by_number.get(float(value)))
        else:
            codes.append(None)
    return codes


def _month(seconds: np.ndarray) -> np.ndarray:
    months = np.floor(np.nan_to_num(seconds) / DAY).astype(int).astype("M8[D]").astype("M8[M]")
    return np.where(np.isnan(seconds), np.nan, months.astype(int) % 12 + 1)


_DATE_PARTS: dict[str, Any] = {
    "month": _month,
    "weekday": lambda seconds: (np.floor(seconds / DAY) + 3) % 7,  # 1970 began on a Thursday
    "hour": lambda seconds: seconds % DAY / 3600,
}


def _date_parts(code: ColumnCode) -> list[str]:
    if code["kind"] != "date":
        return []
    return [part for part in _DATE_PARTS if part != "hour" or code["has_hours"]]


def distinct_names(names: list[str]) -> Iterator[str]:
    taken = set()
    for given in names:
        name = _UNSAFE.sub("_", given) or "_"
        while name.replace(" ", "_") in taken:  # as LightGBM spells it
            name += "_"
        taken.add(name.replace(" ", "_"))
        yield name
