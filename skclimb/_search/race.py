"""The race: which candidates are worth training in full. docs/race.md explains it.

It sees no clock and no worker count, so the same candidates always give the same race.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from skclimb._search.forecast import Forecast
from skclimb._search.trial import Outcome, Track, Trial

#: So few candidates are all trained in full.
FEW = 4
#: Many folds are small folds, so they are taken a fifth at a time.
N_FOLD_GROUPS = 5

LOOK_RATE = 0.3
LOOK_PATIENCE = 5
#: Stands in for a rate of zero, which some libraries allow.
LEAST_RATE = 1e-9
#: Fewer, longer steps than this no longer resemble the candidate's own.
LEAST_LOOK_ROUNDS = 10
#: Beyond this many rows it is rows, not bins, that cost time.
MOST_COARSE_ROWS = 50_000

#: The price, in spreads, of multiplying the race's work by e. The opening wave pays more: cheap
#: finalists correct the forecast before it is trusted with an expensive one.
PRICE, OPENING_PRICE = 0.2, 0.6
#: A candidate expected to gain this much is trained whatever it costs.
HIGHEST_PRICE = 0.15
WAVE = 2
#: Finalists' work is set against that of this many looks, or more in a longer search.
LEAST_LOOKS_CHARGED = 40
#: A look's work beside a finalist's, which has finer bins and trains on every fold.
LOOK_SHARE = 0.2
#: A blend gains more from the number of its members than from their rank, so it gets this many
#: finalists, and the extra ones are chosen at a high price.
BLEND_FINALISTS, BLEND_PRICE = 8, 2.0


def race(track: Track) -> None:
    """Train in full the candidates that may win, and spend little on the others."""
    candidates = range(track.n_candidates)
    if track.n_candidates <= FEW:
        track.run([Trial(candidate) for candidate in candidates])
    elif track.learning_rates is None:
        _race_on_folds(track)
    else:
        _race_on_rates(track, [max(rate, LEAST_RATE) for rate in track.learning_rates])


def _race_on_folds(track: Track) -> None:
    """Halve the field after each group of folds."""
    field = list(range(track.n_candidates))
    step = math.ceil(track.n_folds / N_FOLD_GROUPS)
    for n_folds in range(step, track.n_folds, step):
        folds = _last_folds(track, n_folds)
        outcomes = track.run([Trial(candidate, folds) for candidate in field])
        scores = {c: o.scores.mean() for c, o in zip(field, outcomes, strict=True) if _scored(o)}
        ranking = sorted(scores, key=lambda candidate: -scores[candidate])
        keep = max(math.ceil(len(ranking) / 2), BLEND_FINALISTS if track.for_blend else FEW)
        field = ranking[:keep]
    track.run([Trial(candidate) for candidate in field])


def _race_on_rates(track: Track, rates: Sequence[float]) -> None:
    """Look at every candidate at a high rate, then complete those whose promise is worth it."""
    trials = [_look(track, candidate, rate) for candidate, rate in enumerate(rates)]
    looks = track.run(trials)
    # The stand-in settings may be to blame, and a candidate that is at fault fails quickly.
    track.run([Trial(candidate) for candidate, look in enumerate(looks) if look.status == "failed"])
    if seen := [trial for trial in trials if _scored(looks[trial.candidate])]:
        _Finals(track, seen, [looks[trial.candidate] for trial in seen], rates).run()


def _look(track: Track, candidate: int, rate: float) -> Trial:
    # A look may go as far, in rate x rounds, as the limit on rounds lets the candidate go.
    reach = rate * track.max_rounds[candidate]
    look_rate = max(rate, min(LOOK_RATE, reach / LEAST_LOOK_ROUNDS))
    return Trial(
        candidate,
        folds=_last_folds(track, math.ceil(track.n_folds / N_FOLD_GROUPS)),
        learning_rate=look_rate,
        patience=LOOK_PATIENCE,
        max_rounds=round(reach / look_rate),
        coarse=track.n_train_rows <= MOST_COARSE_ROWS,
    )


class _Finals:
    """Trains finalists, a wave at a time, while one is expected to gain more than it costs."""

    def __init__(
        self, track: Track, trials: list[Trial], looks: list[Outcome], rates: Sequence[float]
    ) -> None:
        self.track = track
        self.candidates = [trial.candidate for trial in trials]
        self.rates = np.array([rates[candidate] for candidate in self.candidates])
        self.looks = looks
        self.forecast = Forecast(track, trials, looks, self.rates)
        self.waiting = np.ones(len(trials), dtype=bool)
        self.scores: dict[int, float] = {}
        n_looks = max(len(trials), LEAST_LOOKS_CHARGED)
        self.spent = LOOK_SHARE * n_looks * self.forecast.look_costs.mean()

    def run(self) -> None:
        while wave := self._promising() or self._slowest_twin() or self._runners_up():
            # The longest first, so that the workers finish together.
            wave.sort(key=lambda index: -self.forecast.costs[index])
            outcomes = self.track.run([Trial(self.candidates[index]) for index in wave])
            for index, outcome in zip(wave, outcomes, strict=True):
                if outcome.status == "skipped":
                    return
                self.waiting[index] = False
                self.spent += self.forecast.costs[index]
                if _scored(outcome):
                    self.scores[index] = outcome.scores.mean()
                    self.forecast.observe(index, self.scores[index])

    def _promising(self) -> list[int]:
        if not self.scores:
            return self._best_waiting(self.forecast.expected - OPENING_PRICE * self._growth())[
                :WAVE
            ]
        price = np.minimum(PRICE * self._growth(), HIGHEST_PRICE)
        profit = self.forecast.improvement_on(max(self.scores.values())) - price
        return [index for index in self._best_waiting(profit)[:WAVE] if profit[index] > 0]

    def _slowest_twin(self) -> list[int]:
        """Find the candidate that is the leader but for a lower rate, whatever it costs.

        Such twins have the same look, so nothing but their cost could count against them.
        """
        if not self.scores:
            return []
        leader = self.looks[max(self.scores, key=self.scores.__getitem__)]
        twins = [
            index
            for index, look in enumerate(self.looks)
            if self.forecast.converges[index] and _same_peak(look, leader)
        ]
        slowest = sorted(twins, key=lambda index: (self.rates[index], self.waiting[index]))[:1]
        return [index for index in slowest if self.waiting[index]]

    def _runners_up(self) -> list[int]:
        wanted = BLEND_FINALISTS - len(self.scores) if self.track.for_blend else 0
        merit = self.forecast.expected - BLEND_PRICE * self._growth()
        return self._best_waiting(merit)[: max(wanted, 0)]

    def _growth(self) -> np.ndarray:
        """Return the logarithm of the factor by which each candidate would raise the work done."""
        return np.log1p(self.forecast.costs / self.spent)

    def _best_waiting(self, merit: np.ndarray) -> list[int]:
        return [int(index) for index in np.argsort(-merit, kind="stable") if self.waiting[index]]


def _last_folds(track: Track, n_folds: int) -> tuple[int, ...]:
    # In a time series the last folds have the most training rows, and so the fairest view.
    return tuple(range(track.n_folds - n_folds, track.n_folds))


def _scored(outcome: Outcome) -> bool:
    return outcome.scores.size > 0


def _same_peak(one: Outcome, other: Outcome) -> bool:
    return np.array_equal(one.curves[:, : one.n_rounds], other.curves[:, : other.n_rounds])
