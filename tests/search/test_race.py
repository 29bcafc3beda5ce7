"""The race's policy on a model of boosting whose best candidate is known, then on real boosters."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.stats import loguniform, uniform
from sklearn.datasets import make_classification, make_friedman1
from xgboost import XGBClassifier, XGBRegressor

from skclimb import EarlyStoppingRandomSearch
from skclimb._search.race import BLEND_FINALISTS, race
from skclimb._search.trial import Outcome, Trial


@dataclass(frozen=True)
class Runner:
    """Its loss falls towards `floor` with rate x rounds, then overfits; a high rate adds noise."""

    floor: float
    rate: float = 0.1
    leaves: int = 30
    fails_on: str | None = None

    def curve(self, rate, max_rounds, patience):
        distance = rate * np.arange(1, max_rounds + 1)
        losses = self.floor + np.exp(-distance) + 0.002 * distance + 0.1 * rate
        return -losses[: losses.argmin() + 1 + patience]


class Model:
    """A track that computes its curves."""

    n_train_rows = 1000

    def __init__(self, runners, n_folds=3, *, has_rounds=True, cap=10_000, for_blend=False):
        self.runners, self.n_folds, self.for_blend = runners, n_folds, for_blend
        self.n_candidates = len(runners)
        self.learning_rates = [runner.rate for runner in runners] if has_rounds else None
        self.max_rounds = [cap] * len(runners)
        self.trials, self.completed, self.work = [], {}, 0

    def score(self, value):
        return value

    def run(self, trials):
        self.trials += trials
        return [self.run_one(trial) for trial in trials]

    def run_one(self, trial):
        runner = self.runners[trial.candidate]
        in_full = trial == Trial(trial.candidate)
        if runner.fails_on in ("all", "full" if in_full else "look"):
            return unscored("failed")
        n_folds = self.n_folds if trial.folds is None else len(trial.folds)
        cap = trial.max_rounds or self.max_rounds[trial.candidate]
        curve = runner.curve(trial.learning_rate or runner.rate, cap, trial.patience or 20)
        scores = np.full(n_folds, self.score(curve.max()))
        leaves = n_folds * len(curve) * runner.leaves
        self.work += leaves
        if in_full:
            assert trial.candidate not in self.completed
            self.completed[trial.candidate] = scores[0]
        status = "complete" if in_full else "pruned"
        return Outcome(status, scores, np.tile(curve, (n_folds, 1)), curve.argmax() + 1, leaves)

    @property
    def best(self):
        return max(self.completed.values())


def unscored(status):
    return Outcome(status, np.empty(0), np.empty((0, 0)), 0, 0)


def field(seed=0, size=40):
    rng = np.random.default_rng(seed)
    return [
        Runner(rng.uniform(1, 1.3), rng.uniform(0.01, 0.2), int(2 ** rng.uniform(3, 8)))
        for _ in range(size)
    ]


def raced(*args, track=Model, **options):
    model = track(*args, **options)
    race(model)
    return model


def unraced(*args, **options):
    model = Model(*args, **options)
    model.run([Trial(candidate) for candidate in range(model.n_candidates)])
    return model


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

    assert raced(field(), track=Rescaled).trials == raced(field()).trials


@pytest.mark.parametrize("decimals", [1, 0, -1])
def test_tied_scores(decimals):
    class Rounded(Model):
        def score(self, value):
            return round(value, decimals)

    assert raced(field(), track=Rounded).best == round(unraced(field()).best, decimals)


def test_the_lowest_rate_wins_when_only_the_rate_differs():
    runners = [Runner(1, rate) for rate in np.geomspace(0.002, 0.3, 20)]
    ours = raced(runners)
    assert ours.best == unraced(runners).best == ours.completed[0]


def test_a_clear_winner_is_trained_whatever_it_costs():
    assert 40 in raced([*field(), Runner(0.9, 0.01, leaves=100_000)]).completed


def test_useless_candidates_do_not_blur_the_good_ones():
    useless = [replace(runner, floor=50) for runner in field(1, 25)]
    assert raced(field(size=15) + useless).best == pytest.approx(unraced(field(size=15)).best, 0.01)


def test_a_slow_twin_of_the_leader_is_trained_whatever_it_costs():
    runners = [*field(), Runner(0.9, 0.02, leaves=5000), Runner(0.9, 0.001, leaves=5000)]
    ours = raced(runners)
    assert ours.best == ours.completed[41]


@pytest.mark.parametrize("rate", [0.01, 0.3, 1.0])
def test_a_fixed_rate(rate):
    runners = [replace(runner, rate=rate) for runner in field()]
    ours = raced(runners)
    assert ours.best == pytest.approx(unraced(runners).best, rel=0.01)
    assert all(trial.learning_rate >= rate for trial in ours.trials if trial.learning_rate)


@pytest.mark.parametrize("cap", [1, 5, 30])
def test_a_rate_too_low_for_the_limit_on_rounds_is_not_mistaken_for_the_best(cap):
    runners = [Runner(1 + i / 1000, 0.001) for i in range(20)] + [Runner(1.05, 0.2)]
    ours = raced(runners, cap=cap)
    assert ours.best == ours.completed[20]


def test_a_rate_of_zero():
    assert raced([Runner(1, 0), *field()]).best > -1.1


def test_of_equal_candidates_the_cheap_one_is_trained():
    runners = [*field(), Runner(0.9, leaves=100_000), Runner(0.9001, leaves=8)]
    completed = raced(runners).completed
    assert 41 in completed
    assert 40 not in completed


def test_few_candidates_are_simply_trained():
    assert raced(field(size=4)).trials == [Trial(candidate) for candidate in range(4)]


def test_a_candidate_whose_look_fails_is_tried_as_it_is():
    ours = raced([Runner(0.5, fails_on="look"), Runner(0.4, fails_on="all"), *field()])
    assert ours.best == ours.completed[0]


def test_failing_finalists_give_way_to_the_next():
    runners = [replace(runner, floor=0.5, fails_on="full") for runner in field(1, 6)] + field()
    assert raced(runners).best == pytest.approx(unraced(field()).best, rel=0.02)


@pytest.mark.parametrize("has_rounds", [True, False])
def test_ends_when_everything_fails(has_rounds):
    runners = [replace(runner, fails_on="all") for runner in field()]
    assert not raced(runners, has_rounds=has_rounds).completed


@pytest.mark.parametrize("has_rounds", [True, False])
def test_candidates_left_unseen_for_lack_of_time_do_not_stop_the_rest(has_rounds):
    class Hurried(Model):
        def run_one(self, trial):
            return super().run_one(trial) if trial.candidate < 10 else unscored("skipped")

    ours = raced(field(), track=Hurried, has_rounds=has_rounds)
    assert ours.best == pytest.approx(unraced(field()[:10]).best, rel=0.01)


def test_stops_asking_once_time_is_up():
    class Late(Model):
        def run_one(self, trial):
            return unscored("skipped") if self.completed else super().run_one(trial)

    assert len(raced(field(), track=Late, for_blend=True).trials) == 42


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
    assert all(trial == Trial(trial.candidate, trial.folds) for trial in ours.trials)
    n_halvings = math.ceil(n_folds / math.ceil(n_folds / 5)) - 1
    assert len(ours.completed) == max(40 >> n_halvings, 4)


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
