"""What earlier releases stored still opens, and answers as it did."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import skclimb
from tests.stored.make import answers

STORED = sorted(Path(__file__).parent.glob("*.pkl"))


def test_every_public_class_is_stored():
    classes = {name for name in skclimb.__all__ if isinstance(getattr(skclimb, name), type)}
    assert classes == {path.name.partition("-")[0] for path in STORED}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_stored_object_answers_as_it_did(path):
    assert b"skclimb._" not in path.read_bytes()
    stored, X, expected = pickle.loads(path.read_bytes())
    found = answers(stored, X)
    assert expected
    for name, value in expected.items():
        if np.asarray(value).dtype.kind == "f":
            np.testing.assert_allclose(found[name], value)
        else:
            np.testing.assert_array_equal(found[name], value)
