"""What differs between versions of scikit-learn's splitters."""

import sklearn

#: Before 1.8, `StratifiedGroupKFold` loses its stratification when it shuffles.
SHUFFLES_STRATIFIED_GROUPS = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 8)
