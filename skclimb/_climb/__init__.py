"""Hill climbing on a library of predictions. Nothing here sees an estimator."""

from skclimb._climb.api import hill_climb
from skclimb._climb.engine import check_climb, climb, score_predictions
from skclimb._climb.objective import read_scoring
from skclimb._climb.options import ClimbOptions
from skclimb._climb.result import HillClimbResult

__all__ = [
    "ClimbOptions",
    "HillClimbResult",
    "check_climb",
    "climb",
    "hill_climb",
    "read_scoring",
    "score_predictions",
]
