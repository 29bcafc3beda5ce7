"""Choosing finalists, a wave at a time, while one is expected to gain more than it costs."""

from collections.abc import Iterable, Sequence

import numpy as np

from skclimb._search.candidate import Candidate
from skclimb._search.forecast import Forecast
from skclimb._training.job import Result

#: The price, in typical gaps, of multiplying the race's work by e. The opening wave pays more:
#: cheap finalists correct the forecast before it is trusted with an expensive one.
PRICE, OPENING_PRICE = 0.2, 0.6
#: A candidate expected to gain this much is trained whatever it costs.
HIGHEST_PRICE = 0.15
WAVE = 2
#: Finalists' work is set against that of this many screening runs, or more in a longer search.
LEAST_RUNS_CHARGED = 40
#: A screening run's work beside a finalist's, which has finer bins and trains on every fold.
SCREENING_SHARE = 0.2
#: A blend gains more from the number of its members than from their rank, so it gets this many
#: finalists, and the extra ones are chosen at a high price.
BLEND_FINALISTS, BLEND_PRICE = 8, 2.0


class Finals:
    def __init__(self, candidates: Sequence[Candidate], for_blend: bool) -> None:
        self._screened = [each for each in candidates if each.screening]
        self._for_blend = for_blend
        self._waiting = np.ones(len(self._screened), dtype=bool)
        self._scores: dict[int, float] = {}
        if not self._screened:
            return
        self._forecast = Forecast(self._screened)
        n_runs = max(len(self._screened), LEAST_RUNS_CHARGED)
        self._spent = SCREENING_SHARE * n_runs * self._forecast.screening_costs.mean()
        self.observe(each for each in self._screened if each.status in ("complete", "failed"))

    def next_wave(self) -> list[Candidate]:
        """Return the candidates to train in full next; none when the race is over."""
        if not self._screened:
            return []
        wave = self._promising() or self._slowest_twin() or self._runners_up()
        # The longest first, so that the workers finish together.
        wave.sort(key=lambda index: -self._forecast.costs[index])
        return [self._screened[index] for index in wave]

    def observe(self, finalists: Iterable[Candidate]) -> None:
        for finalist in finalists:
            index = self._screened.index(finalist)
            self._waiting[index] = False
            self._spent += self._forecast.costs[index]
            if finalist.is_scored:
                self._scores[index] = finalist.score
                self._forecast.observe(index, finalist.score)

    def _promising(self) -> list[int]:
        if not self._scores:
            merit = self._forecast.expected - OPENING_PRICE * self._growth()
            return self._best_waiting(merit)[:WAVE]
        price = np.minimum(PRICE * self._growth(), HIGHEST_PRICE)
        profit = self._forecast.improvement_on(max(self._scores.values())) - price
        return [index for index in self._best_waiting(profit)[:WAVE] if profit[index] > 0]

    def _slowest_twin(self) -> list[int]:
        """Find the candidate that is the leader but for a lower rate, whatever it costs.

        Such twins have the same screening run, so nothing but their cost could count against them.
        """
        if not self._scores:
            return []
        forecast = self._forecast
        leader = forecast.runs[max(self._scores, key=self._scores.__getitem__)]
        twins = [
            index
            for index, run in enumerate(forecast.runs)
            if forecast.converges[index] and _same_peak(run, leader)
        ]
        twins.sort(key=lambda index: (forecast.own_rates[index], self._waiting[index]))
        return [index for index in twins[:1] if self._waiting[index]]

    def _runners_up(self) -> list[int]:
        wanted = BLEND_FINALISTS - len(self._scores) if self._for_blend else 0
        merit = self._forecast.expected - BLEND_PRICE * self._growth()
        return self._best_waiting(merit)[: max(wanted, 0)]

    def _growth(self) -> np.ndarray:
        """Return the logarithm of the factor by which each candidate would raise the work done."""
        return np.log1p(self._forecast.costs / self._spent)

    def _best_waiting(self, merit: np.ndarray) -> list[int]:
        return [int(index) for index in np.argsort(-merit, kind="stable") if self._waiting[index]]


def _same_peak(one: Result, other: Result) -> bool:
    return np.array_equal(one.curves[:, : one.n_rounds], other.curves[:, : other.n_rounds])
