"""One contract for boosting libraries, and an adapter for each."""

from skclimb._boosters.adapter import Adapter
from skclimb._boosters.cloning import safe_clone
from skclimb._boosters.fold_types import Boosted, Boosting, Rows, Uncut
from skclimb._boosters.quantiles import Quantile
from skclimb._boosters.registry import find_adapter, is_booster, is_ranker

__all__ = [
    "Adapter",
    "Boosted",
    "Boosting",
    "Quantile",
    "Rows",
    "Uncut",
    "find_adapter",
    "is_booster",
    "is_ranker",
    "safe_clone",
]
