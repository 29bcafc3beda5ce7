"""Imports point one way, and what is fragile or optional stays in its place."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import skclimb
import skclimb.plot

PACKAGE = Path(skclimb.__file__).parent
FILES = sorted(path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.py"))
#: A part may import only itself and the parts after it.
LAYERS = [
    "plot",
    "__init__",
    "blend",
    "_blend",
    "members",
    "member_parts",
    "search",
    "_search",
    "_base",
    "_running",
    "_training",
    "labels",
    "tables",
    "_stand_in",
    "climb",
    "_climb_warnings",
    "result",
    "_folds",
    "encoder",
    "features",
    "_climb",
    "summary",
    "_threads",
    "_wrappers",
    "_boosters",
    "_tables",
    "metrics",
    "_queries",
    "_progress",
    "_seeds",
    "_targets",
    "_compat",
    "_typing",
]
#: Each boosting library, and the name with which its files in `_boosters` and `_compat` begin.
BOOSTERS = {"xgboost": "xgb", "lightgbm": "lgbm", "catboost": "cat"}
#: The modules inside those libraries that their manuals document.
PUBLIC_MODULES = {"xgboost.callback", "lightgbm.callback"}
PRIVATE = re.compile(r"_[A-Za-z]\w*")


def nodes(file):
    return ast.walk(ast.parse((PACKAGE / file).read_text(encoding="utf-8")))


def imports(file):
    for node in nodes(file):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute, so that this test can follow them"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def private_uses(file):
    """Yield the private attributes of other objects, by a dot or by a name in quotes."""
    suffixes = set()
    for node in nodes(file):  # parents come before their children
        match node:
            case ast.JoinedStr(values=parts) | ast.Call(ast.Attribute(attr="endswith"), parts):
                suffixes.update(parts)
            case ast.Constant(str(name)) if PRIVATE.fullmatch(name) and node not in suffixes:
                yield name
            case ast.Attribute(ast.Name("self")) | ast.Attribute(attr="_replace"):
                pass  # our own, or a named tuple's
            case ast.Attribute(attr=name) if PRIVATE.fullmatch(name):
                yield ast.unparse(node)
            case ast.Attribute(ast.Name(name), "core" | "basic" | "sklearn") if name in BOOSTERS:
                yield ast.unparse(node)


@pytest.mark.parametrize("file", FILES)
def test_imports(file):
    layer = file.removesuffix(".py").split("/")[0]
    for top, *rest in imports(file):
        if top == "skclimb":
            part = rest[0]
            imported = part if part in LAYERS else "__init__"
            assert LAYERS.index(imported) >= LAYERS.index(layer), rest
        if top == "sklearn" and layer != "_compat":
            assert not any(part.startswith("_") for part in rest), rest


@pytest.mark.parametrize("file", FILES)
def test_a_boosting_library_is_imported_only_for_its_adapter(file):
    for library, short in BOOSTERS.items():
        own_files = re.compile(rf"_boosters/{short}(_\w+)?\.py|_compat/{short}\.py")
        for top, *rest in imports(file):
            is_own_file = top == "skclimb" and own_files.fullmatch("/".join(rest[:2]) + ".py")
            if top == library or is_own_file:
                assert own_files.fullmatch(file), (top, *rest)


@pytest.mark.parametrize("file", [file for file in FILES if file.startswith("_boosters/")])
def test_adapters_leave_what_is_private_to_compat(file):
    for top, *rest in imports(file):
        assert not any(map(PRIVATE.fullmatch, rest[1:] if top == "skclimb" else rest)), rest
        if top in BOOSTERS and len(rest) > 1:
            assert ".".join([top, *rest[:-1]]) in PUBLIC_MODULES
    assert not list(private_uses(file))


@pytest.mark.parametrize("module", [skclimb, skclimb.plot])
def test_public_names_live_in_public_modules(module):
    for name in module.__all__:
        item = getattr(module, name)
        assert "._" not in item.__module__
        assert name in inspect.getsource(item)


def test_importing_the_package_imports_no_extra():
    script = "import sys, skclimb; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "skclimb._climb" in loaded
    assert not loaded & {*BOOSTERS, "matplotlib", "dask", "polars", "tqdm"}
