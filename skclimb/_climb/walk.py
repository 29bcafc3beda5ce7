"""The walk: which copies to add, in what order, and which blend along the way to keep."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skclimb._climb.kernels.base import Kernel
from skclimb._climb.lookahead import EXHAUSTIVE_MEMBERS, SHORTLIST, combinations
from skclimb._climb.options import ClimbOptions

_TIE = 1e-12  # losses this close, relatively, differ by rounding alone


class Point(NamedTuple):
    """A blend, and the steps (see `Kernel`) of the move that led to it."""

    steps: tuple[int, ...]
    counts: np.ndarray
    size: int
    loss: float


@dataclass(frozen=True)
class Route:
    points: list[Point]
    kept: int

    @property
    def best(self) -> Point:
        return self.points[self.kept]


class Walk:
    """One climb over a pool of a kernel's members."""

    def __init__(
        self,
        kernel: Kernel,
        pool: np.ndarray,
        options: ClimbOptions,
        report: Callable[[Point], None] | None = None,
    ) -> None:
        self._kernel, self._pool, self._options, self._report = kernel, pool, options, report
        self._tol = max(options.tol, _TIE)
        # The routes of one climb cross, so each remembers what the others have scored.
        self._scored: dict[tuple[bytes, bool], tuple[np.ndarray, np.ndarray]] = {}
        self._looked_ahead: dict[bytes, Point | None] = {}
        self._confirmed: dict[bytes, float] = {}
        self._reported: set[bytes] = set()
        self._careful = False
        self._lots: np.random.Generator | None = None

    def run(self) -> Route:
        """Climb. The kept blend's loss is exactly that of its predictions."""
        route = self._climb()
        if abs(self._exact_loss(route.best) - route.best.loss) > _TIE * abs(route.best.loss):
            self._careful = True  # rounding shows here: it breaks ties, or errors cancel
            route = self._climb()
        return route

    def _climb(self) -> Route:
        """Looking ahead or subtracting never ends worse than going without.

        A move that is better now can lead somewhere worse. So the classic climber, which looks
        ahead but stops at its first failure, competes with a walk of single steps that goes on
        through worse blends, and the climb continues from the better of their bests.
        """
        options = self._options
        depth, patience, signed = options.lookahead, options.patience, options.allow_negative
        start = self._start()
        self._announce(start.best)
        if len(self._pool) == 1 or options.max_members == 1:
            return start
        best = self._follow(start, depth, 0, signed)
        if patience == 0:
            return best
        for subtracting in (False, True) if signed else (False,):
            rival = self._follow(start, 1, patience, subtracting)
            if rival.best.loss < _below(best.best.loss, _TIE):
                best = rival
        for seed in range(self._kernel.retries if depth > 1 else 0):
            rival = self._retry(seed)
            if rival.best.loss < _below(best.best.loss, self._tol):
                best = rival
        return self._follow(best, depth, patience, signed)

    def _start(self) -> Route:
        nothing = Point((), np.zeros(self._kernel.n_members, dtype=np.int64), 0, np.inf)
        losses = self._kernel.member_losses[self._pool]
        return Route([self._choose(nothing, self._pool[:, None], losses)], 0)

    def _retry(self, seed: int) -> Route:
        """Walk with ties broken by lot: on a plateau, where a walk ends is largely luck."""
        self._lots = np.random.default_rng(seed)
        route = self._follow(self._start(), 1, self._options.patience, False)
        self._lots = None
        return route

    def _follow(self, route: Route, depth: int, patience: int | None, signed: bool) -> Route:
        """Walk on from a route's best point."""
        points, kept = route.points[: route.kept + 1], route.kept
        while points[-1].size < self._options.max_size and time.time() < self._options.deadline:
            here, failures = points[-1], len(points) - 1 - kept
            goal = _below(points[kept].loss, self._tol)
            point = self._confirm(self._step(here, goal, signed), goal)
            if point.loss >= goal and depth > 1 and not failures:
                leap = self._look_ahead(here, signed)
                if leap is not None:
                    leap = self._confirm(leap, goal)
                    if leap.loss < goal:
                        point = leap
            if point.loss < goal:
                kept = len(points)
            elif failures == patience:
                break
            points.append(point)
            self._announce(point)
        return Route(points, kept)

    def _step(self, here: Point, goal: float, signed: bool) -> Point:
        steps, losses = self._score_steps(here, signed)
        best = self._choose(here, steps[:, None], losses)
        if not signed or self._confirm(best, goal).loss < goal:
            return best
        # Undoing a move is the best way out of any worse blend, so it would go in circles.
        kernel = self._kernel
        undoes = here.counts[kernel.step_members[steps]] * kernel.step_signs[steps] < 0
        onward = self._choose(here, steps[~undoes, None], losses[~undoes])
        if onward.steps == best.steps:
            return best
        # Only the least of a kernel's step losses is sure to be more than an estimate.
        return onward._replace(loss=float(kernel.losses(here.counts, np.array([onward.steps]))[0]))

    def _score_steps(self, here: Point, signed: bool) -> tuple[np.ndarray, np.ndarray]:
        key = here.counts.tobytes(), signed
        if key not in self._scored:
            steps = self._allowed(here, self._steps(signed)[:, None], signed)[:, 0]
            self._scored[key] = steps, self._kernel.step_losses(here.counts, steps)
        return self._scored[key]

    def _look_ahead(self, here: Point, signed: bool) -> Point | None:
        """The best move of two or more steps, if there is room for one."""
        key = here.counts.tobytes()
        if key in self._looked_ahead:
            return self._looked_ahead[key]
        steps = self._steps(signed)
        if not self._kernel.cheap and len(self._pool) > EXHAUSTIVE_MEMBERS:
            steps, losses = self._score_steps(here, signed)
            steps = np.sort(steps[np.argsort(losses, kind="stable")[:SHORTLIST]])
        best = None
        longest = min(self._options.lookahead, self._options.max_size - here.size)
        for length in range(2, longest + 1):
            for chunk in combinations(len(steps), length):
                moves = self._allowed(here, steps[chunk], signed)
                if len(moves):
                    point = self._choose(here, moves, self._kernel.losses(here.counts, moves))
                    if best is None or _beats(point, best):
                        best = point
        self._looked_ahead[key] = best
        return best

    def _steps(self, signed: bool) -> np.ndarray:
        if signed:
            return np.concatenate([self._pool, self._pool + self._kernel.n_members])
        return self._pool

    def _allowed(self, here: Point, moves: np.ndarray, signed: bool) -> np.ndarray:
        if signed:
            moves = moves[self._kernel.step_signs[moves].sum(axis=1) + here.counts.sum() > 0]
        if self._options.max_members is not None:
            room = self._options.max_members - np.count_nonzero(here.counts)
            moves = moves[self._newcomers(here, moves) <= room]
        return moves

    def _newcomers(self, here: Point, moves: np.ndarray) -> np.ndarray:
        """How many members each move brings in."""
        new = here.counts[self._kernel.step_members[moves]] == 0
        new[:, 1:] &= moves[:, 1:] != moves[:, :-1]
        return new.sum(axis=1)

    def _choose(self, here: Point, moves: np.ndarray, losses: np.ndarray) -> Point:
        """Make the best move. Ties go to members already chosen, then to the first."""
        tied = (losses <= _below(float(losses[losses.argmin()]), -_TIE)).nonzero()[0]
        index = tied[0] if len(tied) == 1 else tied[self._break_tie(here, moves[tied])]
        steps, counts, size = tuple(moves[index].tolist()), here.counts.copy(), here.size
        for step in steps:
            subtracts, member = divmod(step, len(counts))
            before = int(counts[member])
            counts[member] = after = before - 1 if subtracts else before + 1
            size += abs(after) - abs(before)
        return Point(steps, counts, size, float(losses[index]))

    def _break_tie(self, here: Point, moves: np.ndarray) -> int:
        newcomers = self._newcomers(here, moves)
        if self._lots is None:
            return int(newcomers.argmin())
        # Members that score alike on their own share a lot, so a duplicate never wins.
        fewest = np.flatnonzero(newcomers == newcomers.min())
        _, firsts = np.unique(self._kernel.member_losses[moves[fewest, 0]], return_index=True)
        return int(fewest[firsts[self._lots.integers(len(firsts))]])

    def _confirm(self, point: Point, goal: float) -> Point:
        """Make sure that a new best is not an accident of rounding."""
        if self._careful and point.loss < goal:
            return point._replace(loss=self._exact_loss(point))
        return point

    def _exact_loss(self, point: Point) -> float:
        key = point.counts.tobytes()
        if key not in self._confirmed:
            self._confirmed[key] = self._kernel.loss(point.counts)
        return self._confirmed[key]

    def _announce(self, point: Point) -> None:
        key = point.counts.tobytes()
        if self._report is not None and key not in self._reported:
            self._reported.add(key)
            self._report(point)


def _below(loss: float, share: float) -> float:
    return loss * (1 - share if loss > 0 else 1 + share)


def _beats(point: Point, rival: Point) -> bool:
    """A lower loss wins; at a tie, fewer members do."""
    if point.loss < _below(rival.loss, _TIE):
        return True
    fewer = np.count_nonzero(point.counts) < np.count_nonzero(rival.counts)
    return bool(fewer and point.loss <= _below(rival.loss, -_TIE))
