"""Errors in a booster's parameters: misspelt, clashing, or at odds with stopping early."""

import difflib
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from skclimb._typing import Params


def check_fit_params(
    names: Collection[str], validation_params: Collection[str], resume_params: Collection[str]
) -> None:
    """Refuse a validation set of the user's own, and a model to continue."""
    for name in names:
        if name in validation_params:
            raise ValueError(
                f"{name!r} is not needed: each fold's held-out rows are the validation set. "
                f"Call fit without {name!r}; choose the rows with cv= and the patience with "
                "early_stopping_rounds=."
            )
        if name in resume_params:
            raise ValueError(
                f"{name!r} cannot be used: every fold must train from scratch, or its held-out "
                f"rows may have been seen already. Call fit without {name!r}."
            )


def check_spelling(
    owner: str, settings: Params, searched: Collection[str], known: Collection[str]
) -> None:
    """Refuse an unknown name that is searched, or that is set and close to a known one."""
    for name in [*searched, *settings]:
        if name in known:
            continue
        # On the estimator, a name like none we know may come from a newer library.
        close = difflib.get_close_matches(name, known, 1, 0.6 if name in searched else 0.8)
        if close or name in searched:
            remedy = f"Did you mean {close[0]!r}?" if close else "Remove it from the search."
            raise ValueError(f"{owner} has no parameter {name!r}. {remedy}")


def check_aliases(
    owner: str,
    settings: Params,
    searched: Collection[str],
    aliases: Callable[[str], Collection[str]],
) -> None:
    """Refuse two names of one parameter that are both searched, or set to different values."""
    for name in searched:
        for alias in aliases(name):
            if alias != name and alias in searched:
                raise ValueError(
                    f"{name!r} and {alias!r} are the same parameter. Search only one of them."
                )
    for name, value in settings.items():
        if any(alias in searched for alias in aliases(name)):
            continue
        for alias in aliases(name):
            if not is_same(settings.get(alias, value), value):
                raise ValueError(
                    f"{owner} sets {name}={value!r} and {alias}={settings[alias]!r}, which are "
                    "the same parameter. Keep only one."
                )


def unstoppable(setting: str, reason: str, remedy: str) -> ValueError:
    """Return the error for a booster whose first n rounds are not its n-round model."""
    return ValueError(
        f"A booster with {setting} cannot be stopped early: {reason}. {remedy}, or tune it with "
        "RandomizedSearchCV and a fixed number of rounds."
    )


def is_same(a: Any, b: Any) -> bool:
    """Return whether two values of a parameter are equal."""
    if a is None or b is None:  # most defaults are, and this runs for every parameter
        return a is b
    return a is b or (isinstance(a, str | int | float | list | np.number) and bool(np.all(a == b)))
