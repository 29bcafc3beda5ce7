"""Each test here pins one private part of a library, and names it when the library changes."""

from contextlib import contextmanager
from importlib import import_module

import pytest


@contextmanager
def relying_on(hook):
    """Report any failure inside as a change to `hook`."""
    try:
        yield
    except Exception as error:
        raise AssertionError(f"{hook} has changed; repair skclimb/_compat. {error!r}") from error


def compat_for(library, module):
    """Return a module of `_compat`. A missing library skips; a missing private import fails."""
    pytest.importorskip(library)
    with relying_on(f"A private import from {library}"):
        return import_module(f"skclimb._compat.{module}")
