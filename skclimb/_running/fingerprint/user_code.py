"""What a user's function, class or module consists of, and what its code reads."""

import annotationlib
import dis
import os
import re
import sys
import types
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec, resolve_name
from itertools import takewhile
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from skclimb._running.fingerprint.libraries import is_installed, is_library

#: What Python itself keeps in a class or a module, and changes as it runs or as files move.
_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__slotnames__", "__module__", "__doc__", "__firstlineno__"),
    *("__static_attributes__", "__abstractmethods__", "_abc_impl", "__classdictcell__"),
    *("__annotations__", "__annotations_cache__", "__annotate__", "__annotate_func__"),
    *("__builtins__", "__spec__", "__loader__", "__file__", "__cached__", "__path__"),
    "__warningregistry__",
}
#: Through these, code reaches values whose names it does not hold.
_REFLECTIVE_BUILTINS = {"globals", "eval", "exec", "__import__"}
_REFLECTIVE_ATTRIBUTES = {("sys", "modules"), ("pandas", "eval")}
_REFLECTIVE_NAMES = {"import_module", "__globals__", "f_globals"}


class Part(NamedTuple):
    #: Names it for the user.
    label: str
    value: Any
    #: Whether it tells of this machine's files, which a worker need not share.
    is_local: bool = False


class Hidden:
    """Stands for compiled code, or for what code looks up as it runs."""

    def __reduce__(self) -> Any:
        raise TypeError("what it reads is out of sight")


def name_of(definition: Any) -> str:
    if isinstance(definition, FunctionType):
        return definition.__code__.co_qualname  # a decorator copies __qualname__
    return getattr(definition, "__qualname__", None) or getattr(definition, "__name__", "")


def parts_of(definition: Any) -> Iterator[Part]:
    name = name_of(definition)
    if isinstance(definition, FunctionType):
        yield from _function_parts(definition, name)
    elif isinstance(definition, type):
        yield Part(f"the bases of {name}", (type(definition), definition.__bases__))
        # Dataclasses and the like act on them. Names that only a type checker imports stay names.
        hints = annotationlib.get_annotations(definition, format=annotationlib.Format.FORWARDREF)
        yield Part(f"the annotations of {name}", hints)
        file = getattr(sys.modules.get(definition.__module__), "__file__", None) or ""
        if file.endswith(tuple(EXTENSION_SUFFIXES)) and not is_installed(file):
            yield Part(f"the compiled class {name}", Hidden())
    for key, value in sorted(getattr(definition, "__dict__", {}).items()):
        if key not in _BOOKKEEPING:
            yield Part(f"the attribute {key!r} of {name}", _resolved(value))


def _function_parts(function: FunctionType, name: str) -> Iterator[Part]:
    code, namespace = function.__code__, function.__globals__
    yield Part(f"the code of {name}", (code, function.__name__))
    yield Part(f"a default argument of {name}", (function.__defaults__, function.__kwdefaults__))
    for key, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            yield Part(f"the variable {key!r} read by {name}", cell.cell_contents)
    if is_library(namespace.get("__name__")):
        return
    # Code can act on them. A worker's copy has them evaluated, and so spelt another way.
    hints = annotationlib.get_annotations(function, format=annotationlib.Format.STRING)
    yield Part(f"the annotations of {name}", hints, is_local=True)
    paths, imports = _scan(code)
    reflective = _REFLECTIVE_NAMES | (_REFLECTIVE_BUILTINS - namespace.keys())
    for path in paths:
        root = _resolved(namespace.get(path[0]))
        module = root.__name__ if isinstance(root, ModuleType) else None
        if path[-1] == "getenv" or (module, *path[1:2]) == ("os", "environ"):
            variables = {key: os.environ.get(key) for key in _texts(code)}
            yield Part(f"an environment variable read by {name}", variables)
        if (module, *path[1:2]) in _REFLECTIVE_ATTRIBUTES or path[0] in reflective:
            yield Part(f"the use of {'.'.join(path[:2])} in {name}", Hidden())
        elif path[0] in namespace:
            key, value = _follow(path, root)
            yield Part(f"the global {key!r} read by {name}", value)
    for imported, names in imports:
        yield from _imported(resolve_name(imported, namespace.get("__package__")), names, name)


def _resolved(value: Any) -> Any:
    """Return what a `lazy import` of Python 3.15 stands for, and any other value as it is."""
    return value.resolve() if type(value) is getattr(types, "LazyImportType", None) else value


def _texts(code: CodeType) -> Iterator[str]:
    """Yield the code's constants that could name an environment variable."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _texts(constant)
        elif isinstance(constant, str) and constant.isidentifier():
            yield constant


def _follow(path: tuple[str, ...], value: Any) -> tuple[str, Any]:
    """Go down ``settings.model.alpha`` through the user's modules: only its end is read."""
    key = path[0]
    for step in path[1:]:
        if type(value) is not ModuleType or is_library(value.__name__) or step not in vars(value):
            break
        key, value = f"{key}.{step}", _resolved(vars(value)[step])
    return key, value


def _imported(module_name: str, names: tuple[str, ...], reader: str) -> Iterator[Part]:
    """Yield what an import inside a function brings in, whether or not it has run yet."""
    label, top = f"the module {module_name!r} imported by {reader}", module_name.partition(".")[0]
    if top in sys.modules:
        file = getattr(sys.modules[top], "__file__", None)
    elif (spec := find_spec(top)) is not None:
        file = spec.origin
    else:
        return
    if top in sys.stdlib_module_names and not (file and Path(file).is_file()):
        return
    if top == "skclimb" or (file and is_installed(file)):  # not imported: that can take seconds
        yield Part(label, Path(file or "").stat().st_mtime_ns, is_local=True)
        return
    try:
        module = __import__(module_name, fromlist=names)
    except ImportError:
        return
    if file and Path(file).is_file():
        yield Part(label, Path(file).read_bytes(), is_local=True)
    yield Part(label, [_follow((module_name, name), module) for name in names] or module)


@lru_cache(maxsize=1024)
def _scan(code: CodeType) -> tuple[list[tuple[str, ...]], list[tuple[str, tuple[str, ...]]]]:
    """Return each global that the code loads, with the attributes that follow it; and imports."""
    paths: list[tuple[str, ...]] = [(name,) for name in code.co_names if name in _REFLECTIVE_NAMES]
    imports = []
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for at, step in enumerate(steps):
        if step.opname in {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}:
            attributes = takewhile(lambda after: after.opname == "LOAD_ATTR", steps[at + 1 :])
            paths.append((step.argval, *(attribute.argval for attribute in attributes)))
        elif step.opname == "IMPORT_NAME":
            level, names = steps[at - 2].argval, steps[at - 1].argval
            imports.append(("." * level + step.argval, names or ()))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_paths, inner_imports = _scan(constant)
            paths += inner_paths
            imports += inner_imports
        elif isinstance(constant, str):  # pandas reads a global in query("x > @limit")
            paths += [(name,) for name in re.findall(r"@(\w+)", constant)]
    return list(dict.fromkeys(paths)), imports
