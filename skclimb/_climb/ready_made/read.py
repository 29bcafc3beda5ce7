"""Read a ready-made table: find its members and its task, and refuse what is no prediction."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from skclimb._climb.objective import read_scoring, scoring_task, takes_ranks
from skclimb._climb.predictions import check_length
from skclimb._climb.ready_made.classes import find_classes
from skclimb._climb.ready_made.formats import named_members, read_library
from skclimb._climb.ready_made.id_columns import refuse_numbering
from skclimb._climb.ready_made.layout import Layout, read_headers
from skclimb._climb.ready_made.sample import GLANCE, Sample
from skclimb._climb.ready_made.target_columns import refuse_target
from skclimb._climb.ready_made.wide import read_wide
from skclimb._targets import read_weights


def read_table(
    predictions: Any, y: Any, scoring: Any, sample_weight: Any
) -> tuple[Sample, Layout, np.ndarray | None]:
    """The library on its rows with weight, how it was laid out, and the classes if any."""
    if not np.shape(y) or not np.size(y):
        raise ValueError(f"y must hold one target per row; got {y!r}.")
    library, layout = read_library(predictions), Layout(read_headers(predictions))
    check_length(library, len(y))
    weights = read_weights(sample_weight, len(y))
    rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    table = Sample(library, np.asarray(y), rows)
    outputs = list(y.columns) if hasattr(y, "columns") else None
    parts = None if scoring is None else read_scoring(scoring)
    with np.errstate(all="ignore"):  # NaN and infinity are reported later, by member and row
        library, layout = read_wide(
            table.draw(GLANCE),
            outputs,
            named=named_members(predictions) is not None,
            regression=parts is not None and scoring_task(parts) == "regression",
        ) or (library, layout)
        table = replace(table, library=library)
        refuse_target(table, layout, outputs or [getattr(y, "name", None)])
        refuse_numbering(table, layout, takes_ranks=scoring is not None and takes_ranks(parts))
    classes = find_classes(library, y, scoring, sample_weight)
    layout = replace(layout, labels=outputs if classes is None else classes.tolist())
    library, layout = layout.arrange(library)
    return replace(table, library=library), layout, classes
