"""Digests that change whenever a result could.

A pickle names a function or a class without its code, so on its own it would go on matching after
the user edits a transformer or upgrades a library. Here a library's object counts by its version,
and the user's by its code and the values that the code reads. Nothing is skipped: a value that
cannot be seen whole raises `Undigestible`.
"""

import copyreg
import hashlib
import pickle
import sys
import types
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from inspect import isroutine
from typing import Any, ForwardRef, TypeAliasType, TypeVar

import numpy as np
from sklearn.utils import check_random_state

from skclimb._running.fingerprint.libraries import is_library, library_version
from skclimb._running.fingerprint.tables import table_contents
from skclimb._running.fingerprint.user_code import name_of, parts_of

_PLAIN = {str, int, float, bool, bytes, complex, types.NoneType}
_CONTAINERS = (dict, list, tuple, set, frozenset)
_DEFINITIONS = (type, types.FunctionType, types.ModuleType)
_HEAP_TYPE = 1 << 9  # in a class's flags, unless it is built into Python or an extension
#: What stands for the types that pickle refuses, or saves by name alone.
_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    types.CodeType: (
        *("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_flags"),
        *("co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_exceptiontable"),
    ),
    types.MethodType: ("__func__", "__self__"),
    types.GetSetDescriptorType: ("__objclass__", "__name__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
    cached_property: ("func",),
    TypeVar: ("__name__",),
    TypeAliasType: ("__name__", "__value__"),
    ForwardRef: ("__forward_arg__",),
}


class Undigestible(Exception):
    def __init__(self, where: str, cause: Exception) -> None:
        super().__init__(f"{where} cannot be digested: {cause}")
        self.where = where


@dataclass(frozen=True)
class Key:
    #: The same in any process, for the same values, code and versions.
    digest: str
    #: A label and a digest for each piece of the user's code, and each value that it reads.
    readings: list[tuple[str, bytes]]


def key_of(values: Mapping[str, Any]) -> Key:
    """Digest values, given under the labels by which an error is to name them."""
    walk, readings, local = _Walk(), list[tuple[str, bytes]](), list[tuple[str, bytes]]()
    roots = [walk.labelled(label, value) for label, value in values.items()]
    for definition in walk.definitions:  # the list grows as they lead to others
        with walk.blaming(f"what {name_of(definition)} imports"):
            parts = list(parts_of(definition))
        owner = walk.digest(definition)
        for label, value, is_local in parts:
            (local if is_local else readings).append((label, owner + walk.labelled(label, value)))
    versions = {(name.partition(".")[0], library_version(name)) for name in walk.libraries}
    return Key(_hash((roots, readings, local, sorted(versions))).hex(), readings)


def fingerprint(value: Any) -> str:
    return key_of({"the value": value}).digest


def passing_fingerprint(value: Any) -> str:
    """Return a quick digest that holds within this process, while `value` is alive."""
    walk = _Walk()
    try:
        return _hash((walk.labelled("", value), list(map(id, walk.definitions)))).hex()
    except Undigestible:
        return uuid.uuid4().hex  # equal to nothing else


