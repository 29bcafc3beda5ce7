"""Read predictions as users hold them (an array, a DataFrame or a mapping) into floats."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike

from skclimb._climb.predictions import Predictions, sum_slack
from skclimb._targets import as_floats
from skclimb._typing import Table

#: Predictions as the user holds them. `read_predictions` turns them into `Predictions`.
type RawPredictions = Table | Mapping[Any, ArrayLike]


def named_members(raw: Any) -> dict[Hashable, Any] | None:
    """The members of a mapping or a DataFrame, not yet converted; None for an array."""
    if isinstance(raw, Mapping):
        return dict(raw)
    if nw.dependencies.is_pandas_like_dataframe(raw):
        names = list(raw.columns)
        repeated = [name for name, count in Counter(names).items() if count > 1]
        if repeated:
            raise ValueError(
                f"Several columns are named {repeated[0]!r}. Give each member its own name."
            )
        return dict(raw.items())
    if nw.dependencies.is_into_dataframe(raw):
        frame = nw.from_native(raw, eager_only=True)
        return {column.name: column for column in frame.iter_columns()}
    return None


def read_predictions(raw: RawPredictions) -> Predictions:
    """Arrays of floats are not copied."""
    members = named_members(raw)
    if members is None:
        return _read_array(raw)
    if not members:
        raise ValueError("predictions holds no members.")
    arrays = [_read_member(name, values) for name, values in members.items()]
    names = list(members)
    # Some may hold the greater label's probability alone, and others all of `predict_proba`.
    is_mixed = len({array.ndim for array in arrays}) > 1
    if is_mixed and all(array.ndim == 1 or _is_two_classes(array) for array in arrays):
        arrays = [np.column_stack([1 - a, a]) if a.ndim == 1 else a for a in arrays]
    for name, array in zip(names, arrays, strict=True):
        if array.shape != arrays[0].shape:
            raise ValueError(
                f"Member {name!r} has shape {array.shape}, but {names[0]!r} has "
                f"{arrays[0].shape}. Every member must predict the same rows in the same form."
            )
    return Predictions(names, arrays)


def check_aligned(raw: RawPredictions, **others: Any) -> None:
    """Rows go by position, so refuse pandas inputs whose labels say that they should not."""
    inputs = {"predictions": raw, **others}
    if isinstance(raw, Mapping):
        inputs = {f"member {name!r}": values for name, values in raw.items()} | others
    indexes = [(name, values.index) for name, values in inputs.items() if hasattr(values, "iloc")]
    distinct: list[tuple[str, Any]] = []
    for name, index in indexes:
        if any(index.equals(seen) for _, seen in distinct):
            continue
        for other, seen in distinct:
            if len(index) == len(seen) and index.isin(seen).all() and seen.isin(index).all():
                raise ValueError(
                    f"{other} and {name} have the same index labels in a different order. To "
                    "match rows by label, reorder one with .loc[other.index] or .reindex; to "
                    "match them by position, pass .to_numpy() or .reset_index(drop=True)."
                )
        distinct.append((name, index))


def _read_member(name: Hashable, values: ArrayLike) -> np.ndarray:
    array = as_floats(values, f"Member {name!r}")
    if array.ndim not in (1, 2):
        raise ValueError(
            f"Member {name!r} has shape {array.shape}; expected (rows,) or "
            "(rows, classes or outputs)."
        )
    return array[:, 0] if array.shape[1:] == (1,) else array


def _is_two_classes(member: np.ndarray) -> bool:
    return member.shape[1] == 2 and not (abs(member.sum(axis=1) - 1) > sum_slack(2)).any()


def _read_array(raw: RawPredictions) -> Predictions:
    matrix = as_floats(raw, "predictions")
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim not in (2, 3) or 0 in matrix.shape[1:]:
        raise ValueError(
            f"predictions has shape {matrix.shape}; expected (rows, members) or "
            "(rows, members, classes or outputs), with at least one member."
        )
    return Predictions.from_matrix(matrix, [f"member_{index}" for index in range(matrix.shape[1])])
