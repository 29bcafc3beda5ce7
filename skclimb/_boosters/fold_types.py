"""What an adapter is given to boost one fold, and what it gives back."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from skclimb._compat.rows import take
from skclimb._typing import Estimator, Params, Table

#: As a parameter's value inside an adapter: go back to the library's default.
UNSET: Any = object()


@dataclass(frozen=True, eq=False)
class Uncut:
    """Rows of the user's table, held as positions: cutting them again is cheaper than a copy."""

    table: Table
    positions: np.ndarray
    #: The whole table's, before any transformation.
    target: Any

    @cached_property
    def head(self) -> Table:
        return take(self.table, self.positions[:1])


class Rows(NamedTuple):
    """Data as it reaches the booster, after any preprocessing.

    `params` are keyword arguments of the booster's `fit`. Those with a value per row
    (`sample_weight`, `base_margin`, ...) are already cut to these rows, and have the same names
    for training and validation rows.
    """

    source: Table | Uncut
    y: Any
    params: Params

    @property
    def X(self) -> Table:
        """The features, perhaps cut anew at each use: hold them no longer than need be."""
        source = self.source
        return take(source.table, source.positions) if isinstance(source, Uncut) else source

    @property
    def head(self) -> Table:
        """A table of the same type and columns as `X`, which costs nothing to hold."""
        return self.source.head if isinstance(self.source, Uncut) else self.source


@dataclass(frozen=True)
class Boosting:
    """One booster's training on one fold."""

    train: Rows
    valid: Rows
    max_rounds: int
    #: A scikit-learn scorer name, to follow if the library can compute it.
    scoring: str | None
    #: None leaves the estimator's own setting alone.
    n_threads: int | None
    #: `shared(key, build)` returns what `build()` made for this fold under `key`, built once.
    shared: Callable[[Hashable, Callable[[], Any]], Any]
    #: Takes each round's value of the curve (greater is better) and of the loss being trained,
    #: both on the validation rows. False ends training. May block.
    report: Callable[[float, float], bool]
    #: Whether the fold is so large that saving memory is worth a little time.
    is_large: bool = False
    #: False if the model is only scored, and so may go on holding its training rows.
    is_kept: bool = True


class Boosted(NamedTuple):
    """A booster after its boosting."""

    #: The name of the curve: the scorer's where it was followed, else the library's for it.
    metric: str
    #: Leaves in the first n rounds: a cost that does not depend on the clock. Ask before the cut.
    count_leaves: Callable[[int], int]
    #: The fitted estimator that `with_rounds(estimator, n).fit` would give. Call it once.
    truncate: Callable[[int], Estimator]


def sharing_key(*values: Any) -> str:
    """Return a key for `Boosting.shared` from parameter values, be they lists, dicts or arrays."""
    return repr([value.tolist() if hasattr(value, "tolist") else value for value in values])
