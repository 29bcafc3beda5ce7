"""Raw tables for a booster that takes only numbers."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skclimb._boosters import Adapter, find_adapter
from skclimb._boosters.raw_tables import (
    Encoding,
    encoded_booster,
    encoded_params,
    encoded_table,
    learn_encoding,
    needs_of,
    table_to_predict,
)
from skclimb._stand_in import StandIn
from skclimb._tables.encoding import encoded_names, table_columns
from skclimb._tables.kinds import KINDS_BY_STORAGE, TextKinds
from skclimb._tables.learning import warn_of_markers
from skclimb._typing import Column, Estimator, Table


def _booster_has(method: str) -> Callable[[Any], bool]:
    return lambda wrapper: hasattr(getattr(wrapper, "estimator_", wrapper.estimator), method)


class TableEncodedBooster(StandIn):
    """A booster that takes a table as it was read, with text, dates and gaps.

    skclimb puts it around a booster that could not take your table, so that `best_estimator_`
    predicts, clones and refits on raw tables. Text becomes the booster's own categories, and a
    date its elapsed days, month, weekday and hour.

    Parameters
    ----------
    estimator : estimator
        A regressor or classifier of XGBoost, LightGBM, CatBoost or HistGradientBoosting.
    text_kinds : dict, default=None
        "number", "date" or "category" for columns of text or objects, by name. The others are
        judged from the training rows. A search sets it, so that all folds read them alike.

    Attributes
    ----------
    estimator_ : estimator
        The fitted booster. Its fitted attributes, such as `feature_importances_`, can be read
        from the wrapper too.
    encoded_names_ : ndarray
        The names of the columns that the booster sees: the table's, then the parts of its dates.
    encoding_ : dict
        What was learnt. Its "columns" give each one's kind and, for categories, the levels.
    n_features_in_, feature_names_in_
        Those of the raw table.

    Examples
    --------
    >>> from xgboost import XGBRegressor
    >>> from skclimb import TableEncodedBooster
    >>> X, y = [["red", "2024-01-31"], ["blue", "2024-02-02"]] * 10, [1.0, 2.0] * 10
    >>> TableEncodedBooster(XGBRegressor()).fit(X, y).encoded_names_.tolist()
    ['0', '1', '1_month', '1_weekday']
    """

    encoding_: Encoding

    def __init__(self, estimator: Estimator, text_kinds: TextKinds | None = None) -> None:
        super().__init__(estimator)
        self.text_kinds = text_kinds

    def fit(self, X: Table, y: Column, sample_weight: Column | None = None, **params: Any) -> Self:
        """Learn the encoding and fit a copy of `estimator`, passing on the other arguments."""
        adapter, names = self._adapter(), [column.name for column in table_columns(X)]
        if unknown := set((self.text_kinds or {}).values()) - set(KINDS_BY_STORAGE.values()):
            raise ValueError(f"text_kinds has {unknown}. Use 'number', 'date' or 'category'.")
        needs = needs_of(adapter, self.estimator, names, params)
        encoding = learn_encoding(X, needs, self.text_kinds)
        warn_of_markers(encoding["columns"])
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        booster = encoded_booster(adapter, encoding, adapter.clone(self.estimator))
        booster.fit(encoded_table(adapter, encoding, X), y, **encoded_params(adapter, params))
        self.estimator_, self.encoding_ = booster, encoding
        return self

    def booster_input(self, X: Table) -> Table:
        """Return the matrix of numbers that `estimator_` takes for a raw table."""
        check_is_fitted(self)
        return encoded_table(self._adapter(), self.encoding_, X)

    def predict(self, X: Table, **params: Any) -> Any:
        """Call the booster's `predict`."""
        return self._ask("predict", X, **params)

    @available_if(_booster_has("predict_proba"))
    def predict_proba(self, X: Table, **params: Any) -> Any:
        """Call the booster's `predict_proba`."""
        return self._ask("predict_proba", X, **params)

    @available_if(_booster_has("predict_log_proba"))
    def predict_log_proba(self, X: Table) -> Any:
        """Call the booster's `predict_log_proba`."""
        return self._ask("predict_log_proba", X)

    @available_if(_booster_has("decision_function"))
    def decision_function(self, X: Table) -> Any:
        """Call the booster's `decision_function`."""
        return self._ask("decision_function", X)

    def score(self, X: Table, y: Column, sample_weight: Column | None = None) -> float:
        """Call the booster's `score`."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._ask("score", X, y, **weights)

    @property
    def encoded_names_(self) -> np.ndarray:
        return np.array(encoded_names(self.encoding_["columns"]), dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.encoding_["columns"])

    @property
    def feature_names_in_(self) -> np.ndarray:
        names = [code["name"] for code in self.encoding_["columns"]]
        if not all(isinstance(name, str) for name in names):
            raise AttributeError("feature_names_in_")
        return np.array(names, dtype=object)

    def _ask(self, method: str, X: Table, *args: Any, **params: Any) -> Any:
        if "encoding_" not in vars(self):  # the check takes longer than a row's encoding
            check_is_fitted(self)
        encoded = table_to_predict(self._adapter(), self.encoding_, X)
        return getattr(self.estimator_, method)(encoded, *args, **params)

    def _adapter(self) -> Adapter:
        if (adapter := find_adapter(self.estimator)) is None:
            raise TypeError(
                f"{type(self.estimator).__name__} is no booster that skclimb knows. Put it in a "
                "Pipeline with an encoder of scikit-learn."
            )
        return adapter

    def __sklearn_tags__(self) -> Any:
        tags = copy.deepcopy(get_tags(self.estimator))
        tags.input_tags.string = tags.input_tags.categorical = True
        tags.input_tags.sparse = tags.array_api_support = False
        return tags


def as_fitted(
    unfitted: TableEncodedBooster, booster: Estimator, encoding: Encoding
) -> TableEncodedBooster:
    """Return a copy of the wrapper around a booster that is fitted on a table so encoded."""
    wrapper = copy.copy(unfitted)
    wrapper.estimator_, wrapper.encoding_ = booster, encoding
    return wrapper
