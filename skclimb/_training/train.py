"""Doing one job: preprocess its folds, fit or boost on them, and score."""

import copy
import threading
import time
import traceback
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.svm import SVC, LinearSVC, LinearSVR, NuSVC
from sklearn.utils.validation import has_fit_parameter

from skclimb._boosters import Adapter, Boosted, Boosting, Rows, Uncut, find_adapter, safe_clone
from skclimb._boosters.offsets import with_offsets
from skclimb._boosters.raw_tables import encoded_booster
from skclimb._compat.heap import release_freed_memory
from skclimb._folds.built_once import BuiltOnce
from skclimb._folds.dataset import Dataset
from skclimb._folds.encoded import for_booster
from skclimb._folds.kept import Sharing
from skclimb._folds.outputs import count_outputs
from skclimb._folds.preprocessing import PreprocessedFold, preprocess
from skclimb._folds.samples import sampled_split
from skclimb._folds.splits import draw_folds, within_groups
from skclimb._folds.weights import scorer_takes_weights
from skclimb._threads import Cores, limited, own_share
from skclimb._training.configure import find_offsets
from skclimb._training.job import FoldResult, Job, Result, Stopping, with_rounds
from skclimb._training.lockstep import Lockstep
from skclimb._training.score_fold import predict_time, score_fold, timed_predictions
from skclimb._training.scoring_rules import scoring_for_boosters
from skclimb._training.subclasses import boost_by_refitting
from skclimb._training.whole_model import labels_to_encode, whole_model
from skclimb._typing import Estimator
from skclimb._wrappers import final_estimator, is_per_output

_PROCESS_WIDE_GENERATOR = threading.RLock()


def train(
    job: Job, data: Dataset, cores: Cores, config: dict[str, Any], sharing: Sharing
) -> Result:
    """Train and score a job's folds. An error in one of them is a result too.

    `config` is the caller's scikit-learn configuration.
    """
    if job.max_threads and cores.n_threads:
        cores = replace(cores, n_threads=min(cores.n_threads, job.max_threads))
    with config_context(**config):
        training = _Training(job, data, cores, config, sharing)
    if training.is_interrupted():
        return Result(timed_out=True)
    try:
        if job.stopping is not None:
            return training.boost(job.stopping)
        return Result(folds=[training.fit(job.folds[0] if job.folds else None)])
    except Exception:
        if not training.failures:
            raise
        return min(training.failures, key=lambda failure: failure.error_fold or 0)
    finally:
        training.tidy()


