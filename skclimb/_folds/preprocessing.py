"""Fitting what surrounds the final estimator, on a fold's training rows only."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

from skclimb._boosters import Adapter, Rows, Uncut, find_adapter, is_ranker, safe_clone
from skclimb._boosters.raw_tables import Encoding
from skclimb._compat.rows import take
from skclimb._folds.built_once import BuiltOnce
from skclimb._folds.dataset import Dataset, is_large
from skclimb._folds.outputs import OutputTargets, split_outputs, with_boosters
from skclimb._folds.splits import Split
from skclimb._folds.weights import needs_weightless_rows_dropped, weight_param
from skclimb._tables.kinds import TextKinds
from skclimb._tables.survey import Survey, survey_table
from skclimb._tables.transformer import leading_transformer
from skclimb._threads import limited
from skclimb._typing import Column, Estimator, Table
from skclimb._wrappers import PER_OUTPUT, final_estimator, rewrap, unwrap, with_final
from skclimb.features import EngineeredFeatures


class _Probe(RegressorMixin, BaseEstimator):
    """Takes the final estimator's place, to receive exactly what the wrappers would hand it."""

    def fit(self, X: Table | None, y: Column | None) -> Self:
        self.received_ = X, y
        return self

    def predict(self, X: Table) -> Any:
        return X


@dataclass
class PreprocessedFold:
    """A fold as the final estimator sees it. Candidates with equal wrappers share one."""

    train_rows: np.ndarray
    #: None in a fit on all rows.
    held_out_rows: np.ndarray | None
    train: Rows
    #: None unless a booster needs it for stopping.
    valid: Rows | None
    #: Fitted, outermost first.
    wrappers: list[Any]
    #: With a booster for each output, what each learns.
    output_targets: list[OutputTargets | None] | None = None
    #: How the rows were encoded after the wrappers, for a booster that could not take them.
    encoding: Encoding | None = None
    #: What that encoding was told of the columns of text.
    text_kinds: TextKinds | None = None
    #: The twin so encoded for the latest such booster.
    encoded: BuiltOnce = field(init=False, default_factory=lambda: BuiltOnce(capacity=1))
    _by_library: BuiltOnce = field(init=False, default_factory=lambda: BuiltOnce(capacity=1))

    def shared(self, adapter: Adapter) -> BuiltOnce:
        """Return the store for what a library builds from these rows, such as bins.

        A blend's searches take turns, so only the latest library's is kept.
        """
        return self._by_library(adapter, lambda: BuiltOnce(capacity=6))

    @cached_property
    def is_large(self) -> bool:
        source = self.train.source
        return is_large(source.table if isinstance(source, Uncut) else source, len(self.train_rows))

    @cached_property
    def surveys(self) -> list[Survey | None]:
        return [survey_table(rows.X) for rows in (self.train, self.valid) if rows is not None]

    @cached_property
    def classes(self) -> np.ndarray:
        return np.unique(self.train.y)

    @property
    def outputs(self) -> list[PreprocessedFold]:
        """The fold as each of its boosters sees it; itself, if it has one model."""
        return [self] if self.output_targets is None else self._by_output

    @cached_property
    def _by_output(self) -> list[PreprocessedFold]:
        return [
            replace(
                self,
                train=self.train._replace(y=each.train),
                valid=self.valid and self.valid._replace(y=each.valid),
                output_targets=None,
            )
            for each in filter(None, self.output_targets or ())
        ]

    @property
    def keeps_target(self) -> bool:
        """Whether the final estimator sees y in the units in which it is scored."""
        return not any(isinstance(each, TransformedTargetRegressor) for each in self.wrappers)

    def assemble(self, finals: list[Estimator], template: Estimator) -> Estimator:
        """Return the user's whole estimator, given its final one fitted for each of `outputs`."""
        fitted = finals[0]
        for wrapper in reversed(self.wrappers):
            template = rewrap(wrapper, template)
            if isinstance(wrapper, PER_OUTPUT):
                fitted = with_boosters(wrapper, template.estimator, finals)
            elif isinstance(wrapper, Pipeline):
                fitted = rewrap(wrapper, fitted)
            else:
                inner, fitted = fitted, rewrap(wrapper, safe_clone(template.regressor))
                fitted.regressor_ = inner
                if hasattr(inner, "feature_names_in_"):
                    fitted.feature_names_in_ = inner.feature_names_in_
        return fitted


