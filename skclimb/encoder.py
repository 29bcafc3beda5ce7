"""TableEncoder."""

from collections.abc import Hashable, Iterator, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils import check_consistent_length

from skclimb._compat.estimators import Interval, check_params
from skclimb._seeds import draw_seed
from skclimb._tables.encoding import category_mask, distinct_names, matched_columns, source_columns
from skclimb._tables.free_text import sentences
from skclimb._tables.scales import learn_scales, squash
from skclimb._tables.strengths import column_strengths, target_numbers
from skclimb._tables.transformer import TableTransformer
from skclimb._typing import Column, RandomState, Table, Task

_MOST_TERMS = 50_000
_CONSTRAINTS = {
    "max_levels": [Interval(Integral, 1, None, closed="left")],
    "text_columns": ["array-like"],
    "random_state": ["random_state"],
}


class TableEncoder(TableTransformer):
    """Turn a raw table into scaled numbers without gaps, for linear models, kernels and forests.

    Columns are read as for a booster. A number is centred on its median, scaled, damped in the
    tails and held to the range seen in `fit`; a gap becomes the median and sets a flag. A category
    becomes a flag for each level.

    Parameters
    ----------
    max_levels : int, default=32
        How many of a column's commonest levels get a flag.
    text_columns : list, default=()
        The names, or in an array the positions, of columns of free text. The TF-IDF of their words
        and pairs of words is added, and the output is sparse.
    weigh_for : {"regression", "classification"}, default=None
        Scale each column by how much it says about `y`, to a total variance of 1. That suits models
        that measure distances.
    random_state : int or RandomState, default=None
        Seeds the small forest that weighs the columns.

    Attributes
    ----------
    columns_ : list of dict
        Each column's kind and, for categories, the levels.
    n_features_in_, feature_names_in_
        Those of the raw table.

    Examples
    --------
    >>> from skclimb import TableEncoder
    >>> X = [["red", 1.0], ["red", None], ["blue", 3.0], ["blue", 2.0]]
    >>> TableEncoder().fit(X).get_feature_names_out().tolist()
    ['1', '1 is missing', '0=blue', '0=red']
    """

    def __init__(
        self,
        max_levels: int = 32,
        *,
        text_columns: Sequence[Hashable] = (),
        weigh_for: Task | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.max_levels = max_levels
        self.text_columns = text_columns
        self.weigh_for = weigh_for
        self.random_state = random_state

    def fit(self, X: Table, y: Column | None = None) -> Self:
        """Learn the levels, the scales and any words. Only `weigh_for` needs `y`."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Table, y: Column | None = None) -> Any:
        """Fit, and return what `transform` would."""
        check_params(self, _CONSTRAINTS)
        matrix = self._learn_columns(X, self.max_levels)
        self._numbers = np.flatnonzero(np.logical_not(category_mask(self.columns_)))
        self._scales = learn_scales(matrix[:, self._numbers])
        self._with_gaps = self._numbers[np.isnan(matrix).any(axis=0)[self._numbers]]
        counts = [len(code.get("levels", ())) for code in self.columns_]
        #: For each flag of a level, the column and the level's code.
        self._flagged = np.repeat(np.arange(len(counts)), counts)
        self._codes = np.concatenate([np.arange(count, dtype=np.float32) for count in counts])
        self._factors = np.ones(1, np.float32)
        table = self._scaled(matrix)
        if self.weigh_for is not None:
            self._factors = self._weights(matrix, table, target_numbers(y, self.weigh_for))
            table *= self._factors
        self._vectorizers = [
            TfidfVectorizer(
                token_pattern=r"\w+|\S|^$",  # a gap is a word too, so no vocabulary is empty
                ngram_range=(1, 2),
                max_features=_MOST_TERMS,
                sublinear_tf=True,
                dtype=np.float32,
            )
            for _ in self.text_columns
        ]
        return _joined(table, [each.fit_transform(texts) for each, texts in self._texts(X)])

    def transform(self, X: Table) -> Any:
        """Return the numbers, the flags of their gaps, the flags of levels, and any words."""
        table = self._scaled(self._read(X))
        return _joined(table, [each.transform(texts) for each, texts in self._texts(X)])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        names = self._names(input_features)
        out = [names[at] for at in self._numbers]
        out += [f"{names[at]} is missing" for at in self._with_gaps]
        for name, code in zip(names, self.columns_, strict=False):
            out += [f"{name}={level}" for level in code.get("levels", ())]
        for column, vectorizer in zip(self.text_columns, self._vectorizers, strict=True):
            out += [f"{column} has {term!r}" for term in vectorizer.get_feature_names_out()]
        return np.array(list(distinct_names(out)), dtype=object)

    def _source_columns(self) -> list[int]:
        """Return for each column of `transform` the position of the one that it comes from."""
        names = [code["name"] for code in self.columns_]
        sources = np.array(source_columns(self.columns_))[self._sources()].tolist()
        for name, vectorizer in zip(self.text_columns, self._vectorizers, strict=True):
            sources += [names.index(name)] * len(vectorizer.vocabulary_)
        return sources

    def _sources(self) -> np.ndarray:
        return np.concatenate([self._numbers, self._with_gaps, self._flagged])

    def _scaled(self, matrix: np.ndarray) -> np.ndarray:
        numbers = squash(matrix[:, self._numbers], self._scales)
        numbers[np.isnan(numbers)] = 0
        flags = np.isnan(matrix[:, self._with_gaps]), matrix[:, self._flagged] == self._codes
        table = np.hstack([numbers, *flags])
        table *= self._factors
        return table

    def _weights(self, matrix: np.ndarray, table: np.ndarray, target: np.ndarray) -> np.ndarray:
        check_consistent_length(matrix, target)
        strengths = column_strengths(matrix, target, draw_seed(self.random_state))
        sources = self._sources()
        variances = np.bincount(sources, table.var(axis=0), len(strengths))
        shares = strengths * (variances > 0)
        squares = shares / (shares.sum() or 1) / np.where(variances, variances, 1)
        return np.sqrt(squares[sources]).astype(np.float32)

    def _texts(self, X: Table) -> Iterator[tuple[TfidfVectorizer, list[str]]]:
        for name, vectorizer in zip(self.text_columns, self._vectorizers, strict=True):
            if name not in (names := [code["name"] for code in self.columns_]):
                raise ValueError(f"text_columns names {name!r}, which X lacks. Remove it.")
            columns = matched_columns(X, self.columns_, by_name=self._has_names)
            yield vectorizer, sentences(columns[names.index(name)])


def _joined(table: np.ndarray, terms: list[Any]) -> Any:
    return sparse.hstack([sparse.csr_array(table), *terms], format="csr") if terms else table
