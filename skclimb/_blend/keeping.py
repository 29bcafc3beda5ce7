"""The models with which a blend's members are to predict, and how long those take."""

import numpy as np

from skclimb._blend.out_of_fold import Failures, Member
from skclimb._blend.predicting import Kept, as_list
from skclimb._blend.schedule import Schedule
from skclimb._running.runner import Runner


class Keeper:
    def __init__(self, runner: Runner, failures: Failures, schedule: Schedule) -> None:
        self._runner, self._failures, self._schedule = runner, failures, schedule
        self.models: dict[str, Kept] = {}
        self._is_late = False

    def keep(self, members: list[Member]) -> None:
        """Refit each member or, if that is not wanted or not in time, keep its fold models."""
        ended = self.models.keys() | self._failures.reasons
        members = [each for each in members if each.name not in ended]
        for member in members:
            self.models[member.name] = [
                fold.model for fold in member.result.folds if fold.model is not None
            ]
        # The slowest first, so that workers end together.
        jobs = self._schedule.refits(sorted(members, key=lambda member: -member.fit_time))
        if jobs:
            self._runner.progress.expect(len(jobs), "refit")
        for name, result in self._runner.run(jobs):
            if result.error is not None:
                self._failures.add_result(name, result)
                del self.models[name]
            elif result.folds and (model := result.folds[0].model) is not None:
                self.models[name] = model
            self._runner.progress.step(f"[refit] {name}")
        wanted = self._schedule.worth_refitting(members)
        self._is_late |= any(isinstance(self.models.get(each.name), list) for each in wanted)

    def predict_times(self, members: list[Member]) -> np.ndarray:
        """Return the seconds for 1,000 rows, of each member as it is kept or would be."""
        # Once a refit has been given up for lack of time, no other is counted on.
        wanted = [] if self._is_late else self._schedule.worth_refitting(members)
        refitted = {each.name for each in wanted}

        def n_models(member: Member) -> int:
            if member.name in self.models:
                return len(as_list(self.models[member.name]))
            return 1 if member.name in refitted else len(member.result.folds)

        return np.array([n_models(each) * each.result.folds[-1].predict_time for each in members])
