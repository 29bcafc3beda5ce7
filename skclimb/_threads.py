"""Holding everything to one budget of cores: native code, estimators and the climb."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
from joblib import cpu_count, effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
from sklearn.ensemble import BaseEnsemble
from sklearn.frozen import FrozenEstimator
from threadpoolctl import ThreadpoolController

from skclimb._boosters import find_adapter
from skclimb._typing import Estimator
from skclimb._wrappers import nested_estimators


def core_budget(n_jobs: int | None) -> int | None:
    """Return the cores to use, or None if neither `n_jobs` nor `parallel_config` sets them."""
    if n_jobs == 0:
        raise ValueError("n_jobs=0 has no meaning. Use None, a number of cores, or -1 for all.")
    cores = int(effective_n_jobs(n_jobs))
    return None if n_jobs is None and cores == 1 else cores


def allowed_cores() -> int:
    """Return the cores that are this thread's to use, as OpenMP or another tool's pool has it."""
    if _shares_process_limits():
        return 1
    pools = _thread_pools("openmp").info()
    return min([int(cpu_count()), *(pool["num_threads"] for pool in pools)])


def _shares_process_limits() -> bool:
    """Whether this is one of an unknown number of workers, to which OpenMP says the same."""
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):  # outside a task
            distributed.get_worker()
            return True
    # loky runs each task in the main thread of a process, whose share it sets in this variable.
    is_main = threading.current_thread() is threading.main_thread()
    has_share = is_main and "OMP_NUM_THREADS" in os.environ
    return bool(get_active_backend()[0].nesting_level) and not has_share


def booster_budget(estimator: Estimator, allowed: int, *, is_small: bool = False) -> int | None:
    """Return the cores that a booster would take; None if it is to keep its own settings."""
    adapter = find_adapter(estimator)
    if adapter is None or adapter.uses_gpu(estimator):
        return None
    if is_small and adapter.prefers_processes:  # its threads would only fight over the GIL
        return 1
    own = adapter.setting(estimator, adapter.threads_param) if adapter.threads_param else None
    if own == 1 or not isinstance(own, Integral | None):  # nothing to divide, or a mistake
        return None
    wanted = int(own or allowed)
    return min(allowed, wanted if wanted > 0 else max(cpu_count() + 1 + wanted, 1))


@dataclass(frozen=True)
class Cores:
    """A job's share of the budget."""

    #: Threads for each model; None leaves the estimator's own setting.
    n_threads: int | None
    #: Held while a model trains. Jobs in one process share it, so no core waits for a slow job.
    slots: threading.Semaphore
    n_slots: int
    cancelled: threading.Event

    @classmethod
    def divide(cls, n_cores: int | None, n_models: int) -> Cores:
        n_slots = min(n_cores or 1, n_models)
        n_threads = None if n_cores is None else n_cores // n_slots
        return cls(n_threads, threading.Semaphore(n_slots), n_slots, threading.Event())


@contextmanager
def limit_native_threads(n_threads: int | None) -> Iterator[None]:
    """Limit BLAS in this process and OpenMP in this thread."""
    if n_threads is None:
        yield
        return
    with _thread_pools("openmp").limit(limits=n_threads), _BLAS.limit(n_threads):
        yield


class _Blas:
    """BLAS has one limit a process: the lowest that any thread asks for, until the last is done."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        #: The limits in force; None for one thread that is no budget, but the climb's choice.
        self._limits: list[int | None] = []
        #: Each library's own number of threads, by its file.
        self._had: dict[str, int] = {}

    @contextmanager
    def limit(self, n_threads: int | None) -> Iterator[int]:
        """Yield how many threads BLAS is allowed: by a budget, or else by its own setting."""
        with self._lock:
            self._limits.append(n_threads)
            self._apply()
            allowed = min(filter(None, self._limits), default=min(self._had.values(), default=1))
        try:
            yield allowed
        finally:
            with self._lock:
                self._limits.remove(n_threads)
                self._apply()

    def _apply(self) -> None:
        for library in _thread_pools("blas").lib_controllers:
            had = self._had.setdefault(library.filepath, library.num_threads)
            library.set_num_threads(min((n or 1 for n in self._limits), default=had))
        if not self._limits:
            self._had.clear()


_BLAS = _Blas()


def _thread_pools(kind: str) -> ThreadpoolController:
    return _all_thread_pools(len(sys.modules)).select(user_api=kind)


@lru_cache(maxsize=1)
def _all_thread_pools(n_modules: int) -> ThreadpoolController:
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

    def map[T](self, work: Callable[[Any], T], pieces: Sequence[Any]) -> list[T]:
        if self.pool is None or min(self.count, len(pieces)) <= 1:
            return [work(piece) for piece in pieces]
        errors: Any = np.geterr()  # each thread has its own

        def quietly(piece: Any) -> T:
            with np.errstate(**errors):
                return work(piece)

        return list(self.pool.map(quietly, pieces))


@contextmanager
def climb_threads(n_jobs: int | None) -> Iterator[Threads]:
    """Threads for a climb, within `n_jobs`; without it, as many as BLAS was allowed.

    BLAS's own threads spin while they wait for one another, which made a pass over the
    predictions a hundred times slower on a busy machine. So BLAS is held to one thread.
    """
    budget = core_budget(n_jobs)
    with _BLAS.limit(None) as allowed, ThreadPoolExecutor(budget or allowed) as pool:
        yield Threads(pool, budget or allowed, requested=budget is not None)
