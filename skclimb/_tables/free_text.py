"""Columns of sentences, as opposed to columns of labels."""

import re
from collections.abc import Hashable

from skclimb._tables.columns import RawColumn, Storage
from skclimb._tables.kinds import text_kind
from skclimb._tables.values import as_level

#: Free text has so many different values, in all and for each row, of so many words on average.
_LEAST_VALUES, _LEAST_VALUES_A_ROW, _LEAST_WORDS = 30, 0.05, 3
_SAMPLED_ROWS = 5000


def free_text_names(columns: list[RawColumn]) -> list[Hashable]:
    return [column.name for column in columns if _is_free_text(column)]


def sentences(column: RawColumn) -> list[str]:
    """Return each row's text; empty if it is missing."""
    values, rows = column.distinct()
    texts = list(map(as_level, values))
    return [texts[row] for row in rows]


def _is_free_text(column: RawColumn) -> bool:
    if column.storage not in (Storage.OBJECTS, Storage.CATEGORIES):
        return False
    step = len(column.values) // _SAMPLED_ROWS + 1
    sample = RawColumn(column.name, column.storage, column.values[::step])
    texts = [text for text in sentences(sample) if text]
    distinct = set(texts)
    if len(distinct) < max(_LEAST_VALUES, _LEAST_VALUES_A_ROW * len(texts)):
        return False
    n_words = sum(len(re.findall(r"\w\S*", text)) for text in distinct)
    return n_words >= _LEAST_WORDS * len(distinct) and text_kind(sample) == "category"
