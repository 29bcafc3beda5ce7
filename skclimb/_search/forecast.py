"""What each candidate would score, and cost, if trained in full, judging by its screening run.

Scores are measured in typical gaps, from the best screening score to the median one, so that
neither the metric nor its units matter. The constants were chosen by replaying recorded searches.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from skclimb._search.candidate import Candidate, Screening
from skclimb._training.job import Job, Result

#: Runs further behind than this many times the first quartile do not count towards the typical gap.
FENCE_QUARTILES = 4
#: The share of a screening run's shortfall that is still there after training in full, and its SD.
CARRY_OVER, CARRY_OVER_SD = 0.55, 0.15
#: What slowing down from the screening rate to zero gains a candidate that took one unit of
#: rate x rounds to peak, and its SD. The gain falls with the square root of that distance: quick
#: peaks are the mark of noisy trees, which a low rate averages out.
SLOW_GAIN, SLOW_GAIN_SD = 2.2, 1.4
#: The SD of what a screening run cannot tell.
SURPRISE_SD = 0.26
#: These SDs are rescaled by how far off the forecasts prove, and count as this many results.
PRIOR_RESULTS = 4
#: The SD of the gap between all screening scores and all full scores: as good as unknown.
OFFSET_SD = 5.0

#: Halving the rate a little more than doubles the rounds, as a slower booster gets further.
ROUNDS_EXPONENT = 1.1
ROUNDS_PAST_PEAK = 20
#: A round's cost apart from its leaves, counted in leaves: a fixed part and a part by rows.
ROUND_LEAVES, ROWS_PER_LEAF = 8, 250


class Forecast:
    """A Bayesian linear model of the full scores, which each finalist's result corrects."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        screenings = [each.screening for each in candidates if each.screening]
        jobs, self.runs, run_scores, run_rows, reaches = zip(*screenings, strict=True)
        run_rates = np.array([job.learning_rate for job in jobs])
        peaks = np.array([run.n_rounds for run in self.runs])
        run_rounds = np.array([run.curves.shape[1] for run in self.runs])
        self.own_rates = np.array([each.job.learning_rate for each in candidates])
        slowness = run_rates / self.own_rates
        #: False for a candidate that the limit on rounds would stop before its peak.
        self.converges = run_rounds < _max_rounds(jobs)

        scores = np.array(run_scores)
        self._best = scores.max()
        self._gap = _typical_gap(scores)
        shortfall = (scores - self._best) / self._gap
        slowing = self.converges * (1 - 1 / slowness) / np.sqrt(reaches)
        self._mean = CARRY_OVER * shortfall + SLOW_GAIN * slowing
        effects = np.column_stack([CARRY_OVER_SD * shortfall, SLOW_GAIN_SD * slowing])
        self._effects = np.column_stack([effects, np.full(len(scores), OFFSET_SD)])
        self._covariance = np.eye(3)
        self._squared_errors: list[float] = []

        n_rows = candidates[0].n_rows
        round_cost = np.array([_round_cost(run, n_rows) for run in self.runs])
        growth = np.sqrt(n_rows / np.array(run_rows))  # more rows peak later
        rounds = peaks * growth * slowness**ROUNDS_EXPONENT + ROUNDS_PAST_PEAK
        rounds = np.minimum(rounds, _max_rounds([each.job for each in candidates]))
        #: The work, in leaves for one fold, of training in full and of the screening run.
        self.costs = rounds * round_cost
        self.screening_costs = np.array([screening_cost(each) for each in screenings])

    @property
    def expected(self) -> np.ndarray:
        """Each candidate's expected full score, in typical gaps."""
        return self._mean

    def observe(self, index: int, score: float) -> None:
        """Take in a full score (a Kalman update of the three coefficients)."""
        direction = self._covariance @ self._effects[index]
        variance = self._effects[index] @ direction + SURPRISE_SD**2
        gain = direction / variance
        surprise = self._in_gaps(score) - self._mean[index]
        self._mean = self._mean + self._effects @ gain * surprise
        self._covariance = self._covariance - np.outer(gain, direction)
        self._squared_errors.append(surprise**2 / variance)

    def improvement_on(self, score: float) -> np.ndarray:
        """Return by how many typical gaps each candidate is expected to raise the best `score`."""
        doubt = np.einsum("ij,jk,ik->i", self._effects, self._covariance, self._effects)
        # The first result only fixes the offset.
        scale = np.mean([1.0] * PRIOR_RESULTS + self._squared_errors[1:])
        sd = np.sqrt(scale * (doubt + SURPRISE_SD**2))
        z = (self._mean - self._in_gaps(score)) / sd
        return sd * (z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))

    def _in_gaps(self, score: float) -> float:
        return (score - self._best) / self._gap


def screening_cost(screening: Screening) -> float:
    """Return a run's work, in leaves for one fold."""
    return screening.result.curves.shape[1] * _round_cost(screening.result, screening.n_rows)


def _round_cost(run: Result, n_rows: int) -> float:
    return run.n_leaves / run.curves.size + (ROUND_LEAVES + n_rows / ROWS_PER_LEAF)


def _max_rounds(jobs: Sequence[Job]) -> np.ndarray:
    return np.array([job.stopping.max_rounds for job in jobs if job.stopping])


def _typical_gap(scores: np.ndarray) -> float:
    behind = scores.max() - scores
    # In a space that is mostly useless, the median says nothing about the contenders.
    fence = FENCE_QUARTILES * np.quantile(behind, 0.25) or np.inf
    if median := np.median(behind[behind <= fence]):
        return float(median)
    # Most runs tie for the lead: the metric is coarse, or the candidates differ only in rate.
    return float(behind[behind > 0].min()) if behind.any() else float(abs(scores[0])) / 50 or 1.0
