"""Looking through a fitted model's wrappers, to its booster, its input and its importances."""

from collections.abc import Iterator

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from skclimb._boosters import is_booster
from skclimb._compat.estimators import is_constant
from skclimb._stand_in import StandIn
from skclimb._tables.encoding import source_columns
from skclimb._typing import Estimator, Table
from skclimb._wrappers import PER_OUTPUT
from skclimb.encoder import TableEncoder
from skclimb.tables import TableEncodedBooster


def booster_in(model: Estimator) -> Estimator:
    *_, booster = _layers(model)
    if not is_booster(booster):
        raise AttributeError(
            f"The winner ends in {type(booster).__name__}, which is no booster. Use "
            "best_estimator_, or its estimators_ if it has one for each output."
        )
    return booster


def input_of_booster(model: Estimator, X: Table) -> Table:
    booster_in(model)
    for layer in _layers(model):
        if isinstance(layer, TableEncodedBooster):
            X = layer.booster_input(X)
        elif isinstance(layer, Pipeline):
            for _, step in layer.steps[:-1]:
                # The others are "passthrough" and resamplers, which predict skips too.
                X = step.transform(X) if hasattr(step, "transform") else X
    return X


def importances_by_column(model: Estimator, names: np.ndarray | None, n_columns: int) -> np.ndarray:
    """Return the final model's importances for the columns that `model` is given."""
    columns = [f"x{at}" for at in range(n_columns)] if names is None else names.tolist()
    #: For each column that reaches the layer, the position of the user's that it comes from.
    sources = np.arange(n_columns)
    for layer in _layers(model):
        if isinstance(layer, TableEncodedBooster):
            sources = sources[source_columns(layer.encoding_["columns"])]
        elif isinstance(layer, Pipeline):
            for _, step in layer.steps[:-1]:
                if hasattr(step, "transform"):
                    columns, within = _columns_after(step, columns)
                    sources = sources[within]
    if isinstance(layer, PER_OUTPUT):
        models = [each for each in layer.estimators_ if not is_constant(each)]
        by_output = [importances_by_column(each, None, len(sources)) for each in models]
        return np.bincount(sources, np.mean(by_output, axis=0), n_columns)
    if not np.ndim(getattr(layer, "feature_importances_", 0)):  # CatBoost's rankers hold None
        raise AttributeError(
            f"{type(layer).__name__} has no feature_importances_. Use permutation_importance."
        )
    return np.bincount(sources, layer.feature_importances_, n_columns)


def _columns_after(step: Estimator, columns: list[str]) -> tuple[list[str], list[int]]:
    """Return the names that a step gives, and the column among `columns` that each comes from."""
    has_names = hasattr(step, "get_feature_names_out")
    names = list(step.get_feature_names_out(np.array(columns, dtype=object))) if has_names else []
    if isinstance(step, TableEncoder):
        return names, step._source_columns()
    positions = {name: at for at, name in enumerate(columns)}
    if not has_names or not positions.keys() >= set(names):
        raise AttributeError(
            f"{type(step).__name__} does not keep the columns' names, so feature_importances_ "
            "cannot go by yours. Use permutation_importance, or best_booster_'s."
        )
    return names, [positions[name] for name in names]


def _layers(model: Estimator) -> Iterator[Estimator]:
    """Yield a fitted model, the one model whose answers it passes on or adjusts, and so on."""
    yield model
    if isinstance(model, Pipeline):
        yield from _layers(model.steps[-1][1])
    elif isinstance(model, TransformedTargetRegressor):
        yield from _layers(model.regressor_)
    elif isinstance(model, CalibratedClassifierCV) and len(model.calibrated_classifiers_) == 1:
        yield from _layers(model.calibrated_classifiers_[0].estimator)
    elif isinstance(model, StandIn | FixedThresholdClassifier | TunedThresholdClassifierCV):
        yield from _layers(model.estimator_)
