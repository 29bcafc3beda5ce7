"""Further candidates for a blend's spare time: its boosters again, with other settings."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

from skclimb._blend.members import Planned
from skclimb._folds.dataset import Dataset
from skclimb._search.sampling import built_in_space, sample_candidates
from skclimb._seeds import draw_seed
from skclimb._training.configure import with_params
from skclimb._training.job import Job
from skclimb._typing import Params
from skclimb._wrappers import final_estimator, final_prefix, with_final

#: More would add little, and every member's fold models are held until the climb.
MOST_VARIANTS = 40


class Variant(NamedTuple):
    #: The name of the member that it varies.
    origin: str
    name: str
    job: Job
    params: Params


def draw_variants(planned: Planned, data: Dataset, seed: int) -> Iterator[Variant]:
    """Yield each booster in turn, at its own rate, with a draw from its built-in space."""
    boosters = {name: job for name, job in planned.items() if isinstance(job, Job) and job.stopping}
    for at, (origin, job) in zip(range(MOST_VARIANTS), cycle(boosters.items()), strict=False):
        unset = with_final(job.estimator, type(final_estimator(job.estimator))())
        space, own_seed = built_in_space(unset, data), draw_seed(seed + at + 1)
        del space[job.rate_name]
        [params] = sample_candidates([space], 1, own_seed)
        params[f"{final_prefix(job.estimator)}random_state"] = own_seed
        varied = replace(job, estimator=with_params(job.estimator, params, set()))
        yield Variant(origin, f"{origin}#{at // len(boosters) + 1}", varied, params)
