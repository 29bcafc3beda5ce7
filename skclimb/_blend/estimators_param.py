"""The `estimators` parameter: named pairs or bare estimators, and "drop"."""

from collections import Counter
from collections.abc import Collection
from typing import Any, Self

from sklearn.base import ClassifierMixin
from sklearn.utils import get_tags

from skclimb._base import CrossValidating
from skclimb._compat.estimators import name_estimators
from skclimb._typing import Estimator


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2


def named(estimators: Any) -> list[tuple[str, Estimator]]:
    """Return (name, estimator) pairs. Anything malformed is left for `fit` to refuse."""
    if not isinstance(estimators, list | tuple):
        return []
    bare = iter(name_estimators([item for item in estimators if not _is_pair(item)]))
    pairs = [tuple(item) if _is_pair(item) else next(bare) for item in estimators]
    return [(name, estimator) for name, estimator in pairs if isinstance(name, str)]


def active(estimators: Any) -> list[tuple[str, Estimator]]:
    return [
        (name, estimator)
        for name, estimator in named(estimators)
        if not (isinstance(estimator, str) and estimator == "drop")
    ]


def check_names(estimators: Any, reserved: Collection[str]) -> None:
    pairs = named(estimators)
    if len(pairs) != len(estimators):
        raise ValueError("Each member must be an estimator or a (name, estimator) pair.")
    if not active(estimators):
        raise ValueError("There are no members to blend. Put at least one in estimators.")
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{count} members are named {name!r}. Names must be unique.")
        if "#" in name and name.rpartition("#")[0] in dict(pairs):
            raise ValueError(f"The name {name!r} is kept for a search's candidate. Rename it.")
        if "__" in name or name in reserved:
            raise ValueError(
                f"The member name {name!r} would be taken for a parameter: it contains '__' or "
                "is one of the blend's own. Rename it."
            )


class HasMembers(CrossValidating):
    """Shows scikit-learn the members' parameters, and the tags that they all allow."""

    estimators: Any

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if `deep`, also each member and its ``name__param``."""
        params = super().get_params(deep=deep)
        for name, estimator in named(self.estimators) if deep else ():
            params[name] = estimator
            if hasattr(type(estimator), "get_params"):
                inner = estimator.get_params(deep=True)
                params |= {f"{name}__{key}": value for key, value in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A member's name replaces it, with an estimator or "drop"."""
        self.estimators = params.pop("estimators", self.estimators)
        pairs = named(self.estimators)
        if any(name in params for name, _ in pairs):
            self.estimators = [(name, params.pop(name, estimator)) for name, estimator in pairs]
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        members = [
            get_tags(estimator)
            for _, estimator in active(self.estimators)
            if hasattr(type(estimator), "__sklearn_tags__")
        ]
        for name in ("allow_nan", "sparse", "string", "categorical", "pairwise"):
            accepted = [getattr(member.input_tags, name) for member in members]
            by_default = self.estimators is None and name != "pairwise"
            setattr(tags.input_tags, name, all(accepted) if accepted else by_default)
        tags.input_tags.positive_only = any(each.input_tags.positive_only for each in members)
        tags.target_tags.multi_output = not isinstance(self, ClassifierMixin) and all(
            member.target_tags.multi_output for member in members
        )
        return tags
