"""Holding an estimator to its share of the cores, and giving it its own settings back."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

from joblib import parallel_config
from sklearn.ensemble import BaseEnsemble
from sklearn.frozen import FrozenEstimator
from sklearn.svm import SVC, LinearSVC, LinearSVR, NuSVC

from skclimb._boosters import find_adapter
from skclimb._parallel import limit_native_threads
from skclimb._training.recipe import nested_estimators

_PROCESS_WIDE_GENERATOR = threading.RLock()


@contextmanager
def limited(estimator: Any, n_threads: int | None) -> Iterator[None]:
    """Limit our own copy of an estimator, fitted or not, within a `with` block."""
    with ExitStack() as stack:
        if n_threads is None:
            pass
        elif (adapter := find_adapter(estimator)) is not None:
            stack.enter_context(adapter.thread_limit(estimator, n_threads))
        elif not isinstance(estimator, FrozenEstimator):
            _limit_parts(stack, estimator, n_threads)
        yield


def _limit_parts(stack: ExitStack, estimator: Any, n_threads: int) -> None:
    # A forest, or a nested search or blend, spends the cores itself; what is inside gets one each.
    is_ours = type(estimator).__module__.startswith("skclimb.")
    spreads = hasattr(estimator, "n_jobs") and (is_ours or isinstance(estimator, BaseEnsemble))
    for path, part in nested_estimators(estimator):
        share = 1 if path and hasattr(estimator, "n_jobs") else n_threads
        if path and is_ours and spreads:
            return
        if (adapter := find_adapter(part)) is not None:
            stack.enter_context(adapter.thread_limit(part, share))
        elif "n_jobs" in vars(part):
            own = part.n_jobs
            if (spreads and not path) or (own is not None and not 0 < own <= share):
                stack.callback(setattr, part, "n_jobs", own)
                part.n_jobs = share


@contextmanager
def own_share(n_threads: int | None) -> Iterator[None]:
    """Limit this thread's native code, and keep nested joblib calls off the outer backend."""
    nested = nullcontext() if n_threads is None else parallel_config("threading", n_jobs=1)
    with nested, limit_native_threads(n_threads):
        yield


def reproducibly(estimator: Any) -> AbstractContextManager[Any]:
    """Serialise the fits that seed liblinear's or libsvm's one generator a process."""
    draws = (
        isinstance(estimator, LinearSVC | LinearSVR)
        or getattr(estimator, "solver", None) == "liblinear"
        or (isinstance(estimator, SVC | NuSVC) and estimator.probability is True)
    )
    return _PROCESS_WIDE_GENERATOR if draws else nullcontext()
