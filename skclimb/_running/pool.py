"""Spending one budget of cores, on whichever joblib backend is active."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import joblib
from joblib.parallel import get_active_backend

from skclimb._compat.backends import Lost, is_dask, run_in_workers
from skclimb._threads import Cores, core_budget, limit_native_threads

Task = Callable[[Any, Cores], Any]


class Pool:
    """Runs tasks that all read the same data."""

    def __init__(self, data: Any, n_jobs: int | None) -> None:
        self._data = data
        self._budget = core_budget(n_jobs)
        self._on_cluster: Any = None
        backend, _ = get_active_backend()
        if (self._budget or 1) > 1 and not backend.supports_return_generator:
            raise ValueError(
                f"joblib's {type(backend).__name__} cannot hand over results as they finish, which "
                'skclimb needs. For processes use parallel_config(backend="loky"), the default; '
                '"threading" and "dask" work too.'
            )

    def uses_processes(self, prefer_threads: bool) -> bool:
        """Return whether tasks go to workers. A lone one does, lest its crash end the program."""
        backend, _ = get_active_backend(prefer="threads" if prefer_threads else None)
        is_local = (self._budget or 1) == 1 or getattr(backend, "supports_sharedmem", False)
        return is_dask(backend) or not is_local

    def run(
        self,
        tasks: Sequence[Task],
        n_models: Sequence[int],
        is_wanted: Callable[[int], bool],
        *,
        prefer_threads: bool,
    ) -> Iterator[tuple[int, Any]]:
        """Yield each task's position and result as it finishes; `Lost` if it kills its worker.

        `n_models` says how many models each task can train side by side. After a worker's death,
        only the positions for which `is_wanted` still holds are run.
        """
        if not tasks:
            return
        budget = self._budget or 1
        n_workers = min(budget, len(tasks))
        if not self.uses_processes(prefer_threads):
            yield from self._run_here(tasks, sum(n_models), n_workers)
            return
        backend, _ = get_active_backend()
        data, share = self._data, budget // n_workers
        if is_dask(backend):
            data, share = self._send(backend.client), 1
        calls = [partial(_in_worker, *each, share) for each in zip(tasks, n_models, strict=True)]
        run = partial(run_in_workers, backend, budget, data=data)
        yield from _outlive_workers(run, dict(enumerate(calls)), is_wanted)

    def _run_here(
        self, tasks: Sequence[Task], n_models: int, n_workers: int
    ) -> Iterator[tuple[int, Any]]:
        cores = Cores.divide(self._budget, n_models)
        try:
            # BLAS has one limit a process: threads restoring it in any order must find this value.
            with limit_native_threads(cores.n_threads):
                if n_workers == 1:
                    yield from enumerate(task(self._data, cores) for task in tasks)
                    return
                yield from joblib.Parallel(
                    n_workers, prefer="threads", batch_size=1, return_as="generator_unordered"
                )(
                    joblib.delayed(_numbered)(position, task, self._data, cores)
                    for position, task in enumerate(tasks)
                )
        finally:
            cores.cancelled.set()  # threads cannot be killed, so after Ctrl-C they are told

    def _send(self, client: Any) -> Any:
        """Put the data on a Dask cluster once.

        It goes as a task's result: what joblib scatters is lost with the worker that holds it.
        """
        if self._on_cluster is None:
            import dask

            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
                self._on_cluster = client.submit(partial(_hold, self._data), pure=False)
        return self._on_cluster


def _outlive_workers(
    run: Callable[[dict[int, Any]], Iterator[tuple[int, Any]]],
    calls: dict[int, Any],
    is_wanted: Callable[[int], bool],
) -> Iterator[tuple[int, Any]]:
    """A death takes other tasks with it, so only one that is lost again on its own is to blame."""
    while calls:
        suspects = []
        for position, result in run(dict(calls)):
            if isinstance(result, Lost):
                suspects.append(position)
            else:
                del calls[position]
                yield position, result
        for position in filter(is_wanted, sorted(suspects)):
            yield from run({position: calls.pop(position)})
        calls = {position: call for position, call in calls.items() if is_wanted(position)}


def _hold(data: Any) -> Any:
    return data


def _numbered(position: int, task: Task, data: Any, cores: Cores) -> tuple[int, Any]:
    return position, task(data, cores)


def _in_worker(task: Task, n_models: int, n_cores: int, data: Any) -> Any:
    return task(data, Cores.divide(n_cores, n_models))
