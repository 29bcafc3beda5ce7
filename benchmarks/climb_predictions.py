"""Tables of predictions for the climb's benchmarks: synthetic, published and trained."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.tables import load

PUBLISHED = ("diabetes_mljar", "adult_mljar", "tde_gbdt")
TRAINED = ("california", "wine_quality", "abalone", "ames", "adult", "spam", "satellite")


def synthetic(
    task: str, n_rows: int, n_members: int, seed: int = 0, dtype: Any = np.float64
) -> tuple[np.ndarray, np.ndarray]:
    """Column-major predictions and y, for "regression", "binary" or "multiclass" (4 classes).

    A member errs in three ways: with all others, with its family, and alone.
    """
    rng = np.random.default_rng(seed)
    shape = (n_rows, 4) if task == "multiclass" else (n_rows,)

    def noise() -> np.ndarray:
        return rng.standard_normal(shape, dtype=np.float32)

    signal = noise()
    shared = signal + 0.3 * noise()
    families = [shared + 0.2 * noise() for _ in range(6)]
    members = np.empty((n_members, *shape), dtype=dtype)
    for index, member in enumerate(members):
        guess = families[index % 6] + 0.25 * 3 ** rng.random() * noise()
        if task == "regression":
            member[:] = 10 * np.exp(guess / 4)
        else:
            member[:] = expit(1.5 * guess) if task == "binary" else softmax(1.5 * guess, axis=1)
    if task == "multiclass":
        members /= members.sum(axis=2, keepdims=True)
    if task == "regression":
        y = 10 * np.exp((signal + 0.3 * noise()).astype(np.float64) / 4)
    elif task == "binary":
        y = (rng.random(n_rows) < expit(1.7 * signal)).astype(int)
    else:
        y = (1.7 * signal + rng.gumbel(size=shape)).argmax(axis=1)
    return members.swapaxes(0, 1), y


def published(data: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    with np.load(data / "oof" / f"{name}.npz") as arrays:
        return arrays["predictions"], arrays["y"].astype(int)


def trained(data: Path, name: str, cache: Path) -> dict[str, np.ndarray]:
    """Twenty models' predictions, out of fold ("oof", "y") and for test rows ("test", "y_test")."""
    path = cache / f"{name}.npz"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.savez(path, **_train(data, name))
    with np.load(path) as arrays:
        return dict(arrays)


def task_of(name: str, predictions: np.ndarray) -> str:
    if name in TRAINED[:4]:
        return "regression"
    return "multiclass" if predictions.ndim == 3 else "binary"


def _train(data: Path, name: str) -> dict[str, np.ndarray]:
    table = load(data, name, max_rows=6000)
    prepare = make_pipeline(SimpleImputer(), StandardScaler())
    X, X_test = prepare.fit_transform(table.X_train), prepare.transform(table.X_test)
    y, folds = table.y_train, list(table.folds(0).split(X, table.y_train))
    method = "predict_proba" if table.is_classification else "predict"
    oof, test = [], []
    for model in _models(table.is_classification):
        fitted = [clone(model).fit(X[train], y[train]) for train, _ in folds]
        parts = [getattr(m, method)(X[rows]) for m, (_, rows) in zip(fitted, folds, strict=True)]
        oof.append(np.concatenate(parts)[np.concatenate([rows for _, rows in folds]).argsort()])
        test.append(np.mean([getattr(m, method)(X_test) for m in fitted], axis=0))
    predictions = {"oof": np.stack(oof, axis=1), "test": np.stack(test, axis=1)}
    if table.is_classification:
        predictions = {key: p / p.sum(axis=2, keepdims=True) for key, p in predictions.items()}
        if predictions["oof"].shape[2] == 2:
            predictions = {key: p[..., 1] for key, p in predictions.items()}
    return predictions | {"y": y, "y_test": table.y_test}


def _models(classifying: bool) -> list[Any]:
    booster, forest, neighbours, dummy = (
        (XGBClassifier, ExtraTreesClassifier, KNeighborsClassifier, DummyClassifier)
        if classifying
        else (XGBRegressor, ExtraTreesRegressor, KNeighborsRegressor, DummyRegressor)
    )
    boosters = [
        booster(
            n_estimators=rounds,
            learning_rate=8 / rounds**0.95,
            max_depth=depth,
            subsample=0.8,
            colsample_bytree=share,
            max_bin=64,
            random_state=depth,
        )
        for depth, rounds in ((2, 100), (3, 100), (4, 80), (6, 60), (8, 50))
        for share in (0.4, 0.8)
    ]
    forests = [
        forest(30, min_samples_leaf=leaf, max_features=share, random_state=leaf)
        for leaf in (1, 5)
        for share in (0.2, 0.5)
    ]
    linear = [
        LogisticRegression(alpha=alpha, max_iter=1000) if classifying else Ridge(alpha)
        for alpha in (1, 100)
    ]
    return [*boosters, *forests, *linear, *map(neighbours, (3, 10, 40)), dummy()]
