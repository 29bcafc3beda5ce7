"""The race: which candidates are worth training in full."""

from __future__ import annotations

import numpy as np

from skclimb._search.trial import Track, Trial

N_FINALISTS = 4


def race(track: Track) -> None:
    """Look at every candidate cheaply on one fold, then train the most promising in full."""
    candidates = range(track.n_candidates)
    if track.learning_rates is None:
        looks = [Trial(candidate, folds=(0,)) for candidate in candidates]
    else:
        looks = [
            Trial(candidate, folds=(0,), learning_rate=max(rate, 0.3), patience=4)
            for candidate, rate in enumerate(track.learning_rates)
        ]
    scores = [look.scores.mean() if look.scores.size else -np.inf for look in track.run(looks)]
    ranking = sorted(candidates, key=lambda candidate: -scores[candidate])
    track.run([Trial(candidate) for candidate in ranking[:N_FINALISTS]])
