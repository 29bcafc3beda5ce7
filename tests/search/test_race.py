"""The race's policy on a model of boosting whose best candidate is known, then on real boosters."""

import math
import time
import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pytest
from scipy.stats import loguniform, uniform
from sklearn.datasets import make_classification, make_friedman1
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from xgboost import XGBClassifier, XGBRegressor

from skclimb import EarlyStoppingRandomSearch
from skclimb._folds.dataset import build_dataset
from skclimb._progress import Progress
from skclimb._running.runner import Runner
from skclimb._search.finalists import BLEND_FINALISTS
from skclimb._search.plan import Plan
from skclimb._search.race import Race
from skclimb._seeds import Seed
from skclimb._training.job import FoldResult, Job, Result, Stopping


@dataclass(frozen=True)
class Booster:
    """Its loss falls towards `floor` with rate x rounds, then overfits; a high rate adds noise."""

    floor: float
    rate: float = 0.1
    leaves: int = 30
    fails_on: str | None = None

    def curve(self, rate, max_rounds, patience):
        distance = rate * np.arange(1, max_rounds + 1)
        losses = self.floor + np.exp(-distance) + 0.002 * distance + 0.1 * rate
        return -losses[: losses.argmin() + 1 + patience]


class Asked(NamedTuple):
    """A job as the race set it. The defaults are a training in full."""

    candidate: int
    folds: tuple | None = None
    learning_rate: float | None = None


class Model:
    """Stands in for the runner, and computes the curves."""

    progress = Progress()

    def __init__(self, boosters, n_folds=3, *, has_rounds=True, cap=10_000, for_blend=False):
        self.boosters, self.has_rounds = boosters, has_rounds
        rows = np.arange(1001)
        cv = [(rows[1:], rows[:1])] * n_folds
        arguments = {"sample_weight": None, "groups": None, "params": {}, "cv": cv, "seed": 0}
        self.data = build_dataset(rows[:, None], rows, estimator_type="regressor", **arguments)
        space = [{name: [value] for name, value in each.items()} for each in self.params()]
        estimator = XGBRegressor() if has_rounds else Ridge()
        search = EarlyStoppingRandomSearch(estimator, space, n_iter=len(space), max_rounds=cap)
        self.plan = Plan(search, self.data, Seed.draw(0), Job(estimator) if for_blend else None)
        self.asked, self.completed, self.work = [], {}, 0

    def params(self):
        return [
            {"random_state": at} | ({"learning_rate": booster.rate} if self.has_rounds else {})
            for at, booster in enumerate(self.boosters)
        ]

    def race(self):
        with warnings.catch_warnings(action="ignore", category=FitFailedWarning):
            Race(self.plan, self, "test").run()
        return self

    def score(self, value):
        return value

    def cores_for(self, job):
        return 1

    def run(self, jobs):
        for candidate, job in jobs.items():
            folds = tuple(sorted({*job.folds, *candidate.folds}))
            ask = Asked(
                candidate.number,
                None if folds == self.data.folds else folds,
                job.learning_rate if job.is_screening else None,
            )
            self.asked.append(ask)
            yield candidate, self.run_one(ask, job)

    def run_one(self, ask, job):
        booster = self.boosters[ask.candidate]
        in_full = ask == Asked(ask.candidate)
        if booster.fails_on in ("all", "full" if in_full else "screening"):
            return Result(error=ValueError("broken"))
        stopping, n_folds = job.stopping or Stopping(20, 10_000, None), len(job.folds)
        rate = ask.learning_rate or booster.rate
        curve = booster.curve(rate, stopping.max_rounds, stopping.patience)
        score, leaves = self.score(curve.max()), n_folds * len(curve) * booster.leaves
        self.work += leaves
        if in_full:
            assert ask.candidate not in self.completed
            self.completed[ask.candidate] = score
        folds = [FoldResult(0, scores={"score": score})] * n_folds
        return Result(folds, np.tile(curve, (n_folds, 1)), None, curve.argmax() + 1, leaves)

    @property
    def best(self):
        return max(self.completed.values())


