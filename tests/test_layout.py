"""Imports point one way, and what is fragile or optional stays in its place."""

import ast
import inspect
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
    "search",
    "_search",
    "_base",
    "_running",
    "_training",
    "labels",
    "climb",
    "_folds",
    "_climb",
    "summary",
    "_threads",
    "_boosters",
    "_nesting",
    "metrics",
    "_progress",
    "_seeds",
    "_targets",
    "_compat",
    "_typing",
]
BOOSTERS = {"xgboost", "lightgbm", "catboost"}


def imports(file):
    for node in ast.walk(ast.parse((PACKAGE / file).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute, so that this test can follow them"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("file", FILES)
def test_imports(file):
    layer = file.removesuffix(".py").split("/")[0].replace("result", "_climb")
    for top, *rest in imports(file):
        if top == "skclimb":
            part = rest[0].replace("result", "_climb")  # the climb builds its result
            imported = part if part in LAYERS else "__init__"
            assert LAYERS.index(imported) >= LAYERS.index(layer), rest
        if top == "sklearn" and layer != "_compat":
            assert not any(part.startswith("_") for part in rest), rest
        assert top not in BOOSTERS or layer == "_boosters"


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
