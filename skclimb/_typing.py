"""The kinds of argument that recur."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike


class Table(Protocol):
    """X as the user holds it: an array, a DataFrame, a sparse matrix or a list of rows."""

    def __getitem__(self, rows: Any, /) -> Any: ...

    def __len__(self) -> int: ...


class SupportsFit(Protocol):
    """An estimator as users pass it, whether or not its library is typed."""

    def fit(self, *args: Any, **params: Any) -> Any: ...


class Estimator(SupportsFit, Protocol):
    """Anything that follows scikit-learn's conventions. What else it offers varies by class."""

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    def set_params(self, **params: Any) -> Any: ...

    def __getattr__(self, name: str) -> Any: ...

    def __setattr__(self, name: str, value: Any) -> None: ...


class Splitter(Protocol):
    def split(self, *args: Any) -> Iterable[Any]: ...

    def get_n_splits(self, *args: Any) -> int: ...


#: A value for each row, as the user holds it: y, sample_weight or groups.
type Column = ArrayLike
#: A function of (estimator, X, y). Greater is better.
type Scorer = Callable[..., Any]
#: A scorer or its name.
type Scoring = str | Scorer
#: `cv` as users give it; an iterable holds splits or fold numbers.
type Cv = int | Splitter | Iterable[Any] | None
type RandomState = int | np.random.RandomState | None
type Task = Literal["regression", "classification"]
type Params = dict[str, Any]
