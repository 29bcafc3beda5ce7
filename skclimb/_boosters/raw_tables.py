"""Encoding a raw table for one booster."""

from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypedDict

import narwhals.stable.v2 as nw
import numpy as np

from skclimb._boosters.adapter import Adapter
from skclimb._tables.columns import FEW_ROWS, as_frame
from skclimb._tables.encoding import category_mask, encode, encoded_names, table_columns
from skclimb._tables.kinds import TextKinds
from skclimb._tables.learning import ColumnCode, learn_codes
from skclimb._tables.survey import Survey
from skclimb._typing import Estimator, Params, Table


class Encoding(TypedDict):
    """All that is learnt from the training rows. It is stored in users' pickles."""

    columns: list[ColumnCode]
    #: Whether the table was a frame, whose columns are then matched by name.
    has_names: bool
    is_pandas: bool


class Needs(NamedTuple):
    """What an encoding depends on, besides the rows."""

    adapter: Adapter
    #: The positions of the columns that the user has declared to hold categories.
    categories: frozenset[int]
    most_levels: int | None


def needs_of(
    adapter: Adapter, booster: Estimator, names: list[Hashable], fit_params: Mapping[str, Any]
) -> Needs:
    declared = adapter.declared_categories(booster, names, fit_params)
    return Needs(adapter, frozenset(declared), adapter.most_levels(booster))


def needs_if_refused(
    adapter: Adapter, booster: Estimator, survey: Survey | None, fit_params: Mapping[str, Any]
) -> Needs | None:
    """Return None for a table that the booster takes as it is."""
    is_own_work = adapter.is_overridden(booster, "fit")  # which may well deal with the text
    if survey is None or is_own_work or adapter.reads_table_itself(booster, fit_params):
        return None
    needs = needs_of(adapter, booster, survey.names, fit_params)
    return None if adapter.takes(booster, survey, needs.categories) else needs


def learn_encoding(X: Table, needs: Needs, text_kinds: TextKinds | None) -> Encoding:
    columns = table_columns(X)
    return {
        "columns": learn_codes(columns, text_kinds or {}, needs.categories, needs.most_levels),
        "has_names": as_frame(X) is not None,
        "is_pandas": nw.dependencies.is_pandas_dataframe(X),
    }


def encoded_table(adapter: Adapter, encoding: Encoding, X: Table) -> Table:
    codes = encoding["columns"]
    table: Any = encode(X, codes, by_name=encoding["has_names"])
    if encoding["is_pandas"] or adapter.needs_integer_codes:
        import pandas as pd  # the user has it, or else the library requires it

        names = _pandas_names(
            *((str(code["name"]), code["kind"], code.get("has_hours")) for code in codes)
        )
        table = pd.DataFrame(table, columns=names.view(), copy=False)
    if adapter.needs_integer_codes:
        names = table.columns[category_mask(codes)]
        table = table.fillna(dict.fromkeys(names, -1)).astype(dict.fromkeys(names, "int32"))
    return table


def table_to_predict(adapter: Adapter, encoding: Encoding, X: Table) -> Table:
    """As `encoded_table`, but an array where the library takes one as readily: it is quicker."""
    codes = encoding["columns"]
    if adapter.minds_names or (adapter.needs_integer_codes and len(X) > FEW_ROWS):
        return encoded_table(adapter, encoding, X)
    matrix = encode(X, codes, by_name=encoding["has_names"])
    if not adapter.needs_integer_codes:
        return matrix
    table, is_category = matrix.astype(object), np.array(category_mask(codes))
    table[:, is_category] = np.fmax(matrix[:, is_category], -1).astype(int)
    return table


@lru_cache(maxsize=16)
def _pandas_names(*columns: tuple[str, str, bool | None]) -> Any:
    """Making them takes longer than encoding a row."""
    import pandas as pd

    keys = "name", "kind", "has_hours"
    codes: Any = [dict(zip(keys, column, strict=True)) for column in columns]
    return pd.Index(encoded_names(codes))


def encoded_booster(adapter: Adapter, encoding: Encoding, booster: Estimator) -> Estimator:
    """Return a copy that knows which of the encoded columns are categories."""
    return adapter.with_categories(booster, category_mask(encoding["columns"]))


def encoded_params(adapter: Adapter, fit_params: Mapping[str, Any]) -> Params:
    """Return the parameters of `fit`, less the user's categories: the booster now has them."""
    return {name: value for name, value in fit_params.items() if name != adapter.categories_param}
