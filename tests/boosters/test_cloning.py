import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted
from xgboost.callback import EarlyStopping

from skclimb._boosters import safe_clone
from tests.boosters.helpers import CAT, XGB, Fold, every_library, prepare, table


@every_library
def test_a_clone_is_unfitted_with_the_same_parameters(library):
    fitted = Fold(*table()).refit(prepare(library.make()), 2)
    twin = safe_clone(fitted)
    assert repr(sorted(twin.get_params().items())) == repr(sorted(fitted.get_params().items()))
    with pytest.raises(NotFittedError):
        check_is_fitted(twin)


def test_catboost_with_lists_at_any_depth():
    booster = CAT.make(cat_features=[0])
    nest = make_pipeline(StandardScaler(), TransformedTargetRegressor(make_pipeline(booster)))
    twin = safe_clone([("nest", nest)])[0][1]
    inner = twin[-1].regressor[-1]
    assert inner is not booster and nest[-1].regressor[-1] is booster
    assert twin[0] is not nest[0]
    assert inner.get_params() == booster.get_params()


def test_callbacks_and_generators_are_not_shared_or_advanced():
    booster = XGB.make(callbacks=[EarlyStopping(rounds=2)], random_state=np.random.RandomState(0))
    assert safe_clone(make_pipeline(booster))[0].callbacks[0] is not booster.callbacks[0]
    assert booster.random_state.rand() == np.random.RandomState(0).rand()


def test_what_scikit_learn_carries_over_is_carried_over():
    pandas = pytest.importorskip("pandas")
    X, y = table()
    frozen = FrozenEstimator(StandardScaler().fit(X))
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight="alias")
        twin = safe_clone(
            make_pipeline(frozen, StandardScaler().set_output(transform="pandas"), ridge)
        )
        assert twin[2].get_metadata_routing().fit.requests == {"sample_weight": "alias"}
    assert twin[0] is frozen
    assert isinstance(twin[1].fit_transform(X, y), pandas.DataFrame)


def test_an_estimator_that_clones_itself_is_left_to_it():
    class Singleton(BaseEstimator):
        def __sklearn_clone__(self):
            return self

    assert safe_clone(only := Singleton()) is only
