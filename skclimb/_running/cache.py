"""Results on disk, under a digest of all that they depend on."""

import hashlib
import os
import pickle
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakSet

import joblib
import numpy as np
import scipy
import sklearn

from skclimb._folds.dataset import Dataset
from skclimb._running.fingerprint.digests import Key, Undigestible, fingerprint, key_of
from skclimb._running.script_code import own_classes_kept
from skclimb._training.job import Job, Result
from skclimb._wrappers import final_estimator

type Memory = str | os.PathLike | joblib.Memory | None

# A fit has one dataset, but a blend's searches may each have a cache.
_warned: WeakSet[Dataset] = WeakSet()


class Cache:
    """Entries are written whole and then renamed, so processes can share a folder or be killed."""

    def __init__(self, backend: Any, data: Dataset) -> None:
        self._backend = backend
        self._data = data
        config = sklearn.get_config() | {"display": None, "print_changed_only": None}
        arguments = {"X": data.X, "y": data.y, "sample_weight": data.weights, "groups": data.groups}
        arguments["queries"] = data.queries is not None  # samples then keep them whole
        self._common = key_of({"the setup": (np, scipy, sklearn, config), **arguments}).digest
        self._splits = [fingerprint(split) for split in data.splits]

    def keys(self, jobs: Sequence[Job]) -> list[Key | None]:
        """Return each job's key; None if it cannot have one."""
        keys, problems = list[Key | None](), []
        for job in jobs:
            try:
                found = _job_key(job, self._data)
            except Undigestible as error:
                keys.append(None)
                problems.append(str(error))
            else:
                splits = [self._splits[fold] for fold in job.folds]
                keys.append(
                    replace(found, digest=fingerprint((self._common, splits, found.digest)))
                )
        if problems:
            _warn_undigestible(self._data, problems)
        return keys

    def load(self, key: Key) -> Result | None:
        try:
            checksum, payload = self._backend.load_item(["skclimb", key.digest], verbose=0)
            if hashlib.sha256(payload).digest() != checksum:
                return None
            with own_classes_kept():
                return pickle.loads(payload)
        except Exception:  # missing, or damaged in any of countless ways: it is recomputed
            return None

    def save(self, key: Key, job: Job, result: Result) -> None:
        """Keep a result, unless `find_change` found that the key does not describe it."""
        if result.changed is not None:
            _warn(
                self._data,
                f"{result.changed} changed during the fit or differs in a worker process",
                "Keep logs and counters in a file or a logger, and pass settings as parameters. "
                "After editing a module, restart Python.",
            )
            return
        try:
            payload = pickled(result)
        except Exception as error:
            name = type(final_estimator(job.estimator)).__name__
            problem = f"the fitted {name} cannot be pickled ({error})"
            _warn(self._data, problem, "Leave that attribute out, in __getstate__.")
            return
        entry = hashlib.sha256(payload).digest(), payload
        self._backend.dump_item(["skclimb", key.digest], entry, verbose=0)


def find_change(key: Key, job: Job, data: Dataset) -> str | None:
    """Name what the user's code now reads, in this process, that is not as the key has it."""
    if not key.readings:
        return None
    try:
        now = set(_job_key(job, data).readings)
    except Undigestible as error:
        return error.where
    return next((reading[0] for reading in key.readings if reading not in now), None)


def _job_key(job: Job, data: Dataset) -> Key:
    params = data.params_for(job.prefix)
    return key_of(
        {
            "the estimator": job.estimator,
            "the scorer": job.scorers,
            "the job": (
                replace(job, folds=(), prefix="", deadline=0, allowance=None, max_threads=None),
                list(params),
            ),
            **{f"the fit parameter {name!r}": value for name, value in params.items()},
        }
    )


def pickled(result: object) -> bytes:
    try:
        return pickle.dumps(result)
    except pickle.PicklingError, AttributeError:
        # For lambdas. Not the first choice: it would bring back copies of the user's classes.
        return pickle.dumps(joblib.wrap_non_picklable_objects(result, keep_wrapper=False))


def _warn_undigestible(data: Dataset, problems: list[str]) -> None:
    remedy = (
        "Read plain values there, by name, and create locks or connections where they are used."
    )
    _warn(data, "; ".join(dict.fromkeys(problems)), remedy)


def _warn(data: Dataset, problem: str, remedy: str) -> None:
    if data not in _warned:
        _warned.add(data)
        warnings.warn(
            f"Some work is not kept in memory, and will be trained again: {problem}. {remedy}",
            stacklevel=2,
        )


def open_cache(memory: Memory, data: Dataset, *, seeded: bool) -> Cache | None:
    """Return the cache in a folder or a `joblib.Memory`; None if nothing is to be kept."""
    if memory is None or getattr(memory, "location", "") is None:
        return None
    if not seeded:
        warnings.warn(
            "With random_state=None every fit draws anew, so this one cannot resume and memory "
            "is not used. Set random_state to an integer.",
            stacklevel=2,
        )
        return None
    is_path = isinstance(memory, str | os.PathLike)
    folder: joblib.Memory = joblib.Memory(os.fspath(memory), verbose=0) if is_path else memory
    try:
        return Cache(folder.store_backend, data)
    except Undigestible as error:
        _warn_undigestible(data, [str(error)])
        return None
