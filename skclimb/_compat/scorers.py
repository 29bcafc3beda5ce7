"""The insides of scikit-learn's scorers, which expose neither their metric nor their sign."""

import copy
from collections.abc import Callable
from inspect import signature
from typing import Any, NamedTuple

from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.metrics._scorer import _SCORERS, _PassthroughScorer, _Scorer

from skclimb._typing import Estimator, Scorer, Scoring


class ScorerParts(NamedTuple):
    """The arguments that `make_scorer` was given."""

    metric: Callable[..., float]
    sign: int
    kwargs: dict[str, Any]
    response_methods: tuple[str, ...]

    @property
    def needs_groups(self) -> bool:
        """Whether the metric ranks within queries, which it must be given as `groups`."""
        param = signature(self.metric).parameters.get("groups")
        return param is not None and param.default is param.empty and "groups" not in self.kwargs


def scorer_parts(scoring: Scoring | None) -> ScorerParts | None:
    """Take apart a scorer or a scorer's name; None for anything else."""
    scorer: Any = _SCORERS.get(scoring) if isinstance(scoring, str) else scoring
    if type(scorer) is not _Scorer:  # a subclass may score in its own way
        return None
    methods = scorer._response_method
    methods = (methods,) if isinstance(methods, str) else tuple(methods)
    return ScorerParts(scorer._score_func, scorer._sign, dict(scorer._kwargs), methods)


def positive_label(parts: ScorerParts, classes: Any) -> Any:
    """The positive one of two classes: the metric's own if it is a label, else the greater.

    None if the metric has no use for one.
    """
    defaults = {name: each.default for name, each in signature(parts.metric).parameters.items()}
    averages = defaults.get("average") == "binary" != parts.kwargs.get("average", "binary")
    if len(classes) == 2 and parts.kwargs.get("pos_label") is not None:
        return parts.kwargs["pos_label"]
    if len(classes) != 2 or "pos_label" not in defaults or averages:
        return None
    lesser, greater = classes.tolist()
    return lesser if defaults["pos_label"] == lesser else greater


def scorer_for_labels(scoring: Scoring | None, classes: Any) -> Scorer:
    """Return the scorer, told its positive class if scikit-learn's default of 1 is no label."""
    scorer, parts = get_scorer(scoring), scorer_parts(scoring)
    if parts is None or classes is None or len(classes) != 2 or 1 in classes.tolist():
        return scorer
    if "pos_label" in signature(parts.metric).parameters:
        scorer = copy.copy(scorer)
        scorer._kwargs = {"pos_label": positive_label(parts, classes)} | parts.kwargs
    return scorer


def takes_groups(scoring: Scoring | None) -> bool:
    parts = scorer_parts(scoring)
    return parts is not None and parts.needs_groups


def with_groups(scorer: Any, groups: Any) -> Scorer:
    """Return a scorer for rows with these groups, which scikit-learn passes only by routing."""
    if takes_groups(scorer):
        scorer = copy.copy(scorer)
        scorer._kwargs = scorer._kwargs | {"groups": groups}
    return scorer


def self_scoring_estimator(scorer: Scorer) -> Estimator | None:
    """The estimator whose own `score` a scorer stands for, else None."""
    return scorer._estimator if isinstance(scorer, _PassthroughScorer) else None


def scorer_name(scoring: Scoring | None) -> str | None:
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
