"""Learning from training rows how each column is to be encoded."""

import warnings
from collections import Counter
from collections.abc import Collection, Hashable
from typing import Any, Literal, TypedDict

import numpy as np

from skclimb._tables.columns import RawColumn, Storage
from skclimb._tables.kinds import KINDS_BY_STORAGE, Kind, TextKinds, convert, is_garbled, text_kind
from skclimb._tables.values import as_level

DAY = 86_400


class ColumnCode(TypedDict, total=False):
    """How one column is encoded. It is stored in users' pickles."""

    name: Hashable
    kind: Kind | Literal["empty"]
    #: Of a category, sorted. A level's code is its position.
    levels: list[str]
    #: Of numbers or dates that came as text or objects: the values that stood for none, as "?".
    markers: list[str]
    #: Of dates: the first, in seconds since 1970, and whether any has a time of day.
    start: float
    has_hours: bool


def learn_codes(
    columns: list[RawColumn],
    text_kinds: TextKinds,
    categories: Collection[int],
    most_levels: int | None,
) -> list[ColumnCode]:
    """`categories` are the positions that the user has declared to the booster."""
    codes = []
    for at, column in enumerate(columns):
        kind = "category" if at in categories else KINDS_BY_STORAGE.get(column.storage)
        kind = kind or text_kinds.get(column.name) or text_kind(column)
        is_category = kind == "category"
        codes.append(_levels(column, most_levels) if is_category else _numbers(column, kind))
    return codes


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


def _levels(column: RawColumn, most_levels: int | None) -> ColumnCode:
    values, rows = column.distinct()
    counts: Counter[str] = Counter()
    for value, n_rows in zip(values, np.bincount(rows).tolist(), strict=True):
        counts[as_level(value)] += n_rows
    # A level seen once is as good as unseen: so an id teaches nothing, and takes no room.
    levels = sorted(level for level, n_rows in counts.items() if level and n_rows > 1)
    levels = sorted(sorted(levels, key=lambda level: -counts[level])[:most_levels])
    return {"name": column.name, "kind": "category" if levels else "empty", "levels": levels}


def _numbers(column: RawColumn, kind: Kind) -> ColumnCode:
    numbers, strays = convert(column, kind)
    if garbled := next(filter(is_garbled, strays), None):
        remedy = "pandas.to_datetime" if kind == "date" else "read_csv's decimal or thousands"
        raise ValueError(
            f"Column {column.name!r} looks like {kind}s, but {str(garbled)!r} cannot safely be "
            f"read as one. Convert the column, as with {remedy}; if it holds categories, give it "
            "a category dtype."
        )
    known = numbers[~np.isnan(numbers)]
    if not len(known):
        return {"name": column.name, "kind": "empty"}
    code: ColumnCode = {"name": column.name, "kind": kind}
    if column.storage is Storage.OBJECTS:
        code["markers"] = sorted(map(str, strays))
    if kind == "date":
        code["start"], code["has_hours"] = float(known.min()), bool((known % DAY).any())
    return code
