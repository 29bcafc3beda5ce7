"""Digests that change whenever a result could.

A pickle names a function or a class without its code, so on its own it would go on matching after
the user edits a transformer or upgrades a library. Here a library's object counts by its version,
and the user's by its code and the values that the code reads.
"""

from __future__ import annotations

import dis
import hashlib
import pickle
import site
import sys
import sysconfig
import types
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
from scipy.sparse import issparse
from scipy.stats.distributions import rv_frozen

_MUTATORS = {"append", "extend", "add", "update", "clear"}
_DEFINITIONS = (type, types.FunctionType)


def fingerprint(value: Any) -> str:
    """Return a digest that is the same in any process, for the same values, code and versions."""
    return _Lasting({}).digest(value)


def passing_fingerprint(value: Any) -> str:
    """Return a quick digest that holds within this process, while `value` is alive."""
    return _Passing().digest(value)


class _Digest(pickle.Pickler):
    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        super().__init__(types.SimpleNamespace(write=self._hash.update), protocol=5)

    def digest(self, value: Any) -> str:
        self.dump(value)
        return self._hash.hexdigest()


class _Passing(_Digest):
    def persistent_id(self, value: Any) -> int | None:
        return id(value) if isinstance(value, _DEFINITIONS) else None


class _Lasting(_Digest):
    def __init__(self, seen: dict[int, Any]) -> None:
        super().__init__()
        self.fast = True  # no memo: equal values digest alike whether or not they are one object
        self._seen = seen

    def persistent_id(self, value: Any) -> Any:
        if type(value) in {str, float, int}:
            return None
        if isinstance(value, set | frozenset):  # their order changes from process to process
            return sorted(_Lasting({}).digest(item) for item in value)
        if (content := _content(value)) is not None:
            return content
        if isinstance(value, rv_frozen):  # it holds NumPy's global generator
            return type(value.dist), value.args, value.kwds
        if isinstance(value, types.ModuleType):
            return value.__name__, _library_version(value.__name__)
        if isinstance(value, _DEFINITIONS):
            return self._definition(value)
        if hasattr(value, "__wrapped__") and callable(value):  # such as a cached function
            return type(value), value.__wrapped__
        return None

    def _definition(self, value: Any) -> Any:
        name = value.__qualname__
        if id(value) in self._seen:
            return name
        version = _library_version(value.__module__)
        if version is not None and "<" not in name and not hasattr(value, "__wrapped__"):
            return value.__module__, name, version
        self._seen[id(value)] = value
        if isinstance(value, type):
            return name, value.__bases__, self._class_body(value)
        codes = list(_code_objects(value.__code__))
        return (
            name,
            version,
            [(code.co_code, code.co_names, _constants(code)) for code in codes],
            value.__defaults__,
            value.__kwdefaults__,
            [] if version else list(_late_imports(codes, value.__globals__.get("__package__"))),
            self._values_read(value, codes, follow_globals=version is None),
        )

    def _class_body(self, cls: type) -> list[tuple[str, str]]:
        members = {
            name: getattr(member, "__func__", getattr(member, "fget", member))
            for name, member in vars(cls).items()
        }
        functions = [item for item in members.values() if isinstance(item, types.FunctionType)]
        codes = [code for item in functions for code in _code_objects(item.__code__)]
        logs = _find_logs(codes, members)
        return [
            (name, self._loosely(member))
            for name, member in members.items()
            if name not in logs and (callable(member) or not name.startswith(("__", "_abc")))
        ]

    def _values_read(
        self, function: types.FunctionType, codes: list[types.CodeType], follow_globals: bool
    ) -> list[tuple[str, str]]:
        names = sorted({name for code in codes for name in code.co_names})
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        values = {name: cell.cell_contents for name, cell in cells}
        if follow_globals:
            loaded = {
                instruction.argval
                for code in codes
                for instruction in dis.get_instructions(code)
                if instruction.opname in {"LOAD_GLOBAL", "LOAD_NAME"}
            }
            known = function.__globals__
            values |= {name: known[name] for name in names if name in loaded and name in known}
        logs = _find_logs(codes, values)
        return [
            (name, self._loosely(_used_parts(value, names)))
            for name, value in values.items()
            if name not in logs
        ]

    def _loosely(self, value: Any) -> str:
        try:
            return _Lasting(self._seen).digest(value)
        except (pickle.PicklingError, TypeError, ValueError, RecursionError):
            return type(value).__qualname__  # a lock or a connection has no value to digest


