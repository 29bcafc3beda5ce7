"""`hill_climb`: blend predictions that were made elsewhere."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from skclimb._climb.budget import read_costs
from skclimb._climb.options import ClimbOptions
from skclimb._climb.reading.formats import RawPredictions, check_aligned
from skclimb._climb.reading.read import read_table
from skclimb._climb.run import climb
from skclimb._climb.target import read_target, with_queries
from skclimb._climb_warnings import (
    warn_if_classes_swapped,
    warn_if_in_sample,
    warn_if_no_better_than_constant,
    warn_if_reversed,
)
from skclimb._folds.splits import draw_folds
from skclimb._progress import Progress
from skclimb._targets import as_text, label_column
from skclimb._typing import Column, Cv, RandomState, Scoring
from skclimb.result import HillClimbResult


def hill_climb(
    predictions: RawPredictions,
    y: Column,
    *,
    scoring: Scoring | None = None,
    sample_weight: Column | None = None,
    max_size: int = 100,
    lookahead: int = 2,
    patience: int | None = None,
    tol: float = 1e-7,
    max_members: int | None = None,
    allow_negative: bool = False,
    n_bags: int = 1,
    blend_space: str = "linear",
    clip: tuple[float | None, float | None] | None = None,
    tune_decision: bool = True,
    costs: Mapping[Any, float] | ArrayLike | None = None,
    max_cost: float | None = None,
    cv: Cv = None,
    groups: Column | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = None,
    verbose: int = 0,
) -> HillClimbResult:
    """Find integer weights that blend out-of-fold predictions well.

    The climb starts from the best single member. Each move adds the copy of a member that gives
    the best plain average. It walks on through worse blends, and keeps the best that it saw.

    Parameters
    ----------
    predictions : array, DataFrame or mapping
        An array of shape (rows, members) or (rows, members, classes or outputs), a DataFrame
        with a column per member, or a mapping from name to predictions. With two classes, a
        column is the probability of the greater label. Columns of classes or outputs are matched
        by label, and may lie in one wide table ("xgb_0", "xgb_1", "lgbm_0", ...). Rows that are
        NaN for every member are left out. A column that is the target, an id or a fold number is
        refused.
    y : array-like of shape (rows,) or (rows, outputs)
        The target. Rows are matched by position.
    scoring : str or scorer, default=None
        A scikit-learn scorer or its name. None means log loss for string or boolean labels and
        for a matrix of class probabilities per member, and RMSE otherwise, even for 0 and 1.
    sample_weight : array-like of shape (rows,), default=None
        Non-negative weights of the rows.
    max_size : int, default=100
        The most copies in a blend (in each bag, with `n_bags`). Unless `patience` ends the walk
        sooner, `max_size * n_bags` may be at most 100,000.
    lookahead : int, default=2
        Where no single addition improves on the best blend, try every combination of up to this
        many. With over 20 members and a metric other than squared error, only the 8 best single
        additions are combined.
    patience : int, default=None
        The most moves in a row without a new best. None walks on to `max_size`; 0 stops at the
        first move that fails.
    tol : float, default=1e-7
        The share by which a new best must lower the loss. For R², AUC, average precision and
        accuracy the loss is one minus the score.
    max_members : int, default=None
        The most members with a count other than zero.
    allow_negative : bool, default=False
        Let a move subtract a copy while the total stays positive. Probabilities are then
        clipped to stay valid.
    n_bags : int, default=1
        Climb this many times, each on a random half of the members, and give each an equal say.
    blend_space : {"linear", "log1p", "logit", "rank", "auto"}, default="linear"
        Where members are averaged. "log1p" clips them at 0 first. "rank" places each prediction
        among the member's predictions in this call, and needs a ranking metric. "auto" is
        "linear" or, for the log loss of over two classes, "logit" where that is clearly better.
    clip : (low, high), default=None
        Bounds on the blend, in the climb and in `predict`. Either may be None.
    tune_decision : bool, default=True
        If `scoring` reads labels, climb a smooth metric in its place and then learn the decision
        rule that `predict_labels` applies. False climbs `scoring` itself, on the most probable
        labels.
    costs : mapping or array-like of shape (members,), default=None
        What it costs to select each member, such as its time to predict; by name or in order.
    max_cost : float, default=None
        The most that the selected members' `costs` may add up to.
    cv : int, splitter, iterable of splits or array of fold numbers, default=None
        Folds for `heldout_score`. Fold number -1 is never held out.
    groups : array-like of shape (rows,), default=None
        Groups that those folds keep whole. Without `cv` they imply five shuffled folds. They are
        the queries of a ranking metric such as `skclimb.metrics.mean_ndcg`.
    n_jobs : int, default=None
        The budget of cores. None means as many as NumPy's BLAS may use, and one for a scorer
        that has no fast kernel. Results do not depend on it.
    random_state : int, RandomState or None, default=None
        Seeds the bags, and a shuffling splitter left unseeded.
    verbose : int, default=0
        1 shows a progress bar; 2 logs each move.

    Returns
    -------
    HillClimbResult

    Examples
    --------
    >>> from skclimb import hill_climb
    >>> result = hill_climb({"low": [0, 1, 2], "high": [3, 4, 5]}, [1, 2, 3])
    >>> result.counts.tolist()
    [2, 1]
    >>> result.predict({"high": [6], "low": [3]}).tolist()
    [4.0]
    """
    check_aligned(predictions, y=y, sample_weight=sample_weight, groups=groups, cv=cv)
    sample, layout, classes = read_table(predictions, y, scoring, sample_weight)
    target = with_queries(read_target(y, classes, sample_weight), groups, scoring)
    options = ClimbOptions(
        max_size=max_size,
        lookahead=lookahead,
        patience=patience,
        tol=tol,
        max_members=max_members,
        allow_negative=allow_negative,
        n_bags=n_bags,
        blend_space=blend_space,
        clip=clip,
        tune_decision=tune_decision,
        costs=read_costs(costs, max_cost, sample.predictions.names),
        max_cost=max_cost,
    )
    folds, has_strata = None, classes is not None and not target.is_multilabel
    if cv is not None or groups is not None:
        strata = as_text(label_column(y)) if has_strata else y
        again, splits = draw_folds(
            cv, strata, groups, classifier=has_strata, random_state=random_state
        )
        folds = [test for _, test in splits]
        del again, splits  # the training rows take more memory than a climb on squared error
    with Progress(verbose) as progress:
        found = climb(
            sample.predictions,
            target,
            scoring=scoring,
            options=options,
            heldout_folds=folds,
            n_jobs=n_jobs,
            random_state=random_state,
            progress=progress,
        )
    result = HillClimbResult(**found)
    result._details["layout"] = vars(layout)
    warn_if_in_sample(sample, result)
    if classes is not None and target.width == 1:
        best = sample.predictions.members[int(result.member_scores.argmax())]
        is_explained = warn_if_reversed(best, y, classes)
    else:
        is_explained = warn_if_classes_swapped(sample, result)
    if not is_explained:
        warn_if_no_better_than_constant(result)
    return result
