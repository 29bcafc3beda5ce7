"""Look inside scikit-learn's scorers, which expose neither their metric nor their sign."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn.metrics import get_scorer_names
from sklearn.metrics._scorer import _SCORERS, _PassthroughScorer, _Scorer


class ScorerParts(NamedTuple):
    """The arguments that `make_scorer` was given."""

    metric: Callable[..., float]
    sign: int
    kwargs: dict[str, Any]
    response_methods: tuple[str, ...]


def scorer_parts(scoring: Any) -> ScorerParts | None:
    """Take apart a scorer or a scorer's name; None for anything else."""
    scorer = _SCORERS.get(scoring) if isinstance(scoring, str) else scoring
    if type(scorer) is not _Scorer:  # a subclass may score in its own way
        return None
    methods = scorer._response_method
    methods = (methods,) if isinstance(methods, str) else tuple(methods)
    return ScorerParts(scorer._score_func, scorer._sign, dict(scorer._kwargs), methods)


def self_scoring_estimator(scorer: Any) -> Any:
    """The estimator whose own `score` a scorer stands for, else None."""
    return scorer._estimator if isinstance(scorer, _PassthroughScorer) else None


def scorer_name(scoring: Any) -> str | None:
    """The scikit-learn name that a string or a scorer object is equal to, else None."""
    parts = scorer_parts(scoring)
    if parts is None:
        return None
    if isinstance(scoring, str):
        return scoring
    for name in get_scorer_names():
        known = scorer_parts(name)
        if (
            known is not None
            and known.metric is parts.metric
            and known.sign == parts.sign
            and known.kwargs.keys() == parts.kwargs.keys()
            and known.kwargs == parts.kwargs
            # AUC of hard labels is another metric than AUC of probabilities.
            and set(parts.response_methods) <= set(known.response_methods)
        ):
            return name
    return None


def metric_task(metric: Callable[..., float]) -> str | None:
    """Whether one of scikit-learn's own metrics is for "regression" or "classification"."""
    return {
        "sklearn.metrics._regression": "regression",
        "sklearn.metrics._classification": "classification",
        "sklearn.metrics._ranking": "classification",
    }.get(getattr(metric, "__module__", ""))
