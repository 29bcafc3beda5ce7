"""What the rest of the package may ask of a boosting library."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from skclimb._boosters.quantiles import Quantile

#: As a parameter's value inside an adapter: go back to the library's default.
UNSET: Any = object()


class Rows(NamedTuple):
    """Data as it reaches the booster, after any preprocessing.

    `params` are keyword arguments of the booster's `fit`. Those with a value per row
    (`sample_weight`, `base_margin`, ...) are already cut to these rows, and have the same names
    for training and validation rows.
    """

    X: Any
    y: Any
    params: dict[str, Any]


@dataclass(frozen=True)
class Session:
    """One booster's training on one fold."""

    train: Rows
    valid: Rows
    max_rounds: int
    #: A scikit-learn scorer name, to follow if the library can compute it.
    scoring: str | None
    #: None leaves the estimator's own setting alone.
    n_threads: int | None
    #: `shared(key, build)` returns what `build()` made for this fold under `key`, built once.
    shared: Callable[[Hashable, Callable[[], Any]], Any]
    #: Takes each round's value of the curve (greater is better) and of the loss being trained,
    #: both on the validation rows. False ends training. May block.
    report: Callable[[float, float], bool]


class Trained(NamedTuple):
    """A booster after its session."""

    #: The name of the curve: the scorer's where it was followed, else the library's for it.
    metric: str
    #: Leaves in the first n rounds: a cost that does not depend on the clock.
    count_leaves: Callable[[int], int]
    #: The fitted estimator that `with_rounds(estimator, n).fit` would give. Call it once.
    truncate: Callable[[int], Any]


class Adapter(ABC):
    """One boosting library. Stateless; no method changes the estimator it is given."""

    #: Whether training holds the GIL so much that processes beat threads.
    prefers_processes: ClassVar[bool] = False
    #: Whether classifiers accept only the labels 0..K-1, all present.
    needs_encoded_labels: ClassVar[bool] = False
    #: Whether an unseeded booster always gives the same model, sparing NumPy's global generator.
    has_fixed_default_seed: ClassVar[bool] = True
    #: Parameters of `fit` that hold a starting score per row.
    offset_params: ClassVar[frozenset[str]] = frozenset()

    @abstractmethod
    def default_space(self, estimator: Any) -> dict[str, Any]:
        """Return the distributions to search when the user gives none."""

    @abstractmethod
    def check(self, estimator: Any, searched: Collection[str], fit_params: Collection[str]) -> None:
        """Raise ValueError for misspelt or clashing parameters and for a passed validation set."""

    @abstractmethod
    def configure(self, estimator: Any, params: Mapping[str, Any]) -> Any:
        """Return a copy on which `params` take effect, whichever aliases either side uses."""

    @abstractmethod
    def with_aliases_applied(self, estimator: Any) -> Any:
        """Return a copy on which the user's settings take effect, under whichever alias."""

    @abstractmethod
    def quiet(self, estimator: Any) -> Any:
        """Return a copy that prints and writes nothing, unless the user asked it to."""

    @abstractmethod
    def seeded(self, estimator: Any, seed: int) -> Any:
        """Return a copy with `seed`, unless it has a seed under any alias."""

    @abstractmethod
    def own_limits(self, estimator: Any) -> tuple[int | None, int | None]:
        """Return the patience and the most rounds that the user set on the booster, if any."""

    @abstractmethod
    def stoppable(self, estimator: Any, n_classes: int | None = None) -> Any:
        """Return a copy whose first n rounds are the n-round model, or raise ValueError.

        `n_classes` lets a classifier keep those defaults of its library that depend on the task.
        """

    @abstractmethod
    def learning_rate(self, estimator: Any) -> float:
        """Return the rate in effect. `configure` sets it under the name `learning_rate`."""

    @abstractmethod
    def coarsen(self, estimator: Any) -> Any:
        """Return a copy with fewer bins, for a cheap look, unless the user chose their number."""

    @abstractmethod
    def train(self, estimator: Any, session: Session) -> Trained:
        """Boost a `stoppable` estimator in the calling thread until the session ends it."""

    @abstractmethod
    def with_rounds(self, estimator: Any, n_rounds: int) -> Any:
        """Return a copy that trains exactly `n_rounds`, with stopping off."""

    @abstractmethod
    def default_scoring(self, estimator: Any) -> str | None:
        """Return the scorer that equals the estimator's `score`, if that takes no weights."""

    @abstractmethod
    def quantiles(self, estimator: Any) -> list[Quantile]:
        """Return the quantiles or expectiles that the estimator's loss aims at, if any."""

    @abstractmethod
    def encodes_targets(self, estimator: Any, fit_params: Mapping[str, Any]) -> bool:
        """Return whether it makes features from the targets, whatever their rows' weights."""

    @abstractmethod
    def check_predicts(self, estimator: Any) -> None:
        """Raise ValueError for a classifier that would give neither labels nor probabilities."""

    @abstractmethod
    def suit_features(self, model: Any, X: Any) -> None:
        """Ready our own copy for X, in place; raise ValueError if the library would crash on X."""

    @abstractmethod
    def predict_with_offsets(self, model: Any, method: str, X: Any, offsets: Any) -> Any:
        """Return a fitted model's `predict` or `predict_proba`, starting from `offsets`."""

    @abstractmethod
    def thread_limit(self, estimator: Any, n_threads: int | None) -> AbstractContextManager[None]:
        """Limit the threads of our own copy, fitted or not, in place and for a `with` block."""
