"""What the walk asks of a kernel."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np


class Kernel(ABC):
    """The losses of blends of one set of members.

    A step is an integer: `j` adds a copy of member j, and `n_members + j` subtracts one.
    A loss that cannot be computed is infinite, never NaN.
    """

    cheap = False  # a move costs the same whatever the number of rows
    retries = 0  # walks worth making with ties broken otherwise, where ties are the rule

    def __init__(self, n_members: int) -> None:
        self.n_members = n_members
        self.step_members = np.tile(np.arange(n_members), 2)
        self.step_signs = np.repeat([1, -1], n_members)

    @abstractmethod
    def losses(self, counts: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """The loss after each move, a row of steps, is made from `counts`."""

    @abstractmethod
    def loss(self, counts: np.ndarray) -> float:
        """The loss of one blend, exactly as it would be predicted."""

    @abstractmethod
    def losses_without(self, counts: np.ndarray, members: np.ndarray) -> np.ndarray:
        """The loss with all copies of one member taken out, for each of `members`."""

    def step_losses(self, counts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The loss after each single step. The least is exact; others may be estimates."""
        return self.losses(counts, steps[:, None])

    @cached_property
    def member_losses(self) -> np.ndarray:
        nothing = np.zeros(self.n_members, dtype=np.int64)
        return self.losses(nothing, np.arange(self.n_members)[:, None])
