"""The classes that default members hold besides the libraries' own. Users' pickles name them."""

from typing import Self

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem

from skclimb._compat.rows import count_rows
from skclimb._typing import Column, Table


class Patience(int):
    """A booster's patience that, in a blend, negligible gains do not renew.

    Where classes are all but separated, the loss creeps down for ever.
    """


class KernelFeatures(Nystroem):
    """`Nystroem` for any fold: in 64 bits, since equal rows make its kernel singular, and with no
    more components than rows.
    """

    def fit(self, X: Table, y: Column | None = None) -> Self:
        rows, asked = np.asarray(X, dtype=float), self.get_params()["n_components"]
        self.set_params(n_components=min(asked, len(rows)))
        return super().fit(rows).set_params(n_components=asked)

    def transform(self, X: Table) -> np.ndarray:
        return np.asarray(super().transform(np.asarray(X, dtype=float)), dtype=np.float32)


class Discriminant(LinearDiscriminantAnalysis):
    """It rules out no class: a mistake too rare to show in the folds would cost without bound."""

    def fit(self, X: Table, y: Column) -> Self:
        self.doubt_ = 1 / (count_rows(X) + 1)
        return super().fit(X, y)

    def predict_proba(self, X: Table) -> np.ndarray:
        return (1 - self.doubt_) * super().predict_proba(X) + self.doubt_ / len(self.classes_)
