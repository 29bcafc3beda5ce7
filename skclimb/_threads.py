"""Holding everything to one budget of cores: native code, estimators and the climb."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs, parallel_config
from sklearn.ensemble import BaseEnsemble
from sklearn.frozen import FrozenEstimator
from threadpoolctl import ThreadpoolController

from skclimb._boosters import find_adapter
from skclimb._typing import Estimator
from skclimb._wrappers import nested_estimators

_T = TypeVar("_T")


def core_budget(n_jobs: int | None) -> int | None:
    """Return the cores to use, or None if neither `n_jobs` nor `parallel_config` sets them."""
    if n_jobs == 0:
        raise ValueError("n_jobs=0 has no meaning. Use None, a number of cores, or -1 for all.")
    cores = int(effective_n_jobs(n_jobs))
    return None if n_jobs is None and cores == 1 else cores


@dataclass(frozen=True)
class Cores:
    """A job's share of the budget."""

    #: Threads for each model; None leaves the estimator's own setting.
    n_threads: int | None
    #: Held while a model trains. Jobs in one process share it, so no core waits for a slow job.
    slots: threading.Semaphore
    cancelled: threading.Event

    @classmethod
    def divide(cls, n_cores: int | None, n_models: int) -> Cores:
        n_slots = min(n_cores or 1, n_models)
        n_threads = None if n_cores is None else n_cores // n_slots
        return cls(n_threads, threading.Semaphore(n_slots), threading.Event())


def limit_native_threads(n_threads: int | None) -> AbstractContextManager[Any]:
    """Limit BLAS in this process and OpenMP in this thread."""
    if n_threads is None:
        return nullcontext()
    return _thread_pools(len(sys.modules)).limit(limits=n_threads)


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    # Finding the pools takes milliseconds, and only an import can add one.
    return ThreadpoolController()


@contextmanager
def limited(estimator: Estimator, n_threads: int | None) -> Iterator[None]:
    """Limit our own copy of an estimator, fitted or not, within a `with` block."""
    with ExitStack() as stack:
        if n_threads is None:
            pass
        elif (adapter := find_adapter(estimator)) is not None:
            stack.enter_context(adapter.thread_limit(estimator, n_threads))
        elif not isinstance(estimator, FrozenEstimator):
            _limit_parts(stack, estimator, n_threads)
        yield


def _limit_parts(stack: ExitStack, estimator: Estimator, n_threads: int) -> None:
    # A forest, or a nested search or blend, spends the cores itself; what is inside gets one each.
    is_ours = type(estimator).__module__.startswith("skclimb.")
    spends_cores = hasattr(estimator, "n_jobs") and (is_ours or isinstance(estimator, BaseEnsemble))
    for path, part in nested_estimators(estimator):
        share = 1 if path and hasattr(estimator, "n_jobs") else n_threads
        if path and is_ours and spends_cores:
            return
        if (adapter := find_adapter(part)) is not None:
            stack.enter_context(adapter.thread_limit(part, share))
        elif "n_jobs" in vars(part):
            own = part.n_jobs
            if (spends_cores and not path) or (own is not None and not 0 < own <= share):
                stack.callback(setattr, part, "n_jobs", own)
                part.n_jobs = share


@contextmanager
def own_share(n_threads: int | None) -> Iterator[None]:
    """Limit this thread's native code, and keep nested joblib calls off the outer backend."""
    nested = nullcontext() if n_threads is None else parallel_config("threading", n_jobs=1)
    with nested, limit_native_threads(n_threads):
        yield


@dataclass(frozen=True)
class Threads:
    """The climb's own threads, each of which takes whole pieces of work."""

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
def climb_threads(n_jobs: int | None) -> Iterator[Threads]:
    """Threads for a climb, within `n_jobs`; without it, as many as BLAS was allowed.

    BLAS's own threads spin while they wait for one another, which made a pass over the
    predictions a hundred times slower on a busy machine. So BLAS is held to one thread.
    """
    budget = core_budget(n_jobs)
    with _SERIAL_BLAS as allowed, ThreadPoolExecutor(budget or allowed) as pool:
        yield Threads(pool, budget or allowed, requested=budget is not None)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
