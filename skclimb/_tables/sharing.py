"""Reading a table once for all the members of a blend, however deep in each the reader lies."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from skclimb._typing import Table

#: The members' fold models each have levels of their own, and so encodings that none can share.
_MOST_KEPT = 4

#: The table, and by purpose the latest things made from it, each with its key.
_shared: ContextVar[tuple[Any, dict[str, deque[tuple[Any, Any]]]]] = ContextVar("shared_table")


@contextmanager
def sharing(X: Table) -> Iterator[None]:
    """Within the block, X is not to be changed, nor is anything that `once` returns."""
    with _shared.set((X, {})):
        yield


def once[T](X: Table, purpose: str, key: Any, make: Callable[[], T]) -> T:
    """Return `make()`, or what it gave for an equal key if X is being shared."""
    table, made = _shared.get((None, {}))
    if table is not X:
        return make()
    kept = made.setdefault(purpose, deque(maxlen=_MOST_KEPT))
    for known, value in kept:
        if known == key:
            return value
    kept.append((key, value := make()))
    return value
