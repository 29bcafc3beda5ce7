"""joblib's process backends, made to report a dead worker and to lose nothing else."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from joblib.externals.loky.process_executor import TerminatedWorkerError
from joblib.parallel import ParallelBackendBase
from sklearn.utils.parallel import Parallel, delayed

#: The least time for which a Dask cluster may be without workers, so that they can restart.
SECONDS_TO_RESTART = 30


@dataclass(frozen=True)
class Lost:
    """Takes the place of a result when a worker died, through this task's fault or another's."""

    cause: BaseException


def is_dask(backend: Any) -> bool:
    return hasattr(backend, "client")


def run_in_workers(
    backend: Any, n_workers: int, calls: Mapping[int, Callable[[Any], Any]], data: Any
) -> Iterator[tuple[int, Any]]:
    """Yield each call's number with its result or `Lost`. After a death, some may be left out."""
    cls = type("Watched", (_WatchedDask if is_dask(backend) else _Watched, type(backend)), {})
    watched: Any = object.__new__(cls)
    vars(watched).update(vars(backend), arrived=deque())
    parallel = Parallel(n_workers, backend=watched, batch_size=1, return_as="generator_unordered")
    unfinished, lost = dict(calls), None
    try:
        # scikit-learn's wrappers carry the user's warning filters to other processes.
        for _ in parallel(delayed(_Numbered(*each))(data) for each in calls.items()):
            number, result = watched.arrived.popleft()
            del unfinished[number]
            yield number, result
    except TerminatedWorkerError as error:
        lost = Lost(error)
    for number, result in watched.arrived:
        del unfinished[number]
        yield number, result
    if lost:  # loky ends all its workers, which had taken the calls in order
        yield from ((number, lost) for number in list(unfinished)[:n_workers])


@dataclass(frozen=True)
class _Numbered:
    number: int
    call: Callable[[Any], Any]

    def __call__(self, data: Any) -> tuple[int, Any]:
        try:
            return self.number, self.call(data)
        except SystemExit as error:  # joblib would pass it on, and end the user's program
            return self.number, Lost(error)


class _Watched(ParallelBackendBase):
    """On an error, joblib drops the results that have arrived but are not yet handed over."""

    arrived: deque[tuple[int, Any]]

    def retrieve_result_callback(self, out: Any) -> Any:
        batch = super().retrieve_result_callback(out)
        self.arrived.extend(batch)
        return batch


class _WatchedDask(_Watched):
    """joblib waits for ever for a task that Dask gave up, or that has no worker left to run it."""

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, sum(self.client.nthreads().values()))  # at 1, tasks run in the caller

    def submit(self, func: Any, callback: Any) -> Future[Any]:
        base = super()
        future = (base.submit if hasattr(base, "submit") else base.apply_async)(func, callback)
        [(wrapper, _, _)] = func.items
        future.add_done_callback(partial(_report_failure, wrapper.function.number, callback))
        self._waiting[future] = callback
        future.add_done_callback(self._waiting.pop)
        return future

    apply_async = submit  # its name before joblib 1.5

    def start_call(self) -> None:
        self._waiting: dict[Future[Any], Callable[[Any], None]] = {}
        super().start_call()

    @contextmanager
    def retrieval_context(self) -> Iterator[None]:
        finished = threading.Event()
        threading.Thread(target=self._watch_cluster, args=(finished,), daemon=True).start()
        try:
            with super().retrieval_context():
                yield
        finally:
            finished.set()

    def _watch_cluster(self, finished: threading.Event) -> None:
        patience = max(SECONDS_TO_RESTART, self.wait_for_workers_timeout or 0)
        try:
            while not finished.wait(1):
                self.client.wait_for_workers(1, timeout=patience)
        except Exception as cause:
            error = RuntimeError(
                f"The Dask cluster has no workers left, and none came within {patience} seconds. "
                "A task may have killed them by running out of memory or crashing: see their "
                "logs. Run the workers under a nanny, which restarts them, or wait longer with "
                'parallel_config(backend="dask", wait_for_workers_timeout=...).'
            )
            error.__cause__ = cause
            for callback in list(self._waiting.values()):
                callback(error)


def _report_failure(number: int, callback: Callable[[Any], None], future: Future[Any]) -> None:
    from distributed import KilledWorker

    if (error := future.exception()) is not None:
        callback([(number, Lost(error))] if isinstance(error, KilledWorker) else error)
