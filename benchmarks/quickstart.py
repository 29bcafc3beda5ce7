"""The main job on a real raw table: the Palmer penguins (Gorman, Williams and Fraser 2014)."""

from pathlib import Path

import pandas as pd
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split

from skclimb import HillClimbRegressor

X = pd.read_csv(Path(__file__).parents[1] / "docs" / "penguins.csv").dropna(subset="Body Mass (g)")
y = X.pop("Body Mass (g)")
X, X_test, y, y_test = train_test_split(X, y, random_state=0)
model = HillClimbRegressor(random_state=0).fit(X, y)

print(model.summary())
error = root_mean_squared_error(y_test, model.predict(X_test))
print(f"\ntest RMSE {error:.0f} g, where the masses have an SD of {y_test.std():.0f} g")
