"""Steering on scores whose best position is known, then on real boosters and tables."""

from itertools import groupby

import numpy as np
import pytest
from scipy.stats import loguniform, randint, rv_discrete, uniform
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import Ridge
from sklearn.model_selection import ParameterSampler, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor
from skclimb._boosters import find_adapter
from skclimb._boosters.spaces import Role, Shape
from skclimb._folds.dataset import build_dataset
from skclimb._progress import Progress
from skclimb._search.plan import Plan
from skclimb._search.portfolio import rivals
from skclimb._search.race import Race
from skclimb._search.screening import Screener, fold_groups
from skclimb._seeds import Seed
from skclimb._training.job import FoldResult, Result
from tests.boosters.helpers import every_library
from tests.search.reference import naive_candidate

X, y = make_friedman1(300, 6, noise=1, random_state=0)
SHARES = "subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode"


class Bowl:
    """Stands in for the runner. Scores fall with the distance from `best`; screening adds noise."""

    progress = Progress()

    def __init__(self, seed, n_rows=100, scale=1.0, space=(), **options):
        rows = np.arange(n_rows)
        arguments = {"sample_weight": None, "groups": None, "params": {}, "cv": 2, "seed": 0}
        self.data = build_dataset(rows[:, None], rows, estimator_type="regressor", **arguments)
        self.rng, self.scale, self.jobs = np.random.default_rng(seed), scale, []
        self.best = self.rng.uniform(0.1, 0.9, len(SHARES))
        space = dict.fromkeys(SHARES, uniform(0, 1)) | dict(space)
        search = EarlyStoppingRandomSearch(XGBRegressor(), space, **options)
        plan = Plan(search, self.data, Seed.draw(seed))
        Race(plan, self, "test").run()
        self.regret = min(self.loss(c.params) for c in plan.candidates if c.status == "complete")

    def loss(self, params):
        return np.sum((np.array([params[name] for name in SHARES]) - self.best) ** 2)

    def cores_for(self, job):
        return 1

    def run(self, jobs):
        for candidate, job in jobs.items():
            self.jobs.append(job)
            # Any sample scores worse than all rows, whatever the candidate.
            loss = self.loss(candidate.params) + 1e4 / (job.max_rows or np.inf)
            score = -self.scale * (loss + job.is_screening * self.rng.normal(0, 0.03))
            folds = [FoldResult(0, scores={"score": score})] * len(job.folds)
            yield candidate, Result(folds, np.full((len(folds), 20), score), None, 15, 200)


@pytest.mark.parametrize("n_rows", [100, 400_000])
def test_one_steered_finalist_beats_the_finalists_of_random_draws(n_rows):
    steered, random = (
        np.mean([Bowl(seed, n_rows, steer=steer).regret for seed in range(6)])
        for steer in (True, False)
    )
    assert steered < 0.5 * random


def test_the_units_of_the_score_change_nothing():
    assert Bowl(0, steer=True, scale=1e-6).regret == Bowl(0, steer=True, scale=1e6).regret


def test_a_large_table_is_screened_on_growing_samples_and_completed_on_all_rows():
    sizes = [job.max_rows for job in Bowl(0, 400_000, steer=True).jobs]
    screened, semifinal_and_final = sizes[:36], sizes[36:]
    assert screened == sorted(screened) and screened[0] < screened[-1] <= 50_000
    assert semifinal_and_final == [None] * 5


def test_each_batch_is_screened_on_one_fold_and_the_next_on_another():
    jobs = [job for job in Bowl(0, steer=True, n_iter=80).jobs if job.is_screening]
    sizes = [len(list(batch)) for _, batch in groupby(jobs, key=lambda job: job.folds)]
    assert sizes == [9, 10, 10, 7, 4] * 2


def test_a_large_table_gets_a_lower_rate_than_its_sample_suggests():
    def rate(n_rows):
        bowl = Bowl(0, n_rows, steer=True, space={"learning_rate": loguniform(0.01, 1)})
        return bowl.jobs[-1].learning_rate

    assert rate(100) == rate(20_000) > 1.3 * rate(400_000)


@pytest.mark.parametrize(("n_rows", "share"), [(1000, 0.5), (100_000, 1.5)])
def test_rivals_try_the_tree_sizes_and_shares_that_the_best_guess_lacks(n_rows, share):
    roles = [Role.TREE_SIZE, Role.ROW_SHARE]
    of_small, of_large = (rivals(np.array([size, 0.5]), roles, n_rows) for size in (0.1, 0.9))
    assert of_small[:, 0].min() == 0.1 and of_small[:, 0].max() >= 0.9
    assert of_large[:, 0].min() < 0.5
    assert of_small[:, 1].max() == of_large[:, 1].max() == share


