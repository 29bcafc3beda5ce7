"""The members that the blend benchmarks use, for numeric features that may be missing."""

from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from skclimb import EarlyStoppingRandomSearch


def cheap_members(classify):
    """Models that err differently from boosters, and train in a moment."""

    def scaled(*steps):
        return make_pipeline(SimpleImputer(), StandardScaler(), *steps)

    def linear():
        return LogisticRegression(C=10, max_iter=300) if classify else RidgeCV()

    forest, neighbours = (
        (ExtraTreesClassifier, KNeighborsClassifier)
        if classify
        else (ExtraTreesRegressor, KNeighborsRegressor)
    )
    return [
        ("linear", scaled(linear())),
        ("kernel", scaled(Nystroem(n_components=300), linear())),
        ("forest", make_pipeline(SimpleImputer(), forest(100, max_features=0.5))),
        ("knn", scaled(neighbours(10, weights="distance"))),
    ]


def recipe(classify):
    """Short built-in searches of three boosters, and the cheap members."""
    xgb, lgbm, cat = (
        (XGBClassifier, LGBMClassifier, CatBoostClassifier)
        if classify
        else (XGBRegressor, LGBMRegressor, CatBoostRegressor)
    )
    return [
        ("xgb", EarlyStoppingRandomSearch(xgb(), n_iter=20)),
        ("lgbm", EarlyStoppingRandomSearch(lgbm(), n_iter=20)),
        ("cat", EarlyStoppingRandomSearch(cat(), n_iter=2)),
        *cheap_members(classify),
    ]
