"""Data and spies that several test folders use."""

import json
import os
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from xgboost import XGBRegressor

SPACE = {
    "learning_rate": [0.15, 0.3, 0.5],
    "max_depth": [1, 2, 3],
    "subsample": [0.7, 1.0],
    "colsample_bytree": [0.6, 1.0],
}


def regression(n_rows=200, seed=0):
    return make_friedman1(n_rows, n_features=6, noise=2.0, random_state=seed)


def with_row_ids(X):
    """The spies read a row's identity from the last column."""
    return np.column_stack([X, np.arange(len(X))])


def prefixed(prefix, space):
    return {prefix + name: values for name, values in space.items()}


def note(log, **facts):
    """Append to a file, which works from any thread or process."""
    if log:
        with open(log, "a") as file:
            file.write(json.dumps({"pid": os.getpid(), **facts}) + "\n")


def read_log(log, event=None):
    lines = Path(log).read_text().splitlines() if Path(log).exists() else []
    return [entry for entry in map(json.loads, lines) if event in {None, entry["event"]}]


def ids(X):
    return np.asarray(X)[:, -1].astype(int).tolist()


class SpyRidge(RegressorMixin, BaseEstimator):
    def __init__(self, log=None, alpha=1.0):
        self.log = log
        self.alpha = alpha

    def fit(self, X, y, sample_weight=None):
        weights = None if sample_weight is None else np.asarray(sample_weight).tolist()
        self.rows_ = ids(X)
        self.model_ = Ridge(self.alpha).fit(X, y, sample_weight)
        note(self.log, event="fit", alpha=self.alpha, rows=self.rows_, weights=weights)
        return self

    def predict(self, X):
        note(self.log, event="predict", alpha=self.alpha, trained=self.rows_, rows=ids(X))
        return self.model_.predict(X)


class SpyStep(TransformerMixin, BaseEstimator):
    def __init__(self, log=None, scale=1.0):
        self.log = log
        self.scale = scale

    def fit(self, X, y=None):
        self.rows_ = ids(X)
        note(self.log, event="fit", scale=self.scale, rows=self.rows_)
        return self

    def transform(self, X):
        return np.asarray(X)[:, :-1] * self.scale


class SpyBooster(XGBRegressor):
    """Logs each fit to the file named by SPY_LOG. An override of `fit` would be refitted."""

    def get_num_boosting_rounds(self):
        note(os.environ.get("SPY_LOG"), event="fit", threads=self.n_jobs, space=list(SPACE))
        return super().get_num_boosting_rounds()
