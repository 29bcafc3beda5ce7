"""Importances, partial dependence and SHAP on raw tables, with the real libraries."""

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from skclimb import EarlyStoppingRandomSearch, HillClimbClassifier, HillClimbRegressor, TableEncoder

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
PREFIXES = {"xgboost": "XGB", "lightgbm": "LGBM", "catboost": "CatBoost"}
rng = np.random.default_rng(0)
days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=400), "D")
X = pd.DataFrame(
    {
        "noise": rng.normal(size=400),
        "day": days.astype(str),
        "colour": rng.choice(["red", "green", "blue"], 400),
        "size [m]": np.where(rng.random(400) < 0.05, np.nan, rng.normal(size=400)),
    }
)
y = 4 * (days.day_of_week > 4) + 2 * (X.colour == "red") + X["size [m]"].fillna(0)
y += 0.2 * rng.normal(size=400)
LABELS = np.where(y > 1.5, "yes", "no")
MODELS = {
    "search": lambda: search(XGBRegressor()).fit(X, y),
    "search of labels": lambda: search(XGBClassifier()).fit(X, LABELS),
    "blend": lambda: HillClimbRegressor(cv=2, random_state=0).fit(X, y),
    "blend of labels": lambda: HillClimbClassifier(cv=2, random_state=0).fit(X, LABELS),
}


def search(estimator, space=None):
    limit = {"max_rounds": 60} if space is None else {}
    return EarlyStoppingRandomSearch(estimator, space, n_iter=1, cv=2, random_state=0, **limit)


@pytest.mark.parametrize("package", PREFIXES)
def test_importances_go_by_the_users_columns(package):
    fitted = search(getattr(pytest.importorskip(package), PREFIXES[package] + "Regressor")()).fit(
        X, y
    )
    own = dict(zip(fitted.booster_input(X), fitted.best_booster_.feature_importances_, strict=True))
    day = own["day"] + own["day_month"] + own["day_weekday"]
    assert fitted.feature_importances_ == pytest.approx(
        [own["noise"], day, own["colour"], own["size _m_"]]
    )


def test_importances_pass_through_what_keeps_the_columns_apart():
    forest = make_pipeline(TableEncoder(), RandomForestRegressor(10))
    importances = search(forest, {}).fit(X, y).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert (importances.argmin(), importances.argmax()) == (0, 1)

    chosen = make_column_transformer(
        (StandardScaler(), ["size [m]", "noise"]), verbose_feature_names_out=False
    )
    fitted = search(make_pipeline(chosen, XGBRegressor())).fit(X, y)
    size, noise = fitted.best_booster_.feature_importances_
    assert fitted.feature_importances_ == pytest.approx([noise, 0, 0, size])

    fitted = search(MultiOutputRegressor(XGBRegressor())).fit(X, np.column_stack([y, X.noise]))
    assert fitted.feature_importances_.sum() == pytest.approx(1)
    assert fitted.feature_importances_[0] > 0.4


@pytest.mark.parametrize(
    "estimator",
    [
        HistGradientBoostingRegressor(),
        make_pipeline(TableEncoder(), PCA(6), XGBRegressor()),
        make_pipeline(FunctionTransformer(), XGBRegressor()),
    ],
)
def test_importances_that_cannot_be_given_name_the_remedy(estimator):
    with pytest.raises(AttributeError, match="permutation_importance"):
        search(estimator).fit(X, y).feature_importances_  # noqa: B018


@pytest.mark.parametrize("name", MODELS)
def test_scikit_learns_inspection_takes_the_raw_table(name):
    plt = pytest.importorskip("matplotlib.pyplot")
    model, target = MODELS[name](), LABELS if "labels" in name else y
    losses = permutation_importance(model, X, target, n_repeats=2, random_state=0).importances_mean
    assert (losses.argmin(), losses.argmax()) == (0, 1)
    display = PartialDependenceDisplay.from_estimator(
        model,
        X.dropna(),
        ["colour", "size [m]"],
        categorical_features=["colour"],
        grid_resolution=4,
    )
    plt.close(display.figure_)
    by_colour, by_size = display.pd_results
    assert by_colour.grid_values[0][by_colour.average.argmax()] == "red"
    assert by_size.average[0, -1] > by_size.average[0, 0]


@pytest.mark.parametrize("kind", ["Regressor", "Classifier"])
@pytest.mark.parametrize("package", PREFIXES)
def test_shap_values_add_up_to_the_prediction(package, kind):
    shap = pytest.importorskip("shap")
    booster = getattr(pytest.importorskip(package), PREFIXES[package] + kind)()
    fitted = search(booster).fit(X, y if kind == "Regressor" else LABELS)
    explained = shap.TreeExplainer(fitted.best_booster_)(fitted.booster_input(X))
    total = explained.base_values + explained.values.sum(axis=1)
    if kind == "Regressor":
        np.testing.assert_allclose(total, fitted.predict(X), atol=1e-4)
    else:
        np.testing.assert_allclose(
            1 / (1 + np.exp(-total)), fitted.predict_proba(X)[:, 1], atol=1e-4
        )
    assert explained.feature_names[abs(explained.values).mean(axis=0).argmax()] == "day_weekday"
