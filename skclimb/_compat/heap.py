"""Handing freed memory back to the system, where the C library would keep it."""

import ctypes
import sys

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_freed_memory() -> None:
    """glibc keeps what a thread has freed for that thread's heap, where others cannot use it."""
    if _trim is not None:
        _trim(ctypes.c_size_t(0))