def field(seed=0, size=40):
    rng = np.random.default_rng(seed)
    return [
        Booster(rng.uniform(1, 1.3), rng.uniform(0.01, 0.2), int(2 ** rng.uniform(3, 8)))
        for _ in range(size)
    ]


def raced(*args, model_class=Model, **options):
    return model_class(*args, **options).race()


def unraced(*args, **options):
    model = Model(*args, **options)
    model.plan.races = False
    return model.race()


@pytest.mark.parametrize("n_folds", [1, 3, 5, 20])
@pytest.mark.parametrize("seed", range(3))
def test_finds_a_near_best_candidate_for_a_fraction_of_the_work(seed, n_folds):
    ours, everything = raced(field(seed), n_folds), unraced(field(seed), n_folds)
    assert ours.best == pytest.approx(everything.best, rel=0.01)
    assert ours.work < everything.work * (0.7 if n_folds == 1 else 0.4)


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (0.1, 1), (1, -1e4)])
def test_the_units_and_sign_of_the_score_change_nothing(scale, shift):
    class Rescaled(Model):
        def score(self, value):
            return value * scale + shift

    assert raced(field(), model_class=Rescaled).asked == raced(field()).asked


@pytest.mark.parametrize("decimals", [1, 0, -1])
def test_tied_scores(decimals):
    class Rounded(Model):
        def score(self, value):
            return round(value, decimals)

    assert raced(field(), model_class=Rounded).best == round(unraced(field()).best, decimals)


def test_the_lowest_rate_wins_when_only_the_rate_differs():
    boosters = [Booster(1, rate) for rate in np.geomspace(0.002, 0.3, 20)]
    ours = raced(boosters)
    assert ours.best == unraced(boosters).best == ours.completed[0]


def test_a_clear_winner_is_trained_whatever_it_costs():
    assert 40 in raced([*field(), Booster(0.9, 0.01, leaves=100_000)]).completed


def test_useless_candidates_do_not_blur_the_good_ones():
    useless = [replace(booster, floor=50) for booster in field(1, 25)]
    assert raced(field(size=15) + useless).best == pytest.approx(unraced(field(size=15)).best, 0.01)


def test_a_slow_twin_of_the_leader_is_trained_whatever_it_costs():
    boosters = [*field(), Booster(0.9, 0.02, leaves=5000), Booster(0.9, 0.001, leaves=5000)]
    ours = raced(boosters)
    assert ours.best == ours.completed[41]


@pytest.mark.parametrize("rate", [0.01, 0.3, 1.0])
def test_a_fixed_rate(rate):
    boosters = [replace(booster, rate=rate) for booster in field()]
    ours = raced(boosters)
    assert ours.best == pytest.approx(unraced(boosters).best, rel=0.01)
    assert all(ask.learning_rate >= rate for ask in ours.asked if ask.learning_rate)


@pytest.mark.parametrize("cap", [1, 5, 30])
def test_a_rate_too_low_for_the_limit_on_rounds_is_not_mistaken_for_the_best(cap):
    boosters = [Booster(1 + i / 1000, 0.001) for i in range(20)] + [Booster(1.05, 0.2)]
    ours = raced(boosters, cap=cap)
    assert ours.best == ours.completed[20]


def test_a_rate_of_zero():
    assert raced([Booster(1, 0), *field()]).best > -1.1


def test_of_equal_candidates_the_cheap_one_is_trained():
    boosters = [*field(), Booster(0.9, leaves=100_000), Booster(0.9001, leaves=8)]
    completed = raced(boosters).completed
    assert 41 in completed
    assert 40 not in completed


def test_few_candidates_are_simply_trained():
    assert raced(field(size=4)).asked == [Asked(candidate) for candidate in range(4)]


def test_a_candidate_whose_screening_fails_is_tried_as_it_is():
    ours = raced([Booster(0.5, fails_on="screening"), Booster(0.4, fails_on="all"), *field()])
    assert ours.best == ours.completed[0]


def test_failing_finalists_give_way_to_the_next():
    boosters = [replace(booster, floor=0.5, fails_on="full") for booster in field(1, 6)] + field()
    assert raced(boosters).best == pytest.approx(unraced(field()).best, rel=0.02)


