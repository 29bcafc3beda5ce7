"""glibc can still be asked to hand back freed memory."""

import platform

from skclimb._compat import heap


def test_freed_memory_can_be_released():
    heap.release_freed_memory()
    assert heap._trim is not None or platform.libc_ver()[0] != "glibc"
