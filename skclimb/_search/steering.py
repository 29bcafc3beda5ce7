"""Drawing candidates a batch at a time, around the best position that the screening runs suggest.

A batch depends on the seed and the earlier batches alone, so a longer search repeats a shorter one.
"""

from bisect import bisect
from collections.abc import Sequence

import numpy as np

from skclimb._boosters.spaces import Role
from skclimb._search import portfolio
from skclimb._search.candidate import Candidate
from skclimb._search.finalists import BLEND_FINALISTS
from skclimb._search.space import Space
from skclimb._search.surrogate import Surrogate, unseen_doublings
from skclimb._typing import Params

#: Where the batches of a leg end. Each opens with the best guess; the last is the semifinal.
BATCH_ENDS = 9, 19, 29, 36, 40
#: The candidates that are drawn for each finalist.
LEG = BATCH_ENDS[-1]
#: The SD of a draw's distance from the best guess, on each side of the cube.
SPREAD = 0.22
#: A candidate is the best, by the surrogate, of so many draws.
N_DRAWS = 4
#: The positions offered for a batch, enough to pass over those drawn before.
N_OFFERED = 30
#: The surrogate's time grows with the cube of its runs, so it takes the latest.
MOST_RUNS = 200

#: How far the first batch goes to its peaks, in rate x rounds, where the adapter's two rates apply.
#: Early peaks mean a noisy target, on which a low rate gains little.
REACHES = 3.5, 12
#: That distance, until runs have shown it.
USUAL_REACH = 8
#: The factor on that distance for each doubling of the rows that a sample leaves unseen.
REACH_GROWTH = 1.35
#: Where classes are all but separated, the loss can creep down for ten thousand rounds. A steered
#: candidate stops once its patience brings less than this share of what it has gained.
TOLERANCE = 2e-5
#: What a rate lower by a factor e is taken to gain, in SDs of the scores.
RATE_GAIN = 0.5


def batch_of(number: int) -> int:
    """Return the batch of the candidate with this number, counting on from leg to leg."""
    leg, place = divmod(number, LEG)
    return leg * len(BATCH_ENDS) + bisect(BATCH_ENDS, place)


def is_semifinalist(number: int) -> bool:
    return number % LEG >= BATCH_ENDS[-2]


