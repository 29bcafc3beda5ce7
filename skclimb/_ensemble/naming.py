"""The `estimators` parameter: named pairs or bare estimators, and "drop"."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from typing import Any

from skclimb._compat.estimators import name_estimators


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2


def named(estimators: Any) -> list[tuple[str, Any]]:
    """Return (name, estimator) pairs. Anything malformed is left for `fit` to refuse."""
    if not isinstance(estimators, list | tuple):
        return []
    bare = iter(name_estimators([item for item in estimators if not _is_pair(item)]))
    pairs = [tuple(item) if _is_pair(item) else next(bare) for item in estimators]
    return [(name, estimator) for name, estimator in pairs if isinstance(name, str)]


def active(estimators: Any) -> list[tuple[str, Any]]:
    return [
        (name, estimator)
        for name, estimator in named(estimators)
        if not (isinstance(estimator, str) and estimator == "drop")
    ]


def check_names(estimators: Any, reserved: Collection[str]) -> None:
    pairs = named(estimators)
    if len(pairs) != len(estimators):
        raise ValueError("Each member must be an estimator or a (name, estimator) pair.")
    if not active(estimators):
        raise ValueError("There are no members to blend. Put at least one in estimators.")
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{count} members are named {name!r}. Names must be unique.")
        if "#" in name and name.rpartition("#")[0] in dict(pairs):
            raise ValueError(f"The name {name!r} is kept for a search's candidate. Rename it.")
        if "__" in name or name in reserved:
            raise ValueError(
                f"The member name {name!r} would be taken for a parameter: it contains '__' or "
                "is one of the blend's own. Rename it."
            )
