"""Cross-validating the members into their out-of-fold predictions."""

import math
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np
from sklearn.exceptions import FitFailedWarning

from skclimb._blend.members import Planned
from skclimb._folds.dataset import Dataset
from skclimb._running.runner import Runner
from skclimb._search.plan import MemberSearch
from skclimb._training.doubts import warn_of_rounds
from skclimb._training.job import Job, Result
from skclimb._typing import Params


@dataclass(frozen=True)
class Member:
    name: str
    job: Job
    result: Result
    #: What was sampled for it, and any rate that was raised for lack of time.
    params: Params = field(default_factory=dict)

    @property
    def fit_time(self) -> float:
        return sum(fold.fit_time for fold in self.result.folds)


class Failures:
    """What `on_error` does with a member that fails."""

    def __init__(self, on_error: str) -> None:
        self._drops = on_error == "drop"
        self.reasons: dict[str, str] = {}
        self._first: Exception | None = None

    def add(self, name: str, error: Exception) -> None:
        """Take an error whose message names the member."""
        if not self._drops:
            error.args = (f'{error}\nTo go on without it, pass on_error="drop".',)
            raise error
        self.reasons[name] = str(error)
        self._first = self._first or error

    def add_result(self, name: str, result: Result) -> None:
        self.add(name, result.as_exception(f"Member {name!r} failed {result.describe_error()}"))

    def check_some_remain(self, members: list[Member]) -> None:
        if not members:
            raise ValueError(f"Every member failed. The first: {self._first}") from self._first

    def warn(self) -> None:
        if self.reasons:
            warnings.warn(
                f"Dropped {len(self.reasons)} member(s):\n" + "\n".join(self.reasons.values()),
                FitFailedWarning,
                stacklevel=3,
            )


class CrossValidation:
    """Trains members on the folds, and keeps those that can be used."""

    def __init__(
        self, runner: Runner, failures: Failures, score: Callable[[Member], float] | None
    ) -> None:
        """`score` is for the progress display, and None when there is none."""
        self._runner, self._failures, self._score = runner, failures, score
        #: The members that came of each name, unless it was dropped for time: none if it failed.
        self.ended: dict[str, list[Member]] = {}

    @property
    def members(self) -> list[Member]:
        return [member for members in self.ended.values() for member in members]

    def members_in_order(self, names: Collection[str]) -> list[Member]:
        """Return the members in the order of `names`, and then any others."""
        in_order: dict[str, list[Member]] = {name: [] for name in names} | self.ended
        return [member for members in in_order.values() for member in members]

    def run_all(self, planned: Planned) -> None:
        # Plain members go first, so that a mistake in one shows before a long search.
        self.run_jobs({name: job for name, job in planned.items() if isinstance(job, Job)})
        for name, search in planned.items():
            if not isinstance(search, Job):
                self.run_search(name, search, math.inf)

    def run_jobs(self, jobs: dict[str, Job], params: Params | None = None) -> None:
        """`params` are those that were chosen for these members, rather than given."""
        progress = self._runner.progress
        progress.expect(len(jobs), "members")
        for name, result in self._runner.run(jobs, once=True):
            if result.error is not None:
                self._failures.add_result(name, result)
                self.ended[name] = []
            elif result.folds:
                warn_of_rounds(jobs[name], result, f"Member {name!r}")
                self._keep(name, [Member(name, jobs[name], result, dict(params or {}))])
            if self.ended.get(name):
                value = self._score(self.ended[name][0]) if self._score else None
                progress.step(f"[members] {name}: complete, score {value or 0:.6g}", value)
            else:
                progress.step(f"[members] {name}: {'failed' if name in self.ended else 'skipped'}")

    def run_search(self, name: str, search: MemberSearch, deadline: float) -> None:
        try:
            candidates = search.run(deadline)
        except Exception as cause:
            error = Result(error=cause).as_exception(f"Member {name!r} failed: {cause}")
            self._failures.add(name, error)
            candidates = []
        members = [
            Member(f"{name}#{each.number}", each.job, each.result, each.params)
            for each in candidates
        ]
        self._keep(name, members)

    def _keep(self, name: str, members: list[Member]) -> None:
        self.ended[name] = _usable(members, self._runner.data, self._failures)


def _usable(members: list[Member], data: Dataset, failures: Failures) -> list[Member]:
    usable = []
    for member in members:
        if problem := _problem_with(member, data):
            failures.add(member.name, ValueError(f"Member {member.name!r} predicted {problem}"))
        else:
            usable.append(member)
    return usable


def _row_shape(data: Dataset) -> tuple[int, ...]:
    if data.classes is None:
        return data.y.shape[1:]
    return () if len(data.classes) == 2 else (len(data.classes),)


def _problem_with(member: Member, data: Dataset) -> str | None:
    bad = []
    for fold, ((_, rows), result) in enumerate(zip(data.splits, member.result.folds, strict=True)):
        values, expected = np.asarray(result.predictions), (len(rows), *_row_shape(data))
        if values.shape != expected:
            return f"shape {values.shape} in fold {fold}, not {expected}."
        finite = np.isfinite(values.astype(float, copy=False)).reshape(len(rows), -1).all(axis=1)
        bad += [(row, fold) for row in rows[~finite]]
    if not bad:
        return None
    row, fold = min(bad)
    return (
        f"NaN or infinity for {len({row for row, _ in bad}):,} of {data.n_rows:,} rows "
        f"(first: row {row}, fold {fold}). Impute its input."
    )


def out_of_fold(members: list[Member], data: Dataset) -> np.ndarray:
    """Return (rows, members[, classes or outputs]): repeats averaged, NaN if never held out."""
    total = np.zeros((len(members), data.n_rows, *_row_shape(data)))
    times = np.zeros(data.n_rows)
    for fold, (_, rows) in enumerate(data.splits):
        np.add.at(times, rows, 1)
        for own, member in zip(total, members, strict=True):
            np.add.at(own, rows, np.asarray(member.result.folds[fold].predictions, dtype=float))
    times[times == 0] = np.nan
    total /= times.reshape(-1, *[1] * len(_row_shape(data)))
    return np.moveaxis(total, 0, 1)