@pytest.mark.parametrize("has_rounds", [True, False])
def test_ends_when_everything_fails(has_rounds):
    boosters = [replace(booster, fails_on="all") for booster in field()]
    model = Model(boosters, has_rounds=has_rounds)
    with pytest.raises(ValueError, match="All 40 candidates failed"):
        model.race()
    assert not model.completed


@pytest.mark.parametrize("has_rounds", [True, False])
def test_candidates_left_unseen_for_lack_of_time_do_not_stop_the_rest(has_rounds):
    class Hurried(Model):
        def run_one(self, ask, job):
            return super().run_one(ask, job) if ask.candidate < 10 else Result(timed_out=True)

    ours = raced(field(), model_class=Hurried, has_rounds=has_rounds)
    assert ours.best == pytest.approx(unraced(field()[:10]).best, rel=0.01)


@pytest.mark.parametrize("has_rounds", [True, False])
def test_a_blend_gets_runners_up_as_well(has_rounds):
    alone = raced(field(), 5, has_rounds=has_rounds).completed
    blended = raced(field(), 5, has_rounds=has_rounds, for_blend=True).completed
    assert blended.keys() > alone.keys()
    assert len(blended) >= BLEND_FINALISTS


@pytest.mark.parametrize("n_folds", [1, 2, 3, 5, 7, 50])
def test_without_rounds_the_field_is_halved_fold_by_fold(n_folds):
    ours = raced(field(), n_folds, has_rounds=False)
    assert ours.best == unraced(field(), n_folds).best
    assert all(ask == Asked(ask.candidate, ask.folds) for ask in ours.asked)
    n_halvings = math.ceil(n_folds / math.ceil(n_folds / 5)) - 1
    assert len(ours.completed) == max(40 >> n_halvings, 4)


def test_searches_share_a_deadline():
    X, y = make_friedman1(200, random_state=0)
    data = build_dataset(
        X, y, estimator_type="regressor", sample_weight=None, groups=None, params={}, cv=2, seed=0
    )
    runner, member = Runner(data, 1, None, Progress()), Job(None, keep_predictions=True)

    def completed(deadline):
        search = EarlyStoppingRandomSearch(XGBRegressor(), n_iter=3, early_stopping_rounds=2)
        return search._as_member("xgb", member, "r2", runner, Seed.draw(0)).run(deadline)

    past, future = time.time() - 1, time.time() + 3600
    assert [len(completed(deadline)) for deadline in (past, past, future)] == [1, 1, 3]
    assert [len(fold.predictions) for fold in completed(past)[0].result.folds] == [100, 100]


SPACE = {"max_depth": [1, 2, 3], "subsample": uniform(0.5, 0.5), "reg_alpha": [0, 1, 30]}


@pytest.mark.parametrize(
    ("estimator", "scoring", "space"),
    [
        (XGBRegressor(), None, SPACE | {"learning_rate": loguniform(0.2, 0.4)}),
        (XGBRegressor(max_depth=3), None, {"learning_rate": [0.1, *np.linspace(0.5, 1, 9)]}),
        (XGBClassifier(learning_rate=0.15), "roc_auc", SPACE),
    ],
    ids=["rate searched", "rate alone", "rate fixed, AUC"],
)
def test_a_real_race_comes_close_to_training_everything(estimator, scoring, space):
    if scoring == "roc_auc":
        X, y = make_classification(400, 6, n_informative=4, flip_y=0.1, random_state=0)
    else:
        X, y = make_friedman1(400, 6, noise=1, random_state=0)
    options = {"n_iter": 10, "cv": 2, "scoring": scoring, "n_jobs": 1, "random_state": 0}
    options["early_stopping_rounds"] = 10
    ours = EarlyStoppingRandomSearch(estimator, space, **options).fit(X, y)
    everything = EarlyStoppingRandomSearch(estimator, space, race=False, **options).fit(X, y)

    complete = np.asarray(ours.cv_results_["status"]) == "complete"
    assert not complete.all()
    scores = [search.cv_results_["mean_test_score"][complete] for search in (ours, everything)]
    np.testing.assert_allclose(*scores)
    # On 400 rows, the standard error of either score is above 0.01.
    assert ours.best_score_ == pytest.approx(everything.best_score_, abs=0.01)
