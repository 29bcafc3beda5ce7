"""Finding what to draw in the object that the user passed."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skclimb._blend.base import HillClimbEnsemble
from skclimb._typing import Estimator
from skclimb._wrappers import final_estimator
from skclimb.result import HillClimbResult
from skclimb.search import EarlyStoppingRandomSearch


def fitted_search(estimator: Estimator) -> EarlyStoppingRandomSearch:
    search = _innermost(estimator)
    if not isinstance(search, EarlyStoppingRandomSearch):
        raise TypeError(
            f"Expected a fitted EarlyStoppingRandomSearch; got {type(search).__name__}. For a "
            "search inside a blend, pass blend.searches_[name]."
        )
    check_is_fitted(search)
    return search


def fitted_blend(
    estimator: Estimator | HillClimbResult,
) -> tuple[HillClimbResult, np.ndarray | None]:
    """Return the climb's result, and the members' predictions if the estimator keeps them."""
    if isinstance(estimator, HillClimbResult):
        return estimator, None
    blend = _innermost(estimator)
    if not isinstance(blend, HillClimbEnsemble):
        raise TypeError(
            "Expected a fitted HillClimbRegressor or HillClimbClassifier, or the result of "
            f"hill_climb; got {type(blend).__name__}."
        )
    check_is_fitted(blend)
    return blend.result_, blend.oof_predictions_


def _innermost(estimator: Estimator) -> Any:
    # TransformedTargetRegressor keeps its fitted copy apart from its parameter.
    return final_estimator(getattr(estimator, "regressor_", estimator))
