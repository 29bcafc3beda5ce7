"""scikit-learn's own checks, on every public estimator."""

import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBClassifier, XGBRegressor

from skclimb import (
    EarlyStoppingRandomSearch,
    EngineeredFeatures,
    HillClimbClassifier,
    HillClimbRegressor,
    LabelEncodedClassifier,
    TableEncoder,
)

SMALL = {"cv": 2, "random_state": 0}
DEPTHS = {"max_depth": [2, 3]}
ESTIMATORS = [
    EarlyStoppingRandomSearch(Ridge(), {"alpha": [0.1, 1.0]}, **SMALL),
    EarlyStoppingRandomSearch(LogisticRegression(), {"tol": [1e-4, 1e-5]}, **SMALL),
    EarlyStoppingRandomSearch(XGBRegressor(), DEPTHS, max_rounds=10, **SMALL),
    EarlyStoppingRandomSearch(XGBClassifier(), DEPTHS, max_rounds=10, **SMALL),
    HillClimbRegressor([Ridge(), DecisionTreeRegressor(max_depth=2)], max_size=10, **SMALL),
    HillClimbClassifier(
        [LogisticRegression(), DecisionTreeClassifier(max_depth=2)], max_size=10, **SMALL
    ),
    LabelEncodedClassifier(LogisticRegression()),
    TableEncoder(),
    EngineeredFeatures("regression", random_state=0),
]


def expected_failures(estimator):
    """Only a search of XGBoost has any, and it inherits them from XGBoost."""
    inner = getattr(estimator, "estimator", None)
    if isinstance(inner, XGBRegressor):
        return {"check_regressor_multioutput": "XGBoost predicts float32; the check wants float64."}
    if isinstance(inner, XGBClassifier):
        rounding = "XGBoost sums in float32, so weights match repeats to 1e-6, not to 1e-7."
        return {
            "check_sample_weight_equivalence_on_dense_data": rounding,
            "check_sample_weight_equivalence_on_sparse_data": rounding,
            "check_classifiers_multilabel_output_format_predict": "XGBoost predicts 0.0 and 1.0.",
        }
    return {}


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
