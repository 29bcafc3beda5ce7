"""A user's `fit` and `predict` are honoured."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, r2_score

from tests.boosters.helpers import LGBM, XGB, Fold, every_library, over, prepare, table


@every_library
def test_a_fit_that_passes_its_rows_on_gives_the_plain_curve(library):
    calls = []

    class Counted(library.cls()):
        def fit(self, X, y):
            calls.append(len(y))
            return super().fit(X, y)

    fold = Fold(*table())
    trained, curve = fold.run(prepare(Counted(**library.params)), "r2")
    assert type(trained.truncate(5)) is Counted
    assert set(calls) == {200}
    assert curve[:4] == pytest.approx(fold.run(prepare(library.make()), "r2")[1][:4], abs=1e-5)


@every_library
def test_a_fit_that_chooses_weights(library):
    class Weighted(library.cls("binary")):
        def fit(self, X, y):
            return super().fit(X, y, sample_weight=1.0 + 4 * y)

    fold = Fold(*table("binary"))
    plain = fold.run(prepare(library.make("binary")))[1]
    assert fold.assert_cut_equals_refit(prepare(Weighted(**library.params)))[1] != plain


@every_library
def test_a_fit_that_learns_from_the_boosted_model(library):
    class Recentred(library.cls()):
        def fit(self, X, y):
            super().fit(X, y)
            self.shift_ = np.median(y - super().predict(X))
            return self

        def predict(self, X):
            return super().predict(X) + self.shift_

    Fold(*table()).assert_cut_equals_refit(prepare(Recentred(**library.params)))


@every_library
def test_a_fit_that_changes_the_target_is_judged_by_its_own_predict(library):
    class Logged(library.cls()):
        def fit(self, X, y):
            return super().fit(X, np.log(y))

        def predict(self, X):
            return np.exp(super().predict(X))

    fold = Fold(*table())
    estimator = prepare(Logged(**library.params))
    cut, curve = fold.assert_cut_equals_refit(estimator, 6, scoring="r2", stop=7)
    assert len(curve) == 7
    assert curve[5] == pytest.approx(r2_score(fold.valid.y, cut.predict(fold.valid.X)))
    assert curve[4] == pytest.approx((curve[3] + curve[5]) / 2)


def test_a_fit_that_calls_its_base_class_by_name():
    base = XGB.cls("binary")

    class Direct(base):
        def fit(self, X, y):
            return base.fit(self, X, y)

    fold = Fold(*table("binary"))
    cut, curve = fold.assert_cut_equals_refit(prepare(Direct(**XGB.params)), 4)
    assert curve[3] == pytest.approx(-log_loss(fold.valid.y, cut.predict_proba(fold.valid.X)))


@over(XGB, LGBM)
@pytest.mark.filterwarnings("ignore::UserWarning:xgboost")
def test_a_parameter_of_the_subclass_can_be_searched(library):
    class Clipped(library.cls()):
        def __init__(self, ceiling=100.0, **kwargs):
            super().__init__(**kwargs)
            self.ceiling = ceiling

        def predict(self, X):
            return np.minimum(super().predict(X), self.ceiling)

    fold = Fold(*table())
    cut, _ = fold.assert_cut_equals_refit(prepare(Clipped(**library.params), ceiling=10.0))
    assert cut.predict(fold.valid.X).max() == 10.0