def _dtype(dtype: Any) -> Any:
    categories = getattr(dtype, "categories", None)
    return str(dtype) if categories is None else (categories.to_numpy(), dtype.ordered)


def _content(value: Any) -> Any:
    """Return a table's values without its layout in memory, which a mere copy changes."""
    if type(value) in {np.ndarray, np.memmap} and not value.dtype.hasobject:
        data = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        return str(value.dtype), value.shape, hashlib.sha256(data.data).digest()
    if issparse(value) and value.format == "csr":
        return type(value), value.shape, value.data, value.indices, value.indptr
    if nw.dependencies.is_pandas_dataframe(value):
        columns = [
            (name, _dtype(column.dtype), column.to_numpy()) for name, column in value.items()
        ]
        return type(value), list(value.index.names), value.index.to_numpy(), columns
    return None


def _used_parts(value: Any, names: list[str], depth: int = 3) -> Any:
    """Replace a module of the user's with those of its attributes that the code mentions."""
    if not isinstance(value, types.ModuleType) or _library_version(value.__name__) or not depth:
        return value
    members = vars(value)
    return {name: _used_parts(members[name], names, depth - 1) for name in names if name in members}


def _code_objects(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _code_objects(constant)


def _constants(code: types.CodeType) -> list[Any]:
    return [constant for constant in code.co_consts if not isinstance(constant, types.CodeType)]


def _find_logs(codes: list[types.CodeType], values: dict[str, Any]) -> set[str]:
    """Return the names of the logs and counters that the code keeps, which are not its inputs."""
    written, read = set[str](), set[str]()
    for code in codes:
        expressions: dict[Any, list[dis.Instruction]] = {}
        for before, instruction in pairwise(dis.get_instructions(code)):
            # Taking its length does not make a log an input.
            if (place := instruction.positions) is not None and before.argval != "len":
                expressions.setdefault((place.lineno, place.col_offset), []).append(instruction)
        for steps in expressions.values():
            on_instance = steps[0].argval == "self"
            writes = any(
                step.opname in {"STORE_GLOBAL", "STORE_SUBSCR"}
                or (step.opname == "STORE_ATTR" and not on_instance)
                or (step.opname in {"LOAD_ATTR", "LOAD_METHOD"} and step.argval in _MUTATORS)
                for step in steps
            )
            names = {step.argval for step in steps if isinstance(step.argval, str)}
            (written if writes else read).update(names)
    return {
        name
        for name in written & values.keys()
        if type(values[name]) is int
        or (isinstance(values[name], list | dict | set) and name not in read)
    }


def _late_imports(codes: list[types.CodeType], package: str | None) -> Iterator[Any]:
    """Yield what identifies each module that the code imports, whether or not it has run yet."""
    for code in codes:
        steps = list(dis.get_instructions(code))
        for level, step in zip(steps, steps[2:], strict=False):
            if step.opname != "IMPORT_NAME":
                continue
            top = ((package or "") if level.argval else step.argval).partition(".")[0]
            if top in sys.stdlib_module_names or top in {"", "__main__"}:
                continue
            if (spec := find_spec(top)) is None:
                continue
            folders = spec.submodule_search_locations or ()
            if spec.origin is not None and spec.origin.startswith(_library_folders()):
                yield top, Path(spec.origin).stat().st_mtime_ns
            else:
                files = [file for folder in folders for file in sorted(Path(folder).rglob("*.py"))]
                yield top, [file.read_bytes() for file in files or [Path(spec.origin or "")]]


def _library_version(module_name: str | None) -> str | None:
    """Return the version of an installed library's module; None for the user's own code."""
    top = (module_name or "").partition(".")[0]
    if top in sys.stdlib_module_names:
        return sys.version
    module = sys.modules.get(top)
    file = getattr(module, "__file__", None)
    if top == "skclimb":
        return _own_source()
    if top == "__main__" or file is None or not file.startswith(_library_folders()):
        return None
    return str(getattr(module, "__version__", None) or Path(file).stat().st_mtime_ns)


@cache
def _library_folders() -> tuple[str, ...]:
    return (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("platlib"))


@cache
def _own_source() -> str:
    # Installs from git share a version number.
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
