"""Looking through a fitted model's wrappers, to its booster and to what that is fed."""

from collections.abc import Iterator

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from skclimb._boosters import is_booster
from skclimb._stand_in import StandIn
from skclimb._typing import Estimator, Table
from skclimb.tables import TableEncodedBooster


def booster_in(model: Estimator) -> Estimator:
    *_, booster = _layers(model)
    if not is_booster(booster):
        raise AttributeError(
            f"The winner ends in {type(booster).__name__}, which is no booster. Use "
            "best_estimator_."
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