class _Training:
    def __init__(
        self, job: Job, data: Dataset, cores: Cores, config: dict[str, Any], sharing: Sharing
    ) -> None:
        self._job, self._data, self._cores = job, data, cores
        self._config, self._sharing = config, sharing
        self._final = final_estimator(job.estimator)
        self._scorers = {
            name: (scorer, scorer_takes_weights(scorer)) for name, scorer in job.scorers.items()
        }
        self.failures: list[Result] = []

    def is_interrupted(self) -> bool:
        return self._cores.cancelled.is_set() or time.time() >= self._job.deadline

    def tidy(self) -> None:
        if self._data.is_large:
            release_freed_memory()

    def _shared(self, store: BuiltOnce, key: Hashable, build: Callable[[], Any]) -> Any:
        def build_and_tidy() -> Any:
            built = build()
            self.tidy()
            return built

        return store(key, build_and_tidy)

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
            self.failures.append(Result(error=error, error_fold=fold))
            raise

    def _preprocess(self, fold: int | None) -> tuple[PreprocessedFold, Estimator]:
        """Return a fold and the final estimator, each as the other needs it."""
        preprocessed = for_booster(self._through_wrappers(fold), self._final, self._data)
        adapter, encoding = find_adapter(self._final), preprocessed.encoding
        if adapter is None or encoding is None:
            return preprocessed, self._final
        return preprocessed, encoded_booster(adapter, encoding, self._final)

    def _through_wrappers(self, fold: int | None) -> PreprocessedFold:
        job, data, n_threads = self._job, self._data, self._cores.n_threads

        def build() -> PreprocessedFold:
            split = None if fold is None else sampled_split(data, fold, job.max_rows)
            with config_context(**self._config):
                return preprocess(
                    data, job.estimator, job.prefix, bool(job.stopping), split, n_threads
                )

        if fold is None:
            data.preprocessed.clear()  # the refit comes last, and needs their room
            self.tidy()
            return build()
        # A limit that leaves the fold whole is no reason to preprocess it again.
        is_whole = job.max_rows is None or max(map(len, data.splits[fold])) <= job.max_rows
        return data.preprocessed.get(self._sharing, fold, None if is_whole else job.max_rows, build)

    def fit(self, fold: int | None) -> FoldResult:
        with self._in_fold(fold), self._cores.slots:
            start = time.perf_counter()
            preprocessed, final = self._preprocess(fold)
            models = [self._fit_one(final, each, fold) for each in preprocessed.outputs]
            return self._finish(preprocessed, models, 0, time.perf_counter() - start, fold)

    def _fit_one(self, final: Estimator, output: PreprocessedFold, fold: int | None) -> Estimator:
        model, train = safe_clone(final), self._encoded(output.train, output)
        if (adapter := find_adapter(model)) is not None:
            adapter.suit_features(model, train.head)
        elif fold is not None:
            # It may overwrite them, as copy_X=False does.
            params = {
                k: v.copy() if isinstance(v, np.ndarray) else v for k, v in train.params.items()
            }
            X = train.source if isinstance(train.source, Uncut) else copy.deepcopy(train.X)
            train = Rows(X, copy.deepcopy(train.y), params)
        with (
            self._groups_kept_whole(model, output) as groups,
            limited(model, self._cores.n_threads),
            _reproducibly(model),
        ):
            model.fit(train.X, train.y, **train.params, **groups)
        return model

    @contextmanager
    def _groups_kept_whole(
        self, model: Estimator, preprocessed: PreprocessedFold
    ) -> Iterator[dict[str, Any]]:
        """Yield the groups for a model that takes them; hand one with a `cv` its splits."""
        groups = self._data.cut(self._data.groups, preprocessed.train_rows)
        given = (
            {} if groups is None or not has_fit_parameter(model, "groups") else {"groups": groups}
        )
        if groups is None or "cv" not in vars(model):
            yield given
            return
        own, model.cv = model.cv, within_groups(model.cv, groups)
        if not given:
            X, y = preprocessed.train.X, preprocessed.train.y
            stratify = is_classifier(model) and np.ndim(y) == 1
            _, model.cv = draw_folds(model.cv, y, groups, classifier=stratify, random_state=0, X=X)
        yield given
        model.cv = own

    def boost(self, stopping: Stopping) -> Result:
        """Boost the folds side by side, each output of each in a thread, and stop them together."""
        folds, allowance, data = self._job.folds, self._job.allowance, self._data
        width = count_outputs(data.y, data.classes) if is_per_output(self._job.estimator) else 1
        allowance = allowance and replace(allowance, reserve=allowance.reserve * width)
        lockstep = Lockstep(
            len(folds) * width, stopping, self._cores.slots, self.is_interrupted, allowance
        )
        adapter = find_adapter(self._final)
        assert adapter is not None
        prepared: dict[int, PreprocessedFold] = {}
        scoring = scoring_for_boosters(self._job.estimator, stopping.scoring)
        once = BuiltOnce(capacity=len(folds))

        def prepare(fold: int) -> tuple[list[PreprocessedFold], Estimator]:
            prepared[fold], booster = self._preprocess(fold)
            return prepared[fold].outputs, booster

        def boost_one(position: int) -> Boosted | None:
            fold, at = folds[position // width], position % width
            with self._in_fold(fold), lockstep.training(position):
                outputs, booster = once(fold, partial(prepare, fold))
                if at >= len(outputs):  # an output of one class needs no booster
                    lockstep.report(position, 0, 0)
                    return None
                output = outputs[at]
                assert output.valid is not None
                boosting = Boosting(
                    train=self._encoded(output.train, output),
                    valid=self._encoded(output.valid, output),
                    max_rounds=stopping.max_rounds,
                    scoring=scoring if output.keeps_target else None,
                    n_threads=self._cores.n_threads,
                    shared=partial(self._shared, output.shared(adapter)),
                    report=partial(lockstep.report, position),
                    is_large=output.is_large,
                    is_kept=self._job.keep_models,
                )
                return boost_fold(adapter, booster, boosting)

        def finish(at: int) -> FoldResult:
            own, n_rounds = slice(at * width, (at + 1) * width), lockstep.n_rounds
            seconds = sum(lockstep.seconds[own])
            if self._job.is_screening and (metric == stopping.scoring or not self._scorers):
                score = curves[at, n_rounds - 1]
                return FoldResult(seconds, scores=dict.fromkeys(self._scorers or ["score"], score))
            with self._in_fold(folds[at]), self._cores.slots:
                models = [each.truncate(n_rounds) for each in boosted[own] if each]
                return self._finish(prepared[folds[at]], models, n_rounds, seconds, folds[at])

        n_threads = len(folds) * width
        boosted = _in_threads(boost_one, n_threads, n_threads, lockstep.abort)
        if lockstep.aborted:
            return Result(timed_out=True)
        curves = lockstep.curves.reshape(len(folds), width, -1).mean(axis=1)
        metric, defined = boosted[0].metric, np.isfinite(curves[:, lockstep.n_rounds - 1])
        if not defined.all():
            cause = f"{metric} is undefined in every round. Choose another metric."
            return Result(error=ValueError(cause), error_fold=folds[defined.argmin()])
        return Result(
            curves=curves,
            metric=metric,
            n_rounds=lockstep.n_rounds,
            setup_time=lockstep.setup_time * width,
            timed_out=lockstep.is_cut_short,
            n_leaves=sum(each.count_leaves(lockstep.n_judged) for each in boosted if each),
            # Last: it cuts the models. Each further thread would keep a heap of its own.
            folds=_in_threads(finish, len(folds), self._cores.n_slots, lockstep.abort),
        )

    def _encoded(self, rows: Rows, output: PreprocessedFold) -> Rows:
        classes = labels_to_encode(self._final, output)
        return rows if classes is None else rows._replace(y=np.searchsorted(classes, rows.y))

    def _finish(
        self,
        preprocessed: PreprocessedFold,
        finals: list[Estimator],
        n_rounds: int,
        fit_time: float,
        fold: int | None,
    ) -> FoldResult:
        start, job, data = time.perf_counter(), self._job, self._data
        whole = partial(whole_model, preprocessed, with_rounds(self._final, n_rounds))

        def model_for(rows: np.ndarray) -> Estimator:
            offsets = find_offsets(job.estimator, data.params_for(job.prefix))
            adapter = find_adapter(finals[0])
            if offsets is None or adapter is None:
                return model
            return whole([with_offsets(adapter, finals[0], data.cut(offsets, rows))])

        model, rows = whole(finals), preprocessed.held_out_rows
        if rows is None:
            return FoldResult(fit_time, model=model)
        result = FoldResult(fit_time, model=model if job.keep_models else None)
        with ExitStack() as limits:
            for final in finals:
                limits.enter_context(limited(final, self._cores.n_threads))
            sides = rows, preprocessed.train_rows
            result.scores = score_fold(data, model_for, self._scorers, *sides)
            if job.keep_predictions:
                result.predictions, estimate = timed_predictions(data, model, *sides)
            result.score_time = time.perf_counter() - start
            if job.keep_predictions and fold == data.folds[-1] and job.max_rows is None:
                result.predict_time = predict_time(data, model, *sides, estimate)
        return result


def boost_fold(adapter: Adapter, booster: Estimator, boosting: Boosting) -> Boosted:
    """Boost a `stoppable` estimator in the calling thread, until told to stop."""
    model = adapter.copy(booster)
    adapter.suit_features(model, boosting.train.head)
    if adapter.is_overridden(model, "fit"):
        return boost_by_refitting(adapter, model, boosting)
    return adapter.boost(model, boosting)


def _in_threads(
    function: Callable[[int], Any], count: int, n_threads: int, abort: Callable[[], None]
) -> list:
    if count == 1:
        return [function(0)]
    with ThreadPoolExecutor(n_threads) as threads:
        try:
            return list(threads.map(function, range(count)))
        except BaseException:
            abort()
            raise


def _reproducibly(estimator: Estimator) -> AbstractContextManager[Any]:
    """Serialise the fits that seed liblinear's or libsvm's one generator a process."""
    draws = (
        isinstance(estimator, LinearSVC | LinearSVR)
        or getattr(estimator, "solver", None) == "liblinear"
        or (isinstance(estimator, SVC | NuSVC) and estimator.probability is True)
    )
    return _PROCESS_WIDE_GENERATOR if draws else nullcontext()
