"""A fold's rows encoded, for a booster that does not take them as they are."""

from dataclasses import replace

from skclimb._boosters import Rows, Uncut, find_adapter
from skclimb._boosters.raw_tables import (
    encoded_params,
    encoded_table,
    learn_encoding,
    needs_if_refused,
)
from skclimb._folds.dataset import Dataset
from skclimb._folds.preprocessing import PreprocessedFold
from skclimb._tables.encoding import table_columns
from skclimb._tables.learning import learn_codes, warn_of_markers
from skclimb._tables.transformer import leading_transformer
from skclimb._typing import Estimator
from skclimb._wrappers import reached_by_table


def check_table(data: Dataset, estimator: Estimator, prefix: str) -> None:
    """Find before any training what an encoding would refuse, or warn of."""
    needs = data.encoding_needs(estimator, data.params_for(prefix))
    is_encoded = needs is not None or leading_transformer(reached_by_table(estimator)) is not None
    categories = frozenset() if needs is None else needs.categories
    if is_encoded and categories not in data.checked:
        data.checked.add(categories)
        warn_of_markers(learn_codes(table_columns(data.X), data.text_kinds, categories, 1))


def for_booster(fold: PreprocessedFold, final: Estimator, data: Dataset) -> PreprocessedFold:
    """Return the fold itself, or its encoded twin, which the candidates of a search share."""
    if (adapter := find_adapter(final)) is None:
        return fold
    is_as_given = isinstance(fold.train.source, Uncut)
    surveys = [data.survey] if is_as_given else fold.surveys
    refusals = (needs_if_refused(adapter, final, each, fold.train.params) for each in surveys)
    if (needs := next(filter(None, refusals), None)) is None:
        return fold

    def build() -> PreprocessedFold:
        text_kinds = data.text_kinds if is_as_given else None
        encoding = learn_encoding(fold.train.X, needs, text_kinds)
        if not is_as_given:  # else `check_table` has warned
            warn_of_markers(encoding["columns"])

        def encoded(rows: Rows) -> Rows:
            X = encoded_table(adapter, encoding, rows.X)
            return Rows(X, rows.y, encoded_params(adapter, rows.params))

        valid = fold.valid and encoded(fold.valid)
        return replace(
            fold, train=encoded(fold.train), valid=valid, encoding=encoding, text_kinds=text_kinds
        )

    return fold.encoded(needs, build)
