"""Store a pickle of each public class for this release: python -m tests.stored.make

The models inside are simple, so that later versions of their libraries can read them.
"""

import pickle
from pathlib import Path

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.multioutput import MultiOutputRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from xgboost import XGBRanker, XGBRegressor

import skclimb


def answers(stored, X):
    """Return what a user would ask of a stored object."""
    if isinstance(stored, skclimb.Summary):
        names = [name for name in stored.columns if name != "size_mb"]  # pickles vary a little
        return {name: stored[name] for name in names} | stored.footer
    if isinstance(stored, skclimb.HillClimbResult):
        return {"predict": stored.predict(X), "weights": stored.weights, "score": stored.score}
    methods = [name for name in ("predict", "predict_proba", "transform") if hasattr(stored, name)]
    found = {name: getattr(stored, name)(X) for name in methods}
    if hasattr(stored, "member_predictions"):
        found |= {f"member {name}": each for name, each in stored.member_predictions(X).items()}
    if hasattr(stored, "summary"):
        found |= answers(stored.summary(), X)
    if hasattr(stored, "cv_results_"):
        found |= {name: stored.cv_results_[name] for name in ("mean_test_score", "status")}
    return found


def newer_objects(X, y, raw):
    """What 0.1.0 could not store, by a name for its file: each with a table that it takes."""
    rare, grades = np.where(y > 0.4, "rare", "common"), np.digitize(y, [-0.3, 0.3])
    options = {"cv": 2, "max_size": 10, "random_state": 0}
    members = [make_pipeline(skclimb.TableEncoder(), KNeighborsClassifier(9)), DummyClassifier()]
    deciding = skclimb.HillClimbClassifier(members, scoring="f1", keep_members="all", **options)
    labels = skclimb.HillClimbClassifier([KNeighborsClassifier(3)], **options)
    boosters = MultiOutputRegressor(XGBRegressor(n_estimators=2, max_depth=2))
    outputs = skclimb.EarlyStoppingRandomSearch(boosters, {}, cv=2, random_state=0)
    ranking = skclimb.HillClimbRegressor([XGBRanker(n_estimators=2), Ridge()], **options)
    return {
        "deciding": (deciding.fit(raw, rare), raw),
        "multilabel": (labels.fit(X, X > 0), X),
        "outputs": (outputs.fit(raw, X), raw),
        "ranking": (ranking.fit(X, grades, groups=np.arange(30) % 4), X),
    }


def main():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 3))
    y = X.mean(axis=1) + rng.normal(scale=0.3, size=30)
    labels = np.where(y > 0, "up", "down")
    options = {"cv": 2, "random_state": 0}
    search = skclimb.EarlyStoppingRandomSearch(Ridge(), {"alpha": [0.1, 9.0]}, **options)
    classifiers = [GaussianNB(), GaussianNB(var_smoothing=1.0)]
    result = skclimb.hill_climb(X, y, max_size=10, cv=2)
    objects = [
        search.fit(X, y),
        skclimb.HillClimbRegressor([search, Ridge(3.0)], max_size=10, **options).fit(X, y),
        skclimb.HillClimbClassifier(
            classifiers, max_size=10, scoring="roc_auc", blend_space="rank", predict_with="folds"
        ).fit(X, labels),
        skclimb.LabelEncodedClassifier(GaussianNB()).fit(X, labels),
        result,
        result.summary(),
    ]
    days = np.datetime64("2020-01-01") + np.arange(0, 270, 9).astype("timedelta64[D]")
    raw = np.array([X[:, 0].tolist(), labels.tolist(), days.astype(str).tolist()], object).T
    booster = skclimb.TableEncodedBooster(XGBRegressor(n_estimators=2, max_depth=2)).fit(raw, y)
    encoder = skclimb.TableEncoder(weigh_for="regression", random_state=0).fit(raw, y)
    features = skclimb.EngineeredFeatures("regression", random_state=0).fit(raw, y)
    tables = [(each, X) for each in objects] + [
        (each, raw) for each in (booster, encoder, features)
    ]
    newer = [(f"-{name}", *pair) for name, pair in newer_objects(X, y, raw).items()]
    for suffix, each, table in [*(("", *pair) for pair in tables), *newer]:
        path = Path(__file__).parent / f"{type(each).__name__}-{skclimb.__version__}{suffix}.pkl"
        if not path.exists():  # what was stored is never replaced
            path.write_bytes(pickle.dumps((each, table, answers(each, table))))


if __name__ == "__main__":
    main()
