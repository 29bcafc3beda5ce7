"""Draw the README's picture: python -m benchmarks.picture [PATH]."""

import sys
from io import BytesIO
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from PIL import Image

from benchmarks.automl import STORED
from skclimb import HillClimbRegressor
from skclimb.plot import WeightsDisplay

DOCS = Path(__file__).parents[1] / "docs"


def main(path=DOCS / "images" / "overview.png"):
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
    peers.margins(x=0.12)
    peers.set(
        title="30 s of skclimb against 150 s of AutoGluon's best preset",
        xlabel="change in test loss, % (left is better)",
    )
    peers.spines[["top", "right"]].set_visible(False)

    drawn = BytesIO()
    figure.savefig(drawn, dpi=130)
    palette = Image.open(drawn).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    palette.save(path, optimize=True)  # a palette keeps the file small


if __name__ == "__main__":
    main(*sys.argv[1:])