class _Walk:
    """Digests values. The user's functions, classes and modules it only numbers and lists."""

    def __init__(self) -> None:
        self.definitions: list[Any] = []
        self.libraries: set[str] = set()
        self._namesakes: Counter[str] = Counter()
        # Both hold on to the values, so that no id is used twice.
        self._open: dict[int, Any] = {}
        self._done: dict[int, tuple[Any, bytes]] = {}
        self._cycles: dict[int, int] = {}

    def labelled(self, label: str, value: Any) -> bytes:
        with self.blaming(label):
            return self.digest(value)

    @contextmanager
    def blaming(self, label: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # an object's own pickling can raise anything
            attributes = [
                f" (in the attribute {name!r} of {type(owner).__name__})"
                for owner in self._open.values()
                for name, value in (_own_attributes(owner) or {}).items()
                if id(value) in self._open
            ]
            where = label + (attributes[-1] if attributes else "")
            raise Undigestible(where, error) from error

    def digest(self, value: Any) -> bytes:
        key = id(value)
        if key in self._done:
            return self._done[key][1]
        if key in self._open:
            return _hash(self._cycles.setdefault(key, len(self._cycles)))
        self._open[key] = value
        parts = self._flat(self._parts(value))
        del self._open[key]
        self._done[key] = value, _hash((parts, self._cycles.get(key)))
        return self._done[key][1]

    def _flat(self, parts: Iterable[Any]) -> list[Any]:
        return [part if type(part) in _PLAIN else (self.digest(part),) for part in parts]

    def _parts(self, value: Any) -> Iterable[Any]:
        """Return simpler values that together determine this one."""
        cls = type(value)
        if cls in _PLAIN:
            return (value,)
        if cls in _CONTAINERS:
            return cls.__name__, *self._items(value)
        if cls is types.MappingProxyType:
            return cls, dict(value)
        if cls is object:  # a sentinel is only its identity
            return self._numbered(value)
        if isinstance(value, _DEFINITIONS):
            return self._in_library(value) or self._numbered(value)
        if value is check_random_state(None):  # every SciPy distribution holds it
            return ("NumPy's global generator",)
        if (contents := table_contents(value)) is not None:
            return cls, *contents
        base = next((base for base in cls.__mro__ if base in _ATTRIBUTES), None)
        parts = [getattr(value, name) for name in _ATTRIBUTES[base]] if base else _saved(value)
        if isinstance(parts, str):
            return self._named(value, parts)
        if is_library(cls.__module__):
            return cls, *parts
        # The user's own __getstate__ or __reduce__ may leave out something that the code reads.
        items = self._items(value) if isinstance(value, _CONTAINERS) else []
        return cls, parts, items, object.__getstate__(value)

    def _items(self, container: Any) -> Iterable[Any]:
        if isinstance(container, dict):
            return [part for pair in dict.items(container) for part in pair]
        if isinstance(container, set | frozenset):  # their order changes from process to process
            return sorted(map(self.digest, container))
        return list(container)

    def _named(self, value: Any, name: str) -> tuple[Any, ...]:
        """Return the parts of a value of which pickle would save only the name."""
        with suppress(pickle.PicklingError):  # no module holds it under that name
            home = pickle.whichmodule(value, name)  # type: ignore[attr-defined]
            if found := self._found(value, home, name):
                return found
        is_compiled = isroutine(value) or isinstance(value, np.ufunc)
        if is_compiled and not hasattr(value, "__wrapped__"):  # as a cached function has
            raise TypeError(f"{name} is compiled, and not part of an installed library")
        return type(value), name, object.__getstate__(value)

    def _in_library(self, value: Any) -> tuple[str, ...] | None:
        if isinstance(value, types.ModuleType):
            return self._found(value, value.__name__, "")
        if isinstance(value, type) and not value.__flags__ & _HEAP_TYPE:
            return self._found(value, value.__module__, value.__qualname__, look_up=False)
        if isinstance(value, types.FunctionType):
            home = value.__globals__.get("__name__", "")
            if not is_library(home):
                return None
            self.libraries.add(home)
        return self._found(value, value.__module__, value.__qualname__)

    def _found(
        self, value: Any, module: str, name: str, *, look_up: bool = True
    ) -> tuple[str, ...] | None:
        """Return the name under which a library holds this very value, if it does."""
        if not is_library(module):
            return None
        self.libraries.add(module)
        if look_up and name:
            steps = name.split(".")
            held = reduce(lambda at, step: getattr(at, step, None), steps, sys.modules.get(module))
            if held is not value:
                return None
        return "library", module, name

    def _numbered(self, definition: Any) -> tuple[Any, ...]:
        name = name_of(definition)
        self.definitions.append(definition)
        self._namesakes[name] += 1
        return "definition", name, self._namesakes[name]


def _saved(value: Any) -> str | list[Any]:
    """Return what pickle would save: a name, or the means to rebuild the value."""
    reducer: Any = copyreg.dispatch_table.get(type(value))
    saved = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(saved, str):
        return saved
    return [*saved[:3], *(list(items or ()) for items in saved[3:5]), *saved[5:]]


def _own_attributes(value: Any) -> dict[str, Any] | None:
    """Return the attributes of an estimator or of the user's object: names that the user knows."""
    if hasattr(type(value), "get_params") or not is_library(type(value).__module__):
        return getattr(value, "__dict__", None)
    return None


def _hash(plain: Any) -> bytes:
    digest = hashlib.sha256()
    pickler = pickle.Pickler(types.SimpleNamespace(write=digest.update), protocol=5)
    pickler.fast = True  # no memo: equal values digest alike whether or not they are one object
    pickler.dump(plain)
    return digest.digest()
