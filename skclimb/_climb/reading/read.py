"""Read a ready-made table: find its members and its classes, and refuse what is no prediction."""

from dataclasses import replace

import numpy as np

from skclimb._climb.predictions import check_length
from skclimb._climb.reading.classes import find_classes
from skclimb._climb.reading.formats import RawPredictions, named_members, read_predictions
from skclimb._climb.reading.id_columns import refuse_ids
from skclimb._climb.reading.layout import Layout, read_headers
from skclimb._climb.reading.sample import GLANCE, Sample
from skclimb._climb.reading.target_columns import refuse_target
from skclimb._climb.reading.wide import read_wide
from skclimb._climb.scoring import read_scoring, scoring_task, takes_ranks
from skclimb._targets import read_weights
from skclimb._typing import Column, Scoring


def read_table(
    raw: RawPredictions, y: Column, scoring: Scoring | None, sample_weight: Column | None
) -> tuple[Sample, Layout, np.ndarray | None]:
    """All of the table's rows that have weight, how it was laid out, and the classes if any."""
    values = np.asarray(y)
    if not values.ndim or not values.size:
        raise ValueError(f"y must hold one target per row; got {y!r}.")
    n_rows = len(values)
    predictions, layout = read_predictions(raw), Layout(read_headers(raw))
    check_length(predictions, n_rows)
    weights = read_weights(sample_weight, n_rows)
    rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
    sample = Sample(predictions, values, rows)
    outputs = list(y.columns) if hasattr(y, "columns") else None
    parts = None if scoring is None else read_scoring(scoring)
    task = None if parts is None else scoring_task(parts)
    with np.errstate(all="ignore"):  # NaN and infinity are reported later, by member and row
        predictions, layout = read_wide(
            sample.draw(GLANCE),
            outputs,
            named=named_members(raw) is not None,
            regression=task == "regression",
        ) or (predictions, layout)
        sample = replace(sample, predictions=predictions)
        refuse_target(sample, layout, outputs or [getattr(y, "name", None)])
        refuse_ids(sample, layout, takes_ranks=scoring is not None and takes_ranks(parts))
    classes = find_classes(predictions, y, scoring, sample_weight, task=task)
    is_by_output = values.shape[1:] > (1,)
    layout = replace(
        layout, labels=outputs if classes is None or is_by_output else classes.tolist()
    )
    predictions, layout = layout.arrange(predictions)
    return replace(sample, predictions=predictions), layout, classes
