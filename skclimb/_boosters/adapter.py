"""What the rest of the package may ask of a boosting library."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cache, lru_cache
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from skclimb._boosters.checks import check_aliases, check_fit_params, check_spelling, is_same
from skclimb._boosters.fold_types import UNSET, Boosted, Boosting, Rows
from skclimb._boosters.links import through_link
from skclimb._boosters.quantiles import Quantile
from skclimb._boosters.spaces import Role, Shape
from skclimb._tables.survey import Survey
from skclimb._typing import Column, Estimator, Params, Table

#: Few enough to halve the cost of a leaf, and enough to rank candidates as well as 256 do.
COARSE_BINS = 32
#: Each level takes a bin in the histogram of every node.
MOST_LEVELS = 1000


class Adapter(ABC):
    """One boosting library: a description of it, and four methods to write.

    It holds no state, and changes an estimator only where a method says "in place".
    """

    #: Whether training holds the GIL so much that processes beat threads.
    prefers_processes: ClassVar[bool] = False
    #: Whether classifiers accept only the labels 0..K-1, all present.
    needs_encoded_labels: ClassVar[bool] = False
    #: Whether an unseeded booster always gives the same model, sparing NumPy's global generator.
    has_fixed_default_seed: ClassVar[bool] = True
    #: Parameters of `fit` that hold a starting score per row.
    offset_params: ClassVar[frozenset[str]] = frozenset()
    #: The library's regressor, its classifier and any ranker.
    estimator_types: ClassVar[tuple[type, ...]]
    #: Parameters of a ranker's `fit` that tell it the queries or their weights.
    query_params: ClassVar[Collection[str]] = ()
    #: Groups of names for one parameter.
    alias_groups: ClassVar[Collection[Collection[str]]] = ()
    #: Parameters that the constructors accept without listing them.
    extra_params: ClassVar[Collection[str]] = ()
    #: Parameters of `fit` that describe a validation set or stop on it.
    validation_params: ClassVar[Collection[str]]
    #: Parameters of `fit` that continue an earlier model.
    resume_params: ClassVar[Collection[str]] = ()
    #: What makes `predict` return scores before the link; needed only with `offset_params`.
    raw_score_params: ClassVar[Mapping[str, Any]] = {}
    rounds_param: ClassVar[str] = "n_estimators"
    patience_param: ClassVar[str] = "early_stopping_rounds"
    threads_param: ClassVar[str | None] = "n_jobs"
    #: The parameter that can move training off the CPU.
    device_param: ClassVar[str] = "device"
    #: None where fewer bins are unsafe or save nothing.
    bins_param: ClassVar[str | None] = "max_bin"
    #: The parameter that says which columns are categories; needed only with `takes`.
    categories_param: ClassVar[str] = ""
    #: Whether the codes of categories must be integers, and so cannot be NaN.
    needs_integer_codes: ClassVar[bool] = False
    #: Whether a model fitted on a frame warns when it is given an array.
    minds_names: ClassVar[bool] = True
    default_rate: ClassVar[float]
    #: The rates that repay their time: on a noisy target, and on one with much to learn.
    steered_rates: ClassVar[tuple[float, float]] = 0.13, 0.06
    #: The share of a small table's rows on which steering screens.
    screening_share: ClassVar[float] = 1
    #: What parameters do, under the names that `space` uses. One without a role starts mid-range.
    roles: ClassVar[Mapping[str, Role]] = {}

    def __init__(self) -> None:
        self._groups = {name: tuple(group) for group in self.alias_groups for name in group}

    @abstractmethod
    def space(self, estimator: Estimator, shape: Shape) -> Params:
        """Return the built-in space, before the user's own settings are taken out of it.

        Lists are in rising order.
        """

    @abstractmethod
    def stoppable(self, estimator: Estimator, n_classes: int | None = None) -> Estimator:
        """Return a copy whose first n rounds are the n-round model, or raise ValueError.

        `n_classes` lets a classifier keep those defaults of its library that depend on the task.
        """

    @abstractmethod
    def boost(self, model: Estimator, boosting: Boosting) -> Boosted:
        """Fit `model` in place as the library's own `fit` would, reporting every round.

        The model's own number of rounds and its own stopping are to be ignored.
        """

    @abstractmethod
    def total_leaves(self, model: Estimator) -> int:
        """Return the number of leaves in a fitted model."""

    def class_weights(self, model: Estimator, train: Rows) -> dict[Any, float] | None:
        """Return the weight that a fitted classifier's loss gave each label, if not all alike."""
        return None

    def known_params(self, estimator: Estimator) -> set[str]:
        """Return every name that the library accepts."""
        cls: type = type(estimator)
        return {*_constructor_params(cls), *self._groups, *self.extra_params}

    def has_rounds(self, estimator: Estimator) -> bool:
        """Return whether this estimator of the library can be stopped early."""
        return isinstance(estimator, self.estimator_types)

    def takes_outputs(self, estimator: Estimator) -> bool:
        """Return whether it learns a target of several columns by itself."""
        return self.is_overridden(estimator, "fit")

    def is_ranker(self, estimator: Estimator) -> bool:
        return isinstance(estimator, self.estimator_types[2:])

    def with_queries(self, queries: np.ndarray, weights: np.ndarray | None) -> Params:
        """Return a ranker's fit parameters for rows in the order of their queries' codes."""
        raise NotImplementedError

    def library_class(self, estimator: Estimator) -> type[Estimator]:
        """Return the library's class that the estimator is, or derives from."""
        return next(cls for cls in self.estimator_types if isinstance(estimator, cls))

    def is_overridden(self, estimator: Estimator, method: str) -> bool:
        """Return whether a user's subclass replaces a method of the library's class."""
        own = getattr(self.library_class(estimator), method, None)
        return getattr(type(estimator), method, None) is not own

    def defaults(self, estimator: Estimator) -> Params:
        """Return the parameters that the library's constructor lists, with their defaults."""
        return _default_params(self.library_class(estimator))

    def settings(self, estimator: Estimator) -> Params:
        """Return the parameters that are not at their defaults."""
        values = vars(estimator)
        return {
            name: values[name]
            for name, default in self.defaults(estimator).items()
            if name in values and not is_same(values[name], default)
        }

    def set_one(self, estimator: Estimator, name: str, value: Any) -> None:
        """Set or `UNSET` one parameter in place, fitted or not, ignoring its aliases."""
        setattr(estimator, name, self.defaults(estimator)[name] if value is UNSET else value)

    def clone(self, estimator: Estimator) -> Estimator:
        """Return an unfitted copy that shares nothing with the estimator."""
        return clone(estimator)

    def copy(self, estimator: Estimator) -> Estimator:
        """Return an unfitted copy whose parameters may be set; far quicker than `clone`."""
        if hasattr(estimator, "n_features_in_"):
            return self.clone(estimator)
        twin = object.__new__(type(estimator))
        for name, value in vars(estimator).items():
            vars(twin)[name] = value.copy() if type(value) is dict else value
        return twin

    def aliases(self, name: str) -> tuple[str, ...]:
        """Return all names of a parameter."""
        return self._groups.get(name, (name,))

    def setting(self, estimator: Estimator, name: str, default: Any = None) -> Any:
        """Return the value that the user gave a parameter under any alias."""
        settings = self.settings(estimator)
        return next((settings[key] for key in self.aliases(name) if key in settings), default)

    def assign(self, estimator: Estimator, params: Mapping[str, Any]) -> None:
        """Make `params` take effect in place, by clearing their aliases."""
        settings = self.settings(estimator)
        for name, value in params.items():
            for alias in self.aliases(name):
                if alias in settings:
                    self.set_one(estimator, alias, UNSET)
            if value is not UNSET:
                self.set_one(estimator, name, value)

    def replace(self, estimator: Estimator, params: Mapping[str, Any]) -> Estimator:
        """Return a copy with `params` assigned."""
        twin = self.copy(estimator)
        self.assign(twin, params)
        return twin

    def fill(self, estimator: Estimator, params: Mapping[str, Any]) -> Estimator:
        """Return a copy with those of `params` that the user has not set."""
        return self.replace(estimator, self._not_set(estimator, params))

    @contextmanager
    def borrowed(self, estimator: Estimator, params: Mapping[str, Any]) -> Iterator[None]:
        """Assign `params` in place for the length of a `with` block."""
        names = {alias for name in params for alias in self.aliases(name)}
        before = {name: value for name, value in self.settings(estimator).items() if name in names}
        self.assign(estimator, params)
        try:
            yield
        finally:
            self.assign(estimator, dict.fromkeys(params, UNSET))
            for name, value in before.items():
                self.set_one(estimator, name, value)

    def default_space(self, estimator: Estimator, shape: Shape) -> Params:
        """Return the distributions to search when the user gives none."""
        return self._not_set(estimator, self.space(estimator, shape))

    def check(
        self, estimator: Estimator, searched: Collection[str], fit_params: Collection[str]
    ) -> None:
        """Raise ValueError for misspelt or clashing parameters and for a passed validation set."""
        owner, settings = type(estimator).__name__, self.settings(estimator)
        check_fit_params(fit_params, self.validation_params, self.resume_params)
        if given := [name for name in fit_params if name in self.query_params]:
            raise ValueError(
                f"{given[0]!r} is not needed: pass each row's query as groups, in any order, and "
                "the weight of its query as sample_weight."
            )
        check_spelling(owner, settings, searched, self.known_params(estimator))
        check_aliases(owner, settings, searched, self.aliases)

    def configure(self, estimator: Estimator, params: Mapping[str, Any]) -> Estimator:
        """Return a copy on which `params` take effect, whichever aliases either side uses."""
        # Samples from arrays are NumPy scalars, which some parameters reject.
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in params.items()}
        return self.replace(estimator, plain)

    def coarsen(self, estimator: Estimator) -> Estimator:
        """Return a copy with fewer bins, for a screening run, unless the user chose how many."""
        return self.fill(estimator, {self.bins_param: COARSE_BINS} if self.bins_param else {})

    def with_aliases_applied(self, estimator: Estimator) -> Estimator:
        """Return a copy on which the user's settings take effect, under whichever alias."""
        return self.copy(estimator)

    def quiet(self, estimator: Estimator) -> Estimator:
        """Return a copy that prints and writes nothing, unless the user asked it to."""
        return self.copy(estimator)

    def seeded(self, estimator: Estimator, seed: int) -> Estimator:
        """Return a copy with `seed`, unless it has a seed under any alias."""
        own = self.setting(estimator, "random_state")
        if isinstance(own, np.random.RandomState | np.random.Generator):
            # A generator would give every fit another model, and be advanced by each.
            drawn = int.from_bytes(copy.deepcopy(own).bytes(4), "little") >> 1
            return self.replace(estimator, {"random_state": drawn})
        return self.fill(estimator, {"random_state": int(seed) % 2**31})

    def own_limits(self, estimator: Estimator) -> tuple[int | None, int | None]:
        """Return the patience and the most rounds that the user set on the booster, if any."""
        patience = self.setting(estimator, self.patience_param, 0)  # a `Patience` stays one
        rounds = self.setting(estimator, self.rounds_param)
        return patience if patience > 0 else None, None if rounds is None else int(rounds)

    def learning_rate(self, estimator: Estimator) -> float:
        """Return the rate in effect. `configure` sets it under the name `learning_rate`."""
        return float(self.setting(estimator, "learning_rate", self.default_rate))

    def with_rounds(self, estimator: Estimator, n_rounds: int) -> Estimator:
        """Return a copy that trains exactly `n_rounds`, with stopping off."""
        params = {self.rounds_param: int(n_rounds), self.patience_param: UNSET}
        return self.replace(estimator, params)

    def default_scoring(self, estimator: Estimator) -> str | None:
        """Return the scorer that equals the estimator's `score`, if that takes no weights."""
        return None

    def quantiles(self, estimator: Estimator) -> list[Quantile]:
        """Return the quantiles or expectiles that the estimator's loss aims at, if any."""
        return []

    def ignores_weights(self, estimator: Estimator, fit_params: Mapping[str, Any]) -> bool:
        """Return whether it encodes targets or counts classes without regard to rows' weights."""
        return False

    def check_predicts(self, estimator: Estimator) -> None:  # noqa: B027
        """Raise ValueError for a classifier that would give neither labels nor probabilities."""

    def takes(self, estimator: Estimator, table: Survey, categories: Collection[int]) -> bool:
        """Return whether the library trains on a table as it is, given the declared categories."""
        return True

    def reads_table_itself(self, estimator: Estimator, fit_params: Mapping[str, Any]) -> bool:
        """Return whether the user has set it to read a table in a way that encoding would undo."""
        return False

    def declared_categories(
        self, estimator: Estimator, names: list[Hashable], fit_params: Mapping[str, Any]
    ) -> list[int]:
        """Return the positions of the columns that the user has named as categories."""
        given = fit_params.get(
            self.categories_param, self.setting(estimator, self.categories_param)
        )
        if given is None or isinstance(given, str):  # "auto" and the like
            return []
        if np.asarray(given).dtype == bool:
            return np.flatnonzero(given).tolist()
        if unknown := [each for each in given if isinstance(each, str) and each not in names]:
            raise ValueError(
                f"{self.categories_param} names {unknown}, which X lacks. Remove them."
            )
        return [names.index(each) if isinstance(each, str) else int(each) for each in given]

    def most_levels(self, estimator: Estimator) -> int | None:
        """Return how many of a column's commonest levels an encoding keeps; None for all."""
        return MOST_LEVELS

    def with_categories(self, estimator: Estimator, is_category: list[bool]) -> Estimator:
        """Return a copy for a matrix in which the marked columns are the codes of categories."""
        positions = tuple(np.flatnonzero(is_category).tolist())
        return self.replace(estimator, {self.categories_param: positions or UNSET})

    def suit_features(self, model: Estimator, X: Table) -> None:  # noqa: B027
        """Ready our own copy for X, in place; raise ValueError if the library would crash on X."""

    def predict_with_offsets(self, model: Estimator, method: str, X: Table, offsets: Column) -> Any:
        """Return a fitted model's `predict` or `predict_proba`, starting from `offsets`."""
        raw = model.predict(X, **self.raw_score_params)
        return through_link(raw, getattr(model, method)(X), offsets)

    def uses_gpu(self, estimator: Estimator) -> bool:
        """Return whether it trains on a device that models side by side would have to share."""
        device = str(self.setting(estimator, self.device_param, "cpu")).lower()
        return device != "cpu" or self.setting(estimator, "tree_method") == "gpu_hist"

    def thread_limit(
        self, estimator: Estimator, n_threads: int | None
    ) -> AbstractContextManager[None]:
        """Limit the threads of our own copy, fitted or not, in place and for a `with` block."""
        name = self.threads_param
        return self.borrowed(estimator, {name: n_threads} if name and n_threads else {})

    def _not_set(self, estimator: Estimator, params: Mapping[str, Any]) -> Params:
        settings = self.settings(estimator).keys()
        return {k: v for k, v in params.items() if settings.isdisjoint(self.aliases(k))}


@cache
def _default_params(cls: type) -> Params:
    return cls().get_params(deep=False)


@lru_cache(maxsize=64)
def _constructor_params(cls: type) -> frozenset[str]:
    constructors = [vars(base).get("__init__") for base in cls.__mro__]
    return frozenset(
        name
        for constructor in constructors
        if inspect.isfunction(constructor)
        for name, param in inspect.signature(constructor).parameters.items()
        if param.kind in (param.POSITIONAL_OR_KEYWORD, param.KEYWORD_ONLY) and name != "self"
    )
