"""Learning from training rows how each column is to be encoded."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from typing import Any, Literal, TypedDict

import numpy as np

from skclimb._tables.columns import RawColumn, Storage
from skclimb._tables.values import (
    as_date,
    as_level,
    as_number,
    is_missing,
    resembles_date,
    resembles_number,
)

DAY = 86_400
#: A column of text holds numbers or dates if this share of its different values looks like them.
_NEARLY_ALL, _SAMPLED_VALUES = 0.9, 1000
#: So few different values make good categories, whatever they look like.
_FEW_LEVELS = 50
_ZERO_PADDED = re.compile(r"0\d+")

type Kind = Literal["number", "date", "category", "empty"]


class ColumnCode(TypedDict, total=False):
    """How one column is encoded. It is stored in users' pickles."""

    name: Hashable
    kind: Kind
    #: Of a category, sorted. A level's code is its position.
    levels: list[str]
    #: Of numbers or dates that came as text: the values that stood for none, such as "?".
    markers: list[str]
    #: Of dates: the first, in seconds since 1970, and whether any has a time of day.
    start: float
    has_hours: bool


def learn_codes(
    columns: list[RawColumn], categories: Collection[int], most_levels: int | None
) -> list[ColumnCode]:
    """`categories` are the positions that the user has declared to hold categories."""
    return [
        _learn(column, at in categories or column.storage is Storage.CATEGORIES, most_levels)
        for at, column in enumerate(columns)
    ]


def warn_of_markers(codes: list[ColumnCode]) -> None:
    for code in codes:
        if markers := code.get("markers"):
            warn_of_strays(code, markers)


def warn_of_strays(code: ColumnCode, strays: list[Any]) -> None:
    warnings.warn(
        f"Column {code['name']!r} holds {code['kind']}s as text, and values such as "
        f"{str(strays[0])!r}, which count as missing. If that is right, read the file with them as "
        "missing values; if the column holds categories, give it a category dtype.",
        stacklevel=2,
    )


def convert(column: RawColumn, kind: Kind) -> tuple[np.ndarray, list[Any]]:
    """Return a column's numbers, or dates in seconds; and its values that are not of that kind."""
    if column.storage is (Storage.DATES if kind == "date" else Storage.NUMBERS):
        return column.numbers(), []
    values, rows = column.distinct()
    read = as_date if kind == "date" else as_number
    numbers = [np.nan if is_missing(value) else read(value) for value in values]
    strays = [value for value, number in zip(values, numbers, strict=True) if number is None]
    return np.array(numbers, dtype=float)[rows], strays


def _learn(column: RawColumn, is_category: bool, most_levels: int | None) -> ColumnCode:
    if not is_category and column.storage in (Storage.NUMBERS, Storage.DATES):
        kind: Kind = "date" if column.storage is Storage.DATES else "number"
        return _number_code(column, kind, column.numbers())
    values, rows = column.distinct()
    present = [value for value in values if not is_missing(value)]
    if not is_category and (code := _code_of_numerals(column, present)) is not None:
        return code
    counts: Counter[str] = Counter()
    for value, n_rows in zip(values, np.bincount(rows).tolist(), strict=True):
        counts[as_level(value)] += n_rows
    # A level seen once is as good as unseen: so an id teaches nothing, and takes no room.
    levels = sorted(level for level, n_rows in counts.items() if level and n_rows > 1)
    levels = sorted(sorted(levels, key=lambda level: -counts[level])[:most_levels])
    return {"name": column.name, "kind": "category" if levels else "empty", "levels": levels}


def _code_of_numerals(column: RawColumn, present: list[Any]) -> ColumnCode | None:
    """Return the code of text or objects that stand for numbers or dates, if they do."""
    sample = present[:: len(present) // _SAMPLED_VALUES + 1]

    def nearly_all(resembles: Callable[[Any], bool]) -> bool:
        return bool(sample) and sum(map(resembles, sample)) >= _NEARLY_ALL * len(sample)

    kind: Kind = "date" if nearly_all(resembles_date) else "number"
    texts = [value for value in sample if isinstance(value, str)]
    if kind == "number" and (
        not nearly_all(resembles_number) or any(map(_ZERO_PADDED.fullmatch, texts))
    ):
        return None
    numbers, strays = convert(column, kind)
    garbled = [value for value in strays if re.search(r"\d", str(value))]
    # No file reader leaves clean numbers as text, so the user meant those as categories.
    are_labels = kind == "number" and not strays and len(texts) == len(sample)
    if (garbled or are_labels) and len(present) <= min(_FEW_LEVELS, len(numbers) / 4):
        return None
    if garbled:
        remedy = "pandas.to_datetime" if kind == "date" else "read_csv's decimal or thousands"
        raise ValueError(
            f"Column {column.name!r} looks like {kind}s, but {str(garbled[0])!r} cannot safely be "
            f"read as one. Convert the column, as with {remedy}; if it holds categories, give it "
            "a category dtype."
        )
    code = _number_code(column, kind, numbers)
    if texts or strays:
        code["markers"] = sorted(map(str, strays))
    return code


def _number_code(column: RawColumn, kind: Kind, numbers: np.ndarray) -> ColumnCode:
    known = numbers[~np.isnan(numbers)]
    code: ColumnCode = {"name": column.name, "kind": kind if len(known) else "empty"}
    if code["kind"] == "date":
        code["start"], code["has_hours"] = float(known.min()), bool((known % DAY).any())
    return code
