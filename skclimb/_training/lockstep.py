"""Stopping a booster's folds together, on the mean of their validation curves.

The curve picks the round, but it may be flat or worse for a while though the booster is learning.
So the patience runs out only when the held-out value of the loss being trained has stalled too.

Each fold trains in its own thread, through the library's ordinary loop, and reports every round.
A fold waits only once it is as far ahead as the patience could take it, so no round is wasted
and the verdict, reached round by round in order, does not depend on which thread ran first.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from skclimb._training.job import Allowance, Stopping


class Lockstep:
    def __init__(
        self,
        n_folds: int,
        stopping: Stopping,
        slots: threading.Semaphore,
        interrupted: Callable[[], bool],
        allowance: Allowance | None = None,
    ) -> None:
        self._patience, self._max_rounds = stopping.patience, stopping.max_rounds
        self._tolerance, self._allowance = stopping.tolerance, allowance
        self._slots = slots
        self._interrupted = interrupted
        self._lock = threading.Lock()
        #: For each fold and round, the curve's value and the negated loss.
        self._values: list[list[tuple[float, float]]] = [[] for _ in range(n_folds)]
        self._running = set(range(n_folds))
        self._waiting: dict[int, threading.Event] = {}
        self._best = -math.inf, -math.inf
        #: For the curve and for the negated loss: the first value, and the next that is a gain.
        self._firsts, self._bars = [-math.inf] * 2, [-math.inf] * 2
        self._last_gain = 0
        self._stopped = False
        #: Rounds that every fold has finished, and the best of them.
        self.n_judged = 0
        self.n_rounds = 0
        self.aborted = False
        self.is_cut_short = False
        self.seconds = [0.0] * n_folds
        #: The folds' mean seconds until their first report.
        self.setup_time = 0.0

    @property
    def curves(self) -> np.ndarray:
        rounds = np.arange(self.n_judged)
        # A fold that ran out of splits keeps its last value.
        return np.array([np.take(own, rounds, axis=0, mode="clip")[:, 0] for own in self._values])

    @contextmanager
    def training(self, fold: int) -> Iterator[None]:
        """Hold a core while `fold` trains, and let the others go on however it ends."""
        self._take_core(fold)
        try:
            yield
        except BaseException:
            self.abort()
            raise
        finally:
            self._leave_core(fold)
            with self._lock:
                self._running.discard(fold)
                self._advance()

    def report(self, fold: int, value: float, loss: float) -> bool:
        """Record a round. Return whether to train another, once that is known."""
        if not self._stopped and self._interrupted():
            self.abort()
        seconds = self.seconds[fold] + time.perf_counter()
        with self._lock:
            if not self._values[fold]:
                self.setup_time += seconds / len(self.seconds)
            if self._allowance and not self._stopped and self._allowance.is_spent(seconds):
                self.is_cut_short = True
                self._max_rounds = min(self._max_rounds, self.n_judged + 1)
            self._values[fold].append((_defined(value), _defined(-loss)))
            self._advance()
            if self._stopped or len(self._values[fold]) >= self._max_rounds:
                return False
            if self._room(fold) > 0:
                return True
            turn = self._waiting[fold] = threading.Event()
        self._leave_core(fold)
        try:
            turn.wait()
        finally:
            self._take_core(fold)
        return not self._stopped

    def abort(self) -> None:
        with self._lock:
            self.aborted = self._stopped = True
            self._advance()

    def _take_core(self, fold: int) -> None:
        self._slots.acquire()
        self.seconds[fold] -= time.perf_counter()

    def _leave_core(self, fold: int) -> None:
        self.seconds[fold] += time.perf_counter()
        self._slots.release()

    def _room(self, fold: int) -> int:
        furthest = self._last_gain + self._patience
        if self._allowance:  # rounds that not every fold has done are lost when it is spent
            furthest = min(furthest, self.n_judged + 1 + self.n_judged // 8)
        return furthest - len(self._values[fold])

    def _advance(self) -> None:
        lengths = [len(values) for values in self._values]
        ready = min((lengths[fold] for fold in self._running), default=max(lengths))
        while not self._stopped and self.n_judged < ready and all(lengths):
            self._judge_next_round()
        for fold in list(self._waiting):
            # Waking for single rounds would spend more on switching than on training.
            has_room = 2 * self._room(fold) >= self._patience
            if self._stopped or has_room or lengths[fold] == self.n_judged:
                self._waiting.pop(fold).set()

    def _judge_next_round(self) -> None:
        at = self.n_judged
        latest = [values[min(at, len(values) - 1)] for values in self._values]
        score, fit = (math.fsum(column) / len(latest) for column in zip(*latest, strict=True))
        self.n_judged += 1
        for which, value in enumerate((score, fit)):
            if value > self._bars[which]:
                if self._firsts[which] == -math.inf:
                    self._firsts[which] = value
                self._bars[which] = value + self._tolerance * (value - self._firsts[which])
                self._last_gain = self.n_judged
        # Of rounds that score alike, as they often do under accuracy, the lower loss wins.
        if (score, fit) > self._best or not self.n_rounds:
            self._best, self.n_rounds = (score, fit), self.n_judged
        if self.n_judged - self._last_gain >= self._patience or self.n_judged >= self._max_rounds:
            self._stopped = True


def _defined(value: float) -> float:
    return value if math.isfinite(value) else -math.inf
