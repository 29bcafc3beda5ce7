"""What the transformers of raw tables share."""

from typing import Any

import numpy as np
from narwhals.dependencies import is_into_dataframe
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from skclimb._tables.columns import as_frame
from skclimb._tables.encoding import encode, encoded_names, table_columns
from skclimb._tables.kinds import TextKinds
from skclimb._tables.learning import learn_codes, warn_of_markers
from skclimb._typing import Estimator, Table


class TableTransformer(TransformerMixin, BaseEstimator):
    """Reads a table as a booster's encoding does."""

    def _expect_fold(self, text_kinds: TextKinds) -> None:
        """Have the next fit read text as the whole table has it, and warn of nothing again."""
        self._whole_kinds = text_kinds

    def _learn_columns(self, X: Table, most_levels: int | None) -> np.ndarray:
        """Learn how to read the table, and return it so read."""
        X = _checked(X)
        columns, whole_kinds = table_columns(X), self.__dict__.pop("_whole_kinds", None)
        if not columns or not len(columns[0].values):
            raise ValueError("X has no rows or no columns, so there is nothing to learn.")
        self.columns_ = learn_codes(columns, whole_kinds or {}, (), most_levels)
        if whole_kinds is None:
            warn_of_markers(self.columns_)
        self._has_names = as_frame(X) is not None
        self.n_features_in_ = len(columns)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(column.name, str) for column in columns):
            self.feature_names_in_ = np.array([column.name for column in columns], dtype=object)
        return encode(X, self.columns_, by_name=self._has_names)

    def _read(self, X: Table) -> np.ndarray:
        if "columns_" not in vars(self):  # the check takes longer than a row's encoding
            check_is_fitted(self)
        X = _checked(X)
        if isinstance(X, np.ndarray) and X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return encode(X, self.columns_, by_name=self._has_names)

    def _names(self, input_features: Any) -> list[str]:
        """Return the names of the columns that `_read` gives."""
        check_is_fitted(self)
        if input_features is None or self._has_names:
            return encoded_names(self.columns_)
        named = zip(self.columns_, input_features, strict=True)
        return encoded_names([code | {"name": name} for code, name in named])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _checked(X: Table) -> Table:
    """Refuse an array as scikit-learn does. It would turn a list's or a frame's numbers to text."""
    is_floats = type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and X.size
    if is_floats or isinstance(X, list | tuple) or is_into_dataframe(X):
        return X
    return check_array(X, dtype=None, ensure_all_finite=False)


def leading_transformer(estimator: Estimator) -> TableTransformer | None:
    """Return the first step of a Pipeline, if it is one of ours."""
    first = next(iter(getattr(estimator, "steps", ())), [None])[-1]
    return first if isinstance(first, TableTransformer) else None
