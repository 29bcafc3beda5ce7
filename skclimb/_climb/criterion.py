"""What `scoring` means for a target: its name, its metric and how members are blended."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.metrics import mean_squared_log_error, root_mean_squared_log_error

from skclimb._climb.blender import Blender
from skclimb._climb.metrics import FAST_METRICS
from skclimb._climb.metrics.base import Metric
from skclimb._climb.metrics.general import called_metric
from skclimb._climb.metrics.ndcg import MeanNdcg
from skclimb._climb.options import ClimbOptions
from skclimb._climb.scoring import RANKING, name_of, read_scoring, scoring_task, takes_ranks
from skclimb._climb.target import Target
from skclimb._compat.scorers import metric_task, scorer_name
from skclimb._typing import Scoring
from skclimb.metrics import mean_ndcg


@dataclass(frozen=True)
class Criterion:
    """What the climb judges blends by. `bind` makes its metric for any rows of the target."""

    name: str
    bind: Callable[[Target], Metric]
    squared_log: bool = False
    takes_scores: bool = False  # any real number will do where a probability is usual
    takes_ranks: bool = True
    rewards_loss: bool = False  # make_scorer was left at its default direction

    def needs_probabilities(self, target: Target, options: ClimbOptions) -> bool:
        return target.classes is not None and (
            not self.takes_scores or target.is_multiclass or options.blend_space == "logit"
        )

    def blender(self, target: Target, options: ClimbOptions, *, probabilities: bool) -> Blender:
        space = "linear" if options.blend_space == "auto" else options.blend_space
        low, high = options.bounds
        if options.allow_negative and probabilities and space != "logit":
            low, high = max(low, 0), min(high, 1)
        if options.allow_negative and self.squared_log:
            low = max(low, 0)
        floors = self.squared_log or space == "log1p"
        return Blender(space, floors, target.is_multiclass, low, high)

    def check(self, target: Target, options: ClimbOptions) -> None:
        """Refuse a blend space or a clip that does not suit the task or the metric."""
        space, (low, high) = options.blend_space, options.bounds
        if space == "logit" and target.classes is None:
            raise ValueError(
                "blend_space='logit' is for class probabilities, but this is a regression. Use "
                "'linear' or 'log1p', or a classification metric such as 'neg_log_loss'."
            )
        if space == "log1p" and (target.classes is not None or target.values.min() < 0):
            raise ValueError("blend_space='log1p' is for regression with y >= 0. Use 'linear'.")
        if space == "rank" and not self.takes_ranks:
            raise ValueError(
                f"blend_space='rank' yields ranks, which {self.name} cannot judge. Use a ranking "
                "metric such as scoring='roc_auc', or another blend_space."
            )
        if self.needs_probabilities(target, options) and (low >= 1 or high <= 0):
            raise ValueError(f"clip={options.clip!r} leaves no room for probabilities.")
        if self.squared_log and high <= 0:
            raise ValueError(f"clip={options.clip!r} leaves no room for {self.name}.")


def default_scoring(classifying: bool) -> str:
    return "neg_log_loss" if classifying else "neg_root_mean_squared_error"


def make_criterion(scoring: Scoring | None, target: Target) -> Criterion:
    classifying = target.classes is not None
    default = default_scoring(classifying)
    if scoring is None:
        scoring = default
    parts = read_scoring(scoring)
    if parts is None:
        return Criterion(name_of(scoring), called_metric(scoring, None, target))

    known = scorer_name(scoring)
    name = known or ("neg_" if parts.sign < 0 else "") + name_of(parts.metric)
    task = scoring_task(parts)
    if task is not None and (task == "classification") != classifying:
        raise ValueError(
            f"scoring={name!r} is a {task} metric, which does not suit this task. Choose another, "
            f"such as {default!r}."
        )
    if known == "roc_auc" and target.is_multiclass:
        raise ValueError("scoring='roc_auc' is for two classes. For more, use 'roc_auc_ovr'.")

    bind = FAST_METRICS.get(known or "")
    if known == "average_precision" and target.width == 1 and np.asarray(target.classes)[0] == 1:
        bind = None  # scikit-learn's positive label is 1, here the lesser
    elif known == "accuracy" and target.is_multilabel:
        bind = None  # a row is right only if all its labels are
    elif parts.metric is mean_ndcg and parts.sign > 0:
        bind = partial(MeanNdcg, **parts.kwargs)
    ranking, builtin = name.startswith(RANKING), metric_task(parts.metric) is not None
    return Criterion(
        name,
        bind or called_metric(scoring, parts, target),
        squared_log=parts.metric in (mean_squared_log_error, root_mean_squared_log_error),
        takes_scores=ranking or "decision_function" in parts.response_methods,
        takes_ranks=takes_ranks(parts),
        rewards_loss=builtin and parts.sign > 0 and name.endswith(("error", "loss", "deviance")),
    )
