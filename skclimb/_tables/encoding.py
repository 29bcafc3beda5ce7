"""From a raw table to a matrix of numbers, by the codes learnt from the training rows."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from skclimb._tables.columns import RawColumn, as_frame, read_columns
from skclimb._tables.kinds import convert
from skclimb._tables.learning import DAY, ColumnCode, warn_of_strays
from skclimb._tables.values import as_level, as_number, is_number
from skclimb._typing import Table

#: Stands for infinity, and leaves room in 32 bits for a split beyond it.
LARGEST = 1e37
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
    columns = matched_columns(X, codes, by_name=by_name)
    n_parts = sum(len(_date_parts(code)) for code in codes)
    matrix = np.zeros((len(columns[0].values), len(codes) + n_parts), dtype=np.float32)
    part_columns = iter(matrix.T[len(codes) :])
    for at, (column, code) in enumerate(zip(columns, codes, strict=True)):
        if code["kind"] == "category":
            matrix[:, at] = _level_codes(column, code["levels"])
        elif code["kind"] == "number":
            matrix[:, at] = np.clip(_numbers(column, code), -LARGEST, LARGEST)
        elif code["kind"] == "date":
            seconds = _numbers(column, code)
            matrix[:, at] = (seconds - code["start"]) / DAY
            for part in _date_parts(code):
                next(part_columns)[:] = _DATE_PARTS[part](seconds)
    return matrix


def encoded_names(codes: list[ColumnCode]) -> list[str]:
    """Return the names of `encode`'s columns, distinct and such as every library takes."""
    parts = [f"{code['name']}_{part}" for code in codes for part in _date_parts(code)]
    return list(distinct_names([*(str(code["name"]) for code in codes), *parts]))


def category_mask(codes: list[ColumnCode]) -> list[bool]:
    """Return whether each of `encode`'s columns holds the codes of categories."""
    parts = [False for code in codes for _ in _date_parts(code)]
    return [code["kind"] == "category" for code in codes] + parts


def matched_columns(X: Table, codes: list[ColumnCode], *, by_name: bool) -> list[RawColumn]:
    columns = table_columns(X)
    if by_name and as_frame(X) is not None:
        named = {column.name: column for column in columns}
        if missing := [code["name"] for code in codes if code["name"] not in named]:
            raise ValueError(f"X lacks the columns {missing[:5]} seen in fit. Add them.")
        return [named[code["name"]] for code in codes]
    if len(columns) != len(codes):
        raise ValueError(f"X has {len(columns)} features, but fit was given {len(codes)}.")
    return columns


def _level_codes(column: RawColumn, levels: list[str]) -> np.ndarray:
    values, rows = column.distinct()
    by_text = {level: code for code, level in enumerate(levels)}
    codes = [by_text.get(as_level(value)) for value in values]
    # Read on its own, a row with the level "007", "1.50" or "TRUE" holds a number.
    if numbers := [at for at, code in enumerate(codes) if code is None and is_number(values[at])]:
        by_number = {
            _FLAGS.get(level.lower(), as_number(level)): code for level, code in by_text.items()
        }
        for at in numbers:
            codes[at] = by_number.get(float(values[at]))
    return np.array(codes, dtype=float)[rows]


def _numbers(column: RawColumn, code: ColumnCode) -> np.ndarray:
    numbers, strays = convert(column, code["kind"])
    if strays and "markers" not in code:
        raise ValueError(
            f"Column {code['name']!r} held {code['kind']}s in fit, but now holds "
            f"{str(strays[0])!r}. Convert it, or make such values missing."
        )
    if new := [value for value in strays if str(value) not in code["markers"]]:
        warn_of_strays(code, new)
    return numbers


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
