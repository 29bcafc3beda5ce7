"""One protocol for boosting libraries, and an adapter for each."""

from skclimb._boosters.cloning import safe_clone
from skclimb._boosters.protocol import Adapter, Rows, Session, Trained
from skclimb._boosters.quantiles import Quantile
from skclimb._boosters.registry import find_adapter, is_booster

__all__ = [
    "Adapter",
    "Quantile",
    "Rows",
    "Session",
    "Trained",
    "find_adapter",
    "is_booster",
    "safe_clone",
]
