"""Pictures of a search or a blend, in the manner of scikit-learn's Displays."""

from skclimb.plot._climb import ClimbDisplay
from skclimb.plot._correlation import ErrorCorrelationDisplay
from skclimb.plot._parameters import ParameterDisplay
from skclimb.plot._race import RaceDisplay
from skclimb.plot._weights import WeightsDisplay

__all__ = [
    "ClimbDisplay",
    "ErrorCorrelationDisplay",
    "ParameterDisplay",
    "RaceDisplay",
    "WeightsDisplay",
]
