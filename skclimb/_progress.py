"""What `verbose` shows: nothing at 0, one bar at 1, a line per event at 2."""

from __future__ import annotations

from typing import Any, Self


class Progress:
    """One bar for a whole fit. Only the calling process touches it, so any backend works."""

    def __init__(self, verbose: int = 0) -> None:
        self._verbose = verbose
        self._best = float("-inf")
        self._bar: Any = None

    def __enter__(self) -> Self:
        if self._verbose == 1:
            from tqdm.auto import tqdm  # late: it probes for a notebook and its widgets

            self._bar = tqdm(total=0, unit="step")
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.total = self._bar.n  # work that was planned may have been cut short
            self._bar.close()

    def expect(self, n_steps: int, stage: str) -> None:
        """Lengthen the bar: a race learns how much work is left only as it goes."""
        if self._bar is not None:
            self._bar.total = self._bar.n + n_steps
            self._bar.set_description_str(stage)

    def step(self, message: str, score: float | None = None) -> None:
        """Report one finished step, with its score if it could be the final one."""
        if self._verbose >= 2:
            print(message, flush=True)
        if self._bar is None:
            return
        if score is not None and score > self._best:
            self._best = score
            self._bar.set_postfix_str(f"best score {score:.6g}", refresh=False)
        self._bar.update()
