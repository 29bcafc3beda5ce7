"""Encoding a raw table for one booster."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, TypedDict

import narwhals.stable.v2 as nw

from skclimb._boosters.adapter import Adapter
from skclimb._tables.columns import as_frame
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

        table = pd.DataFrame(table, columns=encoded_names(codes), copy=False)
    if adapter.needs_integer_codes:
        names = table.columns[category_mask(codes)]
        table = table.fillna(dict.fromkeys(names, -1)).astype(dict.fromkeys(names, "int32"))
    return table


def encoded_booster(adapter: Adapter, encoding: Encoding, booster: Estimator) -> Estimator:
    """Return a copy that knows which of the encoded columns are categories."""
    return adapter.with_categories(booster, category_mask(encoding["columns"]))


def encoded_params(adapter: Adapter, fit_params: Mapping[str, Any]) -> Params:
    """Return the parameters of `fit`, less the user's categories: the booster now has them."""
    return {name: value for name, value in fit_params.items() if name != adapter.categories_param}
