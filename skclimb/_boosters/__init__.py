"""One protocol for boosting libraries, and an adapter for each."""

from skclimb._boosters.cloning import safe_clone
from skclimb._boosters.protocol import Adapter, Rows, Session, Trained
from skclimb._boosters.registry import find_adapter

__all__ = ["Adapter", "Rows", "Session", "Trained", "find_adapter", "safe_clone"]
