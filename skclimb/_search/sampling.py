"""Drawing candidates, so that a larger `n_iter` keeps those of a smaller one."""

from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from skclimb._boosters import find_adapter
from skclimb._boosters.spaces import Shape
from skclimb._folds.dataset import Dataset
from skclimb._typing import Estimator, Params
from skclimb._wrappers import final_estimator, final_prefix

# scikit-learn's method depends on n_iter; at the default n_iter, it changes at this grid size.
_SMALL_GRID = 4000


def own_spaces(distributions: Any) -> list[Params]:
    """Return the user's distributions as a list."""
    return [dict(distributions)] if isinstance(distributions, Mapping) else list(distributions)


def built_in_space(estimator: Estimator, data: Dataset) -> Params:
    """Return the space of the estimator's booster for this table."""
    booster, prefix = final_estimator(estimator), final_prefix(estimator)
    if (adapter := find_adapter(booster)) is None:
        raise ValueError(
            f"There is no built-in space for {type(booster).__name__}, only for gradient "
            "boosters. Pass param_distributions or, if it wraps a Pipeline that ends in a booster, "
            "put the Pipeline around it."
        )
    shape = Shape(data.n_fold_rows, _has_categories(estimator, data))
    return {prefix + name: values for name, values in adapter.default_space(booster, shape).items()}


def _has_categories(estimator: Estimator, data: Dataset) -> bool:
    """Text counts, since a Pipeline may make categories of it."""
    if any(name.endswith(("cat_features", "categorical_feature")) for name in data.params):
        return True
    if not isinstance(frame := nw.from_native(data.X, pass_through=True), nw.DataFrame):
        survey = data.encoding_needs(estimator, {}) and data.survey
        return bool(survey and not all(each.casts_to_floats for each in survey.columns))
    kinds = nw.Categorical, nw.Enum, nw.String, nw.Object
    return any(dtype in kinds for dtype in frame.schema.values())


def sample_candidates(
    spaces: list[Params], n_iter: int, seed: int, *, may_grow: bool = False
) -> list[Params]:
    """Sample as `RandomizedSearchCV` does: without repeats if every parameter is a list.

    A whole grid comes in its own order, unless it is the last sample of a search that `may_grow`.
    """
    sampler = ParameterSampler(spaces, n_iter, random_state=seed)  # it checks the spaces too
    if any(hasattr(values, "rvs") for space in spaces for values in space.values()):
        return list(sampler)
    grid = ParameterGrid(spaces)
    size, generator = len(grid), np.random.RandomState(seed)
    if size == 0:
        raise ValueError("param_distributions is an empty list. Give it at least one dict.")
    if size <= n_iter and not may_grow:
        return [grid[position] for position in range(size)]
    if size < _SMALL_GRID:
        return [grid[position] for position in generator.permutation(size)[:n_iter]]
    positions: dict[int, None] = {}
    while len(positions) < min(n_iter, size):
        positions[int(generator.randint(size, dtype=np.int64))] = None
    return [grid[position] for position in positions]
