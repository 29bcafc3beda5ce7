"""The HTML that a notebook shows."""

from html.parser import HTMLParser

import pytest
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from skclimb import EarlyStoppingRandomSearch, HillClimbClassifier, HillClimbRegressor
from tests.support import SPACE, regression

NAME = "<blink>café & $x$"
TITLE_TAGS = {"label", "summary", "td", "th"}


class Page(HTMLParser):
    """The text of a diagram's box titles and a table's cells."""

    def __init__(self, shown):
        super().__init__()
        self.titles, self._inside = [], False
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attributes):
        assert tag != "blink", "a name became markup"
        self._inside |= tag in TITLE_TAGS

    def handle_endtag(self, tag):
        self._inside &= tag not in TITLE_TAGS

    def handle_data(self, data):
        if self._inside:
            self.titles.append(data.strip())


@pytest.mark.parametrize("predict_with", ["refit", "folds"])
def test_a_blend_shows_its_members_then_those_selected(predict_with):
    search = EarlyStoppingRandomSearch(XGBRegressor(), SPACE, n_iter=2)
    linear = make_pipeline(StandardScaler(), Ridge())
    members = [("xgb", search), (NAME, linear), ("off", "drop"), KNeighborsRegressor(1)]
    blend = HillClimbRegressor(members, cv=2, predict_with=predict_with, random_state=0)
    assert {"xgb", NAME, "XGBRegressor", "Ridge", "kneighborsregressor"} <= set(Page(blend).titles)
    assert "off" not in Page(blend).titles

    blend.fit(*regression())
    counts = dict(zip(blend.member_names_, blend.counts_, strict=True))
    titles = Page(blend).titles
    assert counts[NAME] and "Ridge" in titles
    for name, count in counts.items():
        assert (f"{name}: {count} of {sum(counts.values())}" in titles) == (count > 0)
    assert {*counts, *blend.summary().columns} <= set(Page(blend.summary()).titles)


def test_a_blend_of_classifiers():
    X, y = regression()
    blend = HillClimbClassifier([(NAME, GaussianNB()), ("knn", KNeighborsClassifier())], cv=2)
    assert {NAME, "GaussianNB", "knn"} <= set(Page(blend).titles)
    assert "GaussianNB" in Page(blend.fit(X, y > y.mean())).titles


def test_a_search_shows_its_estimator_then_its_winner():
    X, y = regression()
    pipeline = make_pipeline(StandardScaler(), XGBClassifier())
    search = EarlyStoppingRandomSearch(
        pipeline, n_iter=1, scoring={NAME: "accuracy"}, refit=NAME, cv=2, random_state=0
    )
    assert {"estimator: Pipeline", "XGBClassifier"} <= set(Page(search).titles)
    search.fit(X, ["high" if value > y.mean() else "low" for value in y])
    assert {"best_estimator_: Pipeline", "XGBClassifier"} <= set(Page(search).titles)
