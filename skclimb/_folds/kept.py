"""Which preprocessed folds a process keeps for later jobs, and when it lets them go."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from skclimb._folds.built_once import BuiltOnce

#: How many settings of the preprocessing keep their folds at a time.
KEPT_PREPROCESSINGS = 4


class Sharing(NamedTuple):
    """Which other jobs can use a job's preprocessed folds."""

    #: Equal for jobs that preprocess alike.
    key: str
    #: Whether they are only the jobs next to it, so that a fold need not outlast them.
    is_brief: bool = False


class KeptFolds:
    def __init__(self, n_folds: int) -> None:
        self._whole = BuiltOnce(KEPT_PREPROCESSINGS * n_folds)
        self._samples = BuiltOnce(KEPT_PREPROCESSINGS * n_folds)
        self._brief = BuiltOnce(capacity=1)

    def get(
        self, sharing: Sharing, fold: int, sample: Hashable | None, build: Callable[[], Any]
    ) -> Any:
        """Return a fold, or the sample of it that `sample` names; built unless it is kept."""
        key = sharing.key, fold, sample
        if sharing.is_brief:
            return self._brief(key, build)
        self._brief.discard()
        if sample is not None:
            return self._samples(key, build)
        self._samples.discard(lambda kept: kept.is_large)
        return self._whole(key, build)

    def clear(self) -> None:
        for folds in (self._whole, self._samples, self._brief):
            folds.discard()
