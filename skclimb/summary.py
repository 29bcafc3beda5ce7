"""A blend's table of members, readable in a terminal or a notebook, with or without pandas."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_SHOWN_ROWS = 25
_MAX_NAME = 48
#: These classes stop MathJax from reading a name's dollar signs as a formula.
_NO_MATH = "tex2jax_ignore mathjax_ignore"


class Summary:
    """A table with a row per member, and the blend's figures beneath it.

    Columns keep the members' order. The display puts the heaviest first, and cuts a long tail
    of unselected members.

    Parameters
    ----------
    columns : mapping of str to sequence
        Equally long columns, among them "member", "score" and "weight".
    footer : mapping of str to float
        Scores to compare, by label.
    scoring : str
        The metric's name.
    notes : sequence of str, default=()
        Lines to show at the end, such as the decision rule.

    Examples
    --------
    >>> from skclimb import hill_climb
    >>> summary = hill_climb({"low": [0, 1, 2], "high": [3, 4, 5]}, [1, 2, 3]).summary()
    >>> summary["count"].tolist()
    [2, 1]
    """

    notes: Sequence[str] = ()  # pickles of releases without it

    def __init__(
        self,
        columns: Mapping[str, Any],
        footer: Mapping[str, float],
        scoring: str,
        notes: Sequence[str] = (),
    ) -> None:
        self._columns = {
            name: list(values) if name == "member" else np.array(values)
            for name, values in columns.items()
        }
        self.footer = dict(footer)
        self.scoring = scoring
        self.notes = list(notes)
        for name, values in self._columns.items():
            if len(values) != len(self):
                raise ValueError(
                    f"Column {name!r} has {len(values)} values for {len(self)} members."
                )

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return list(self._columns)

    def __len__(self) -> int:
        return len(self._columns["member"])

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __getitem__(self, column: str) -> Any:
        if column not in self._columns:
            raise KeyError(f"No column {column!r}; the columns are {self.columns}.")
        return self._columns[column]

    def with_column(self, name: str, values: ArrayLike) -> Summary:
        """Return a copy with one more column, given in the members' order."""
        return Summary(self._columns | {name: values}, self.footer, self.scoring, self.notes)

    def to_pandas(self) -> Any:
        """Return every row as a pandas DataFrame, with the footer in its `attrs`."""
        try:
            import pandas as pd
        except ImportError as error:
            raise ImportError("to_pandas needs pandas: pip install pandas") from error
        frame = pd.DataFrame(self._columns)
        frame.attrs.update(self.footer)
        return frame

    def __repr__(self) -> str:
        rows, note = self._shown()
        table = [self.columns, *([shorten(row[0]), *row[1:]] for row in rows)]
        figures = [[shorten(label, 2 * _MAX_NAME), _format(x)] for label, x in self.footer.items()]
        return "\n".join([*_align(table), *note, "", self._caption, *_align(figures), *self.notes])

    def _repr_html_(self) -> str:
        rows, note = self._shown()
        figures = [[label, _format(value)] for label, value in self.footer.items()]
        return (
            f"<div><table><thead>{_html_rows([self.columns], 'th')}</thead>"
            f"<tbody>{_html_rows(rows, 'td')}</tbody></table>"
            + "".join(f"<p>{line}</p>" for line in note)
            + f"<table><thead>{_html_rows([[self._caption, '']], 'th')}</thead>"
            f"<tbody>{_html_rows(figures, 'td')}</tbody></table>"
            + "".join(f'<p class="{_NO_MATH}">{escape(line)}</p>' for line in self.notes)
            + "</div>"
        )

    @property
    def _caption(self) -> str:
        return f"{self.scoring} (greater is better)"

    def _shown(self) -> tuple[list[list[str]], list[str]]:
        """The rows to display, as text, and a line on those left out."""
        weights = abs(self["weight"])
        order = np.lexsort((-self["score"], -weights))
        shown = order[: np.clip(np.count_nonzero(weights), _SHOWN_ROWS, 4 * _SHOWN_ROWS)]
        rows = [
            [
                str(values[row]) if name == "member" else _format(values[row], name)
                for name, values in self._columns.items()
            ]
            for row in shown
        ]
        hidden = order[len(shown) :]
        if not len(hidden):
            return rows, []
        selected = np.count_nonzero(weights[hidden])
        return rows, [f"... and {len(hidden):,} more, {selected or 'none'} of them selected"]


def _format(value: object, column: str = "score") -> str:
    if not isinstance(value, float | np.floating):
        return str(value)
    return format(value + 0.0, {"score": ".7g", "weight": ".3f"}.get(column, ".3g"))


def shorten(text: str, limit: int = _MAX_NAME) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else f"{text[: limit // 2 - 2]}...{text[1 - limit // 2 :]}"


def _align(rows: list[list[str]]) -> list[str]:
    first, *rest = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], rest, strict=True)])
        for row in rows
    ]


def _html_rows(rows: list[list[str]], tag: str) -> str:
    opening = f'<{tag} class="{_NO_MATH}" style="text-align: %s">'
    return "".join(
        "<tr>"
        + "".join(
            f"{opening % ('right' if index else 'left')}{escape(cell)}</{tag}>"
            for index, cell in enumerate(row)
        )
        + "</tr>"
        for row in rows
    )
