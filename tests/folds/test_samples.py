"""Jobs on a sample of each fold's rows."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skclimb._folds.dataset import build_dataset
from skclimb._folds.samples import sampled_split
from skclimb._progress import Progress
from skclimb._running.cache import open_cache
from skclimb._running.runner import Runner
from skclimb._training.job import Job, Stopping, with_rounds

X = np.random.default_rng(0).normal(size=(600, 3))
Y = X[:, 0] + np.sin(X[:, 1])
SCORERS = {"score": get_scorer("neg_mean_squared_error")}


def dataset(y=Y, kind="regressor", weights=None):
    return build_dataset(
        X, y, estimator_type=kind, sample_weight=weights, groups=None, params={}, cv=3, seed=0
    )


def run(runner, job):
    [(_, result)] = runner.run({0: job})
    assert result.error is None
    return result


def test_samples_are_nested_and_in_order_with_every_class_and_useful_rows():
    y = np.zeros(600, dtype=int)
    y[::100], y[1::100] = 1, 2
    weights = (np.arange(600) % 100 < 50).astype(float)
    data = dataset(y, "classifier", weights)
    for side in (0, 1):
        smaller = set()
        for size in (1, 3, 10, 90, 300, 1000):
            whole, rows = data.splits[1][side], sampled_split(data, 1, size)[side]
            assert len(rows) == min(max(size, 3), len(whole))
            assert list(rows) == [row for row in whole if row in rows]
            assert smaller <= set(rows)
            assert set(y[rows]) == {0, 1, 2}
            assert weights[rows].sum() == min(len(rows), weights[whole].sum())
            smaller = set(rows)


@pytest.mark.parametrize(
    ("estimator", "stopping"),
    [(Ridge(), None), (HistGradientBoostingRegressor(), Stopping(3, 8, "neg_mean_squared_error"))],
)
def test_a_job_trains_and_scores_on_its_samples(estimator, stopping, tmp_path):
    data = dataset()
    runner = Runner(data, 1, open_cache(tmp_path, data, seeded=True), Progress(0))
    for size in (100, None, 150):  # none may be answered with another's folds or results
        result = run(runner, Job(estimator, (0, 2), stopping, SCORERS, max_rows=size))
        for fold, score in zip((0, 2), result.scores("score"), strict=True):
            train, test = sampled_split(data, fold, size)
            model = with_rounds(estimator, result.n_rounds).fit(X[train], Y[train])
            assert score == pytest.approx(SCORERS["score"](model, X[test], Y[test]))


def test_a_sample_is_preprocessed_once(monkeypatch):
    sizes, fit = [], StandardScaler.fit
    monkeypatch.setattr(
        StandardScaler, "fit", lambda self, X, y=None: sizes.append(len(X)) or fit(self, X)
    )
    runner = Runner(dataset(), 1, None, Progress(0))
    for alpha, size in enumerate((100, 100, 400, None, 500)):
        job = Job(make_pipeline(StandardScaler(), Ridge(alpha)), (0,), scorers=SCORERS)
        run(runner, replace(job, max_rows=size))
    assert sizes == [100, 400]
