"""Pictures of a search or a blend, in the manner of scikit-learn's Displays."""

from skclimb.plot.climb import ClimbDisplay
from skclimb.plot.correlation import ErrorCorrelationDisplay
from skclimb.plot.parameters import ParameterDisplay
from skclimb.plot.race import RaceDisplay
from skclimb.plot.weights import WeightsDisplay

__all__ = [
    "ClimbDisplay",
    "ErrorCorrelationDisplay",
    "ParameterDisplay",
    "RaceDisplay",
    "WeightsDisplay",
]
