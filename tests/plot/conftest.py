import warnings

import pytest


@pytest.fixture(autouse=True)
def plt():
    # matplotlib 3.8 calls names that pyparsing has since deprecated.
    warnings.filterwarnings("ignore", category=DeprecationWarning, module="matplotlib|pyparsing")
    pytest.importorskip("matplotlib").use("agg")
    import matplotlib.pyplot as plt

    yield plt
    plt.close("all")
