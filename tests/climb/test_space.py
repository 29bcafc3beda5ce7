import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

from skclimb import hill_climb


def members(kind, n_rows=3000, n_classes=8):
    """Independent evidence multiplies; members of which only one is right for a row average."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    hits, knows = np.eye(n_classes)[y], rng.integers(3, size=n_rows)
    if kind == "independent":
        logits = [3 * (2 * hits + rng.normal(size=hits.shape)) for _ in range(3)]
    else:
        guesses = [np.eye(n_classes)[rng.integers(n_classes, size=n_rows)] for _ in range(3)]
        logits = [9 * np.where((knows == at)[:, None], hits, guesses[at]) for at in range(3)]
    return np.stack([softmax(each, axis=1) for each in logits], axis=1), y


@pytest.mark.parametrize(("kind", "space"), [("independent", "logit"), ("experts", "linear")])
def test_auto_takes_the_space_that_is_better_on_new_rows(kind, space):
    P, y = members(kind)
    results = {
        each: hill_climb(P[:2000], y[:2000], blend_space=each, max_size=20)
        for each in ("auto", "linear", "logit")
    }
    losses = {name: log_loss(y[2000:], each.predict(P[2000:])) for name, each in results.items()}
    assert results["auto"].blend_space == space
    assert losses["auto"] == losses[space] < max(losses.values())


def test_auto_is_linear_for_other_metrics_and_for_copies_of_one_member():
    P, y = members("independent", n_rows=500)
    assert hill_climb(P, y, blend_space="auto", scoring="accuracy").blend_space == "linear"
    assert hill_climb(P[:, [0, 0]], y, blend_space="auto").blend_space == "linear"
