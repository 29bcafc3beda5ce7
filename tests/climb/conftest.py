import pytest


@pytest.fixture(params=["pandas", "polars"])
def frame(request):
    return pytest.importorskip(request.param).DataFrame


@pytest.fixture(params=["mapping", "pandas", "polars"])
def table(request):
    """Makes each kind of table with named columns, from a dict."""
    return dict if request.param == "mapping" else pytest.importorskip(request.param).DataFrame
