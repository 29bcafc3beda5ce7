"""Telling an installed library, which counts by its version, from the user's own code."""

import hashlib
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path


def is_library(module_name: object) -> bool:
    if not isinstance(module_name, str):  # as for some generated and compiled definitions
        return False
    top = module_name.partition(".")[0]
    if top in {"skclimb", "__main__"}:
        return top == "skclimb"
    # Going by the file, since a user's module may have the name of a standard one.
    file = _file(module_name)
    return top in sys.stdlib_module_names if file is None else is_installed(file)


def is_installed(file: str) -> bool:
    return file.startswith(_library_folders())


def library_version(module_name: str) -> str:
    top = module_name.partition(".")[0]
    if top in sys.stdlib_module_names:
        return sys.version
    if top == "skclimb":
        return _own_source()
    version = getattr(sys.modules.get(top), "__version__", None)
    return str(version or Path(_file(module_name) or "").stat().st_mtime_ns)


def _file(module_name: str) -> str | None:
    """Return the file of the module's package or, in a namespace package, its own."""
    top = sys.modules.get(module_name.partition(".")[0])
    return getattr(top, "__file__", None) or getattr(sys.modules.get(module_name), "__file__", None)


@cache
def _library_folders() -> tuple[str, ...]:
    paths = map(sysconfig.get_path, ["platlib", "stdlib"])
    return (*site.getsitepackages(), site.getusersitepackages(), *paths)


@cache
def _own_source() -> str:
    # Installs from git share a version number.
    files = sorted(Path(__file__).parents[2].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
