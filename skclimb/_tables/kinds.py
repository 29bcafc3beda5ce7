"""Whether a column of text or objects holds numbers, dates or categories."""

import re
from collections.abc import Callable, Hashable
from typing import Any, Literal

import numpy as np

from skclimb._tables.columns import RawColumn, Storage
from skclimb._tables.values import (
    as_date,
    as_number,
    is_missing,
    resembles_date,
    resembles_number,
)

#: A column of text holds numbers or dates if this share of its different values looks like them.
_NEARLY_ALL, _SAMPLED_VALUES = 0.9, 1000
#: So few different values make good categories, whatever they look like.
_FEW_LEVELS = 50
#: With this share of numerals such as "007", and no fraction, they are codes.
_PADDED_SHARE = 0.02

type Kind = Literal["number", "date", "category"]
type TextKinds = dict[Hashable, Kind]
KINDS_BY_STORAGE: dict[Storage, Kind] = {
    Storage.NUMBERS: "number",
    Storage.TIMES: "number",
    Storage.DATES: "date",
    Storage.CATEGORIES: "category",
}


def find_text_kinds(columns: list[RawColumn]) -> TextKinds:
    return {each.name: text_kind(each) for each in columns if each.storage is Storage.OBJECTS}


def text_kind(column: RawColumn) -> Kind:
    present = [value for value in column.distinct()[0] if not is_missing(value)]
    sample = present[:: len(present) // _SAMPLED_VALUES + 1]
    texts = [value for value in sample if isinstance(value, str)]

    def nearly_all(resembles: Callable[[Any], bool]) -> bool:
        return bool(sample) and sum(map(resembles, sample)) >= _NEARLY_ALL * len(sample)

    kind: Kind = "date" if nearly_all(resembles_date) else "number"
    if kind == "number" and (not nearly_all(resembles_number) or _are_codes(texts)):
        return "category"
    if len(present) > min(_FEW_LEVELS, len(column.values) / 4):
        return kind
    _, strays = convert(column, kind)
    # No file reader leaves clean numbers as text, so the user meant those as categories.
    are_labels = kind == "number" and not strays and len(texts) == len(sample)
    return "category" if are_labels or any(map(is_garbled, strays)) else kind


def convert(column: RawColumn, kind: str) -> tuple[np.ndarray, list[Any]]:
    """Return a column's numbers, or dates in seconds; and its values that are not of that kind."""
    if is_stored_as(column, kind):
        return column.numbers(), []
    values, rows = column.distinct()
    numbers, strays = convert_values(values, kind)
    return np.array(numbers, dtype=float)[rows], strays


def is_stored_as(column: RawColumn, kind: str) -> bool:
    return column.storage is (Storage.DATES if kind == "date" else Storage.NUMBERS)


def convert_values(values: list[Any], kind: str) -> tuple[list[float | None], list[Any]]:
    read = as_date if kind == "date" else as_number
    numbers = [np.nan if is_missing(value) else read(value) for value in values]
    return numbers, [value for value, number in zip(values, numbers, strict=True) if number is None]


def is_garbled(stray: Any) -> bool:
    """Return whether it has digits, as "1,5" has, and so is no mere marker of a gap, as "?" is."""
    return bool(re.search(r"\d", str(stray)))


def _are_codes(texts: list[str]) -> bool:
    n_padded = sum(bool(re.fullmatch(r"0\d+", text)) for text in texts)
    return n_padded > _PADDED_SHARE * len(texts) and not any("." in text for text in texts)
