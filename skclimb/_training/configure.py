"""From the user's estimator to the seeded, quiet copy that gets trained."""

import difflib
from collections.abc import Collection, Mapping
from itertools import groupby
from typing import Any

from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from skclimb._boosters import find_adapter, is_booster, safe_clone
from skclimb._compat.estimators import hidden_shuffle
from skclimb._folds.dataset import Dataset
from skclimb._folds.outputs import MOST_OUTPUTS, count_outputs
from skclimb._folds.splits import is_splitter, seeded_splitter
from skclimb._seeds import Seed
from skclimb._training.job import Stopping
from skclimb._typing import Estimator
from skclimb._wrappers import (
    final_estimator,
    final_prefix,
    is_per_output,
    nested_estimators,
    with_final,
)

DEFAULT_PATIENCE = 20
DEFAULT_MAX_ROUNDS = 10_000


def _swap(estimator: Estimator, path: str, replacement: Any) -> Estimator:
    if not path:
        return replacement
    estimator.set_params(**{path: replacement})
    return estimator


def with_params(estimator: Estimator, params: Mapping[str, Any], checked: set[Any]) -> Estimator:
    """Return a copy on which `params` take effect. `checked` saves checking names twice."""
    estimator = safe_clone(estimator)

    def owner_path(key: str) -> str:
        return key.rpartition("__")[0]

    # Outer parameters first: they may replace the step that inner ones belong to.
    keys = sorted(params, key=lambda key: (key.count("__"), owner_path(key)))
    for path, group in groupby(keys, owner_path):
        values = {key.rpartition("__")[2]: safe_clone(params[key]) for key in group}
        owner: Any = estimator.get_params(deep=True).get(path) if path else estimator
        if (adapter := find_adapter(owner)) is not None:
            names = type(owner), *values
            if names not in checked:
                adapter.check(owner, values, ())
                checked.add(names)
            estimator = _swap(estimator, path, adapter.configure(owner, values))
        else:
            values = {f"{path}__{name}" if path else name: value for name, value in values.items()}
            _check_names(estimator, values)
            estimator.set_params(**values)
    return estimator


def _check_names(estimator: Estimator, names: Collection[str]) -> None:
    known = estimator.get_params(deep=True)
    for name in names:
        if name not in known:
            close = [key for key in known if key.endswith(f"__{name.rpartition('__')[2]}")]
            close = close or difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[-1]!r}?" if close else "See its get_params()."
            raise ValueError(f"Invalid parameter {name!r} for {type(estimator).__name__}. {hint}")


def settle(estimator: Estimator, seed: Seed) -> Estimator:
    """Seed and silence everything in our own copy of an estimator that the user left unset."""
    classifier = is_classifier(final_estimator(estimator))
    # Inner ones first: a booster is replaced, and its owner must still be the one in use.
    for path, part in reversed(list(nested_estimators(estimator))):
        if (adapter := find_adapter(part)) is not None:
            if seed.is_given or not adapter.has_fixed_default_seed:
                part = adapter.seeded(part, seed.value)
            estimator = _swap(estimator, path, adapter.quiet(adapter.with_aliases_applied(part)))
        elif (cv := hidden_shuffle(part, seed.value, classifier)) is not None:
            part.set_params(cv=cv)
        elif not isinstance(part, FrozenEstimator):
            for name, value in part.get_params(deep=False).items():
                if name == "random_state" and value is None:
                    part.set_params(random_state=seed.value)
                elif is_splitter(value):
                    part.set_params(**{name: seeded_splitter(value, seed.value)})
    return estimator


