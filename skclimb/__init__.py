"""Tune gradient boosters with early stopping and hill-climb a blend, inside scikit-learn."""

from skclimb.blend import HillClimbClassifier, HillClimbRegressor
from skclimb.climb import hill_climb
from skclimb.encoder import TableEncoder
from skclimb.features import EngineeredFeatures
from skclimb.labels import LabelEncodedClassifier
from skclimb.members import default_members
from skclimb.result import HillClimbResult
from skclimb.search import EarlyStoppingRandomSearch
from skclimb.summary import Summary
from skclimb.tables import TableEncodedBooster

__version__ = "0.2.0"

__all__ = [
    "EarlyStoppingRandomSearch",
    "EngineeredFeatures",
    "HillClimbClassifier",
    "HillClimbRegressor",
    "HillClimbResult",
    "LabelEncodedClassifier",
    "Summary",
    "TableEncodedBooster",
    "TableEncoder",
    "default_members",
    "hill_climb",
]
