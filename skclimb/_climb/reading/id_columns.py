"""Refuse a column that numbers the rows or their folds.

Hard labels, counts, votes and ranks are whole numbers too. Unlike a numbering, they agree with y
or with other members, and owe nothing to a row's position.
"""

import re
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from skclimb._climb.reading.column_names import spell
from skclimb._climb.reading.layout import Layout
from skclimb._climb.reading.sample import GLANCE, Sample, are_class_probabilities, correlations
from skclimb._climb.reading.target_columns import separates_target

_SAMPLE_SIZES = (2048, 65_536)  # the second finds the signal of a weak member
_MIN_ROWS = 20
_ROWS_FOR_SIGNAL = 100  # on fewer, a fair member can seem unrelated to y, or perfect
_WITNESSES = 32  # other columns enough to vouch for an honest one
# Errors in standard deviations of y. A shuffled y has a root mean square of 1.4, a median of 1.
_CLOSE, _OFF_SCALE = 0.75, 2
# Models of one target correlate more. Numbers too high to be ranks need the closer agreement.
_AGREEMENT, _CLOSE_AGREEMENT = 0.6, 0.9
_TELLING_NAME = re.compile(r"(.*[ _])?id|idx|index|unnamed: \d+|k?fold", re.IGNORECASE)


def refuse_ids(sample: Sample, layout: Layout, *, takes_ranks: bool) -> None:
    glance, width = sample.draw(GLANCE).columns, sample.predictions.width
    whole = np.flatnonzero(_are_whole(glance)).tolist()
    if not whole:
        return
    quick, thorough = (_IdDetector(sample.draw(size), takes_ranks) for size in _SAMPLE_SIZES)
    for at in whole:
        if are_class_probabilities(glance[at - at % width :][:width]):
            continue
        fault = thorough.fault(at) if quick.fault(at) else None
        if fault:
            raise ValueError(
                f"{layout.describe(sample.predictions, at)} looks like {fault}. Drop it; in "
                "pandas, an id can be the index."
            )