def describe_preprocessing(
    data: Dataset, estimator: Estimator, prefix: str, stops: bool
) -> tuple[Any, ...]:
    """Return all that `preprocess` depends on, besides the data and the fold."""
    final = final_estimator(estimator)
    return (
        with_final(estimator, _Probe()),
        prefix if data.params_for(prefix) else "",
        data.weights is not None and weight_param(final),
        _drops_weightless_rows(data, estimator, prefix),
        stops,
        get_tags(estimator).input_tags.pairwise,
        is_ranker(final) and type(final),
    )


def _drops_weightless_rows(data: Dataset, estimator: Estimator, prefix: str) -> bool:
    if data.weights is None or data.weights.all():
        return False
    params = data.params_for(prefix)
    return needs_weightless_rows_dropped(estimator, params) or bool(
        data.encoding_needs(estimator, params)
    )


def features(
    data: Dataset, estimator: Estimator, rows: np.ndarray, train_rows: np.ndarray
) -> Table:
    """Return a copy of X at `rows`; of a precomputed kernel, the training columns only."""
    X = take(data.X, rows)
    return take(X, train_rows, axis=1) if get_tags(estimator).input_tags.pairwise else X


def preprocess(
    data: Dataset,
    estimator: Estimator,
    prefix: str,
    stops: bool,
    split: Split | None,
    n_threads: int | None,
) -> PreprocessedFold:
    """Fit an estimator's wrappers on a fold's training rows, or on all rows for None.

    `prefix` selects its fit parameters. A booster that `stops` gets validation rows too.
    """
    train_rows, held_out_rows = split or (np.arange(data.n_rows), None)
    params = data.params_for(prefix)
    weights_name = None if data.weights is None else weight_param(final_estimator(estimator))
    if data.weights is not None and _drops_weightless_rows(data, estimator, prefix):
        train_rows = train_rows[data.weights[train_rows] > 0]

    def cut(rows: np.ndarray) -> Rows:
        own = {name: data.cut(value, rows) for name, value in params.items()}
        pairwise = get_tags(estimator).input_tags.pairwise
        X = features(data, estimator, rows, train_rows) if pairwise else Uncut(data.X, rows, data.y)
        return Rows(X, data.cut(data.y, rows), own)

    valid_rows = held_out_rows if stops else None
    if valid_rows is not None and data.classes is not None:
        # A booster cannot score a class it has never seen.
        valid_rows = valid_rows[np.isin(data.y[valid_rows], np.unique(data.y[train_rows]))]
    queries = data.queries if is_ranker(final_estimator(estimator)) else None
    if queries is not None:  # every library wants a query's rows together
        train_rows = train_rows[np.argsort(queries[train_rows], kind="stable")]
        if valid_rows is not None:
            valid_rows = valid_rows[np.argsort(queries[valid_rows], kind="stable")]
    train, valid = cut(train_rows), None if valid_rows is None else cut(valid_rows)

    metadata = {"sample_weight": data.weights, "groups": data.groups}
    metadata = {name: value[train_rows] for name, value in metadata.items() if value is not None}
    wrappers, output_targets = [], None
    while link := unwrap(estimator):
        name, inner = link
        wrapper = safe_clone(rewrap(estimator, _Probe()))
        if isinstance(train.source, Uncut) and (reader := leading_transformer(wrapper)):
            reader._expect_fold(data.text_kinds)
        if isinstance(wrapper, Pipeline):
            with limited(wrapper, n_threads):
                train, valid = _through_pipeline(wrapper, train, valid, metadata)
        elif isinstance(wrapper, PER_OUTPUT):
            wrapper, output_targets = split_outputs(wrapper, train, valid)
        else:
            train, valid = _through_target_transformer(wrapper, train, valid)
        train = _passed_on(train, name)
        valid = valid and _passed_on(valid, name)
        wrappers.append(wrapper)
        estimator = inner

    for side, rows in ((train, train_rows), (valid, valid_rows)):
        if side is None or rows is None:
            continue
        weights = None if weights_name is None else data.cut(data.weights, rows)
        if queries is not None and (adapter := find_adapter(estimator)) is not None:
            side.params.update(adapter.with_queries(queries[rows], weights))
        elif weights_name is not None:
            side.params[weights_name] = weights
    return PreprocessedFold(train_rows, held_out_rows, train, valid, wrappers, output_targets)


