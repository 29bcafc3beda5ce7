"""Tune gradient boosters with early stopping and hill-climb a blend, inside scikit-learn."""

from skclimb._boosters.labels import LabelEncodedClassifier
from skclimb._climb import HillClimbResult, hill_climb
from skclimb._ensemble.classifier import HillClimbClassifier
from skclimb._ensemble.regressor import HillClimbRegressor
from skclimb._search.estimator import EarlyStoppingRandomSearch
from skclimb._summary import Summary

__version__ = "0.1.0"

__all__ = [
    "EarlyStoppingRandomSearch",
    "HillClimbClassifier",
    "HillClimbRegressor",
    "HillClimbResult",
    "LabelEncodedClassifier",
    "Summary",
    "hill_climb",
]
