"""From raw scores to predictions, under whichever link a booster uses."""

import numpy as np
from scipy.special import expit, softmax

from skclimb._typing import Column

_LINKS = (
    lambda raw: raw,
    np.exp,
    expit,
    lambda raw: softmax(raw, axis=-1),
    lambda raw: np.column_stack([expit(-raw), expit(raw)]),
)


def through_link(raw: np.ndarray, predicted: np.ndarray, offsets: Column) -> np.ndarray:
    """Return what `raw + offsets` predicts, given that `raw` predicts `predicted`."""
    for link in _LINKS:
        with np.errstate(over="ignore"):
            linked = link(raw)
        if linked.shape == predicted.shape and np.allclose(linked, predicted, rtol=1e-6):
            return link(raw + np.reshape(offsets, raw.shape))
    raise ValueError(
        "Offsets can be scored only under an identity, log, logit or softmax link. Use another "
        "objective, or subtract them from y."
    )
