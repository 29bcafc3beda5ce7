"""Draw the README's picture: python -m benchmarks.picture [PATH]."""

import sys
from io import BytesIO

import matplotlib.pyplot as plt
from PIL import Image
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from xgboost import XGBRegressor

from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor
from skclimb.plot import ClimbDisplay, RaceDisplay, WeightsDisplay


def main(path="docs/images/overview.png"):
    X, y = make_friedman1(3000, n_features=8, noise=2.0, random_state=0)
    members = [
        ("xgb", EarlyStoppingRandomSearch(XGBRegressor())),
        ("svr", make_pipeline(StandardScaler(), SVR(C=10))),
        ("forest", ExtraTreesRegressor(min_samples_leaf=2)),
        ("knn", make_pipeline(StandardScaler(), KNeighborsRegressor(10))),
        ("ridge", Ridge()),
    ]
    blend = HillClimbRegressor(members, cv=3, random_state=0).fit(X, y)

    figure, (race, climb, weights) = plt.subplots(
        1, 3, figsize=(12, 3.8), width_ratios=[5, 5, 3.4], layout="constrained"
    )
    RaceDisplay.from_estimator(blend.searches_["xgb"], race)
    ClimbDisplay.from_estimator(blend, climb)
    WeightsDisplay.from_estimator(blend, weights, max_bars=12)
    race.set(title="1. Race the candidates", ylabel="\N{MINUS SIGN}RMSE")
    climb.set(title="2. Climb to a blend", ylabel="\N{MINUS SIGN}RMSE")
    weights.set(title="3. Keep what helps")

    drawn = BytesIO()
    figure.savefig(drawn, dpi=130)
    palette = Image.open(drawn).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    palette.save(path, optimize=True)  # a palette keeps the file small


if __name__ == "__main__":
    main(*sys.argv[1:])
