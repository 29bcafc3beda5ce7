"""Running jobs in the processes of joblib's active backend, and outliving their deaths."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from joblib.parallel import get_active_backend

from skclimb._compat.backends import Lost, is_dask, run_in_workers
from skclimb._folds.dataset import Dataset
from skclimb._running.script_code import own_classes_kept
from skclimb._threads import Cores
from skclimb._training.job import Job, Result
from skclimb._wrappers import final_estimator

#: Trains one job, given the data and its share of the cores.
Call = Callable[[Dataset, Cores], Result]


class Workers:
    def __init__(self, data: Dataset, n_cores: int) -> None:
        self._data, self._n_cores = data, n_cores
        self._on_cluster: Any = None
        backend, _ = get_active_backend()
        if n_cores > 1 and not backend.supports_return_generator:
            raise ValueError(
                f"joblib's {type(backend).__name__} cannot hand over results as they finish, which "
                'skclimb needs. For processes use parallel_config(backend="loky"), the default; '
                '"threading" and "dask" work too.'
            )

    def are_used(self, prefer_threads: bool) -> bool:
        """Return whether jobs go to workers. A lone one does, lest its crash end the program."""
        backend, _ = get_active_backend(prefer="threads" if prefer_threads else None)
        is_local = self._n_cores == 1 or getattr(backend, "supports_sharedmem", False)
        return is_dask(backend) or not is_local

    def run(
        self,
        jobs: dict[int, Job],
        calls: dict[int, Call],
        n_models: dict[int, int],
        is_wanted: Callable[[int], bool],
    ) -> Iterator[tuple[int, Result]]:
        """Yield each job's number and result as it finishes. One that kills its worker has failed.

        `n_models` says how many models each job can train side by side. After a worker's death,
        only the jobs for which `is_wanted` still holds are run.
        """
        if not calls:
            return
        backend, _ = get_active_backend()
        data, share = self._data, self._n_cores // min(self._n_cores, len(calls))
        if is_dask(backend):
            data, share = self._send(backend.client), 1
        bound = {at: partial(_in_worker, call, share, n_models[at]) for at, call in calls.items()}
        run = partial(run_in_workers, backend, self._n_cores, data=data)
        with own_classes_kept():
            for at, result in _outlive_workers(run, bound, is_wanted):
                yield at, _death(jobs[at], result) if isinstance(result, Lost) else result

    def _send(self, client: Any) -> Any:
        """Put the data on a Dask cluster once.

        It goes as a Dask task's result: what joblib scatters is lost with the worker that holds it.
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
    """A death takes other jobs with it, so only one that is lost again on its own is to blame."""
    while calls:
        suspects = []
        for at, result in run(dict(calls)):
            if isinstance(result, Lost):
                suspects.append(at)
            else:
                del calls[at]
                yield at, result
        for at in filter(is_wanted, sorted(suspects)):
            yield from run({at: calls.pop(at)})
        calls = {at: call for at, call in calls.items() if is_wanted(at)}


def _hold(data: Dataset) -> Dataset:
    return data


def _in_worker(call: Call, n_cores: int, n_models: int, data: Dataset) -> Result:
    return call(data, Cores.divide(n_cores, n_models))


def _death(job: Job, lost: Lost) -> Result:
    name = type(final_estimator(job.estimator)).__name__
    together = f" on {len(job.folds)} folds together" if len(job.folds) > 1 else ""
    error = RuntimeError(
        f"The worker process died while training {name}{together}, and again when that ran alone. "
        "Likely causes: running out of memory, a crash in native code, or a call to exit. Make "
        "the model smaller, or fit it by itself to see the crash."
    )
    error.__cause__ = lost.cause
    fold = job.folds[0] if job.folds else None
    error.add_note(f"{'On all rows' if fold is None else f'In fold {fold}'}: {job.estimator!r}")
    return Result(error=error, error_fold=fold)
