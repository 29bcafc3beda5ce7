"""The climb's share of the cores.

BLAS's own threads spin while they wait for one another, which made a pass over a library a
hundred times slower on a busy machine. So BLAS is held to one thread during a climb, and the
climb spreads whole pieces of work over threads of its own.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from skclimb._parallel import core_budget

_T = TypeVar("_T")


@dataclass(frozen=True)
class Threads:
    pool: ThreadPoolExecutor | None = None
    count: int = 1
    requested: bool = False  # only then may the user's own scorer run on several threads

    def map(self, work: Callable[[Any], _T], pieces: Sequence[Any]) -> list[_T]:
        if self.pool is None or min(self.count, len(pieces)) <= 1:
            return [work(piece) for piece in pieces]
        errors: Any = np.geterr()  # each thread has its own

        def quietly(piece: Any) -> _T:
            with np.errstate(**errors):
                return work(piece)

        return list(self.pool.map(quietly, pieces))


class _SerialBlas:
    """BLAS has one limit per process: the first climb in lowers it, the last out restores it."""

    def __init__(self) -> None:
        self._lock, self._climbs = threading.Lock(), 0

    def __enter__(self) -> int:
        """Return how many threads BLAS had."""
        with self._lock:
            if not self._climbs:
                self._had: int = min((pool["num_threads"] for pool in _blas().info()), default=1)
                self._limit: Any = _blas().limit(limits=1)
            self._climbs += 1
            return self._had

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._climbs -= 1
            if not self._climbs:
                self._limit.restore_original_limits()


_SERIAL_BLAS = _SerialBlas()


@contextmanager
def share_cores(n_jobs: int | None) -> Iterator[Threads]:
    """Threads within `n_jobs`; without it, as many as BLAS was allowed."""
    budget = core_budget(n_jobs)
    with _SERIAL_BLAS as allowed, ThreadPoolExecutor(budget or allowed) as pool:
        yield Threads(pool, budget or allowed, requested=budget is not None)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