def check_trainable(estimator: Estimator, label: str) -> None:
    """Refuse a model that cross-validation cannot retrain."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise TypeError(
            f"{label} is {estimator!r}, not an estimator. Pass an instance, such as Ridge()."
        )
    for _, part in nested_estimators(estimator):
        cv = getattr(part, "cv", None)
        is_prefit = isinstance(cv, str) and cv == "prefit"
        if is_prefit or (isinstance(part, FrozenEstimator) and hasattr(part, "predict")):
            raise ValueError(
                f"{label} is frozen or prefit, so its held-out predictions could be in-sample. "
                "Pass it unfitted, or blend its out-of-fold predictions with skclimb.hill_climb."
            )


def check_fit_params(estimator: Estimator, params: Collection[str]) -> None:
    booster, prefix = final_estimator(estimator), final_prefix(estimator)
    if (adapter := find_adapter(booster)) is not None:
        adapter.check(booster, (), [name.rpartition("__")[2] for name in params])
    elif {"eval_set", f"{prefix}eval_set"} & set(params):
        raise ValueError("eval_set is not needed: each fold's held-out rows serve. Remove it.")


def check_outputs(estimator: Estimator, data: Dataset, params: Mapping[str, Any]) -> None:
    """Refuse a target that does not suit a booster, or its wrapper for each output."""
    booster = final_estimator(estimator)
    if (adapter := find_adapter(booster)) is None or data.y is None:
        return
    if not is_per_output(estimator):
        if data.y.ndim > 1 and not adapter.takes_outputs(booster):
            kind = "Classifier" if is_classifier(booster) else "Regressor"
            raise ValueError(
                f"{type(booster).__name__} learns one output, but y has {data.y.shape[1]:,}. Wrap "
                f"it in MultiOutput{kind}."
            )
    elif find_offsets(estimator, params) is not None:
        raise ValueError("One offset a row cannot serve every output. Make it a feature.")


def check_predicts(estimator: Estimator) -> None:
    booster = final_estimator(estimator)
    adapter = find_adapter(booster)
    if adapter is not None and is_classifier(booster):
        adapter.check_predicts(booster)


def find_offsets(estimator: Estimator, params: Mapping[str, Any]) -> Any:
    """Return the fit parameter that gives the final booster a starting score per row, if any."""
    adapter = find_adapter(final_estimator(estimator))
    names = adapter.offset_params if adapter else ()
    return next((value for key, value in params.items() if key.rpartition("__")[2] in names), None)


def find_undriven_booster(estimator: Estimator) -> Estimator | None:
    """Return a booster in the final estimator whose rounds we cannot stop or limit, if any."""
    final = final_estimator(estimator)
    if find_adapter(final) is not None:
        return None
    return next((part for _, part in nested_estimators(final) if is_booster(part)), None)


def own_limits(estimator: Estimator) -> tuple[int | None, int | None]:
    """Return the patience and the most rounds set on the final booster, if there is one."""
    booster = final_estimator(estimator)
    adapter = find_adapter(booster)
    return (None, None) if adapter is None else adapter.own_limits(booster)


def round_limit(estimator: Estimator, max_rounds: int | None) -> int:
    """Return the most rounds that a booster may be given, where ours may override its own."""
    return int(max_rounds or own_limits(estimator)[1] or DEFAULT_MAX_ROUNDS)


def with_stopping(
    estimator: Estimator,
    data: Dataset,
    *,
    scoring: str | None,
    patience: int | None = None,
    max_rounds: int | None = None,
) -> tuple[Any, Stopping | None]:
    """Return the estimator ready to be stopped early, and the rule; None if it has no rounds."""
    booster = final_estimator(estimator)
    if (adapter := find_adapter(booster)) is None:
        return estimator, None
    if (
        is_per_output(estimator)
        and (n_outputs := count_outputs(data.y, data.classes)) > MOST_OUTPUTS
    ):
        raise ValueError(
            f"That is a booster for each of {n_outputs:,} outputs or classes; at most "
            f"{MOST_OUTPUTS} can be stopped together. Use XGBoost or CatBoost without the wrapper."
        )
    stopping = Stopping(
        patience=int(patience or own_limits(estimator)[0] or DEFAULT_PATIENCE),
        max_rounds=round_limit(estimator, max_rounds),
        scoring=scoring,
    )
    n_classes = None if data.classes is None else len(data.classes)
    return with_final(estimator, adapter.stoppable(booster, n_classes)), stopping
