"""The main job on the diabetes data that comes with scikit-learn (Efron et al. 2004)."""

from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from skclimb import EarlyStoppingRandomSearch, HillClimbRegressor

X, X_test, y, y_test = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
members = [
    ("xgb", EarlyStoppingRandomSearch(XGBRegressor())),
    ("ridge", make_pipeline(StandardScaler(), RidgeCV())),
    ("forest", RandomForestRegressor(min_samples_leaf=5)),
    ("knn", make_pipeline(StandardScaler(), KNeighborsRegressor(15))),
]
model = HillClimbRegressor(members, n_jobs=-1, random_state=0).fit(X, y)

print(model.summary(), "\n\ntest RMSE")
for name, each in {"blend": model, **model.named_estimators_}.items():
    print(f"{name:<8}{root_mean_squared_error(y_test, each.predict(X_test)):8.2f}")
