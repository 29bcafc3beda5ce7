"""One integer seed from any `random_state`."""

import copy
from numbers import Integral
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from skclimb._typing import RandomState

_SEED_LIMIT = 2**31 - 1  # the boosters take a signed 32-bit seed


def draw_seed(random_state: RandomState) -> int:
    """Return one integer seed, advancing neither the user's generator nor NumPy's."""
    if isinstance(random_state, Integral):
        return int(random_state) % _SEED_LIMIT
    if random_state is None:
        return int(np.random.default_rng().integers(_SEED_LIMIT))
    return int(copy.deepcopy(check_random_state(random_state)).randint(_SEED_LIMIT))


class Seed(NamedTuple):
    value: int
    #: False if it is fresh entropy, which still keeps estimators off NumPy's global generator.
    is_given: bool

    @classmethod
    def draw(cls, random_state: RandomState) -> Seed:
        return cls(draw_seed(random_state), random_state is not None)
