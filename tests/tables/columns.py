"""A column of every sort that users hold, beside one of plain numbers."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pytest

N_ROWS = 120
_rng = np.random.default_rng(0)
CODES = _rng.permutation(N_ROWS) % 4
PLAIN = _rng.normal(size=N_ROWS)
#: Only the odd column tells its larger part.
Y = 10.0 * (CODES % 2) + PLAIN


def _of(*levels):
    return [levels[code] for code in CODES]


WORDS, GAPPED_WORDS = _of("a", "b", "c", "d"), _of("a", "b", "c", None)
INTEGERS, GAPPED_INTEGERS = _of(1, 2, 3, 4), _of(1, 2, 3, None)
FLAGS = _of(True, False, True, None)
DAYS = _of(date(2020, 1, 1), date(2020, 2, 3), date(2021, 1, 9), None)
MOMENTS = [day and datetime.combine(day, time(9, 30)) for day in DAYS]
SPANS = _of(*(timedelta(hours=hours) for hours in (1, 2, 3)), None)
ANY_LIBRARY = {
    "text": WORDS,
    "text with gaps": GAPPED_WORDS,
    "numerals": _of("1", "2", "3", "4"),
    "integers with gaps": GAPPED_INTEGERS,
    "flags": _of(True, False, True, False),
    "flags with gaps": FLAGS,
    "infinities": _of(1.0, np.inf, 2.0, -np.inf),
    "decimals": _of(*map(Decimal, ("1.5", "2.5", "3.5", "4.5"))),
    "days": DAYS,
    "moments": MOMENTS,
    "moments without gaps": [moment or datetime(2022, 5, 5) for moment in MOMENTS],
    "ISO text": [day and day.isoformat() for day in DAYS],
    "spans": SPANS,
    "times": _of(time(1), time(2), time(3), None),
}
PANDAS = {
    "objects": (GAPPED_WORDS, object),
    "numbers as objects": (GAPPED_INTEGERS, object),
    "string": (GAPPED_WORDS, "string"),
    "Int64": (INTEGERS, "Int64"),
    "Int64 with gaps": (GAPPED_INTEGERS, "Int64"),
    "Float64 with gaps": (GAPPED_INTEGERS, "Float64"),
    "boolean with gaps": (FLAGS, "boolean"),
    "float16": (INTEGERS, "float16"),
    "sparse": (INTEGERS, "Sparse[float]"),
    "category": (WORDS, "category"),
    "category with gaps": (GAPPED_WORDS, "category"),
    "category of integers": (INTEGERS, "category"),
    "category of floats": (_of(0.5, 1.5, 2.5, 3.5), "category"),
    "category of flags": (_of(True, False, True, False), "category"),
    "zoned": (MOMENTS, "datetime64[us, Asia/Tokyo]"),
    "periods": (MOMENTS, "period[D]"),
    "arrow integers": (GAPPED_INTEGERS, "int64[pyarrow]"),
    "large arrow integers": ([2**60 + 2**50 * value for value in INTEGERS], "int64[pyarrow]"),
    "arrow days": (DAYS, "date32[pyarrow]"),
}
NAMES = ["x[0]", "a<b", "a:b", "a,b", 'a"b', "a b"]
CASES = [
    *((library, name) for library in ("pandas", "polars", "numpy") for name in ANY_LIBRARY),
    *(("pandas", name) for name in [*PANDAS, *NAMES, "intervals"]),
    *(("polars", name) for name in ("Enum", "Categorical", "x[0]")),
    ("numpy", "floats"),
    ("numpy", "unicode"),
]


def table_of(library, name):
    if library == "numpy":
        if name in ("floats", "unicode"):
            return np.column_stack(
                [ANY_LIBRARY["infinities"] if name == "floats" else WORDS, PLAIN]
            )
        return np.array(list(zip(ANY_LIBRARY[name], PLAIN, strict=True)), dtype=object)
    frames = pytest.importorskip(library)
    if name in NAMES:
        return frames.DataFrame({name: INTEGERS, "plain": PLAIN})
    if name in ANY_LIBRARY:
        odd = ANY_LIBRARY[name]
    elif name == "intervals":
        odd = frames.cut(CODES, 4)
    elif library == "polars":
        dtype = frames.Enum(list("abcd")) if name == "Enum" else frames.Categorical
        odd = frames.Series(WORDS, dtype=dtype)
    else:
        odd = frames.Series(PANDAS[name][0], dtype=PANDAS[name][1])
    return frames.DataFrame({"odd": odd, "plain": PLAIN})
