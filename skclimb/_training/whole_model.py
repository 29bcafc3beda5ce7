"""From a fold's fitted final estimator to the user's whole model, for raw tables and labels."""

import numpy as np
from sklearn.base import is_classifier

from skclimb._boosters import find_adapter
from skclimb._folds.preprocessing import PreprocessedFold
from skclimb._typing import Estimator
from skclimb.labels import LabelEncodedClassifier, are_codes, decoding
from skclimb.tables import TableEncodedBooster, as_fitted


def labels_to_encode(final: Estimator, output: PreprocessedFold) -> np.ndarray | None:
    """Return the classes, if the booster is to be trained on their codes."""
    adapter = find_adapter(final)
    if adapter is None or not adapter.needs_encoded_labels or not is_classifier(final):
        return None
    return None if np.ndim(output.train.y) > 1 or are_codes(output.classes) else output.classes


def whole_model(fold: PreprocessedFold, template: Estimator, finals: list[Estimator]) -> Estimator:
    """`finals` are `template` as fitted to each of the fold's outputs."""
    labels = [labels_to_encode(template, output) for output in fold.outputs]
    if fold.encoding is not None:
        template = encoded = TableEncodedBooster(template, fold.text_kinds or None)
        finals = [as_fitted(encoded, final, fold.encoding) for final in finals]
    finals = [
        final if classes is None else decoding(template, final, classes)
        for final, classes in zip(finals, labels, strict=True)
    ]
    are_encoded = any(classes is not None for classes in labels)
    return fold.assemble(finals, LabelEncodedClassifier(template) if are_encoded else template)
