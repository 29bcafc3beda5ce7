"""What a worker does with a job."""

from __future__ import annotations

import copy
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.svm import SVC, LinearSVC, LinearSVR, NuSVC
from sklearn.utils.validation import has_fit_parameter

from skclimb._boosters import Adapter, Boosted, Boosting, Rows, find_adapter, safe_clone
from skclimb._boosters.offsets import with_offsets
from skclimb._folds.built_once import BuiltOnce
from skclimb._folds.dataset import Dataset
from skclimb._folds.preprocessing import Prepared, features, prepare
from skclimb._folds.splits import draw_splits, within_groups
from skclimb._folds.weights import scorer_takes_weights
from skclimb._nesting import final_estimator
from skclimb._threads import Cores, limited, own_share
from skclimb._training.configure import find_offsets, with_rounds
from skclimb._training.evaluate import predictions_of, score_fold
from skclimb._training.job import FoldResult, Job, Result, Stopping
from skclimb._training.lockstep import Lockstep
from skclimb._training.subclasses import boost_by_refitting
from skclimb.labels import are_codes, decoding

#: How many settings of the preprocessing keep their folds at a time.
KEPT_PREPARATIONS = 4
_PROCESS_WIDE_GENERATOR = threading.RLock()

# A worker process is not told when a fit ends, so it keeps the latest fit's folds only.
_in_worker = BuiltOnce(capacity=1)


def new_preparations(data: Dataset) -> BuiltOnce:
    return BuiltOnce(KEPT_PREPARATIONS * len(data.splits))