def fitted(estimator=None, space=None, **options):
    options = {"cv": 2, "random_state": 0, "early_stopping_rounds": 3, **options}
    return EarlyStoppingRandomSearch(estimator or XGBRegressor(), space, **options).fit(X, y)


def test_a_longer_search_repeats_a_shorter_one_on_any_cores():
    short, usual, long = fitted(n_iter=13), fitted(n_jobs=1), fitted(n_iter=45, n_jobs=2)
    params = long.cv_results_["params"]
    assert len(params) == len({str(each) for each in params}) == 45
    assert short.cv_results_["params"] == params[:13]
    assert usual.cv_results_["params"] == params[:40]
    assert long.cv_results_["mean_test_score"][usual.best_index_] == pytest.approx(
        usual.best_score_
    )
    assert params[-1]["learning_rate"] < params[39]["learning_rate"]


def test_the_first_candidates_are_the_same_for_every_seed_and_later_ones_are_not():
    one, other = (fitted(n_iter=6, random_state=seed).cv_results_["params"] for seed in (0, 1))
    assert one[:5] == other[:5] and one[5] != other[5]


@pytest.mark.parametrize("options", [{"race": False}, {"steer": False}], ids=str)
def test_the_built_in_space_can_be_drawn_at_random(options):
    space = find_adapter(XGBRegressor()).default_space(XGBRegressor(), Shape(150, False))
    drawn = fitted(n_iter=5, **options).cv_results_["params"]
    assert drawn == list(ParameterSampler(space, 5, random_state=0))


def test_an_own_space_is_drawn_at_random_unless_steering_is_asked_for():
    space = {
        "xgbregressor__eta": [0.5, 0.1, 0.3],
        "xgbregressor__max_depth": randint(1, 5),
        "xgbregressor__alpha": loguniform(0.1, 1000),
        "standardscaler__with_mean": [True, False],
    }
    model = make_pipeline(StandardScaler(), XGBRegressor())
    drawn = fitted(model, space, n_iter=5).cv_results_["params"]
    assert drawn == list(ParameterSampler(space, 5, random_state=0))

    search = fitted(model, space, n_iter=20, steer=True)
    column = {
        name: search.cv_results_[f"param_xgbregressor__{name}"] for name in ("eta", "max_depth")
    }
    assert set(column["eta"]) == {0.1} and set(column["max_depth"]) <= {1, 2, 3, 4}
    assert column["max_depth"].dtype.kind == "i"
    assert search.best_params_["xgbregressor__alpha"] < 100
    scores = cross_val_score(search.best_estimator_, X, y, cv=2)
    assert scores.mean() == pytest.approx(search.best_score_)


def test_a_small_space_is_not_drawn_twice():
    search = fitted(space={"max_depth": [1, 2, 3], "reg_lambda": [1, 9]}, steer=True)
    drawn = [tuple(each.values()) for each in search.cv_results_["params"]]
    assert len(drawn) == len(set(drawn)) == 6


def test_a_best_guess_that_was_screened_before_still_reaches_the_semifinal():
    values = np.linspace(0.1, 0.9, 6).tolist()
    for seed in range(4):
        bowl = Bowl(seed, steer=True, space=dict.fromkeys(SHARES, values))
        losses = [bowl.loss(job.estimator.get_params()) for job in bowl.jobs]
        assert len(losses) == 41 and losses[36] in losses[:36]


def test_a_tight_limit_on_rounds_gets_a_higher_rate():
    with pytest.warns(UserWarning, match="reached max_rounds"):
        tight = fitted(XGBRegressor(n_estimators=15), n_iter=10)
    assert tight.best_params_["learning_rate"] == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("estimator", "space", "options", "message"),
    [
        (XGBRegressor(), None, {"race": False}, "needs the race"),
        (Ridge(), {"alpha": [1]}, {}, "needs one gradient booster"),
        (make_pipeline(XGBRegressor()), {"xgbregressor": [Ridge()]}, {}, "one gradient booster"),
        (XGBRegressor(), [{"max_depth": [1]}, {"alpha": [1]}], {}, "needs one dict"),
    ],
)
def test_what_cannot_be_steered_is_refused(estimator, space, options, message):
    with pytest.raises(ValueError, match=message):
        fitted(estimator, space, steer=True, **options)


def test_a_blend_gets_the_leader_and_unlike_candidates():
    search = EarlyStoppingRandomSearch(XGBRegressor(), n_iter=20, early_stopping_rounds=3)
    blend = HillClimbRegressor([("xgb", search)], cv=2, random_state=0).fit(X, y)
    complete = np.flatnonzero(blend.searches_["xgb"].cv_results_["status"] == "complete")
    assert len(complete) == 8 and (complete < 9).sum() >= 7


