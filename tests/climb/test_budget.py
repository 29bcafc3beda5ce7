from itertools import combinations

import numpy as np
import pytest

from skclimb import hill_climb


def library(seed, n_members=7):
    """Better members tend to cost more."""
    rng = np.random.default_rng(seed)
    y, noise = rng.normal(size=400), rng.uniform(0.3, 1, n_members)
    families = 0.3 * rng.normal(size=(400, 3))[:, np.arange(n_members) % 3]
    P = y[:, None] + families + noise * rng.normal(size=(400, n_members))
    return P, y, rng.lognormal(size=n_members) / noise**2


@pytest.mark.parametrize("scoring", ["neg_root_mean_squared_error", "neg_mean_absolute_error"])
@pytest.mark.parametrize("seed", range(6))
def test_the_blend_is_the_best_of_all_that_fit(seed, scoring):
    P, y, costs = library(seed)
    limit, options = (
        max(costs.min(), costs.sum() * (seed + 1) / 9),
        {"scoring": scoring, "max_size": 30},
    )
    subsets = [list(each) for size in range(1, 8) for each in combinations(range(7), size)]
    fitting = [each for each in subsets if costs[each].sum() <= limit]
    full = [a for a in fitting if not any(set(a) < set(b) for b in fitting)]
    best = max(hill_climb(P[:, each], y, **options).score for each in full)
    result = hill_climb(P, y, costs=costs, max_cost=limit, **options)
    assert costs[result.counts != 0].sum() <= limit
    assert result.score == pytest.approx(best, rel=2e-3)


@pytest.mark.parametrize(
    "options", [{"n_bags": 3}, {"max_members": 2}, {"allow_negative": True}, {"cv": 3}]
)
def test_the_limit_holds_with_other_options(options):
    P, y, costs = library(0, n_members=12)
    result = hill_climb(P, y, costs=costs, max_cost=costs.sum() / 5, random_state=0, **options)
    assert costs[result.counts != 0].sum() <= costs.sum() / 5
    assert np.count_nonzero(result.counts) <= options.get("max_members", 12)
    assert result.score > result.member_scores[costs <= costs.sum() / 5].max()


def test_costs_go_by_name_and_an_ample_limit_changes_nothing():
    P, y, costs = library(1)
    pd = pytest.importorskip("pandas")
    named = pd.DataFrame(P, columns=list("abcdefg"))
    by_name, limit = pd.Series(costs, named.columns)[::-1], costs.sum() / 3
    expected = hill_climb(P, y, costs=costs, max_cost=limit).counts
    for given in (by_name, by_name.to_dict()):
        assert (hill_climb(named, y, costs=given, max_cost=limit).counts == expected).all()
    assert (hill_climb(P, y, costs=costs, max_cost=np.inf).counts == hill_climb(P, y).counts).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_cost": 1}, "go together"),
        ({"costs": [1, 1], "max_cost": 1}, "each of the 3 members"),
        ({"costs": [1, np.nan, 1], "max_cost": 1}, "0 or more"),
        ({"costs": {"member_0": 1}, "max_cost": 1}, "lacks the member"),
        ({"costs": [2, 3, 4], "max_cost": 1}, "cheapest member's 2"),
    ],
)
def test_bad_costs_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        hill_climb(*library(0, n_members=3)[:2], **options)
