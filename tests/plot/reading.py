"""Reading back what a display drew."""

from io import StringIO
from xml.etree import ElementTree

#: As a formula this would not even parse.
ODD_NAME = r"_<b> $\é$ & co"


def rendered_text(display):
    """Every piece of text in the finished picture."""
    import matplotlib

    file = StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        display.figure_.savefig(file, format="svg")
    return [each.text for each in ElementTree.fromstring(file.getvalue()).findall(".//{*}text")]


def markers(ax):
    """The (x, y) of each group of markers, by its label."""
    return {each.get_label(): each.get_offsets().data for each in ax.collections}
