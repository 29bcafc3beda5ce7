"""What the wrappers that skclimb puts around a user's booster have in common."""

from typing import Any, Self

from sklearn.base import BaseEstimator, MetaEstimatorMixin

from skclimb._boosters import safe_clone
from skclimb._typing import Estimator


class StandIn(MetaEstimatorMixin, BaseEstimator):
    """Takes the parameters of its estimator, and shows the attributes of the fitted copy."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of `estimator` need no prefix, so `best_params_` apply as given."""
        own = self.get_params(deep=False)
        return super().set_params(
            **{
                name if name.partition("__")[0] in own else f"estimator__{name}": value
                for name, value in params.items()
            }
        )

    def __sklearn_clone__(self) -> Self:
        return safe_clone(self)

    def __getattr__(self, name: str) -> Any:
        is_fitted_attribute = name.endswith("_") and not name.startswith("_")
        if is_fitted_attribute and "estimator_" in vars(self) and not hasattr(type(self), name):
            return getattr(self.estimator_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
