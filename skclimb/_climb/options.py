"""The climb's options, and the checks that need nothing else."""

from dataclasses import dataclass
from math import inf
from numbers import Integral, Real

import numpy as np

BLEND_SPACES = ("auto", "linear", "log1p", "logit", "rank")
MAX_MOVES = 100_000  # each is scored and kept in the history; the gains end long before


@dataclass(frozen=True)
class ClimbOptions:
    """How to climb. `hill_climb` documents each field."""

    max_size: int = 100
    lookahead: int = 2
    patience: int | None = None
    tol: float = 1e-7
    max_members: int | None = None
    allow_negative: bool = False
    n_bags: int = 1
    blend_space: str = "linear"
    clip: tuple[float | None, float | None] | None = None
    tune_decision: bool = True
    #: In the members' order. Set if `max_cost` is.
    costs: np.ndarray | None = None
    max_cost: float | None = None
    #: No option of the user's: the `time.time()` at which a walk ends with the best blend so far.
    deadline: float = inf

    def check(self) -> None:
        """Raise a ValueError naming the first option whose value is wrong."""
        for name in ("max_size", "lookahead", "n_bags"):
            self._require(name, _is_count(getattr(self, name), 1), "an integer of 1 or more")
        for name, least in (("patience", 0), ("max_members", 1)):
            value = getattr(self, name)
            valid = value is None or _is_count(value, least)
            self._require(name, valid, f"None or an integer of {least} or more")
        self._require("tol", isinstance(self.tol, Real) and 0 <= self.tol < 1, "a number in [0, 1)")
        for name in ("allow_negative", "tune_decision"):
            self._require(name, isinstance(getattr(self, name), bool | np.bool_), "True or False")
        self._require("blend_space", self.blend_space in BLEND_SPACES, f"one of {BLEND_SPACES}")
        self._require(
            "clip",
            self.clip is None or (_is_pair(self.clip) and self.bounds[0] < self.bounds[1]),
            "None or a pair (low, high) with low < high, either of which may be None",
        )
        self._check_moves()

    @property
    def bounds(self) -> tuple[float, float]:
        """`clip`, with infinities for its open ends."""
        low, high = (None, None) if self.clip is None else self.clip
        return -inf if low is None else float(low), inf if high is None else float(high)

    def _check_moves(self) -> None:
        """A walk goes on to `max_size`, unless `patience` ends it sooner."""
        name, length = "max_size", int(self.max_size)
        if self.patience is not None and self.patience < length:
            name, length = "patience", int(self.patience)
        n_moves = int(self.n_bags) * max(length, 1)
        if n_moves > MAX_MOVES:
            bags = f" with n_bags={self.n_bags:,}" if self.n_bags > 1 else ""
            raise ValueError(
                f"{name}={length:,}{bags} means a climb of {n_moves:,} moves; the limit is "
                f"{MAX_MOVES:,}. Lower {name}{' or n_bags' if bags else ''}."
            )

    def _require(self, name: str, valid: bool, expected: str) -> None:
        if not valid:
            raise ValueError(f"{name} must be {expected}; got {getattr(self, name)!r}.")


def _is_count(value: object, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def _is_pair(value: object) -> bool:
    return (
        isinstance(value, tuple | list | np.ndarray)
        and len(value) == 2
        and all(end is None or isinstance(end, Real) for end in value)
    )
