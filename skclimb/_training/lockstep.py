"""Stopping a booster's folds together, on the mean of their validation curves.

Each fold trains in its own thread, through the library's ordinary loop, and reports every round.
A fold waits only once it is as far ahead as the patience could take it, so no round is wasted
and the verdict, reached round by round in order, does not depend on which thread ran first.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from skclimb._training.job import Stopping


class Lockstep:
    def __init__(
        self,
        n_folds: int,
        stopping: Stopping,
        slots: threading.Semaphore,
        interrupted: Callable[[], bool],
    ) -> None:
        self._stopping = stopping
        self._slots = slots
        self._interrupted = interrupted
        self._lock = threading.Lock()
        self._values: list[list[float]] = [[] for _ in range(n_folds)]
        self._running = set(range(n_folds))
        self._waiting: dict[int, threading.Event] = {}
        self._best = -math.inf
        self._stopped = False
        #: Rounds that every fold has finished, and the best of them.
        self.n_judged = 0
        self.n_rounds = 0
        self.aborted = False
        self.seconds = [0.0] * n_folds

    @property
    def curves(self) -> np.ndarray:
        rounds = np.arange(self.n_judged)
        # A fold that ran out of splits keeps its last value.
        return np.array([np.take(values, rounds, mode="clip") for values in self._values])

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

    def report(self, fold: int, value: float) -> bool:
        """Record a round. Return whether to train another, once that is known."""
        if not self._stopped and self._interrupted():
            self.abort()
        with self._lock:
            self._values[fold].append(-math.inf if math.isnan(value) else value)
            self._advance()
            if self._stopped or len(self._values[fold]) >= self._stopping.max_rounds:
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
        return self.n_rounds + self._stopping.patience - len(self._values[fold])

    def _advance(self) -> None:
        lengths = [len(values) for values in self._values]
        ready = min((lengths[fold] for fold in self._running), default=max(lengths))
        while not self._stopped and self.n_judged < ready and all(lengths):
            self._judge_next_round()
        for fold in list(self._waiting):
            # Waking for single rounds would spend more on switching than on training.
            has_room = 2 * self._room(fold) >= self._stopping.patience
            if self._stopped or has_room or lengths[fold] == self.n_judged:
                self._waiting.pop(fold).set()

    def _judge_next_round(self) -> None:
        at = self.n_judged
        mean = sum(values[min(at, len(values) - 1)] for values in self._values) / len(self._values)
        self.n_judged += 1
        # Patience starts once the metric is defined.
        if mean > self._best or self._best == -math.inf:
            self._best, self.n_rounds = mean, self.n_judged
        rule = self._stopping
        if self.n_judged - self.n_rounds >= rule.patience or self.n_judged >= rule.max_rounds:
            self._stopped = True
