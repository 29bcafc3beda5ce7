"""Read one wide table, with the columns xgb_0, xgb_1, lgbm_0 and so on, as members by classes.

Such names may as well number seeds, so the values decide: a member's classes sum to 1.
"""

from collections.abc import Hashable

import numpy as np

from skclimb._climb.predictions import Predictions, sum_slack
from skclimb._climb.reading.column_names import group_columns
from skclimb._climb.reading.layout import Layout
from skclimb._climb.reading.sample import Sample, are_class_probabilities, correlations

Groups = dict[str, list[int]]  # the positions of each member's columns


def read_wide(
    sample: Sample, outputs: list[Hashable] | None, *, named: bool, regression: bool
) -> tuple[Predictions, Layout] | None:
    """The members, or None if each column is a member. `outputs` are y's columns, if named."""
    predictions = sample.predictions
    if predictions.width > 1:
        return None
    groups: Groups = {}
    unlabelled = False
    if len(sample.truth) > 1:
        readings = group_columns(predictions.names, outputs or []) if named else [groups]
        groups = max((_of_width(each, len(sample.truth)) for each in readings), key=len)
    elif _bounded(sample).sum() > 1 and (sample.truth == sample.truth.round()).all():
        groups = _class_groups(sample, regression=regression) if named else {}
        if not groups and _bounded(sample).all():
            groups = _runs(sample, named=named)
            unlabelled = not named or len(groups) > 1
    if not groups:
        return None
    members: list[Hashable] = [name or "member_0" for name in groups]
    headers = [[predictions.names[at] for at in group] for group in groups.values()]
    reading = f"The columns {headers[0]} are read as one member's classes or outputs"
    grouped = {at for group in groups.values() for at in group}
    others = [name for at, name in enumerate(predictions.names) if at not in grouped]
    if others:
        raise ValueError(
            f"{reading}, but {others[:8]} belong to no such set. Drop them if they are ids, folds "
            "or the target; otherwise give every member the same columns."
        )
    if regression and len(sample.truth) == 1:
        raise ValueError(
            f"{reading}, since they sum to 1, but scoring is a regression metric. Choose one such "
            "as 'neg_log_loss' or 'neg_brier_score', or pass one column per member."
        )
    values = [np.array([predictions.members[at] for at in group]).T for group in groups.values()]
    layout = Layout(
        dict(zip(members, headers, strict=True)), predictions.names, unlabelled=unlabelled
    )
    return Predictions(members, values), layout


def _bounded(sample: Sample) -> np.ndarray:
    """Which columns lie within [0, 1]."""
    return np.logical_not(((sample.columns < 0) | (sample.columns > 1)).any(axis=1))


def _class_groups(sample: Sample, *, regression: bool) -> Groups:
    """The reading of the names that finds the most members."""
    columns, truth, bounded = sample.columns, sample.truth, _bounded(sample)
    numeric = sample.y.dtype.kind in "fiu"
    labels = [] if numeric else list(set(sample.y.ravel().tolist()))
    n_classes = len(labels) or len(np.unique(truth))

    def are_classes(group: list[int]) -> bool:
        if are_class_probabilities(columns[group]):
            return True
        # One-against-the-rest scores need not sum to 1, but unlike seeds they pull apart.
        unscaled = len(group) == n_classes > 2 and not regression and bounded[group].all()
        return bool(unscaled and correlations(columns[group[0]], columns[group]).min() < -0.25)

    best: Groups = {}
    for groups in group_columns(sample.predictions.names, labels):
        widths = [len(each) for each in groups.values() if are_classes(each)]
        if widths:
            best = max(best, _of_width(groups, max(widths)), key=len)
    return best


def _of_width(groups: Groups, width: int) -> Groups:
    return {name: group for name, group in groups.items() if len(group) == width}


def _runs(sample: Sample, *, named: bool) -> Groups:
    """Members side by side, as np.hstack leaves them: a row's total is their number."""
    columns, names = sample.columns, sample.predictions.names
    totals = columns.sum(axis=0)
    totals = totals[np.isfinite(totals)]
    n_members = round(totals[0]) if len(totals) > 10 else 0
    if not n_members or len(columns) % n_members:
        return {}
    width = len(columns) // n_members
    # Of two classes, the greater one's column is a member by itself.
    if width < 3:
        return {}
    if abs(totals / n_members - 1).max() > sum_slack(width) or len(np.unique(sample.truth)) < 2:
        return {}
    runs = np.arange(len(columns)).reshape(n_members, width).tolist()
    numbered = not named or any(len(each) == 1 for each in group_columns(names, []))
    if (numbered or n_members == 1) and all(are_class_probabilities(columns[run]) for run in runs):
        return {f"member_{index}": run for index, run in enumerate(runs)}
    if len(np.unique(sample.truth)) != width:
        return {}
    raise ValueError(
        f"Each row of predictions sums to {n_members}, so the columns {names[:8]} look like the "
        f"probabilities of {width} classes from {n_members} members, but their names do not say "
        "which is which. Name each after its member and its label in y, as in 'xgb_0', or pass "
        "an array of (rows, members, classes)."
    )