def test_a_default_classifier_is_steered_by_its_loss_and_scored_by_accuracy():
    X, y = make_classification(300, 6, flip_y=0.2, random_state=0)
    search = EarlyStoppingRandomSearch(XGBClassifier(), n_iter=12, cv=2, random_state=0)
    by_loss = clone(search).set_params(scoring="neg_log_loss").fit(X, y)
    assert search.fit(X, y).best_params_ == by_loss.best_params_
    scores = cross_val_score(search.best_estimator_, X, y, cv=2)
    assert search.best_score_ == pytest.approx(scores.mean())


def test_parameters_of_categories_are_searched_only_where_there_are_some():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(X).add_prefix("x")
    search = EarlyStoppingRandomSearch(XGBRegressor(enable_categorical=True), n_iter=1, cv=2)
    assert "max_cat_to_onehot" not in search.fit(frame, y).best_params_
    frame["kind"] = pd.Categorical(np.resize(list("abcdefg"), len(y)))
    assert "max_cat_to_onehot" in search.fit(frame, y).best_params_


@every_library
@pytest.mark.parametrize("n_rows", [1, 50, 5000, 10_000_000])
def test_every_role_names_a_parameter_whose_values_rise(library, n_rows):
    estimator = library.cls()()
    if "enable_categorical" in estimator.get_params():
        estimator.set_params(enable_categorical=True)
    adapter = find_adapter(estimator)
    space = adapter.default_space(estimator, Shape(n_rows, has_categories=True))
    assert adapter.roles.keys() <= space.keys() <= adapter.known_params(estimator)
    for values in space.values():
        ends = values if isinstance(values, list) else list(values.support())
        assert ends and ends == sorted(ends)


@pytest.mark.parametrize("error_score", [np.nan, "raise"])
def test_an_encoder_that_fails_on_a_sample_is_screened_on_whole_folds(error_score):
    X, y = make_friedman1(4000, 6, random_state=0)
    X[:, 5] = np.arange(4000) % 2000  # each fold has every level once
    encoder = make_column_transformer((OrdinalEncoder(), [5]), remainder="passthrough")
    model = make_pipeline(encoder, XGBRegressor(max_depth=2, learning_rate=0.5))
    search = EarlyStoppingRandomSearch(model, n_iter=12, cv=2, error_score=error_score).fit(X, y)
    assert sorted(search.cv_results_["status"]) == ["complete"] + ["pruned"] * 11


@pytest.mark.parametrize(
    ("cv", "expected"),
    [(3, [(2,), (1,), (0,)]), (7, [(5, 6), (3, 4), (1, 2)]), (TimeSeriesSplit(4), [(3,)])],
)
def test_batches_take_turns_on_the_folds_that_have_enough_rows(cv, expected):
    arguments = {"sample_weight": None, "groups": None, "params": {}, "seed": 0}
    assert (
        fold_groups(build_dataset(X, y, estimator_type="regressor", cv=cv, **arguments)) == expected
    )


def test_leaves_too_large_for_a_sample_are_screened_on_whole_folds():
    X, y = make_friedman1(4000, 6, random_state=0)
    model = XGBRegressor(min_child_weight=600, learning_rate=0.5, subsample=1.0)
    search = EarlyStoppingRandomSearch(model, n_iter=6, cv=2, scoring="r2").fit(X, y)
    assert min(curve.max() for curve in search.learning_curves_) > 0.3


def test_a_sample_holds_enough_of_a_rare_class():
    labels = np.arange(200_000) % 200 == 0
    arguments = {"sample_weight": None, "groups": None, "params": {}, "cv": 2, "seed": 0}
    data = build_dataset(labels[:, None], labels, estimator_type="classifier", **arguments)
    assert Screener(data, None, by_curve=False).least_rows == 300 * 200


def test_a_discrete_distribution_keeps_its_fractions_and_a_rate_may_be_none():
    space = {"subsample": rv_discrete(values=([0.5, 0.8], [0.5, 0.5])), "eta": [None, 0.2]}
    drawn = fitted(space=space, steer=True).cv_results_["params"]
    assert {tuple(each.values()) for each in drawn} == {(0.5, 0.2), (0.8, 0.2)}


def test_the_finalist_is_the_best_of_a_semifinal_that_includes_larger_trees():
    search = fitted(scoring="r2")
    depths = search.cv_results_["param_max_depth"]
    assert search.best_index_ >= 36 and depths[36:].max() == depths.max() == 5
    booster = XGBRegressor(max_bin=32, random_state=0)
    splits = list(search.cv_.split(X))[-1:]
    scores = [
        naive_candidate(
            clone(booster).set_params(**params | {"learning_rate": 0.15}), X, y, splits, 3, 200
        )[1]
        for params in search.cv_results_["params"][36:]
    ]
    assert search.best_index_ == 36 + np.argmax(scores)