class _IdDetector:
    """Judges columns of whole numbers on one sample of the rows."""

    def __init__(self, sample: Sample, takes_ranks: bool) -> None:
        self._sample, self._takes_ranks = sample, takes_ranks

    def fault(self, index: int) -> str | None:
        """What a column is and how that shows, or None if it may be a prediction."""
        column = self._sample.column(index)
        known = np.isfinite(column)
        values, truth = column[known], self._sample.truth[:, known]
        levels, sizes = np.unique(values, return_counts=True)
        if len(values) < _MIN_ROWS or len(levels) < 2 or not _are_whole(values):
            return None
        signal = abs(correlations(values, truth)).max()
        if signal > 0.999:  # if it is the target, `refuse_target` has judged it
            return None
        errors = abs(values - truth) / truth.std(axis=1, keepdims=True)
        close = (np.mean(errors**2, axis=1) < _CLOSE**2).any()
        labels = len(levels) == len(np.unique(truth)) == 2  # in any coding
        off_scale = (np.median(errors, axis=1) > _OFF_SCALE).all() and not labels
        folds = _like_folds(levels, sizes)
        ids = len(levels) == len(values) and not close
        if not (ids or folds or (off_scale and levels[0] >= -1)):  # a group's id repeats
            return None

        name = spell(self._sample.predictions.names[index // self._sample.predictions.width])
        enough = len(values) >= _ROWS_FOR_SIGNAL
        signs: dict[str, Callable[[], object]] = {
            "follow the order of the rows": lambda: self._follows_rows(index, values),
            "follow the order of each class's rows": lambda: (
                folds and not close and _rises_within_classes(values, truth[0])
            ),
            "have nothing to do with y or the other members": lambda: (
                enough and self._is_unrelated(column, signal, folds)
            ),
            "are far from y, which this metric compares them with": lambda: (
                (ids or folds) and off_scale and not self._takes_ranks
            ),
            "put y in perfect order": lambda: (
                enough and ids and separates_target(values, truth) and not self._among_ranks
            ),
            "are on another scale than the other members, and rank the rows unlike them": lambda: (
                enough
                and (ids or (folds and len(levels) > 2))
                and off_scale
                and self._stands_apart(column)
            ),
            "go by such a name": lambda: not close and _TELLING_NAME.fullmatch(name),
        }
        sign = next((sign for sign, shows in signs.items() if shows()), None)
        if not sign or (len(levels) == 2 and not off_scale and not self._halves(index, levels[0])):
            return None
        kind = "fold numbers" if folds and not ids else "row numbers or ids"
        return f"{kind}, not predictions: its values are whole numbers that {sign}"

    def _halves(self, index: int, level: float) -> bool:
        """Hard labels often come near to halves, but only a splitter is exact."""
        column = self._sample.whole_column(index)
        return bool(abs(np.sum(column == level) - np.sum(column > level)) <= 1)

    def _follows_rows(self, index: int, values: np.ndarray) -> bool:
        """Rising, falling, or counting round and round."""
        steps, first = np.diff(values), self._sample.whole_column(index)[:GLANCE]
        period = values.max() - values.min() + 1
        cycles = (np.diff(first) % period == 1).all()
        return bool(cycles or steps.min() >= 0 or steps.max() <= 0)

    def _is_unrelated(self, column: np.ndarray, signal: float, folds: bool) -> bool:
        chance = min(4 / np.sqrt(np.isfinite(column).sum()), 0.3)
        if folds:  # those of groups or of periods differ a little in y
            chance = max(chance, self._best_signal / 3)
        if signal > chance:
            return False
        links = abs(correlations(column, self._witnesses))
        return not ((links > chance) & (links < 0.999)).any()  # its own copy proves nothing

    def _stands_apart(self, column: np.ndarray) -> bool:
        """Whether it lies among probabilities, and agrees with none as their ranks would."""
        are_probabilities = np.fmax.reduce(abs(self._witnesses), axis=1) <= 1
        if are_probabilities.mean() <= 0.5:
            return False
        ranks = rankdata(self._witnesses[are_probabilities], axis=1, nan_policy="omit")
        may_be_ranks = np.nanmax(column) <= self._sample.predictions.n_rows
        agreement = abs(correlations(column, ranks)).max()
        return bool(agreement < (_AGREEMENT if may_be_ranks else _CLOSE_AGREEMENT))

    @cached_property
    def _witnesses(self) -> np.ndarray:
        predictions = self._sample.predictions
        n_columns = len(predictions.members) * predictions.width
        return np.array([self._sample.column(at) for at in range(min(n_columns, _WITNESSES))])

    @cached_property
    def _best_signal(self) -> float:
        return max(abs(correlations(each, self._witnesses)).max() for each in self._sample.truth)

    @cached_property
    def _among_ranks(self) -> bool:
        """Whether most columns reach as high as ranks do."""
        return bool(
            np.mean(np.fmax.reduce(self._witnesses, axis=1) > len(self._sample.y) / 2) > 0.5
        )


def _like_folds(levels: np.ndarray, sizes: np.ndarray) -> bool:
    """Counted from 0 or 1 in parts of like size; -1 marks rows that are in no fold."""
    if levels[0] == -1:
        levels, sizes = levels[1:], sizes[1:]
    counted = len(levels) > 1 and levels[0] in (0, 1) and levels[-1] - levels[0] < len(levels)
    return bool(counted and sizes.min() >= sizes.max() / 3)


def _rises_within_classes(values: np.ndarray, output: np.ndarray) -> bool:
    """As stratified folds do, if they are not shuffled."""
    order = np.argsort(output, kind="stable")
    steps = np.diff(values[order])[np.diff(output[order]) == 0]
    return bool(len(steps) >= _MIN_ROWS and steps.min() >= 0 and steps.sum() >= 4)


def _are_whole(values: np.ndarray) -> np.ndarray:
    """Along the last axis. Floats beyond any integer type are whole only for want of digits."""
    return ~((abs(values - values.round()) > 0) | (abs(values) > 2.0**64)).any(axis=-1)
