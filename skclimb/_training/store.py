"""Finished work on disk, under a digest of all that it depends on."""

from __future__ import annotations

import hashlib
import os
import pickle
import warnings
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
import scipy
import sklearn

from skclimb._training.dataset import Dataset
from skclimb._training.fingerprint import fingerprint
from skclimb._training.job import Job, Result


class Store:
    """Entries are written whole and then renamed, so processes can share a folder or be killed."""

    def __init__(self, backend: Any, data: Dataset) -> None:
        self._backend = backend
        self._data = data
        config = sklearn.get_config()
        settings = config["transform_output"], config["enable_metadata_routing"]
        self._common = fingerprint(
            (np, scipy, sklearn, settings, data.X, data.y, data.weights, data.groups)
        )
        self._splits = [fingerprint(split) for split in data.splits]

    def key(self, job: Job) -> str:
        params = self._data.params_for(job.prefix)
        splits = [self._splits[fold] for fold in job.folds]
        essence = replace(job, folds=(), prefix="", deadline=None)
        return fingerprint((self._common, splits, params, essence))

    def load(self, key: str) -> Result | None:
        try:
            checksum, payload = self._backend.load_item(["skclimb", key], verbose=0)
            return pickle.loads(payload) if hashlib.sha256(payload).digest() == checksum else None
        except Exception:  # missing, or damaged in any of countless ways: it is recomputed
            return None

    def save(self, key: str, result: Result) -> None:
        try:
            payload = pickle.dumps(result)
        except (pickle.PicklingError, AttributeError):
            # For lambdas. Not the first choice: it would bring back copies of the user's classes.
            payload = pickle.dumps(joblib.wrap_non_picklable_objects(result, keep_wrapper=False))
        entry = hashlib.sha256(payload).digest(), payload
        self._backend.dump_item(["skclimb", key], entry, verbose=0)


def open_store(memory: Any, data: Dataset, *, seeded: bool) -> Store | None:
    """Return the store in a folder or a `joblib.Memory`; None if nothing is to be kept."""
    if memory is None or getattr(memory, "location", "") is None:
        return None
    if not seeded:
        warnings.warn(
            "With random_state=None every fit draws anew, so this one cannot resume and memory "
            "is not used. Set random_state to an integer.",
            stacklevel=2,
        )
        return None
    if isinstance(memory, str | os.PathLike):
        memory = joblib.Memory(os.fspath(memory), verbose=0)
    return Store(memory.store_backend, data)
