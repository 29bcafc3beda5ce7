"""Getting jobs done: from the store if they are there, else on the pool."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from sklearn import get_config

from skclimb._boosters import find_adapter
from skclimb._compat.backends import Lost
from skclimb._folds.dataset import Dataset
from skclimb._folds.preprocessing import describe_preparation
from skclimb._nesting import final_estimator
from skclimb._progress import Progress
from skclimb._running.cache import Store, find_change
from skclimb._running.fingerprint.digests import Survey, passing_fingerprint
from skclimb._running.pool import Pool
from skclimb._running.script_code import own_classes_kept, with_own_functions
from skclimb._threads import Cores
from skclimb._training.job import Job, Result, join_folds
from skclimb._training.train import Work, new_preparations


class Runner:
    def __init__(
        self, data: Dataset, n_jobs: int | None, store: Store | None, progress: Progress
    ) -> None:
        self.data = data
        self.progress = progress
        self.store = store
        self._pool = Pool(data, n_jobs)
        self._preparations = new_preparations(data)

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Result]]:
        """Yield each job's position and result as it finishes."""
        parts = [(position, part) for position, job in enumerate(jobs) for part in _divide(job)]
        finished: dict[int, dict[int, Result]] = {position: {} for position in range(len(jobs))}
        sizes = Counter(position for position, _ in parts)
        for index, result in self._run_parts(
            [part for _, part in parts], lambda index: parts[index][0] in finished
        ):
            position = parts[index][0]
            if position not in finished:
                continue
            results = finished[position]
            results[index] = result
            if result.error is not None or len(results) == sizes[position]:
                del finished[position]
                yield position, join_folds([results[index] for index in sorted(results)])

    def _run_parts(
        self, jobs: list[Job], is_wanted: Callable[[int], bool]
    ) -> Iterator[tuple[int, Result]]:
        store = self.store
        keys = store.keys(jobs) if store else [None] * len(jobs)
        missing = []
        for at, key in enumerate(keys):
            if store and key and (result := store.load(key)):
                yield at, _with_own_code(result)
            else:
                missing.append(at)
        on_threads = _choose_threads([jobs[at] for at in missing])
        for threads in (False, True):
            chosen = {
                at: jobs[at] for at, way in zip(missing, on_threads, strict=True) if way == threads
            }
            for at, outcome in self._compute(chosen, keys, is_wanted, threads):
                if isinstance(outcome, Lost):
                    yield at, _death(jobs[at], outcome)
                    continue
                result, changed = _with_own_code(outcome[0]), outcome[1]
                if store and (key := keys[at]) and result.error is None and not result.timed_out:
                    store.save(key, jobs[at], result, changed)
                yield at, result

    def _compute(
        self,
        jobs: dict[int, Job],
        keys: Sequence[Survey | None],
        is_wanted: Callable[[int], bool],
        threads: bool,
    ) -> Iterator[tuple[int, tuple[Result, str | None] | Lost]]:
        preparations = {
            at: passing_fingerprint(describe_preparation(self.data, job))
            for at, job in jobs.items()
        }
        # Jobs that share their preprocessing run in a row, while it is still kept.
        first_use = {key: at for at, key in reversed(preparations.items())}
        order = sorted(jobs, key=lambda at: first_use[preparations[at]])
        works = {
            at: Work(jobs[at], get_config(), preparations[at], self._preparations) for at in order
        }
        tasks = [partial(_work_and_check, works[at], jobs[at], keys[at]) for at in order]
        # Folds that hold the GIL gain nothing from training side by side in one process.
        n_models = [max(len(jobs[at].folds), 1) if threads else 1 for at in order]
        with own_classes_kept() if self._pool.uses_processes(threads) else nullcontext():
            for position, outcome in self._pool.run(
                tasks, n_models, lambda position: is_wanted(order[position]), prefer_threads=threads
            ):
                yield order[position], outcome


def _work_and_check(
    work: Work, job: Job, key: Survey | None, data: Dataset, cores: Cores
) -> tuple[Result, str | None]:
    # Checked where the job ran: a worker imports the user's modules for itself, and keeps them.
    return work(data, cores), find_change(key, job, data) if key else None


def _with_own_code(result: Result) -> Result:
    for fold in result.folds:
        fold.model = with_own_functions(fold.model)
    return result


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


def _divide(job: Job) -> list[Job]:
    """Folds that do not stop together are jobs of their own."""
    if job.stopping is not None or len(job.folds) < 2:
        return [job]
    return [replace(job, folds=(fold,)) for fold in job.folds]


def _choose_threads(jobs: list[Job]) -> list[bool]:
    """Return for each job whether it is to run in threads, rather than in processes."""
    adapters = [find_adapter(final_estimator(job.estimator)) for job in jobs]
    able = [adapter is not None and not adapter.prefers_processes for adapter in adapters]
    if all(able):
        return able
    # Only folds that stop together gain from threads. Other jobs join the rest, to wait just once.
    return [can and job.stopping is not None for can, job in zip(able, jobs, strict=True)]
