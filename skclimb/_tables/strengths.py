"""How much each column of an encoded table says about the target."""

import numpy as np
from sklearn.preprocessing import LabelEncoder
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor
from sklearn.utils import check_array, column_or_1d

from skclimb._tables.scales import learn_scales, squash
from skclimb._targets import check_no_missing
from skclimb._typing import Column, Task

#: A small forest on a sample ranks the leading columns about as a large one does.
_N_TREES, _MOST_ROWS, _MOST_TRIED_COLUMNS = 16, 3000, 30


def check_task(task: str) -> None:
    if task not in ("regression", "classification"):
        raise ValueError(f"task must be 'regression' or 'classification'; got {task!r}.")


def target_numbers(y: Column | None, task: Task) -> np.ndarray:
    """Return a regression's target as floats, and labels as the codes 0..K-1."""
    check_task(task)
    if y is None:
        raise ValueError("This transformer requires y to be passed, but the target y is None.")
    values = column_or_1d(y)
    check_no_missing(values, "y")
    if task == "regression":
        return check_array(values, dtype=float, ensure_2d=False, input_name="y")
    return LabelEncoder().fit_transform(values)


def column_strengths(matrix: np.ndarray, target: np.ndarray, seed: int) -> np.ndarray:
    """Return each column's share of a forest's gain. `target` is as `target_numbers` gives it."""
    rng = np.random.RandomState(seed)
    rows = rng.permutation(len(matrix))[:_MOST_ROWS]
    kind = ExtraTreeRegressor if target.dtype.kind == "f" else ExtraTreeClassifier
    n_tried = min(matrix.shape[1] // 2 + 1, _MOST_TRIED_COLUMNS)
    tree = kind(min_samples_leaf=5, max_features=n_tried, random_state=rng)
    # Splits are drawn between a column's ends, so one far value would hide the rest.
    sample = squash(matrix[rows], learn_scales(matrix[rows]))
    # scikit-learn's forests reset the warning filters, which is not safe in a fold's thread.
    gains = np.sum(
        [tree.fit(sample, target[rows]).feature_importances_ for _ in range(_N_TREES)], 0
    )
    return gains / gains.sum() if gains.any() else np.full(len(gains), 1 / len(gains))
