"""Hooks into HistGradientBoosting's `fit`, which has no public ones.

Each shadows a private method on one instance, for the length of a `with` block.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skclimb._typing import Estimator, Table


class Round(NamedTuple):
    """A model in training, with its raw predictions for the validation rows."""

    model: Estimator
    raw: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None

    def loss(self, weights: np.ndarray | None) -> float:
        """Return the training loss on the validation rows."""
        return float(self.model._loss(self.y, self.raw, sample_weight=weights))

    def estimator(self, X_val: Table) -> Estimator:
        """Return the model so far, as an estimator that knows its predictions for `X_val`."""
        view = object.__new__(type(self.model))
        vars(view).update(vars(self.model), _in_fit=False)
        del view._preprocess_X
        predict = view._raw_predict
        view._raw_predict = lambda X, **kwargs: (
            self.raw.copy() if X is X_val else predict(X, **kwargs)
        )
        return view


@contextmanager
def watching_rounds(model: Estimator, keep_going: Callable[[Round], bool]) -> Iterator[None]:
    """Replace the stopping rule of a fit with `scoring="loss"`, sparing its training loss."""

    cls: Any = type(model)

    def should_stop(**state: Any) -> bool:
        if model.verbose >= 2:  # each round prints the losses that the model's own rule records
            cls._check_early_stopping_loss(model, **state)
        if not model._predictors:  # the first call scores the intercept
            return False
        names = "raw_predictions_val", "y_val", "sample_weight_val"
        return not keep_going(Round(model, *(state[name] for name in names)))

    model._check_early_stopping_loss = should_stop
    try:
        yield
    finally:
        del model._check_early_stopping_loss


@contextmanager
def sharing_bins(
    model: Estimator, shared: Callable[[Hashable, Callable[[], Any]], Any]
) -> Iterator[None]:
    """Take the encoded and the binned rows, and the attributes they come with, from `shared`."""

    def call(name: str, *args: Any, **flags: bool) -> Any:
        def build() -> tuple[Any, dict[str, Any]]:
            # The bin mapper is there already, and is fitted in place.
            before = {k: v for k, v in vars(model).items() if k != "_bin_mapper"}
            result = getattr(type(model), name)(model, *args, **flags)
            state = {k: v for k, v in vars(model).items() if k not in before or before[k] is not v}
            return result, state

        result, state = shared((name, *flags.items()), build)
        vars(model).update(state)
        return result

    model._preprocess_X = partial(call, "_preprocess_X")
    model._bin_data = partial(call, "_bin_data")
    try:
        yield
    finally:
        del model._preprocess_X, model._bin_data


def leaves_by_round(model: Estimator) -> list[int]:
    """Return the number of leaves that each round added."""
    return [sum((len(tree.nodes) + 1) // 2 for tree in trees) for trees in model._predictors]


def keep_rounds(model: Estimator, n_rounds: int) -> None:
    """Cut a model, in place, to what a fit of `n_rounds` without stopping leaves."""
    del model._predictors[n_rounds:]
    model.do_early_stopping_ = False
