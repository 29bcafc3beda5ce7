"""What `scoring` means for these estimators and this target."""

from collections.abc import Iterator, Sequence
from typing import Any

from sklearn.base import is_regressor
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import average_precision_score, make_scorer, roc_auc_score

from skclimb._boosters import Quantile, find_adapter, is_ranker
from skclimb._compat.scorers import positive_label, scorer_name, scorer_parts
from skclimb._folds.dataset import Dataset
from skclimb._typing import Estimator, Scorer, Scoring
from skclimb._wrappers import final_estimator, is_per_output
from skclimb.metrics import mean_ndcg

_BY_ORDER = (roc_auc_score, average_precision_score)


def implied_scorer(estimators: Sequence[Estimator], noun: str) -> Scorer | None:
    """Return the scorer of any rankers, or of the one quantile that all `estimators` fit."""
    if any(map(ranks, estimators)):
        return make_scorer(mean_ndcg)
    aims = list(dict.fromkeys(aim for estimator in estimators for aim in _aims(estimator)))
    if len(aims) == 1:
        return None if aims[0] is None else aims[0].scorer()
    # A median among means is just another estimate of the centre.
    if all(aim is None or aim.level == 0.5 for aim in aims):
        return None
    listed = ", ".join(str(aim or "the centre") for aim in aims[:4])
    raise ValueError(
        f"The {noun} aim at different things ({listed}), so no default score suits them all. Give "
        "them one quantile, or set scoring, such as make_scorer(mean_pinball_loss, alpha=0.9, "
        "greater_is_better=False)."
    )


def ranks(estimator: Estimator) -> bool:
    """Return whether it ends in a ranker, or in a search of one."""
    final = final_estimator(estimator)
    return ranks(final.estimator) if hasattr(final, "_as_member") else is_ranker(final)


def _aims(estimator: Estimator) -> Iterator[Quantile | None]:
    final = final_estimator(estimator)
    params = vars(final)
    parts: list[Any] = [params.get("estimator"), *(params.get("estimators") or ())]
    parts = [part[-1] if isinstance(part, tuple | list) else part for part in parts]
    parts = [part for part in parts if hasattr(part, "__sklearn_tags__") and is_regressor(part)]
    adapter = find_adapter(final)
    if adapter is not None and adapter.quantiles(final):
        yield from adapter.quantiles(final)
    elif isinstance(final, QuantileRegressor):
        yield Quantile("quantile", float(final.quantile))
    elif isinstance(final, GradientBoostingRegressor) and final.loss == "quantile":
        yield Quantile("quantile", float(final.alpha))
    elif parts:  # a search or an ensemble aims at what its models do
        yield from (aim for part in parts for aim in _aims(part))
    else:
        yield None


def followed_name(scoring: Scoring | None, data: Dataset) -> str | None:
    """Return the name under which a booster's curve may follow `scoring`, if it has one."""
    parts = scorer_parts(scoring)
    if parts is not None and data.classes is not None:
        positive = positive_label(parts, data.classes)
        if positive is not None and positive != data.classes[1]:
            return None  # to every library the greater label is the positive one
    return scorer_name(scoring)


def scoring_for_boosters(estimator: Estimator, name: str | None) -> str | None:
    """Return the scorer that a booster may follow, if it is one of several for a target."""
    booster = final_estimator(estimator)
    if not is_per_output(estimator):
        return name
    if not is_regressor(booster) or (name is None and implied_scorer([booster], "")):
        return None  # only a regression's scores are the mean of its outputs'
    return name or "r2"  # under their own loss, the output of the largest scale would decide


def check_folds_can_rank(scoring: Scoring | None, data: Dataset) -> None:
    """Refuse a fold on whose held-out rows AUC or average precision is undefined."""
    parts = scorer_parts(scoring)
    if data.classes is None or not parts or parts.metric not in _BY_ORDER:
        return
    for fold, (_, rows) in enumerate(data.splits):
        counted = rows if data.weights is None else rows[data.weights[rows] > 0]
        present = set(data.y[counted].tolist())
        if absent := [label for label in data.classes.tolist() if label not in present]:
            raise ValueError(
                f"Fold {fold} holds out no row of class {absent[0]!r}, so "
                f"{scorer_name(scoring) or 'a ranking metric'} is undefined there. Use fewer "
                "folds or stratified ones, or a scoring such as 'neg_log_loss'."
            )