class Work:
    """One job, bound to what a worker needs in order to run it as the caller would."""

    def __init__(
        self, job: Job, config: dict[str, Any], preparation_key: str, preparations: BuiltOnce | None
    ) -> None:
        self._job = job
        self._config = config
        self._preparation_key = preparation_key
        self._preparations = preparations
        self._final = final_estimator(job.estimator)
        self._scorers = {
            name: (scorer, scorer_takes_weights(scorer)) for name, scorer in job.scorers.items()
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self._job, self._config, self._preparation_key)

    def __call__(self, data: Dataset, cores: Cores) -> Result:
        self._data, self._cores = data, cores
        self._failures: list[Result] = []
        if self._interrupted():
            return Result(timed_out=True)
        try:
            if self._job.stopping is not None:
                return self._boost(self._job.stopping)
            return Result(folds=[self._fit(self._job.folds[0] if self._job.folds else None)])
        except Exception:
            if not self._failures:
                raise
            return min(self._failures, key=lambda failure: failure.error_fold or 0)

    def _interrupted(self) -> bool:
        deadline = self._job.deadline
        return self._cores.cancelled.is_set() or (deadline is not None and time.time() > deadline)

    @contextmanager
    def _in_fold(self, fold: int | None) -> Iterator[None]:
        """Give this thread the caller's settings and its share of the cores; note any error."""
        config = {**self._config, "enable_metadata_routing": False}
        try:
            with config_context(**config), own_share(self._cores.n_threads):
                yield
        except Exception as error:
            # A traceback does not survive the trip between processes; a note does.
            error.add_note("".join(traceback.format_tb(error.__traceback__)))
            self._failures.append(Result(error=error, error_fold=fold))
            raise

    def _prepare(self, fold: int | None) -> Prepared:
        def build() -> Prepared:
            with config_context(**self._config):
                return prepare(self._data, self._job, fold, self._cores.n_threads)

        if fold is None:
            return build()
        preparations = self._preparations or _in_worker(
            self._data.token, partial(new_preparations, self._data)
        )
        return preparations((self._preparation_key, fold), build)

    def _fit(self, fold: int | None) -> FoldResult:
        with self._in_fold(fold), self._cores.slots:
            start = time.perf_counter()
            prepared = self._prepare(fold)
            model = safe_clone(self._final)
            train = self._encoded(prepared.train, prepared)
            if (adapter := find_adapter(model)) is not None:
                adapter.suit_features(model, train.X)
            elif fold is not None:
                # It may overwrite them, as copy_X=False does.
                params = {
                    k: v.copy() if isinstance(v, np.ndarray) else v for k, v in train.params.items()
                }
                train = Rows(*copy.deepcopy((train.X, train.y)), params)
            with (
                self._groups_kept_whole(model, prepared) as groups,
                limited(model, self._cores.n_threads),
                _reproducibly(model),
            ):
                model.fit(train.X, train.y, **train.params, **groups)
            return self._finish(fold, prepared, model, 0, time.perf_counter() - start)

    @contextmanager
    def _groups_kept_whole(self, model: Any, prepared: Prepared) -> Iterator[dict[str, Any]]:
        """Yield the groups for a model that takes them; hand one with a `cv` its splits."""
        groups = self._data.cut(self._data.groups, prepared.train_rows)
        given = (
            {} if groups is None or not has_fit_parameter(model, "groups") else {"groups": groups}
        )
        if groups is None or "cv" not in vars(model):
            yield given
            return
        own, model.cv = model.cv, within_groups(model.cv, groups)
        if not given:
            X, y, _ = prepared.train
            stratify = is_classifier(model) and np.ndim(y) == 1
            model.cv = draw_splits(model.cv, y, groups, classifier=stratify, random_state=0, X=X)
        yield given
        model.cv = own

    def _boost(self, stopping: Stopping) -> Result:
        folds = self._job.folds
        lockstep = Lockstep(len(folds), stopping, self._cores.slots, self._interrupted)
        adapter = find_adapter(self._final)
        assert adapter is not None

        def train(position: int) -> tuple[Prepared, Boosted]:
            with self._in_fold(folds[position]), lockstep.training(position):
                prepared = self._prepare(folds[position])
                assert prepared.valid is not None
                boosting = Boosting(
                    train=self._encoded(prepared.train, prepared),
                    valid=self._encoded(prepared.valid, prepared),
                    max_rounds=stopping.max_rounds,
                    scoring=stopping.scoring if prepared.keeps_target else None,
                    n_threads=self._cores.n_threads,
                    shared=prepared.shared,
                    report=partial(lockstep.report, position),
                )
                return prepared, boost_fold(adapter, self._final, boosting)

        def finish(position: int) -> FoldResult:
            prepared, trained = boosted[position]
            seconds, n_rounds = lockstep.seconds[position], lockstep.n_rounds
            if self._job.score_from_curve and trained.metric == stopping.scoring:
                score = curves[position, n_rounds - 1]
                return FoldResult(seconds, scores=dict.fromkeys(self._scorers, score))
            with self._in_fold(folds[position]), self._cores.slots:
                model = trained.truncate(n_rounds)
                return self._finish(folds[position], prepared, model, n_rounds, seconds)

        boosted = _side_by_side(train, len(folds), lockstep.abort)
        if lockstep.aborted:
            return Result(timed_out=True)
        curves = lockstep.curves
        if not (defined := np.isfinite(curves[:, lockstep.n_rounds - 1])).all():
            cause = f"{boosted[0][1].metric} is undefined in every round. Choose another metric."
            return Result(error=ValueError(cause), error_fold=folds[defined.argmin()])
        return Result(
            curves=curves,
            metric=boosted[0][1].metric,
            n_rounds=lockstep.n_rounds,
            n_leaves=sum(trained.count_leaves(lockstep.n_judged) for _, trained in boosted),
            folds=_side_by_side(finish, len(folds), lockstep.abort),  # last: it cuts the models
        )

    def _labels_to_encode(self, prepared: Prepared) -> np.ndarray | None:
        adapter = find_adapter(self._final)
        if self._data.classes is None or adapter is None or not adapter.needs_encoded_labels:
            return None
        return None if are_codes(prepared.classes) else prepared.classes

    def _encoded(self, rows: Rows, prepared: Prepared) -> Rows:
        classes = self._labels_to_encode(prepared)
        return rows if classes is None else rows._replace(y=np.searchsorted(classes, rows.y))

    def _finish(
        self, fold: int | None, prepared: Prepared, final: Any, n_rounds: int, fit_time: float
    ) -> FoldResult:
        start, job, data = time.perf_counter(), self._job, self._data
        template, classes = with_rounds(self._final, n_rounds), self._labels_to_encode(prepared)

        def whole(final: Any) -> Any:
            if classes is None:
                return prepared.assemble(final, template)
            return prepared.assemble(decoding(template, final, classes), template)

        def model_for(rows: np.ndarray) -> Any:
            offsets = find_offsets(job.estimator, data.params_for(job.prefix))
            if offsets is None or (adapter := find_adapter(final)) is None:
                return model
            return whole(with_offsets(adapter, final, data.cut(offsets, rows)))

        model = whole(final)
        if fold is None:
            return FoldResult(fit_time, model=model)
        rows = data.splits[fold][1]
        result = FoldResult(fit_time, model=model if job.keep_models else None)
        with limited(final, self._cores.n_threads):
            result.scores = score_fold(data, model_for, self._scorers, rows, prepared.train_rows)
            if job.keep_predictions:
                X = features(data, model, rows, prepared.train_rows)
                result.predictions = predictions_of(model, X, data.classes)
        result.score_time = time.perf_counter() - start
        return result


def boost_fold(adapter: Adapter, booster: Any, boosting: Boosting) -> Boosted:
    """Boost a `stoppable` estimator in the calling thread, until told to stop."""
    model = adapter.copy(booster)
    adapter.suit_features(model, boosting.train.X)
    if type(model).fit is not adapter.library_class(model).fit:
        return boost_by_refitting(adapter, model, boosting)
    return adapter.boost(model, boosting)


def _rebuild(job: Job, config: dict[str, Any], preparation_key: str) -> Work:
    with config_context(**config):
        return Work(job, config, preparation_key, None)


def _side_by_side(function: Callable[[int], Any], count: int, abort: Callable[[], None]) -> list:
    if count == 1:
        return [function(0)]
    with ThreadPoolExecutor(count) as threads:
        try:
            return list(threads.map(function, range(count)))
        except BaseException:
            abort()
            raise


def _reproducibly(estimator: Any) -> AbstractContextManager[Any]:
    """Serialise the fits that seed liblinear's or libsvm's one generator a process."""
    draws = (
        isinstance(estimator, LinearSVC | LinearSVR)
        or getattr(estimator, "solver", None) == "liblinear"
        or (isinstance(estimator, SVC | NuSVC) and estimator.probability is True)
    )
    return _PROCESS_WIDE_GENERATOR if draws else nullcontext()
