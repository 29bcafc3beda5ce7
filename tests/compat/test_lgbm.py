"""LightGBM's private parts do what `_compat/lgbm.py` takes them to do."""

import pytest
from numpy.testing import assert_array_equal

from tests.boosters.helpers import LGBM, every_task, response, table
from tests.compat.helpers import compat_for, relying_on

lightgbm = pytest.importorskip("lightgbm")
compat = compat_for("lightgbm", "lgbm")


def make(task="regression", **params):
    return LGBM.make(task, **{"n_estimators": 3, "verbose": -1, **params})


def test_aliases_come_in_groups():
    with relying_on("_ConfigAliases._get_all_param_aliases"):
        groups = {name: set(group) for group in compat.alias_groups() for name in group}
        assert groups["eta"] == {"learning_rate", "eta", "shrinkage_rate"}
        assert {"n_estimators", "num_iterations"} <= groups["max_iter"]
        assert "feature_pre_filter" in groups


def test_keyword_parameters_can_be_read_and_taken_out():
    estimator = make(max_bin=7).set_params(extra_trees=True)
    with relying_on("LGBMModel._other_params"):
        held = compat.keyword_params(estimator)
        assert (held["max_bin"], held["extra_trees"]) == (7, True)
        del held["max_bin"]
        assert "max_bin" not in estimator.get_params()


@every_task
def test_the_training_parameters_give_the_wrappers_model(task):
    X, y = table(task)
    fitted = make(task).fit(X, y)
    with relying_on("LGBMModel._process_params"):
        booster = lightgbm.train(compat.training_params(fitted), lightgbm.Dataset(X, y), 3)
        assert_array_equal(booster.predict(X, raw_score=True), fitted.predict(X, raw_score=True))


def test_a_custom_objective_comes_ready_for_update():
    X, y = table()

    def squared_error(y, predicted):
        return predicted - y, 0 * y + 1

    fitted = make(objective=squared_error).fit(X, y)
    with relying_on("LGBMModel._process_params"):
        params = compat.training_params(fitted)
        booster = lightgbm.Booster(params | {"objective": "none"}, lightgbm.Dataset(X, y))
        for _ in range(3):
            booster.update(fobj=params["objective"])
        assert_array_equal(booster.predict(X), fitted.predict(X))


@every_task
def test_one_candidates_state_serves_another(task):
    X, y = table(task)
    objective = {"regression": "l1", "binary": "cross_entropy", "multiclass": "multiclassova"}[task]
    probe = make(task, objective=objective, extra_trees=True)
    before = dict(vars(probe))
    probe.fit(X, y)
    model, expected = make(task), make(task).fit(X, y)
    with relying_on("What LGBMModel.fit sets (_Booster, _objective, _other_params and the rest)"):
        vars(model).update(compat.learnt_from_rows(probe, before))
        compat.training_params(model)
        assert not any(isinstance(value, lightgbm.Booster) for value in vars(model).values())
        compat.set_booster(model, expected.booster_)
        assert model.booster_ is expected.booster_
        assert model.objective_ == expected.objective_
        assert model.get_params() == expected.get_params()
        assert vars(model).keys() == vars(expected).keys()
        assert_array_equal(response(model, X), response(expected, X))
