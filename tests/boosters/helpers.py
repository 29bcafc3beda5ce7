"""The four libraries behind one face, small tables, and a driver for a single fold."""

import threading
from dataclasses import dataclass, field

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import is_classifier

from skclimb._boosters import Boosting, Rows, find_adapter
from skclimb._training.train import boost_fold


@dataclass(frozen=True)
class Library:
    module: str
    prefix: str
    #: Small trees on one thread, with every kind of sampling switched on.
    params: dict = field(default_factory=dict)
    rounds: str = "n_estimators"
    depth: str = "max_depth"
    bins: str = "max_bin"
    offset: str | None = None

    def __repr__(self):
        return self.prefix

    def cls(self, task="regression"):
        kind = "Regressor" if task == "regression" else "Classifier"
        return getattr(pytest.importorskip(self.module), self.prefix + kind)

    @property
    def threads(self):
        """The names of the parameters that set its threads."""
        return {"CatBoost": ["thread_count"], "XGB": ["n_jobs"], "LGBM": ["n_jobs"]}.get(
            self.prefix, []
        )

    def make(self, task="regression", **params):
        return self.cls(task)(**{**self.params, **params})


SAMPLED = {"max_depth": 3, "subsample": 0.7, "colsample_bytree": 0.7, "n_jobs": 1}
XGB = Library("xgboost", "XGB", {"learning_rate": 0.3, **SAMPLED}, offset="base_margin")
LGBM = Library(
    "lightgbm", "LGBM", {"learning_rate": 0.3, "subsample_freq": 1, **SAMPLED}, offset="init_score"
)
CAT = Library(
    "catboost",
    "CatBoost",
    {"learning_rate": 0.3, "depth": 3, "rsm": 0.7, "thread_count": 1, "border_count": 32},
    rounds="iterations",
    depth="depth",
    bins="border_count",
    offset="baseline",
)
HIST = Library(
    "sklearn.ensemble",
    "HistGradientBoosting",
    {"learning_rate": 0.3, "max_depth": 3, "max_features": 0.7, "max_bins": 32},
    rounds="max_iter",
    bins="max_bins",
)
TASKS = ["regression", "binary", "multiclass"]


def over(*libraries):
    return pytest.mark.parametrize("library", libraries, ids=repr)


every_library = over(XGB, LGBM, CAT, HIST)
every_task = pytest.mark.parametrize("task", TASKS)


def table(task="regression", n_rows=300):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 5))
    y = 10 + X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(scale=0.7, size=n_rows)
    edges = {"binary": [10.4], "multiclass": [9.5, 10.7]}
    return X, np.digitize(y, edges[task]) if task in edges else y


def weights(n_rows=300):
    return np.random.default_rng(1).uniform(0.1, 3, n_rows)


def with_categories(X, kind="pandas"):
    """Return a frame in which the first two features are categories."""
    frames = pytest.importorskip(kind)
    columns = {f"x{i}": X[:, i] for i in range(X.shape[1])}
    for name in ("x0", "x1"):
        levels = np.array(list("dbface"))[np.digitize(columns[name], [-1, -0.4, 0, 0.4, 1])]
        dtype = "category" if kind == "pandas" else frames.Enum(list("abcdef"))
        columns[name] = frames.Series(levels.tolist(), dtype=dtype)
    return frames.DataFrame(columns)


def category_params(library):
    return {"XGB": {"enable_categorical": True}, "CatBoost": {"cat_features": ["x0", "x1"]}}.get(
        library.prefix, {}
    )


def response(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def prepare(estimator, n_classes=None, **params):
    adapter = find_adapter(estimator)
    adapter.check(estimator, params, ())
    configured = adapter.quiet(adapter.seeded(adapter.configure(estimator, params), 7))
    return adapter.stoppable(configured, n_classes)


class Fold:
    """The first two thirds of the rows train, and the rest validate."""

    def __init__(self, X, y, common=None, **per_row):
        cut = len(y) * 2 // 3
        self.train, self.valid = (
            Rows(X[part], y[part], {k: v[part] for k, v in per_row.items()} | (common or {}))
            for part in (slice(cut), slice(cut, None))
        )
        self.built = {}
        self._lock = threading.Lock()

    def shared(self, key, build):
        with self._lock:
            if key not in self.built:
                self.built[key] = build()
            return self.built[key]

    def run(
        self, estimator, scoring=None, stop=8, max_rounds=1000, n_threads=1, each=None, **options
    ):
        """Return the trained booster and its curve."""
        curve = []

        self.losses = []

        def report(value, loss):
            curve.append(value)
            self.losses.append(loss)
            if each is not None:
                each()
            return len(curve) < stop

        boosting = Boosting(
            self.train, self.valid, max_rounds, scoring, n_threads, self.shared, report, **options
        )
        return boost_fold(find_adapter(estimator), estimator, boosting), curve

    def refit(self, estimator, n_rounds):
        fresh = find_adapter(estimator).with_rounds(estimator, n_rounds)
        fresh.fit(self.train.X, self.train.y, **self.train.params)
        return fresh

    def assert_cut_equals_refit(self, estimator, n_rounds=5, **options):
        trained, curve = self.run(estimator, **options)
        cut, refit = trained.truncate(n_rounds), self.refit(estimator, n_rounds)
        assert type(cut) is type(estimator)
        assert_array_equal(response(cut, self.valid.X), response(refit, self.valid.X))
        if type(estimator).__module__.startswith("lightgbm"):  # which cuts such a model another way
            scored = self.run(estimator, **options, is_kept=False)[0].truncate(n_rounds)
            assert_array_equal(response(scored, self.valid.X), response(refit, self.valid.X))
        return cut, curve
