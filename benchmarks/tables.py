"""The benchmark tables: loading, splitting, encoding and test losses."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_regression
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

REGRESSION = (
    "california",
    "bike_hourly",
    "king_county",
    "wine_quality",
    "abalone",
    "ames",
    "doctor_visits",
)
CLASSIFICATION = ("adult", "bank_marketing", "spam", "satellite", "letter")
TABLES = REGRESSION + CLASSIFICATION


@dataclass(frozen=True)
class Table:
    """Training and test rows. Features are floats, NaN if missing; classes are 0..K-1."""

    name: str
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    #: The columns that hold codes of strings, for models that want them one-hot encoded.
    categorical: tuple[int, ...] = ()

    @property
    def is_classification(self) -> bool:
        return self.name in CLASSIFICATION

    @property
    def scoring(self) -> str:
        return "neg_log_loss" if self.is_classification else "neg_root_mean_squared_error"

    def folds(self, seed: int, n_splits: int = 3) -> KFold | StratifiedKFold:
        splitter = StratifiedKFold if self.is_classification else KFold
        return splitter(n_splits, shuffle=True, random_state=seed)

    def test_loss(self, model: Any) -> float:
        """A fitted model's log loss or RMSE on the test rows."""
        if self.is_classification:
            return float(log_loss(self.y_test, model.predict_proba(self.X_test)))
        return float(root_mean_squared_error(self.y_test, model.predict(self.X_test)))


def load(data: str | Path, name: str, seed: int = 0, max_rows: int = 16_000) -> Table:
    """Split `data/tables/NAME.csv.gz` at random: a quarter for test, at most `max_rows` to train.

    Rows beyond the cap join the test rows, which steadies the test loss. Tables in time order
    are shuffled too: drift would drown the differences between the methods compared.
    """
    frame = pd.read_csv(Path(data) / "tables" / f"{name}.csv.gz")
    if "group" in frame:
        # One row a person, so that nobody is on both sides of a split.
        frame = frame.drop_duplicates("group").drop(columns="group")
    target = frame.pop("target")
    strings = frame.select_dtypes(exclude=["number", "bool"]).columns
    for column in strings:
        codes, _ = pd.factorize(frame[column], sort=True)
        frame[column] = np.where(codes < 0, np.nan, codes)
    is_classification = name in CLASSIFICATION
    y = pd.factorize(target, sort=True)[0] if is_classification else target.to_numpy(float)
    X_train, X_test, y_train, y_test = train_test_split(
        frame.to_numpy(np.float32),
        y,
        train_size=min(max_rows, len(y) * 3 // 4),
        stratify=y if is_classification else None,
        random_state=seed,
    )
    categorical = tuple(frame.columns.get_indexer(strings).tolist())
    return Table(name, X_train, y_train, X_test, y_test, categorical)


def reference() -> Table:
    """The synthetic reference workload: 28,125 training rows and 12,500 test rows."""
    X, y = make_regression(50_000, n_features=10, n_informative=5, noise=50, random_state=46)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, random_state=0)
    X_train, _, y_train, _ = train_test_split(X, y, test_size=0.25, random_state=0)
    return Table("reference", X_train, y_train, X_test, y_test)


def geometric_mean(ratios: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(ratios)))))


def verdict(is_met: bool) -> str:
    return "met" if is_met else "missed"
