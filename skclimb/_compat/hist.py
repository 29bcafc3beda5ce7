"""Hooks into HistGradientBoosting's `fit`, which has no public ones.

Each shadows a private method on one instance, for the length of a `with` block.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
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
    model: Estimator,
    shared: Callable[[Hashable, Callable[[], Any]], Any],
    read: Callable[[bool], Table],
) -> Iterator[None]:
    """Take the binned rows, and the attributes that they come with, from `shared`.

    `fit` holds its rows to the end, so it gets only their shape, whatever tables it was passed.
    To be binned they come from `read(True)` for training, and `read(False)` for validation.
    """
    cls: Any = type(model)
    #: Each side's encoded rows, until they are binned.
    unbinned: dict[bool, list[np.ndarray]] = {}

    def once(key: Hashable, step: Callable[[], Any]) -> Any:
        def build() -> tuple[Any, dict[str, Any]]:
            # The bin mapper is there already, and is fitted in place.
            before = {k: v for k, v in vars(model).items() if k != "_bin_mapper"}
            result = step()
            state = {k: v for k, v in vars(model).items() if k not in before or before[k] is not v}
            return result, state

        result, state = shared(key, build)
        vars(model).update(state)
        return result

    def encode(_: Table, *, reset: bool) -> Any:
        def step() -> tuple[Any, list[np.ndarray]]:
            result = cls._preprocess_X(model, read(reset), reset=reset)
            X = result[0] if reset else result
            blank = np.broadcast_to(np.nan, X.shape)
            return (blank, *result[1:]) if reset else blank, [X]

        result, unbinned[reset] = once(("_preprocess_X", reset), step)
        return result

    def to_bins(_: np.ndarray, *args: Any, is_training_data: bool) -> Any:
        def step() -> np.ndarray:
            if waiting := unbinned[is_training_data]:
                X = waiting.pop()
            else:  # binned before, and those bins were not kept
                X = cls._preprocess_X(model, read(is_training_data), reset=False)
            return cls._bin_data(model, X, *args, is_training_data=is_training_data)

        bins = once(("_bin_data", is_training_data), step)
        unbinned[is_training_data].clear()
        return bins

    model._preprocess_X, model._bin_data = encode, to_bins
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
