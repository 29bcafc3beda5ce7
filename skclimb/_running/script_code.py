"""Undoing what a trip to another process does to the code of a script or a notebook.

Such functions travel, and come back, as copies with frozen globals. `pickle` refuses a copy, so
the user would find only after a long fit that the model cannot be saved. And a returning instance
has the copies of its class's attributes written over those of the user's class.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import FunctionType
from typing import Any


@contextmanager
def own_classes_kept() -> Iterator[None]:
    """Undo what unpickling within a `with` block does to the script's classes."""
    classes = [
        (value, dict(vars(value)))
        for value in vars(sys.modules["__main__"]).values()
        if isinstance(value, type) and value.__module__ == "__main__"
    ]
    try:
        yield
    finally:
        for cls, attributes in classes:
            # Through `type`, since an enum refuses. scikit-learn adds methods to a worker's copy.
            for name in vars(cls).keys() - attributes.keys():
                type.__delattr__(cls, name)
            for name, value in attributes.items():
                if vars(cls).get(name) is not value:
                    type.__setattr__(cls, name, value)


def with_own_functions(value: Any, seen: set[int] | None = None) -> Any:
    """Swap copies for originals throughout a nest of estimators, in place where possible."""
    if isinstance(value, FunctionType):
        own = getattr(sys.modules.get(value.__module__), value.__qualname__, None)
        return own if getattr(own, "__code__", None) == value.__code__ else value
    seen = set() if seen is None else seen
    if type(value) in {list, tuple}:
        return type(value)(with_own_functions(item, seen) for item in value)
    if isinstance(value, partial):
        function, args, keywords = with_own_functions(
            (value.func, value.args, value.keywords), seen
        )
        return partial(function, *args, **keywords)
    parts = value if isinstance(value, dict) else None
    if hasattr(type(value), "get_params") or hasattr(value, "get_metadata_routing"):
        parts = vars(value) if not isinstance(value, type) else None
    if parts is not None and id(value) not in seen:
        seen.add(id(value))
        for name, part in parts.items():
            parts[name] = with_own_functions(part, seen)
    return value
