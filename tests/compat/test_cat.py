"""CatBoost's private parts do what `_compat/cat.py` takes them to do."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.boosters.helpers import CAT, every_task, table
from tests.compat.helpers import compat_for, relying_on

compat = compat_for("catboost", "cat")


def make(task="regression", **params):
    quiet = {"logging_level": "Silent", "allow_writing_files": False}
    return CAT.make(task, **{"iterations": 4, **quiet, **params})


def test_parameters_are_read_as_they_were_given():
    ignored = [0]
    estimator = make().set_params(ignored_features=ignored)
    with relying_on("CatBoost._init_params"):
        assert compat.given_params(estimator) == estimator.get_params()
        assert compat.given_params(estimator)["ignored_features"] is ignored


def test_parameters_change_on_a_fitted_model():
    X, y = table()
    model = make().fit(X, y)
    with relying_on("CatBoost._init_params"):
        compat.set_param(model, "iterations", 2)
        compat.unset_param(model, "rsm")
        assert "rsm" not in model.get_params()
        assert model.fit(X, y).tree_count_ == 2


@pytest.mark.parametrize("change", ["set", "unset"])
def test_a_change_drops_what_catboost_remembers_of_the_parameters(change):
    model = make()
    with relying_on("CatBoost._canonized_params"):
        assert model._get_canonized_params()["depth"] == 3
        if change == "set":
            compat.set_param(model, "depth", 2)
        else:
            compat.unset_param(model, "depth")
        assert model._get_canonized_params().get("depth") == (2 if change == "set" else None)


@every_task
@pytest.mark.parametrize("deep", [False, True])
def test_a_copy_keeps_nothing_of_the_fit(task, deep):
    X, y = table(task)
    fitted = make(task).fit(X, y, eval_set=(X, y))
    with relying_on("What CatBoost.fit sets (_object and the names in _FITTED_STATE)"):
        twin = compat.unfitted_copy(fitted, deep)
        assert vars(twin).keys() == vars(make(task)).keys()
        assert fitted.is_fitted() and not twin.is_fitted()
        assert twin.get_params() == fitted.get_params()
        assert twin.set_params(depth=1).get_params() != fitted.get_params()


def test_a_cut_model_forgets_its_validation():
    X, y = table()
    model = make(use_best_model=False).fit(X, y, eval_set=(X, y))
    expected = make(iterations=2).fit(X, y)
    model.shrink(2)
    with relying_on("CatBoost._serialize_model, _object or the metadata under 'training'"):
        assert model.get_evals_result() and model.get_test_evals()
        compat.forget_validation(model)
        assert not model.get_evals_result()
        with pytest.raises(Exception, match="without an eval set"):
            model.get_test_evals()
        assert_array_equal(model.predict(X), expected.predict(X))
    with relying_on("CatBoost._prediction_values_change"):
        assert "_prediction_values_change" in vars(expected)
        assert_allclose(model.feature_importances_, expected.feature_importances_)


def test_a_metric_knows_its_direction():
    with relying_on("catboost.core.is_maximizable_metric"):
        assert compat.is_maximizable_metric("AUC:use_weights=true")
        assert not compat.is_maximizable_metric("Quantile:alpha=0.8")
