"""The manual's examples run, its links lead somewhere, and its reference is current."""

import doctest
import inspect
import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest
from sklearn.datasets import load_diabetes
from sklearn.model_selection import ShuffleSplit
from xgboost import XGBRegressor

import skclimb
import skclimb.metrics
import skclimb.plot

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
EXTRAS = {"catboost", "dask", "distributed", "lightgbm", "matplotlib", "pandas", "polars", "shap"}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@each_page
@pytest.mark.filterwarnings("ignore:Dropped 1 member")
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    try:
        for block in FENCED.finditer(text):
            if block[1] == "python":
                # Blank lines in front make a traceback point at the page's own line.
                source = "\n" * text.count("\n", 0, block.start(2)) + block[2]
                exec(compile(source, page, "exec"), namespace)
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        pytest.skip(f"the rest of the page needs {error.name}")
    finally:
        if "matplotlib.pyplot" in sys.modules:
            sys.modules["matplotlib.pyplot"].close("all")


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_relative_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_docstring_examples_run():
    runner = doctest.DocTestRunner()
    for module in (skclimb, skclimb.metrics, skclimb.plot):
        for name in module.__all__:
            for test in doctest.DocTestFinder().find(getattr(module, name), name, module=False):
                runner.run(test)
    assert runner.tries and not runner.failures


def test_the_trace_of_a_fit_matches_the_call_stack(monkeypatch):
    stacks, fit = [], XGBRegressor.fit

    def spy(*args, **kwargs):
        stacks.append(inspect.stack())
        return fit(*args, **kwargs)

    monkeypatch.setattr(XGBRegressor, "fit", spy)
    X, y = load_diabetes(return_X_y=True)
    # With one fold a job has one thread, and so one stack.
    options = {"n_iter": 5, "cv": ShuffleSplit(1), "n_jobs": 1}
    skclimb.EarlyStoppingRandomSearch(XGBRegressor(), **options).fit(X, y)
    package = Path(skclimb.__file__).parent
    called = [
        (Path(frame.filename).relative_to(package).as_posix(), frame.function)
        for frame in reversed(stacks[0])
        if Path(frame.filename).is_relative_to(package)
    ]
    traced = re.findall(r"^\d+\. `(\S+)`, `(?:\w+\.)?(\w+)`", prose(ROOT / "CONTRIBUTING.md"), re.M)
    assert len(traced) == 10 and traced == [
        call for call in dict.fromkeys(called) if call in traced
    ]
    assert {file for file, _ in traced} == {file for file, _ in called}
    assert len({file for file, _ in called}) <= 5


def test_the_api_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    current = script["PAGE"].read_text(encoding="utf-8") == script["render"]()
    assert current, "Run: python docs/make_api.py"
