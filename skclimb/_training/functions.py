"""Giving a model that was fitted elsewhere the user's own functions back.

A function of a script or a notebook travels to a worker, and back, as a copy. `pickle` refuses a
copy, so the user would find only after a long fit that the model cannot be saved.
"""

from __future__ import annotations

import sys
from functools import partial
from types import FunctionType
from typing import Any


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
