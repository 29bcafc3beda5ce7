"""Which columns of a ready-made table make up each member, and in what order."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from skclimb._climb.predictions import Predictions
from skclimb._climb.reading.column_names import order_columns, spell
from skclimb._climb.reading.formats import (
    RawPredictions,
    check_aligned,
    named_members,
    read_predictions,
)
from skclimb._targets import as_floats


@dataclass(frozen=True)
class Layout:
    """A result keeps these fields, to read new predictions as it read the first."""

    headers: dict[Hashable, list[Hashable]] = field(default_factory=dict)  # members' column names
    wide: list[Hashable] | None = None  # all columns, if the members were cut from one table
    labels: list[Hashable] | None = None  # the classes, or y's columns
    unlabelled: bool = False  # the names in `headers` only number the columns of `wide`

    def describe(self, predictions: Predictions, column: int) -> str:
        """Name a column, numbered through all members, for a message."""
        index, part = divmod(column, predictions.width)
        member = predictions.names[index]
        if predictions.width == 1:
            return f"Column {member!r} of predictions"
        return f"Column {self.headers.get(member, range(part + 1))[part]!r} of member {member!r}"

    def arrange(self, predictions: Predictions) -> tuple[Predictions, Layout]:
        """Put each member's columns in the order of the labels."""
        if not self.headers or self.unlabelled or predictions.width == 1:
            return predictions, self
        if self.labels is None or len(self.labels) != predictions.width:
            self._check_same_order()
            return predictions, self
        members, headers = dict(zip(predictions.names, predictions.members, strict=True)), {}
        for name, columns in self.headers.items():
            order = order_columns(name, columns, self.labels)
            headers[name] = [columns[at] for at in order]
            if order != sorted(order):
                members[name] = members[name][:, order]
        return Predictions(predictions.names, list(members.values())), replace(
            self, headers=headers
        )

    def read(
        self, raw: RawPredictions, names: Sequence[Hashable], chosen: Sequence[int]
    ) -> Predictions:
        """The `chosen` of the members `names`, from new predictions."""
        given = named_members(raw)
        unnamed = all(name == f"member_{index}" for index, name in enumerate(names))
        expected = map(spell, [*names, *(self.wide or ())])
        if given is None or (unnamed and _by_text(given).keys().isdisjoint(expected)):
            given = self._by_position(raw, names)
        given = _by_text(given)
        found = {names[index]: self._find(names[index], given) for index in chosen}
        missing = [name for name, parts in found.items() if not parts]
        if missing:
            columns = f", such as the columns {self.headers[missing[0]]}" if self.wide else ""
            raise ValueError(
                f"The predictions lack the selected member(s) {missing}{columns}. Add them, under "
                "the names that the climb saw. A blend's member_predictions has them all only if "
                'it was fitted with keep_members="all".'
            )
        check_aligned({name: parts[0] for name, parts in found.items()})
        selected = {name: _join(name, parts) for name, parts in found.items()}
        layout = Layout(read_headers(selected), labels=self.labels)
        return layout.arrange(read_predictions(selected))[0]

    def _by_position(self, raw: RawPredictions, names: Sequence[Hashable]) -> dict[Hashable, Any]:
        predictions = read_predictions(raw)
        if self.wide and (len(predictions.members), predictions.width) == (len(self.wide), 1):
            return dict(zip(self.wide, predictions.members, strict=True))
        if len(predictions.members) != len(names):
            raise ValueError(
                f"Got {len(predictions.members):,} members of {predictions.n_rows:,} rows, but the "
                f"climb saw {len(names):,} members. Pass (rows, members) with all of them, in the "
                "same order, or a mapping from the selected members' names."
            )
        given = named_members(raw)
        return dict(
            zip(names, predictions.members if given is None else given.values(), strict=True)
        )

    def _find(self, member: Hashable, given: dict[Hashable, Any]) -> list[Any]:
        """The columns that the climb saw, wherever they now lie; else the member as it is."""
        columns = list(map(spell, self.headers.get(member, ())))
        values = given.get(member, given.get(spell(member)))
        for table in (_by_text(named_members(values) or {}), given if self.wide else {}):
            if columns and all(column in table for column in columns):
                return [table[column] for column in columns]
        return [] if values is None else [values]

    def _check_same_order(self) -> None:
        """With no labels to go by, nothing says which of two orders is y's."""
        orders: dict[frozenset[str], list[str]] = {}
        for name, header in self.headers.items():
            columns = list(map(spell, header))
            expected = orders.setdefault(frozenset(columns), columns)
            if columns != expected:
                raise ValueError(
                    f"Member {name!r} has the columns {columns}, but they are read by position, as "
                    f"{expected}. Reorder them, or pass .to_numpy() if the positions are right."
                )


def read_headers(raw: RawPredictions) -> dict[Hashable, list[Hashable]]:
    """The column names of the members that are DataFrames."""
    members = raw.items() if isinstance(raw, Mapping) else ()
    return {name: list(values.columns) for name, values in members if hasattr(values, "columns")}


def _join(member: Hashable, parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return np.column_stack([as_floats(part, f"Member {member!r}") for part in parts])


def _by_text(given: dict[Hashable, Any]) -> dict[Hashable, Any]:
    return {spell(name): values for name, values in given.items()} | given  # CSV makes 0 "0"
