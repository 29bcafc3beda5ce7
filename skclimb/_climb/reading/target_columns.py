"""Refuse a column that is the target: copied, rounded, recoded, transformed or binned.

All of those follow y without one exception, which no model does on more than a few rows.
"""

from collections.abc import Hashable

import numpy as np

from skclimb._climb.reading.layout import Layout
from skclimb._climb.reading.sample import GLANCE, Sample, are_class_probabilities

_SAMPLE_SIZES = (4096, 32_768)  # a rare class, and the errors on it, show only on more rows
_MANY_VALUES = 12  # a good model may keep fewer values of y wholly apart
# The rows, beyond those of the commonest extreme, on which no model is faultless by luck.
_ROWS_FOR_FRACTIONS, _ROWS_FOR_LABELS, _ROWS_FOR_ORDER = 4, 15, 50


def refuse_target(sample: Sample, layout: Layout, target_names: list[Hashable]) -> None:
    predictions, glance = sample.predictions, sample.draw(GLANCE)
    n_columns, width = len(glance.columns), predictions.width
    suspects = np.flatnonzero(_follows_target(glance.columns, glance.truth)).tolist()
    for size in _SAMPLE_SIZES:
        suspects = _confirm(suspects, sample.draw(size)) if suspects else []
    constant = [at for at in suspects if not _rows_that_vary(sample.whole_column(at))]
    suspects = _confirm([at for at in suspects if at not in constant], sample)
    faultless = {*suspects, *constant}
    for at in suspects:
        member = range(at - at % width, at - at % width + width)
        if not faultless.issuperset(member) and are_class_probabilities(glance.columns[member]):
            continue  # a model may well be sure of one easy class
        values = sample.column(at)
        n_rows = _rows_that_vary(values)
        if any(_is_copy(values, truth) for truth in sample.truth):
            fault = "is the target itself"
            needed = _ROWS_FOR_FRACTIONS if (values % 1 > 0).any() else _ROWS_FOR_LABELS
            needed = 0 if predictions.names[at // width] in target_names else needed
        elif len(faultless) < n_columns:  # with no column that errs, the table is a made-up one
            fault = "follows y in every row: it is the target, rounded, recoded or cut into bins"
            needed = _ROWS_FOR_LABELS if _is_few(sample.truth) else _ROWS_FOR_ORDER
        else:
            continue
        if n_rows >= needed:
            raise ValueError(
                f"{layout.describe(predictions, at)} {fault}. Drop it. If it does come from a "
                "model, that model is perfect and needs no blend."
            )


def _confirm(suspects: list[int], sample: Sample) -> list[int]:
    return [at for at in suspects if _follows_target(sample.column(at)[None], sample.truth)[0]]


def _follows_target(columns: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Whether each of (columns, rows) is fixed by an output of y, or keeps its order."""
    follows = np.zeros(len(columns), dtype=bool)
    for output in truth:
        low, high, sizes = _ranges(columns, output)
        fixed = ~(high > low).any(axis=1)
        repeats = np.mean(sizes > 1) >= 0.5  # else any column has one value for each of y's
        ordered = _never_crosses(low, high)
        follows |= (fixed & (ordered | repeats)) | (ordered & (len(sizes) >= _MANY_VALUES))
    return follows


def separates_target(values: np.ndarray, truth: np.ndarray) -> bool:
    """Whether sorting by a column sorts an output of y."""
    ranges = (_ranges(values[None], output) for output in truth)
    return any(len(sizes) > 1 and _never_crosses(low, high)[0] for low, high, sizes in ranges)


def _ranges(columns: np.ndarray, output: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's least and greatest value for each value of y, and how many rows have it."""
    order = np.argsort(output)
    starts = np.flatnonzero(np.diff(output[order], prepend=np.nan) != 0)
    ordered, sizes = columns[:, order], np.diff(starts, append=len(order))
    if len(starts) == len(order):
        return ordered, ordered, sizes
    return np.fmin.reduceat(ordered, starts, 1), np.fmax.reduceat(ordered, starts, 1), sizes


def _never_crosses(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    falls = (low[:, 1:] < np.fmax.accumulate(high, axis=1)[:, :-1]).any(axis=1)
    rises = (high[:, 1:] > np.fmin.accumulate(low, axis=1)[:, :-1]).any(axis=1)
    return np.logical_not(falls & rises)


def _rows_that_vary(values: np.ndarray) -> int:
    above, below = values > np.fmin.reduce(values), values < np.fmax.reduce(values)
    return int(min(np.count_nonzero(above), np.count_nonzero(below)))


def _is_copy(values: np.ndarray, output: np.ndarray) -> bool:
    """As far as a file with six digits tells."""
    return not (abs(values - output) > 1e-5 * (abs(output) + output.std())).any()


def _is_few(truth: np.ndarray) -> bool:
    return len(np.unique(truth[0])) < _MANY_VALUES
