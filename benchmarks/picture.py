"""Draw the pictures in docs/images: python -m benchmarks.picture."""

from io import BytesIO
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from PIL import Image
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from xgboost import XGBRegressor

from benchmarks.automl import STORED
from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor
from skclimb.plot import ClimbDisplay, RaceDisplay, WeightsDisplay

DOCS = Path(__file__).parents[1] / "docs"


def overview():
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
    return figure


def default_blend():
    X = pd.read_csv(DOCS / "penguins.csv").dropna(subset="Body Mass (g)")
    y = X.pop("Body Mass (g)")
    blend = HillClimbRegressor(random_state=0).fit(X, y)
    losses = pd.read_csv(STORED).pivot_table("loss", "table", "method")
    changes = (100 * (losses.ours / losses.autogluon_best - 1)).sort_values(ascending=False)

    figure, (weights, peers) = plt.subplots(
        1, 2, figsize=(11, 3.8), width_ratios=[2, 3], layout="constrained"
    )
    WeightsDisplay.from_estimator(blend, weights)
    weights.set(title="The penguins' blend")
    bars = peers.barh(
        changes.index, changes, color=["C1" if each > 0 else "C0" for each in changes]
    )
    peers.bar_label(bars, fmt="%+.1f%%", padding=3)
    peers.margins(x=0.17)
    peers.set(
        title="30 s of skclimb against 150 s of AutoGluon's best preset",
        xlabel="change in test loss, % (left is better)",
    )
    peers.spines[["top", "right"]].set_visible(False)
    return figure


def main():
    for draw in (overview, default_blend):
        drawn = BytesIO()
        draw().savefig(drawn, dpi=130)
        # A palette keeps the file small.
        palette = Image.open(drawn).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
        palette.save(DOCS / "images" / f"{draw.__name__}.png", optimize=True)


if __name__ == "__main__":
    main()
