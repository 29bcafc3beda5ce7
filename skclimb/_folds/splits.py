"""Drawing the splits, once, and refusing any that would leak."""

import copy
from numbers import Integral
from typing import Any, TypeGuard

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    PredefinedSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)
from sklearn.utils.metadata_routing import get_routing_for_object

from skclimb._compat.rows import count_rows
from skclimb._seeds import draw_seed
from skclimb._targets import check_no_missing, group_codes
from skclimb._typing import Column, Cv, RandomState, Splitter, Table

Split = tuple[np.ndarray, np.ndarray]
_DEFAULT_FOLDS = 5
_MOST_FOLD_NUMBERS = 100


def is_splitter(value: object) -> TypeGuard[Splitter]:
    return hasattr(value, "split") and hasattr(value, "get_n_splits")


def seeded_splitter(splitter: Any, seed: int) -> Any:
    """Return a copy, seeded if it shuffles and has no seed."""
    splitter = copy.deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter.random_state = seed
    return splitter


def draw_folds(
    cv: Cv,
    y: Column,
    groups: Column | None,
    *,
    classifier: bool,
    random_state: RandomState,
    X: Table | None = None,
) -> tuple[Any, list[Split]]:
    """Return a `cv` that gives the same splits on every use, and those splits."""
    X = np.empty((count_rows(np.asarray(y)), 0)) if X is None else X
    n_rows = count_rows(X)
    codes = None if groups is None else group_codes(groups, n_rows)
    if cv is None or isinstance(cv, Integral):
        cv = _standard_splitter(cv, codes, classifier, random_state)
    elif is_splitter(cv):
        cv = seeded_splitter(cv, draw_seed(random_state))
    elif _is_column(cv):
        cv = PredefinedSplit(_fold_numbers(cv, n_rows))
    splitter = check_cv(cv)
    given = np.asarray(groups).ravel() if groups is not None and _takes_groups(splitter) else None
    if type(splitter) is GroupKFold:  # it takes quadratic time over labels that are text
        given = codes
    splits = [
        (_positions(train, n_rows), _positions(test, n_rows))
        for train, test in splitter.split(X, y, given)
    ]
    if not splits:
        raise ValueError(
            "cv gave no splits. A generator is used up by one fit: pass a splitter or a list."
        )
    for fold, split in enumerate(splits):
        _check_split(fold, split, n_rows, codes)
    moves_on = isinstance(getattr(cv, "random_state", None), np.random.RandomState)
    return (cv if is_splitter(cv) and not moves_on else splits), splits


def within_groups(cv: Cv, groups: np.ndarray) -> Cv:
    """Return a model's own `cv`, with no more folds than the groups it is left with."""
    n_groups = max(len(set(groups.tolist())), 2)
    if isinstance(cv, Integral):
        return min(int(cv), n_groups)
    if isinstance(cv, GroupKFold | StratifiedGroupKFold):
        fewer: Any = copy.copy(cv)
        fewer.n_splits = min(fewer.n_splits, n_groups)
        return fewer
    return cv


def _standard_splitter(
    n_folds: Any, groups: np.ndarray | None, classifier: bool, random_state: RandomState
) -> Any:
    """An integer means what it does in scikit-learn; None shuffles, the same way every time."""
    if groups is None:
        kind = StratifiedKFold if classifier else KFold
    elif groups.max() == 0:
        raise ValueError(
            "All these rows are of one group, so no fold can keep it whole. A model with a cv of "
            "its own needs two groups among its training rows: use more folds, or finer groups."
        )
    else:
        kind = StratifiedGroupKFold if classifier else GroupKFold
    if n_folds is not None:
        return kind(n_folds)
    n_folds = _DEFAULT_FOLDS if groups is None else min(_DEFAULT_FOLDS, int(groups.max()) + 1)
    seed = 0 if random_state is None else draw_seed(random_state)
    return kind(n_folds, shuffle=True, random_state=seed)


def _takes_groups(splitter: Splitter) -> bool:
    # scikit-learn's splitters warn about groups they have no use for; `_check_split` decides.
    if not type(splitter).__module__.startswith("sklearn."):
        return True
    return bool(get_routing_for_object(splitter).consumes("split", ["groups"]))


def _is_column(cv: Any) -> bool:
    """Whether `cv` holds a value for each row, rather than pairs of row positions."""
    if isinstance(cv, list | tuple):
        return len(cv) > 0 and not hasattr(cv[0], "__iter__")
    return hasattr(cv, "__array__") and np.shape(cv)[1:] in {(), (1,)}


def _fold_numbers(column: Any, n_rows: int) -> np.ndarray:
    numbers = np.asarray(column).ravel()
    if len(numbers) != n_rows:
        raise ValueError(
            f"cv holds {len(numbers):,} fold numbers but there are {n_rows:,} rows. Give one for "
            "each row. Inside another cross-validation, which fits on part of the rows, use a "
            "splitter."
        )
    check_no_missing(numbers, "cv")
    numbers = np.array(numbers.tolist())
    if numbers.dtype.kind not in "iuf" or (numbers % 1).any() or numbers.min() < -1:
        raise ValueError(
            "As a column, cv must hold whole fold numbers from 0 up, and -1 for rows that are "
            "never held out. To keep rows with the same label together, pass it as groups."
        )
    n_folds = len(np.unique(numbers[numbers >= 0]))
    if not 1 <= n_folds <= _MOST_FOLD_NUMBERS:
        raise ValueError(
            f"cv numbers {n_folds:,} folds, but a column may number 1 to {_MOST_FOLD_NUMBERS}. If "
            "it holds ids, pass it as groups; for more folds, pass PredefinedSplit(column)."
        )
    return numbers.astype(np.intp)


def _positions(side: Any, n_rows: int) -> np.ndarray:
    rows = np.asarray(side)
    if rows.dtype == bool and rows.shape == (n_rows,):
        return np.flatnonzero(rows)
    if rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows):
        raise ValueError(
            f"cv must give row positions from 0 to {n_rows - 1:,}, not index labels or rows of "
            "another table."
        )
    # Ten folds list each row ten times.
    return rows.astype(np.int32 if n_rows < 2**31 else np.intp)


def _check_split(fold: int, split: Split, n_rows: int, groups: np.ndarray | None) -> None:
    train, test = split
    if not len(train) or not len(test):
        raise ValueError(f"Fold {fold} has no training or no held-out rows. Use fewer folds.")
    if n_shared := _count_shared(train, test, n_rows):
        raise ValueError(
            f"Fold {fold} has {n_shared:,} rows on both sides, so its score would leak. "
            "Give cv disjoint training and held-out rows."
        )
    n_shared = 0 if groups is None else _count_shared(groups[train], groups[test], n_rows)
    if n_shared:
        raise ValueError(
            f"Fold {fold} has {n_shared:,} groups on both sides, so its score would leak. Use an "
            "integer cv or a group splitter such as GroupKFold, or do not pass groups."
        )


def _count_shared(first: np.ndarray, second: np.ndarray, size: int) -> int:
    in_first = np.zeros(size, dtype=bool)
    in_first[first] = True
    return len(np.unique(second[in_first[second]]))
