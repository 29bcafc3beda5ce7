"""Estimators inside one another: the final one under Pipelines and other wrappers, or all."""

import copy
from collections.abc import Iterator

from sklearn.compose import TransformedTargetRegressor
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import Pipeline

from skclimb._boosters import find_adapter
from skclimb._typing import Estimator

#: These fit a model for each output or class. They count only around a booster.
PER_OUTPUT = (MultiOutputClassifier, MultiOutputRegressor, OneVsRestClassifier)


def unwrap(estimator: Estimator) -> tuple[str, Estimator] | None:
    """Return the name and the estimator that a wrapper ends in; None if it is no wrapper."""
    if isinstance(estimator, Pipeline) and estimator.steps:
        name, inner = estimator.steps[-1]
    elif isinstance(estimator, TransformedTargetRegressor):
        name, inner = "regressor", estimator.regressor
    elif isinstance(estimator, PER_OUTPUT) and find_adapter(estimator.estimator) is not None:
        name, inner = "estimator", estimator.estimator
    else:
        return None
    return (name, inner) if hasattr(inner, "fit") else None


def rewrap(wrapper: Estimator, inner: Estimator) -> Estimator:
    """Return a shallow copy of `wrapper` that ends in `inner`."""
    wrapper = copy.copy(wrapper)
    if isinstance(wrapper, Pipeline):
        wrapper.steps = [*wrapper.steps[:-1], (wrapper.steps[-1][0], inner)]
    elif isinstance(wrapper, PER_OUTPUT):
        wrapper.estimator = inner
    else:
        wrapper.regressor = inner
    return wrapper


def final_estimator(estimator: Estimator, *, through_outputs: bool = True) -> Estimator:
    link = unwrap(estimator)
    if link is None or (isinstance(estimator, PER_OUTPUT) and not through_outputs):
        return estimator
    return final_estimator(link[1], through_outputs=through_outputs)


def is_per_output(estimator: Estimator) -> bool:
    """Return whether it ends in a booster for each output."""
    return unwrap(final_estimator(estimator, through_outputs=False)) is not None


def reached_by_table(estimator: Estimator) -> Estimator:
    """Return the innermost estimator that X reaches as it is: the first Pipeline, if any."""
    link = None if isinstance(estimator, Pipeline) else unwrap(estimator)
    return estimator if link is None else reached_by_table(link[1])


def final_prefix(estimator: Estimator) -> str:
    """Return what precedes the final estimator's parameter names, such as "model__"."""
    link = unwrap(estimator)
    return "" if link is None else f"{link[0]}__{final_prefix(link[1])}"


def with_final(estimator: Estimator, final: Estimator) -> Estimator:
    """Return `estimator` ending in `final`. The other steps are shared, not copied."""
    link = unwrap(estimator)
    return final if link is None else rewrap(estimator, with_final(link[1], final))


def nested_estimators(estimator: Estimator) -> Iterator[tuple[str, Estimator]]:
    """Yield the estimator, under the path "", and every one inside it, outer ones first."""
    yield "", estimator
    params = estimator.get_params(deep=True)
    for path in sorted(params, key=lambda path: path.count("__")):
        if hasattr(type(params[path]), "get_params"):
            yield path, params[path]
