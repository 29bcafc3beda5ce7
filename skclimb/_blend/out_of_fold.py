"""Cross-validating the members into their out-of-fold predictions."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from sklearn.exceptions import FitFailedWarning

from skclimb._folds.dataset import Dataset
from skclimb._running.runner import Runner
from skclimb._search.candidate import Candidate
from skclimb._training.doubts import warn_of_rounds
from skclimb._training.job import Job, Result
from skclimb._typing import Params


@dataclass(frozen=True)
class Member:
    name: str
    job: Job
    result: Result
    #: What a search sampled for it.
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


def cross_validate(
    planned: dict[str, Job | Iterator[Candidate]],
    runner: Runner,
    failures: Failures,
    score: Callable[[Member], float] | None,
) -> list[Member]:
    """Return the members in the order given, a search's candidates in its place.

    `score` is for the progress display, and None when there is none.
    """
    found = {}
    # Plain members go first, so that a mistake in one shows before a long search.
    jobs = {name: job for name, job in planned.items() if isinstance(job, Job)}
    runner.progress.expect(len(jobs), "members")
    for name, result in runner.run(jobs, once=True):
        if result.error is not None:
            failures.add_result(name, result)
        else:
            warn_of_rounds(jobs[name], result, f"Member {name!r}")
            found[name] = _usable([Member(name, jobs[name], result)], runner.data, failures)
        if found.get(name):
            value = score(found[name][0]) if score else None
            runner.progress.step(f"[members] {name}: complete, score {value or 0:.6g}", value)
        else:
            runner.progress.step(f"[members] {name}: failed")
    for name, candidates in planned.items():
        if not isinstance(candidates, Job):
            found[name] = _usable(_as_members(name, candidates, failures), runner.data, failures)
    return [member for name in planned for member in found.get(name, ())]


def _as_members(name: str, candidates: Iterator[Candidate], failures: Failures) -> list[Member]:
    try:
        return [
            Member(f"{name}#{each.number}", each.job, each.result, each.params)
            for each in candidates
        ]
    except Exception as cause:
        failures.add(name, Result(error=cause).as_exception(f"Member {name!r} failed: {cause}"))
        return []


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
