"""EngineeredFeatures."""

from itertools import chain, combinations
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.model_selection import GroupKFold, KFold
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import check_consistent_length

from skclimb._compat.estimators import Interval, check_params
from skclimb._seeds import draw_seed
from skclimb._tables.encoding import LARGEST, category_mask, distinct_names
from skclimb._tables.means import gather_means, look_up
from skclimb._tables.strengths import column_strengths, target_numbers
from skclimb._tables.transformer import TableTransformer
from skclimb._typing import Column, RandomState, Table, Task

_N_FOLDS = 5
#: Numbers that repeat so often on average may be codes, as postcodes and hours are.
_LEAST_ROWS_A_VALUE = 20
_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_COUNT = [Interval(Integral, 0, None, closed="left")]
_CONSTRAINTS = {"n_strongest": _COUNT, "max_encodings": _COUNT, "random_state": ["random_state"]}


class EngineeredFeatures(TableTransformer):
    """Add to a raw table the features that trees find hard to make for themselves.

    The output has the table's own columns as numbers, a category as the code of its level; the sum,
    difference, product and ratio of each pair of the strongest numbers; and the target's mean for
    each level of a category, and for each pair of levels of the strongest ones. Gaps stay NaN.

    `fit_transform` gives each row the means of other rows, so use it, and not `fit` followed by
    `transform`, on training rows. A Pipeline does.

    Parameters
    ----------
    task : {"regression", "classification"}
        How to read `y`.
    n_strongest : int, default=6
        How many numbers, and how many categories, are paired. A small forest picks them.
    max_encodings : int, default=64
        The most columns of means. Beyond two classes, each class takes a column of its own.
    random_state : int or RandomState, default=None
        Seeds the forest, and the folds of `fit_transform`.

    Attributes
    ----------
    columns_ : list of dict
        Each column's kind and, for categories, the levels.
    n_features_in_, feature_names_in_
        Those of the raw table.

    Examples
    --------
    >>> from skclimb import EngineeredFeatures
    >>> X = [[colour, size, size % 7] for size in range(20) for colour in ("red", "blue")]
    >>> y = [size * (colour == "red") for colour, size, _ in X]
    >>> EngineeredFeatures("regression").fit(X, y).get_feature_names_out().tolist()
    ['0', '1', '2', '1 + 2', '1 - 2', '1 * 2', '1 / 2', 'mean by 0']
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        task: Task,
        *,
        n_strongest: int = 6,
        max_encodings: int = 64,
        random_state: RandomState = None,
    ) -> None:
        self.task = task
        self.n_strongest = n_strongest
        self.max_encodings = max_encodings
        self.random_state = random_state

    def fit(self, X: Table, y: Column, groups: Column | None = None) -> Self:
        """Choose the columns to pair, and learn the target's means."""
        self.fit_transform(X, y, groups)
        return self

    def fit_transform(self, X: Table, y: Column, groups: Column | None = None) -> np.ndarray:
        """Fit, and give each row the means of other rows; with `groups`, of other groups."""
        check_params(self, _CONSTRAINTS)
        target, seed = target_numbers(y, self.task), draw_seed(self.random_state)
        matrix = self._learn_columns(X, None)
        check_consistent_length(matrix, target, groups)
        n_classes = 0 if self.task == "regression" else int(target.max()) + 1
        # GroupKFold takes quadratic time over labels that are text.
        codes = None if groups is None else np.unique(groups, return_inverse=True)[1]
        n_folds = min(_N_FOLDS, len(target) if codes is None else int(codes.max()) + 1)
        #: The columns that each encoding takes; none if no other rows could give the means.
        self._width = 0 if n_folds < 2 else n_classes if n_classes > 2 else 1
        self._choose(matrix, np.argsort(-column_strengths(matrix, target, seed), kind="stable"))
        means = np.empty((len(matrix), 0))
        if self._keys:
            splitter = KFold if groups is None else GroupKFold
            folds = splitter(n_folds, shuffle=True, random_state=seed).split(matrix, None, codes)
            kind = "multiclass" if n_classes > 2 else "continuous"
            encoder = TargetEncoder(target_type=kind, cv=list(folds))
            means = encoder.fit_transform(self._levels(matrix), target)
            self._means = gather_means(encoder)
        return self._joined(matrix, means)

    def transform(self, X: Table) -> np.ndarray:
        """Return the table's columns, the arithmetic and the means. An unseen level gets `y`'s."""
        matrix = self._read(X)
        means = look_up(self._means, self._levels(matrix)) if self._keys else matrix[:, :0]
        return self._joined(matrix, means)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`. Classes are numbered in sorted order."""
        names = self._names(input_features)
        out = [f"{names[a]} {sign} {names[b]}" for sign in _OPERATIONS for a, b in self._pairs]
        means = ["mean"] if self._width == 1 else [f"class {at}" for at in range(self._width)]
        for key in self._keys:
            by = " & ".join(names[at] for at in dict.fromkeys(key))
            out += [f"{mean} by {by}" for mean in means]
        return np.array(list(distinct_names(names + out)), dtype=object)

    def _choose(self, matrix: np.ndarray, by_strength: np.ndarray) -> None:
        is_category = np.array(category_mask(self.columns_))
        n_values = np.array([len(np.unique(column)) for column in matrix.T])
        repeats = n_values * _LEAST_ROWS_A_VALUE <= len(matrix)
        # With a column for each class, the means of numbers would drown the rest.
        is_discrete = is_category | (repeats & (self._width == 1))

        def strongest(mask: np.ndarray) -> list[int]:
            return by_strength[mask[by_strength]].tolist()

        numbers = strongest(~is_category & (n_values > 2))[: self.n_strongest]
        self._pairs = list(combinations(sorted(numbers), 2))
        crossed = strongest(is_discrete & (n_values > 1))[: self.n_strongest]
        singles = [(at, at) for at in strongest(is_discrete & (is_category | (n_values > 2)))]
        keys = [*singles[: self.n_strongest], *combinations(crossed, 2)]
        keys += singles[self.n_strongest :]
        #: The two columns whose levels each encoding crosses, or one column twice.
        self._keys = keys[: self.max_encodings // self._width] if self._width else []

    def _levels(self, matrix: np.ndarray) -> np.ndarray:
        """Return for each key an integer that holds the bits of both its columns."""
        values = matrix[:, list(chain(*self._keys))] + np.float32(0)  # -0.0 has other bits than 0.0
        values[np.isnan(values)] = np.inf
        return np.ascontiguousarray(values).view(np.int64)

    def _joined(self, matrix: np.ndarray, means: np.ndarray) -> np.ndarray:
        first, second = (matrix[:, [pair[side] for pair in self._pairs]] for side in (0, 1))
        with np.errstate(all="ignore"):
            arithmetic = [operation(first, second) for operation in _OPERATIONS.values()]
            table = np.hstack([matrix, *arithmetic, np.asarray(means)], dtype=np.float32)
        return np.clip(table, -LARGEST, LARGEST, out=table)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
