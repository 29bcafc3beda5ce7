"""Which columns of a ready-made table make up each member, and in what order."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from skclimb._climb.predictions import Library
from skclimb._climb.ready_made.column_names import order_columns, spell
from skclimb._climb.ready_made.formats import check_aligned, named_members, read_library
from skclimb._targets import as_floats


@dataclass(frozen=True)
class Layout:
    """A result keeps these fields, to read new predictions as it read the first."""

    headers: dict[Hashable, list[Any]] = field(default_factory=dict)  # members' column names
    wide: list[Any] | None = None  # all columns, if the members were cut from one table
    labels: list[Any] | None = None  # the classes, or y's columns
    unlabelled: bool = False  # the names in `headers` only number the columns of `wide`

    def describe(self, library: Library, column: int) -> str:
        """Name a column, numbered through the library, for a message."""
        index, part = divmod(column, library.width)
        member = library.names[index]
        if library.width == 1:
            return f"Column {member!r} of predictions"
        return f"Column {self.headers.get(member, range(part + 1))[part]!r} of member {member!r}"

    def arrange(self, library: Library) -> tuple[Library, Layout]:
        """Put each member's columns in the order of the labels."""
        if not self.headers or self.unlabelled or library.width == 1:
            return library, self
        if self.labels is None or len(self.labels) != library.width:
            self._check_same_order()
            return library, self
        members, headers = dict(zip(library.names, library.members, strict=True)), {}
        for name, columns in self.headers.items():
            order = order_columns(name, columns, self.labels)
            headers[name] = [columns[at] for at in order]
            if order != sorted(order):
                members[name] = members[name][:, order]
        return Library(library.names, list(members.values())), replace(self, headers=headers)

    def read(self, predictions: Any, names: Sequence[Hashable], chosen: Sequence[int]) -> Library:
        """The `chosen` of the members `names`, from new predictions."""
        given = named_members(predictions)
        unnamed = all(name == f"member_{index}" for index, name in enumerate(names))
        expected = map(spell, [*names, *(self.wide or ())])
        if given is None or (unnamed and _by_text(given).keys().isdisjoint(expected)):
            given = self._by_position(predictions, names)
        given = _by_text(given)
        found = {names[index]: self._find(names[index], given) for index in chosen}
        if missing := [name for name, parts in found.items() if not parts]:
            columns = f", such as the columns {self.headers[missing[0]]}" if self.wide else ""
            raise ValueError(
                f"The predictions lack the selected member(s) {missing}{columns}. Add them, under "
                "the names that the climb saw."
            )
        check_aligned({name: parts[0] for name, parts in found.items()})
        selected = {name: _join(name, parts) for name, parts in found.items()}
        layout = Layout(read_headers(selected), labels=self.labels)
        return layout.arrange(read_library(selected))[0]

    def _by_position(self, predictions: Any, names: Sequence[Hashable]) -> dict[Hashable, Any]:
        library = read_library(predictions)
        if self.wide and (len(library.members), library.width) == (len(self.wide), 1):
            return dict(zip(self.wide, library.members, strict=True))
        if len(library.members) != len(names):
            raise ValueError(
                f"Got {len(library.members):,} members of {library.n_rows:,} rows, but the climb "
                f"saw {len(names):,} members. Pass (rows, members) with all of them, in the same "
                "order, or a mapping from the selected members' names."
            )
        given = named_members(predictions)
        return dict(zip(names, library.members if given is None else given.values(), strict=True))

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


def read_headers(predictions: Any) -> dict[Hashable, list[Any]]:
    """The column names of the members that are DataFrames."""
    members = predictions.items() if isinstance(predictions, Mapping) else ()
    return {name: list(values.columns) for name, values in members if hasattr(values, "columns")}


def _join(member: Hashable, parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return np.column_stack([as_floats(part, f"Member {member!r}") for part in parts])


def _by_text(given: dict[Hashable, Any]) -> dict[Hashable, Any]:
    return {spell(name): values for name, values in given.items()} | given  # CSV makes 0 "0"