def _passed_on(rows: Rows, name: str) -> Rows:
    params = {key.removeprefix(f"{name}__"): value for key, value in rows.params.items()}
    return rows._replace(params=params)


def _through_pipeline(
    pipeline: Pipeline, train: Rows, valid: Rows | None, metadata: dict[str, Any]
) -> tuple[Rows, Rows | None]:
    steps = dict(pipeline.steps[:-1])
    own = {key: value for key, value in train.params.items() if key.partition("__")[0] in steps}
    offered = {**metadata, **train.params}
    addressed, requested = _requests(pipeline, offered)
    # Routing stays off unless it is the only way to reach a step: some steps refuse it.
    to_transform = set(pipeline.transform_input or ()) - set(Pipeline([]).transform_input)
    if addressed is not None and not to_transform:
        routes, own = False, own | addressed
    else:
        routes, own = True, own | {name: offered[name] for name in requested}
    with config_context(enable_metadata_routing=routes):
        pipeline.fit(train.X, train.y, **own)
    X, y = vars(pipeline.steps[-1][1]).pop("received_")
    used = {*own, *requested}

    def rest(rows: Rows) -> dict[str, Any]:
        return {key: value for key, value in rows.params.items() if key not in used}

    if valid is not None:
        fitted_probe = _Probe().fit(None, None)
        valid = Rows(rewrap(pipeline, fitted_probe).predict(valid.X), valid.y, rest(valid))
    return Rows(X, y, rest(train)), valid


def _requests(
    pipeline: Pipeline, offered: dict[str, Any]
) -> tuple[dict[str, Any] | None, set[str]]:
    """Return what the steps ask for as ``step__name``, and the names they ask for it by.

    The first is None if an estimator nested in a step asks, which no such name reaches.
    """
    if not get_config()["enable_metadata_routing"]:
        # Ours gets the groups unasked: its folds are out of the user's sight.
        ours = [name for name, step in pipeline.steps if isinstance(step, EngineeredFeatures)]
        return {f"{name}__groups": offered["groups"] for name in ours if "groups" in offered}, set()
    requested = get_routing_for_object(pipeline).consumes("fit", list(offered))
    addressed = {}
    for name, step in pipeline.steps[:-1]:
        routing = get_routing_for_object(step)
        if isinstance(routing, MetadataRequest):
            for param, alias in routing.fit_transform.requests.items():
                source = param if alias is True else alias
                if source in requested:
                    addressed[f"{name}__{param}"] = offered[source]
        elif routing.consumes("fit_transform", requested):
            return None, requested
    return addressed, requested


def _through_target_transformer(
    wrapper: Estimator, train: Rows, valid: Rows | None
) -> tuple[Rows, Rows | None]:
    wrapper.fit(train.X, train.y)
    _, y = vars(wrapper.regressor_).pop("received_")
    if valid is not None:
        target = np.asarray(valid.y)
        transformed = wrapper.transformer_.transform(target.reshape(len(target), -1))
        valid = valid._replace(y=np.asarray(transformed).reshape(len(target), *y.shape[1:]))
    return train._replace(y=y), valid
