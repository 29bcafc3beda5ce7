"""A user's script, run by test_resume.py, all of whose code must be cacheable."""

import configparser
import dataclasses
import enum
import functools
import logging
import re
import sys
import typing
import warnings
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor
from tqdm.auto import tqdm

from skclimb import HillClimbRegressor
from tests import support

LOG = Path(sys.argv[1]) / "log"
LOGGER = logging.getLogger("script")
PATTERN = re.compile("a+")
WORDS = {"aa", "b", "c", "d"}
SCALES = np.arange(1.0, 7.0)
TREE = DecisionTreeRegressor(max_depth=2, random_state=0).fit(*support.regression(seed=1))
SETTINGS = configparser.ConfigParser()
SETTINGS["model"] = {"shift": "1"}


class Kind(enum.Enum):
    PLAIN = 1
    SQUASHED = 2


class Span(typing.NamedTuple):
    start: int
    stop: int | None = None


@dataclasses.dataclass(frozen=True)
class Options[T]:
    kind: Kind = Kind.SQUASHED
    spans: list[Span] = dataclasses.field(default_factory=lambda: [Span(0)])


OPTIONS = Options()


def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        LOGGER.info("calling %s", function.__name__)
        return function(*args)

    return wrapper


def n_words():
    return sum(bool(PATTERN.match(word)) for word in WORDS)


class Step(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    @logged
    def transform(self, X):
        import json

        for span in tqdm(OPTIONS.spans, disable=True):
            X = X[:, slice(*span)] * SCALES * json.loads("1")
        return np.column_stack([expit(X) if OPTIONS.kind is Kind.SQUASHED else X, TREE.predict(X)])


class Model(Ridge):
    @property
    def shift(self):
        return SETTINGS.getfloat("model", "shift") * n_words()

    def fit(self, X, y):
        print("fitting", file=sys.stderr)
        support.note(LOG, event="fit")
        return super().fit(X, y + self.shift)


if __name__ == "__main__":
    warnings.simplefilter("error", UserWarning)
    warnings.filterwarnings("ignore", "The blend does no better")
    member = make_pipeline(FunctionTransformer(lambda X: X + 1), Step(), Model())
    options = {"cv": 3, "memory": sys.argv[1], "n_jobs": int(sys.argv[2]), "random_state": 0}
    blend = HillClimbRegressor([member], **options)
    for shift in ("1", "1", "2"):
        SETTINGS["model"]["shift"] = shift
        print(blend.fit(*support.regression()).oof_score_, len(support.read_log(LOG)))
