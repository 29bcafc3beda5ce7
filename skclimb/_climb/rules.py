"""Decision rules: from a blend of probabilities to labels."""

from typing import Any

import numpy as np

from skclimb._climb.metrics.accuracy import most_probable
from skclimb._climb.metrics.base import Metric, RowIndex

#: One entry: "threshold", "factors" or "cut_points". None takes the most probable class.
type Rule = dict[str, Any] | None


def tilted(blend: np.ndarray, rule: Rule, classes: np.ndarray) -> np.ndarray:
    """Return an array like the blend, (..., width, rows), whose top class is the rule's choice."""
    match rule:
        case {"threshold": threshold}:
            return (blend > threshold).astype(np.float64)
        case {"factors": factors}:
            return blend * np.array(factors)[:, None]
        case {"cut_points": cut_points}:
            codes = np.searchsorted(cut_points, expected_label(blend, classes))
            return (codes[..., None, :] == np.arange(len(classes))[:, None]).astype(np.float64)
    return blend


def expected_label(blend: np.ndarray, classes: np.ndarray) -> np.ndarray:
    # Rounded probabilities do not sum to 1, and labels such as years would magnify that.
    return np.einsum("k,...kr->...r", classes.astype(np.float64), blend) / blend.sum(axis=-2)


def labels_of(blend: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return each row's most probable label, or a row of them for a multilabel target."""
    is_multilabel = len(classes) == 2 and len(blend) > 1
    return classes.take((blend.T > 0.5).view(np.uint8) if is_multilabel else most_probable(blend))


def decide(blend: np.ndarray, rule: Rule, classes: np.ndarray) -> np.ndarray:
    """Return the labels of a blend of shape (rows,) or (rows, width)."""
    return labels_of(tilted(np.atleast_2d(blend.T), rule, classes), classes)


def describe(rule: Rule, classes: np.ndarray) -> list[str]:
    """Return a sentence on a learnt rule, and none on the plain one."""
    labels = classes.tolist()
    match rule:
        case {"threshold": threshold}:
            return [f"Decision: {labels[1]!r} above a probability of {threshold:.4g}"]
        case {"factors": factors}:
            each = (f"{a!r} x {b:.3g}" for a, b in zip(labels, factors, strict=True))
            return [f"Decision: the most probable class, after {', '.join(each)}"]
        case {"cut_points": cut_points}:
            return [
                f"Decision: the expected label, cut at {', '.join(f'{x:.6g}' for x in cut_points)}"
            ]
    return []


class Ruled(Metric):
    """A metric of labels, given those of a rule."""

    additive = continuous = thread_safe = False

    def __init__(self, metric: Metric, rule: Rule) -> None:
        super().__init__(metric.target)
        self._metric, self._rule, self.optimum = metric, rule, metric.optimum

    def sums(self, blends: np.ndarray, rows: RowIndex) -> np.ndarray:
        return self._metric.sums(tilted(blends, self._rule, np.asarray(self.target.classes)), rows)

    def finish(self, sums: np.ndarray) -> np.ndarray:
        return self._metric.finish(sums)
