"""Getting jobs done: from the cache if they are there, else in threads or in workers."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import joblib
from sklearn import get_config

from skclimb._boosters import find_adapter
from skclimb._folds.dataset import Dataset
from skclimb._folds.kept import Sharing
from skclimb._folds.preprocessing import describe_preprocessing
from skclimb._progress import Progress
from skclimb._running.cache import Cache, Memory, find_change, open_cache
from skclimb._running.fingerprint.digests import Key, passing_fingerprint
from skclimb._running.script_code import with_own_functions
from skclimb._running.workers import Call, Workers
from skclimb._threads import Cores, allowed_cores, booster_budget, core_budget
from skclimb._training.job import Job, Result, join_folds
from skclimb._training.train import train
from skclimb._wrappers import final_estimator

#: On fewer rows, trees that are grown from Python spend most of their time there.
SMALL_ROWS = 30_000


class Runner:
    """Runs the jobs of one fit, within one budget of cores."""

    def __init__(
        self, data: Dataset, n_jobs: int | None, cache: Cache | None, progress: Progress
    ) -> None:
        self.data, self.progress = data, progress
        self._n_jobs, self._cache = n_jobs, cache
        self._budget = core_budget(n_jobs)
        self._workers = Workers(data, self._budget or 1)

    def cores_for(self, job: Job) -> int:
        """Return the cores over which jobs like this one are spread."""
        return self._budgets({0: job})[0] or 1

    def uses_workers(self, job: Job) -> bool:
        """Return whether a job like this one leaves this process."""
        return self._workers.are_used(prefer_threads=bool(_choose_threads({0: job})))

    def with_fallbacks(self, n_jobs: int | None, memory: Memory, *, seeded: bool) -> Runner:
        """Return a runner that has `n_jobs` and `memory` where this one has none."""
        n_jobs = n_jobs if self._n_jobs is None else self._n_jobs
        cache = self._cache or open_cache(memory, self.data, seeded=seeded)
        if n_jobs == self._n_jobs and cache is self._cache:
            return self
        return Runner(self.data, n_jobs, cache, self.progress)

    def run[Name: Hashable](
        self, jobs: Mapping[Name, Job], *, once: bool = False
    ) -> Iterator[tuple[Name, Result]]:
        """Yield each job's name and result as it finishes.

        `once` says that no later jobs are like these, so that their folds need not all be kept.
        """
        parts = [(name, part) for name, job in jobs.items() for part in _divide(job)]
        awaited: dict[Name, dict[int, Result | None]] = {name: {} for name in jobs}
        for at, (name, _) in enumerate(parts):
            awaited[name][at] = None
        arrivals = self._load_or_train(
            [job for _, job in parts], lambda at: parts[at][0] in awaited, once
        )
        for at, result in arrivals:
            name = parts[at][0]
            if name not in awaited:  # another of its folds has failed
                continue
            awaited[name][at] = result
            if result.error is not None or all(awaited[name].values()):
                yield name, join_folds([each for each in awaited.pop(name).values() if each])

    def _load_or_train(
        self, jobs: list[Job], is_wanted: Callable[[int], bool], once: bool
    ) -> Iterator[tuple[int, Result]]:
        cache = self._cache
        keys = cache.keys(jobs) if cache else [None] * len(jobs)
        missing = {}
        for at, key in enumerate(keys):
            result = cache.load(key) if cache and key else None
            if result is None:
                missing[at] = jobs[at]
            else:
                yield at, _with_own_code(result)
        for at, result in self._train(missing, keys, is_wanted, once):
            result, key = _with_own_code(result), keys[at]
            if cache and key and result.error is None and not result.timed_out:
                cache.save(key, jobs[at], result)
            yield at, result

    def _train(
        self,
        jobs: dict[int, Job],
        keys: Sequence[Key | None],
        is_wanted: Callable[[int], bool],
        once: bool,
    ) -> Iterator[tuple[int, Result]]:
        threaded = _choose_threads(jobs)
        for prefer_threads in (False, True):
            chosen = {at: job for at, job in jobs.items() if (at in threaded) == prefer_threads}
            calls = self._calls(chosen, keys, once)
            n_models = {at: len(jobs[at].folds) or 1 for at in calls}
            if self._workers.are_used(prefer_threads):
                yield from self._workers.run(chosen, calls, n_models, is_wanted)
                continue
            budgets = self._budgets(chosen)
            for budget in dict.fromkeys(budgets.values()):
                own = {at: call for at, call in calls.items() if budgets[at] == budget}
                yield from self._run_here(own, sum(n_models[at] for at in own), budget)

    def _budgets(self, jobs: dict[int, Job]) -> dict[int, int | None]:
        """Without a budget, boosters share the cores that one of them would have taken."""
        if self._budget is not None or not jobs:
            return dict.fromkeys(jobs, self._budget)
        is_small = self.data.n_rows < SMALL_ROWS and not self.data.is_large
        budget = partial(booster_budget, allowed=allowed_cores(), is_small=is_small)
        return {at: budget(final_estimator(job.estimator)) for at, job in jobs.items()}

    def _calls(
        self, jobs: dict[int, Job], keys: Sequence[Key | None], once: bool
    ) -> dict[int, Call]:
        """Jobs that share their preprocessing come in a row, so that it is still kept."""
        alike: dict[Hashable, dict[int, Call]] = {}
        for at, job in jobs.items():
            needs = describe_preprocessing(self.data, job.estimator, job.prefix, bool(job.stopping))
            sharing = Sharing(passing_fingerprint(needs), is_brief=once and job.stopping is None)
            call = partial(_train_and_check, job, get_config(), sharing, keys[at])
            alike.setdefault((sharing, sharing.is_brief and job.folds), {})[at] = call
        return {at: call for calls in alike.values() for at, call in calls.items()}

    def _run_here(
        self, calls: dict[int, Call], n_models: int, budget: int | None
    ) -> Iterator[tuple[int, Result]]:
        cores = Cores.divide(budget, n_models)
        n_at_once = min(budget or 1, len(calls))
        if self.data.is_large:  # a fold that waits for a core holds its booster's buffers
            n_at_once = min(n_at_once, math.ceil((budget or 1) * len(calls) / n_models))

        def run(at: int) -> tuple[int, Result]:
            return at, calls[at](self.data, cores)

        try:
            if n_at_once == 1:
                yield from map(run, calls)
            else:
                yield from joblib.Parallel(
                    n_at_once, require="sharedmem", batch_size=1, return_as="generator_unordered"
                )(map(joblib.delayed(run), calls))
        finally:
            cores.cancelled.set()  # threads cannot be killed, so after Ctrl-C they are told


def _train_and_check(
    job: Job,
    config: dict[str, Any],
    sharing: Sharing,
    key: Key | None,
    data: Dataset,
    cores: Cores,
) -> Result:
    result = train(job, data, cores, config, sharing)
    # Checked where the job ran: a worker imports the user's modules for itself, and keeps them.
    result.changed = find_change(key, job, data) if key else None
    return result


def _with_own_code(result: Result) -> Result:
    for fold in result.folds:
        fold.model = with_own_functions(fold.model)
    return result


def _divide(job: Job) -> list[Job]:
    """Folds that do not stop together are jobs of their own."""
    if job.stopping is not None or len(job.folds) < 2:
        return [job]
    return [replace(job, folds=(fold,)) for fold in job.folds]


def _choose_threads(jobs: dict[int, Job]) -> set[int]:
    """Return the jobs that are to run in threads, rather than in processes."""
    adapters = {at: find_adapter(final_estimator(job.estimator)) for at, job in jobs.items()}
    able = {at for at, adapter in adapters.items() if adapter and not adapter.prefers_processes}
    if len(able) == len(jobs):
        return able
    # Only folds that stop together gain from threads. Other jobs join the rest, to wait just once.
    return {at for at in able if jobs[at].stopping is not None}
