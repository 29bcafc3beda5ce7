"""The predictions of a fitted blend's members."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from skclimb._running.cache import pickled
from skclimb._tables.transformer import leading_transformer
from skclimb._typing import Estimator, Table
from skclimb._wrappers import unwrap

#: A member as a blend keeps it: refitted, or its fold models.
type Kept = Estimator | list[Estimator]
#: Gives what a blend averages, of one model for a table.
type Ask = Callable[[Estimator, Table], np.ndarray]


class KeptPredictions(dict[str, np.ndarray]):
    """A dict that says why a member is missing."""

    def __missing__(self, name: str) -> np.ndarray:
        raise KeyError(
            f"The blend keeps no model named {name!r}, only {list(self)}. To have every member "
            'predict, fit it with keep_members="all".'
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # users' pickles name no private class


def as_list(kept: Kept) -> list[Estimator]:
    return kept if isinstance(kept, list) else [kept]


def predict_member(
    name: str, kept: Kept, table_for: Callable[[Estimator], Table], ask: Ask
) -> np.ndarray:
    models = as_list(kept)
    table = table_for(models[0])
    each = [_predict(model, table, ask) for model in models]
    values = np.mean(each, axis=0, dtype=np.float64) if isinstance(kept, list) else each[0]
    finite = np.isfinite(values)
    if not finite.all():
        rows = np.flatnonzero(~finite.reshape(len(values), -1).all(axis=1))
        raise ValueError(
            f"Member {name!r} predicted NaN or infinity for {len(rows):,} of "
            f"{len(values):,} rows (first: row {rows[0]}). Impute its input."
        )
    return values


def pickled_size(kept: Kept) -> float:
    try:
        return len(pickled(kept))
    except Exception:  # it holds a lock, a connection or the like
        return np.nan


def _predict(model: Estimator, X: Table, ask: Ask) -> np.ndarray:
    if type(model) is Pipeline and leading_transformer(model) is not None:
        # A Pipeline's checks take longer than a row's encoding. Ours leaves X as it is.
        for _, step in model.steps[:-1]:
            X = step.transform(X) if hasattr(step, "transform") else X
        return ask(model.steps[-1][1], X)
    # A transformer that works in place would spoil the next member's input.
    if unwrap(model) is not None and hasattr(X, "copy"):
        X = X.copy()
    return ask(model, X)
