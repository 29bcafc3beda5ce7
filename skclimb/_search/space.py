"""A dict of distributions as a unit cube, in which a position holds each parameter's quantile."""

from numbers import Real
from typing import Any

import numpy as np

from skclimb._typing import Params

#: Keeps positions off the ends, where a distribution may be infinite.
_EDGE = 1e-3


class Space:
    def __init__(self, distributions: Params, rate_name: str) -> None:
        """The learning rate is no side of the cube, since a screening run cannot judge it."""
        self._values = {name: _ordered(values) for name, values in distributions.items()}
        self._rate_name = rate_name
        #: The sides of the cube.
        self.names = [name for name in self._values if name != rate_name]

    def snapped(self, positions: np.ndarray) -> np.ndarray:
        """Return positions inside the cube, and at the middle of a list's value."""
        positions = np.clip(positions, _EDGE, 1 - _EDGE)
        for name, column in zip(self.names, positions.T, strict=True):
            if isinstance(values := self._values[name], list):
                column[:] = (np.floor(column * len(values)) + 0.5) / len(values)
        return positions

    def params_at(self, positions: np.ndarray, rate: float) -> list[Params]:
        """Return the parameters at snapped positions, with the space's nearest to `rate`."""
        columns = {
            name: _quantiles(self._values[name], column)
            for name, column in zip(self.names, positions.T, strict=True)
        }
        if self._rate_name in self._values:
            columns[self._rate_name] = [self._nearest_rate(rate)] * len(positions)
        return [{name: columns[name][at] for name in self._values} for at in range(len(positions))]

    def _nearest_rate(self, rate: float) -> float:
        rates = self._values[self._rate_name]
        if isinstance(rates, list):
            return min(rates, key=lambda own: abs(np.log(own / rate)) if own else np.inf)
        return float(np.clip(rate, *rates.ppf([0, 1])))


def _ordered(values: Any) -> Any:
    if hasattr(values, "rvs"):
        return values
    return sorted(values) if all(isinstance(value, Real) for value in values) else list(values)


def _quantiles(values: Any, levels: np.ndarray) -> list[Any]:
    if isinstance(values, list):
        return [values[int(level * len(values))] for level in levels]
    is_discrete = hasattr(values, "pmf")
    return [int(q) if is_discrete and q.is_integer() else q for q in values.ppf(levels).tolist()]
