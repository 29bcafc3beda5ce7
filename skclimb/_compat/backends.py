"""joblib's process backends, made to report a dead worker and to lose nothing else."""

import threading
import time
import uuid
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

Call = Callable[[Any], Any]


@dataclass(frozen=True)
class Lost:
    """Takes the place of a result when a worker died, through this task's fault or another's."""

    cause: BaseException | None = None


def is_dask(backend: Any) -> bool:
    return hasattr(backend, "client")


def run_in_workers(
    backend: Any, n_workers: int, calls: Mapping[int, Call], data: Any
) -> Iterator[tuple[int, Any]]:
    """Yield each call's number with its result or `Lost`. A death leaves out those not begun."""
    unfinished, lost = dict(calls), None
    if is_dask(backend):
        batch = uuid.uuid4().hex
        calls = {at: partial(_start_once, batch, at, call) for at, call in calls.items()}
    cls = type("Watched", (_WatchedDask if is_dask(backend) else _Watched, type(backend)), {})
    watched: Any = object.__new__(cls)
    vars(watched).update(vars(backend), arrived=deque(), awaited={})

    def hand_over() -> Iterator[tuple[int, Any]]:
        while watched.arrived:
            number, result = watched.arrived.popleft()
            del unfinished[number]
            if result is not None:
                yield number, result

    # scikit-learn's wrappers carry the user's warning filters to other processes.
    parallel = Parallel(n_workers, backend=watched, batch_size=1, return_as="generator_unordered")
    try:
        for _ in parallel(delayed(_Numbered(*each))(data) for each in calls.items()):
            yield from hand_over()
    except TerminatedWorkerError as error:
        lost = Lost(error)
    yield from hand_over()
    if lost:  # loky ends all its workers, which had taken the calls in order
        yield from ((number, lost) for number in list(unfinished)[:n_workers])


@dataclass(frozen=True)
class _Numbered:
    number: int
    call: Call

    def __call__(self, data: Any) -> tuple[int, Any]:
        try:
            return self.number, self.call(data)
        except SystemExit as error:  # joblib would pass it on, and end the user's program
            return self.number, Lost(error)


def _start_once(batch: str, number: int, call: Call, data: Any) -> Any:
    """Return `Lost` when Dask starts a call over, and from then on None for the rest of its batch.

    Dask would let each deadly task kill four workers, which a cluster may not get back.
    """
    from distributed import Event

    running, halted = Event(f"{batch}-{number}"), Event(batch)
    if running.is_set():
        halted.set()
        return Lost()
    if halted.is_set():
        return None
    running.set()
    try:
        return call(data)
    finally:
        running.clear()


class _Watched(ParallelBackendBase):
    """On an error, joblib drops the results that have arrived but are not yet handed over."""

    arrived: deque[tuple[int, Any]]

    def retrieve_result_callback(self, out: Any) -> Any:
        results = super().retrieve_result_callback(out)
        self.arrived.extend(results)
        return results


class _WatchedDask(_Watched):
    """joblib waits for ever for a task that Dask gave up, or that has no worker left to run it."""

    #: Each unfinished call's number, and the callback through which joblib learns of its end.
    awaited: dict[Future[Any], tuple[int, Callable[[Any], None]]]

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, sum(self.client.nthreads().values()))  # at 1, tasks run in the caller

    def submit(self, func: Any, callback: Any) -> Future[Any]:
        future = super().submit(func, callback)
        [(wrapper, _, _)] = func.items
        self.awaited[future] = wrapper.function.number, callback
        future.add_done_callback(lambda done: self._settle(done, done.exception()))
        return future

    def _settle(self, future: Future[Any], error: BaseException | None) -> None:
        from distributed import KilledWorker

        entry = self.awaited.pop(future, None)
        if entry and error is not None:
            number, callback = entry
            callback([(number, Lost(error))] if isinstance(error, KilledWorker) else error)

    @contextmanager
    def retrieval_context(self) -> Iterator[None]:
        finished = threading.Event()
        threading.Thread(target=self._watch, args=(finished,), daemon=True).start()
        try:
            with super().retrieval_context():
                yield
        finally:
            finished.set()

    def _watch(self, finished: threading.Event) -> None:
        patience = max(SECONDS_TO_RESTART, self.wait_for_workers_timeout or 0)
        last_worker_seen = time.monotonic()
        try:
            while not finished.wait(1):
                # A task that fails while its lost result is being fetched is never reported.
                for task, future in self._results.copy().items():
                    if task.status == "error":
                        self._settle(future, task.exception())
                if self.client.nthreads():
                    last_worker_seen = time.monotonic()
                elif time.monotonic() - last_worker_seen > patience:
                    raise RuntimeError(
                        f"The Dask cluster has no workers left, and none came in {patience} "
                        "seconds. A task may have killed them by running out of memory or "
                        "crashing: see their logs. Have the workers restarted, or wait longer "
                        'with parallel_config(backend="dask", wait_for_workers_timeout=...).'
                    )
        except Exception as error:
            for future in list(self.awaited):
                self._settle(future, error)