class Steering:
    def __init__(
        self,
        space: Space,
        roles: Sequence[Role | None] | None,
        rates: tuple[float, float],
        max_rounds: int,
        seed: int,
    ) -> None:
        """`roles` go with the space's names. A user's own space has none, and no portfolio."""
        self._space, self._rates, self._max_rounds, self._seed = space, rates, max_rounds, seed
        known = roles or [None] * len(space.names)
        self._starts = portfolio.starts(known)[: None if roles else 0]
        self._start = self._starts[0] if roles else np.full(len(space.names), 0.5)
        self._is_tree_size = np.array([role is Role.TREE_SIZE for role in known])
        self._roles = known
        #: By candidate's number.
        self._positions: list[np.ndarray] = []
        #: Apart for semifinals, whose best guess may have had a rough run already.
        self._drawn: dict[bool, set[str]] = {False: set(), True: set()}

    def draw(self, candidates: Sequence[Candidate], most: float) -> list[Params]:
        """Return up to `most` of the next batch; none if the space has nothing new nearby."""
        number = len(candidates)
        size = min(BATCH_ENDS[batch_of(number % LEG)] - number % LEG, most)
        generator = np.random.default_rng([self._seed, number])
        screened = [each for each in candidates[-MOST_RUNS:] if each.screening]
        if screened:
            positions = self._near_the_best(screened, generator)
            if is_semifinalist(number):
                rivals = portfolio.rivals(positions[0], self._roles, screened[0].n_rows)
                positions = np.vstack([positions[0], self._space.snapped(rivals), positions[1:]])
        else:
            anywhere = generator.random((N_OFFERED, len(self._start)))
            positions = self._space.snapped(np.vstack([self._starts, anywhere]))
        batch: list[Params] = []
        drawn = self._drawn[is_semifinalist(number)]
        offered = self._space.params_at(positions, self._rate(candidates))
        for position, params in zip(positions, offered, strict=True):
            if len(batch) < size and repr(params) not in drawn:
                drawn.add(repr(params))
                self._positions.append(position)
                batch.append(params)
        return batch

    def finalists(self, candidates: Sequence[Candidate], for_blend: bool) -> list[Candidate]:
        """Return the most promising candidate yet to be trained; for a blend, unlike ones too."""
        screened = [each for each in candidates[-MOST_RUNS:] if each.screening]
        if not screened:
            return []
        merit = self._surrogate(screened).merit(self._positions_of(screened))
        merit -= RATE_GAIN * np.log([each.job.learning_rate for each in screened])
        ranked = [screened[at] for at in np.argsort(-merit, kind="stable")]
        ranked = [each for each in ranked if not each.is_finalist]
        # A semifinal's runs are close enough to training in full to be taken at their word.
        latest = candidates[-((len(candidates) - 1) % LEG + 1) :]
        semifinal = [each for each in ranked if each in latest and is_semifinalist(each.number)]
        if semifinal:
            winner = max(semifinal, key=lambda each: each.score)
            ranked.sort(key=lambda each: each is not winner)
        wanted = BLEND_FINALISTS - sum(each.status == "complete" for each in candidates)
        # The first batch is spread over the space, while later ones are close to one another.
        others = sorted(ranked[1:], key=lambda each: each.number >= BATCH_ENDS[0])
        return ranked[:1] + others[: max(wanted - 1, 0) if for_blend else 0]

    def _near_the_best(
        self, screened: list[Candidate], generator: np.random.Generator
    ) -> np.ndarray:
        surrogate, known = self._surrogate(screened), self._positions_of(screened)

        def around(centre: np.ndarray, spread: float, count: int) -> np.ndarray:
            return self._space.snapped(generator.normal(centre, spread, (count, len(centre))))

        best = known[surrogate.merit(known).argmax()]
        for spread in (SPREAD, SPREAD / 2):
            near = np.vstack([best, around(best, spread, 200)])
            best = near[surrogate.merit(near).argmax()]
        draws = around(best, SPREAD, N_OFFERED * N_DRAWS)
        chosen = surrogate.merit(draws).reshape(N_OFFERED, N_DRAWS).argmax(axis=1)
        return np.vstack([best, draws[chosen + N_DRAWS * np.arange(N_OFFERED)]])

    def _rate(self, candidates: Sequence[Candidate]) -> float:
        """Return a batch's learning rate. It falls from leg to leg, as more time is granted."""
        first = [each.screening for each in candidates[: BATCH_ENDS[0]] if each.screening]
        reach: float = USUAL_REACH
        if first:
            growth = REACH_GROWTH ** unseen_doublings(first, candidates[0].n_rows)
            reach = growth * np.median([run.reach for run in first])
        rate = np.interp(np.log(reach), np.log(REACHES), self._rates)
        rate /= 1 + len(candidates) // LEG
        # Under a tight limit on rounds, only a higher rate gets to the peak, which is further on
        # for all rows at a low rate.
        return float(f"{max(rate, 3 * reach / self._max_rounds):.2g}")

    def _positions_of(self, candidates: list[Candidate]) -> np.ndarray:
        return np.array([self._positions[each.number] for each in candidates])

    def _surrogate(self, screened: list[Candidate]) -> Surrogate:
        runs = [each.screening for each in screened if each.screening]
        # Runs can be compared only with those of the same kind, on the same rows.
        kinds = [
            (is_semifinalist(each.number), run.job.folds[-1], run.n_rows)
            for each, run in zip(screened, runs, strict=True)
        ]
        groups = np.unique(kinds, axis=0, return_inverse=True)[1].ravel()
        positions, n_rows = self._positions_of(screened), screened[0].n_rows
        return Surrogate(positions, runs, groups, self._start, self._is_tree_size, n_rows)
