"""Training a user's subclass that overrides `fit`.

Its `fit` always runs. If it hands the library the very rows it was given, boosting proceeds as
usual from inside that call. If it changes them, nobody knows what to do to the validation rows
but the subclass's own `predict`, so the curve comes from whole fits of growing length.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer

from skclimb._boosters.curves import log_loss, loss_weights
from skclimb._boosters.protocol import UNSET, Rows, Session, Trained
from skclimb._compat.scorers import scorer_for_labels

if TYPE_CHECKING:
    from skclimb._boosters.base import BaseAdapter

#: Each whole fit is this much longer than the last, so together they cost about four of the last.
_GROWTH = 1.3


class _RowsChanged(Exception):
    """The subclass does not train the library on the rows it was given."""


def train_subclass(adapter: BaseAdapter, estimator: Any, session: Session) -> Trained:
    """Train through the subclass's own `fit`."""
    cls: type = type(estimator)
    library_class = adapter.library_class(estimator)
    train = session.train
    trained: Trained | None = None
    state: dict[str, Any] = {}

    def library_fit(*args: Any, **kwargs: Any) -> Any:
        nonlocal trained
        del model._library_fit
        model.__class__ = cls
        bound = inspect.signature(library_class.fit).bind(model, *args, **kwargs).arguments
        params = {k: v for k, v in bound.items() if k not in ("self", "X", "y") and v is not None}
        same_rows = bound["X"] is train.X and bound.get("y") is train.y
        if not same_rows or any(name in adapter.validation_params for name in params):
            raise _RowsChanged
        # The subclass may have chosen weights of its own, so its bins are not shared.
        alone = replace(session, train=Rows(train.X, train.y, params), shared=lambda _, f: f())
        trained = adapter.boost(model, alone)
        state.update(vars(model))
        return model

    def refit(n_rounds: int) -> Any:
        fresh = adapter.with_rounds(adapter.clone(estimator), n_rounds)
        with adapter.thread_limit(fresh, session.n_threads):
            fresh.fit(train.X, train.y, **train.params)
        return fresh

    model = adapter.clone(estimator)
    # A subclass that calls its base class by name escapes interception: keep that fit short.
    adapter.assign(model, {adapter.rounds_param: 1, adapter.patience_param: UNSET})
    model.__class__ = _intercepting(cls, library_class)
    model._library_fit = library_fit
    with adapter.thread_limit(model, session.n_threads), suppress(_RowsChanged):
        model.fit(train.X, train.y, **train.params)
        learnt_more = any(state.get(name, UNSET) is not v for name, v in vars(model).items())
    if trained is None:
        return _train_by_refitting(adapter, refit, session)
    if learnt_more:
        # What the subclass learnt after boosting came from all the rounds grown.
        return trained._replace(truncate=refit)
    return trained


@lru_cache(maxsize=64)
def _intercepting(cls: type, library_class: Any) -> type:
    """Return a subclass of `cls` in which `super().fit` calls the instance's `_library_fit`."""

    def fit(self: Any, *args: Any, **kwargs: Any) -> Any:
        if "_library_fit" in vars(self):
            return self._library_fit(*args, **kwargs)
        return library_class.fit(self, *args, **kwargs)

    metaclass: Any = type(cls)
    interceptor = metaclass(library_class.__name__, (library_class,), {"fit": fit})
    return metaclass(cls.__name__, (cls, interceptor), {})


def _train_by_refitting(
    adapter: BaseAdapter, refit: Callable[[int], Any], session: Session
) -> Trained:
    """Score fits of growing length and join them by lines, so that the best round is a real one."""
    valid = session.valid
    if offsets := adapter.offset_params.intersection(valid.params):
        raise ValueError(
            f"{min(offsets)!r} cannot be used with a subclass whose fit changes X or y. Move the "
            "change into a Pipeline or a TransformedTargetRegressor."
        )
    rounds, values, leaves = [0], [(math.nan, math.nan)], [0]
    going = True
    while going and rounds[-1] < session.max_rounds:
        n_rounds = min(max(math.ceil(rounds[-1] * _GROWTH), 1), session.max_rounds)
        model = refit(n_rounds)
        with adapter.thread_limit(model, session.n_threads):
            name, *value = _measure(adapter, model, session)
        between = np.linspace(values[-1], value, n_rounds - rounds[-1] + 1)[1:-1].tolist()
        going = all(session.report(score, loss) for score, loss in [*between, value])
        rounds.append(n_rounds)
        values.append((value[0], value[1]))
        leaves.append(adapter.total_leaves(model))
    return Trained(name, lambda n: int(np.interp(n, rounds, leaves)), refit)


def _measure(adapter: BaseAdapter, model: Any, session: Session) -> tuple[str, float, float]:
    """Return the curve's name, its value and the loss, through the model's own `predict`."""
    X, y, params = valid = session.valid
    weights = {k: v for k, v in params.items() if k == "sample_weight"}
    classes = model.classes_ if is_classifier(model) else None
    if classes is not None:
        codes, probabilities = np.searchsorted(classes, y), model.predict_proba(X)
        by_class = adapter.class_weights(model, session.train)
        name, loss = "neg_log_loss", log_loss(codes, probabilities, loss_weights(valid, by_class))
        if session.scoring == name:  # the scorer refuses a fold that lacks a class
            return name, -log_loss(codes, probabilities, params.get("sample_weight")), loss
    else:
        name, scorer = "neg_mean_squared_error", get_scorer("neg_mean_squared_error")
        if len(quantiles := adapter.quantiles(model)) == 1:
            name, scorer = f"neg_{quantiles[0].kind}", quantiles[0].scorer()
        loss = -scorer(model, X, y, **weights)
    if session.scoring in (None, name):
        return name, -loss, loss
    scorer = scorer_for_labels(session.scoring, classes)
    return session.scoring, scorer(model, X, y, **weights), loss
