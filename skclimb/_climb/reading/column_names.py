"""Find the labels of classes or outputs in the names of columns."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import product, takewhile

from skclimb._targets import as_text

_GAP = r"[\s._-]+"  # exporters swap these for one another
_NUMBER = r"(?:(?<![^\W_])-)?\d+(?:\.\d+)?"  # the dash in "xgb-1" is no minus


def spell(name: object) -> str:
    """A name or a label as text. A tuple is a column of a pandas MultiIndex."""
    return "_".join(map(spell, name)) if isinstance(name, tuple) else str(as_text(name))


def order_columns(
    member: Hashable, columns: Sequence[Hashable], labels: Sequence[Hashable]
) -> list[int]:
    """The position of each label's column: by label, else by number, else as they stand."""
    names, texts = list(map(spell, columns)), list(map(spell, labels))
    key = _key if len(set(map(_key, texts))) == len(texts) else str
    wanted = list(map(key, texts))
    readings = [list(map(key, stems)) for stems in _stems(names)]
    found = max(readings, key=lambda keys: len(set(keys) & set(wanted)))
    standing = list(range(len(names)))
    if set(found) == set(wanted):
        order = [found.index(label) for label in wanted]
        # pandas numbers columns that have no names, and as text "10" sorts before "2".
        if order == standing or list(columns) != standing or list(labels[:1]) != texts[:1]:
            return order
        doubt = "they may be positions or labels"
    else:
        for keys, first in product(readings, (0, 1)):
            if set(keys) == {at + first for at in standing}:
                return [keys.index(at + first) for at in standing]
        if all(own == label or own not in wanted for own, label in zip(found, wanted, strict=True)):
            return standing
        doubt = "only some name a label, and not in that order"
    raise ValueError(
        f"Member {member!r} has the columns {list(columns)}, which cannot be matched to {texts}: "
        f"{doubt}. Name each column after its label, or pass .to_numpy() with them in that order."
    )


def group_columns(
    columns: Sequence[Hashable], labels: Sequence[Hashable]
) -> Iterator[dict[str, list[int]]]:
    """Each way to read names like "xgb_high" or "0_xgb", as the positions of a member's columns."""
    names = list(map(spell, columns))
    patterns = [_NUMBER]
    if len(labels):
        longest_first = sorted(map(spell, labels), key=len, reverse=True)
        words = (_GAP.join(map(re.escape, re.split(_GAP, label))) for label in longest_first)
        patterns.insert(0, rf"(?<![^\W_])(?:{'|'.join(words)})(?![^\W_])")
    for pattern, which in product(patterns, (-1, 0)):
        groups: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            matches = list(re.finditer(pattern, name, re.IGNORECASE))
            if matches:
                start, end = matches[which].span()
                member = (name[:start].rstrip(" ._-") + name[end:]).strip(" ._-")
                groups.setdefault(member, []).append(position)
        yield groups


def _stems(names: list[str]) -> Iterator[list[str]]:
    """The names, less each part of the prefix and of the suffix that they all share."""
    head, tail = _shared_length(names), _shared_length([name[::-1] for name in names])
    for start, end in product(range(head + 1), range(tail + 1)):
        yield [name[start : len(name) - end] for name in names]


def _shared_length(names: list[str]) -> int:
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))))


def _key(text: str) -> float | str:
    return float(text) if re.fullmatch(_NUMBER, text) else re.sub(_GAP, "_", text.casefold())
