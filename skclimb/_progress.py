"""What `verbose` shows: nothing at 0, one bar at 1, a line per event at 2."""

from typing import Any, Self

# No estimate of the time left: one step can cost a thousand times another.
_FORMAT = "{desc}: |{bar:20}| {n}/{total} [{elapsed}{postfix}]"


class Progress:
    """One bar for a whole fit. Only the calling process touches it, so any backend works.

    It counts the steps of the current stage, and the time of the whole fit. It is plain text in
    a notebook too, so it needs no widgets and survives saving.
    """

    def __init__(self, verbose: int = 0) -> None:
        self._verbose = verbose
        self._stage = ""
        self._best: tuple[str, float] | None = None
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._bar is None:
            return
        if error_type is None:
            self._bar.total = self._bar.n  # work that was planned may have been cut short
            self._bar.set_description_str("done", refresh=False)
            self._show_best(name_stage=False)
        self._bar.close()

    def expect(self, n_steps: int, stage: str) -> None:
        """Say how many steps of a stage are left: a race learns that only as it goes."""
        if self._verbose != 1 or not n_steps:
            return
        is_new, self._stage = stage != self._stage, stage
        if self._bar is None:
            from tqdm import tqdm  # late, to keep the package's import quick

            self._bar = tqdm(total=n_steps, desc=stage, bar_format=_FORMAT, miniters=0)
            return
        looked_finished = self._bar.n == self._bar.total
        if is_new:
            self._bar.n = self._bar.last_print_n = 0
            self._bar.set_description_str(stage, refresh=False)
            self._show_best()
        self._bar.total = self._bar.n + n_steps
        if is_new or looked_finished:
            self._bar.refresh()

    def step(self, message: str, score: float | None = None) -> None:
        """Report one finished step, with its score if it could be the final one."""
        if self._verbose >= 2:
            print(message, flush=True)
        if self._bar is None:
            return
        # Scores of two stages are never compared: a search may have its own metric.
        if score is not None and (
            self._best is None or self._best[0] != self._stage or score > self._best[1]
        ):
            self._best = self._stage, score
            self._show_best()
        self._bar.total = max(self._bar.total, self._bar.n + 1)
        self._bar.update()

    def _show_best(self, name_stage: bool = True) -> None:
        if self._best is not None:
            stage, score = self._best
            source = f" ({stage})" if name_stage and stage != self._stage else ""
            self._bar.set_postfix_str(f"best score {score:.6g}{source}", refresh=False)
