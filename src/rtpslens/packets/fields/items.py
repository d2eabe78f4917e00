"""Fields that have no fixed place. They are decoded once for each distinct piece of bytes, as lists of items."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..batch import NO_OCCURRENCES, Array, Batch, Column, factorised, objects, remembered, repeated
from .registry import Field, nameless
from .tree_order import InTreeOrder

#: The depth of an item that filters and columns see, and the tree does not.
HIDDEN = -1


class Item(NamedTuple):
    field: Field
    value: Any
    at: int
    size: int
    depth: int


def moved(items: Iterable[Item], distance: int) -> list[Item]:
    return [Item(field, value, at + distance, size, depth) for field, value, at, size, depth in items]


def unnamed(items: list[Item]) -> list[Item]:
    """Show items only in the tree. What Wireshark does not decode must not appear under Wireshark's field names."""
    return [
        item._replace(field=nameless(item.field.label), value=item.field.shown(item.value)) if item.field.name else item
        for item in items
    ]


class Decoded:
    """The items that some bytes hold, with offsets from the start of those bytes. Equal bytes share one object."""

    __slots__ = ("_items", "memo")

    def __init__(self, items: list[Item]) -> None:
        self._items = items
        self.memo: dict[object, Any] = {}

    def parts(self, name: str | None = None) -> Iterable[tuple[int, "Decoded"]]:
        """Return the pieces that follow its own items, each with its offset: all, or those that may hold this field."""
        return ()

    @property
    def own_items(self) -> list[Item]:
        return self._items

    @property
    def start(self) -> int:
        """The offset of its first line in the tree."""
        return next((item.at for item in self._items if item.depth != HIDDEN), 0)

    @property
    def items(self) -> list[Item]:
        return self._items + [item for at, part in self.parts() for item in moved(part.items, at)]

    def by_field(self) -> dict[str, list[Item]]:
        if Decoded.by_field not in self.memo:
            found = self.memo[Decoded.by_field] = defaultdict(list)
            for item in self.items:
                found[item.field.name].append(item)
        return self.memo[Decoded.by_field]  # type: ignore[no-any-return]

    def named(self, name: str) -> list[Item]:
        """Return the items of one field."""
        if name not in self.memo:
            found = [item for item in self._items if item.field.name == name]
            for at, part in self.parts(name):
                if inner := part.named(name):
                    found += moved(inner, at)
            self.memo[name] = found or _NO_ITEMS
        return self.memo[name]  # type: ignore[no-any-return]


_NO_ITEMS: list[Item] = []


class Pieces(NamedTuple):
    """Pieces of a batch that were decoded: each one's frame, its start, and which of `decoded` it holds."""

    frame: Array
    start: Array
    codes: Array
    decoded: Sequence[Decoded]


Group = Callable[[Batch], Pieces]
#: The groups that the tree shows.
GROUPS = InTreeOrder[Group]()


def distinct_pieces(
    batch: Batch, frame: Array, start: Array, end: Array, tags: Array, decode: Callable[[bytes, int], Decoded]
) -> Pieces:
    """Call `decode` once for each distinct pair of a piece's bytes and its tag, which holds all else that matters."""
    firsts, codes = batch.distinct_spans(start, end - start, tags)
    places = zip(start[firsts].tolist(), end[firsts].tolist(), tags[firsts].tolist(), strict=True)
    return Pieces(frame, start, codes, [decode(batch.data[first:last], tag) for first, last, tag in places])


def in_tree(function: Group) -> Group:
    return GROUPS.add(remembered(function))


def group(function: Callable[[Batch], Iterator[tuple[int, int, Decoded]]]) -> Group:
    """Show in the tree what `function` yields: a frame, an offset, and what was decoded there."""

    def pieces(batch: Batch) -> Pieces:
        found = list(function(batch))
        frame, start = np.array([(frame, start) for frame, start, _ in found], np.int64).reshape(-1, 2).T
        decoded, codes = factorised(objects([decoded for _, _, decoded in found]))
        return Pieces(frame, start, codes, decoded)

    return in_tree(pieces)


def expanded(pieces: Pieces, lists: Sequence[list[Item]]) -> tuple[Column, list[Item]]:
    """Repeat for each piece the items that `lists` has for its code. The values index the items returned."""
    items = [item for listed in lists for item in listed]
    counts = np.array(list(map(len, lists)), np.int64)
    piece, nth = repeated(counts[pieces.codes] if items else counts[:0])
    index = (counts.cumsum() - counts)[pieces.codes[piece]] + nth
    at, size = np.array([(item.at, item.size) for item in items], np.int64).reshape(-1, 2)[index].T
    return Column(pieces.frame[piece], pieces.start[piece] + at, size, index), items


def _occurrences(field: Field, pieces: Pieces, lists: Sequence[list[Item]]) -> Column:
    column, items = expanded(pieces, lists)
    values = [item.value for item in items]
    table = np.array(values, np.int64) if field.type.is_numeric else objects(values)
    return column._replace(values=table[column.values])


def _by_field(batch: Batch, source: Group) -> dict[str, list[list[Item]]]:
    """Return for each field that occurs its items in each of the distinct pieces."""
    if (_by_field, source) not in batch.memo:
        decoded = source(batch).decoded
        found: dict[str, list[list[Item]]] = defaultdict(lambda: [_NO_ITEMS] * len(decoded))
        for code, each in enumerate(decoded):
            for name, items in each.by_field().items():
                found[name][code] = items
        batch.memo[_by_field, source] = found
    return batch.memo[_by_field, source]  # type: ignore[no-any-return]


#: The group in which each of the fields' `decoders` looks.
GROUP_OF: dict[Callable[[Batch], Column], Group] = {}


def found_in(source: Group, *fields: Field) -> None:
    for field in fields:

        def find(batch: Batch, field: Field = field) -> Column:
            pieces = source(batch)
            if not batch.wants_every_field:
                return _occurrences(field, pieces, [decoded.named(field.name) for decoded in pieces.decoded])
            lists = _by_field(batch, source).get(field.name)
            return _occurrences(field, pieces, lists) if lists else NO_OCCURRENCES

        field.decoders.append(find)
        GROUP_OF[find] = source


class Slot(NamedTuple):
    field: Field
    depth: int


#: Each kind of line that a tree has had. Lines refer to these by number.
SLOTS: list[Slot] = []


@cache
def slot_of(field: Field, depth: int) -> int:
    SLOTS.append(Slot(field, depth))
    return len(SLOTS) - 1


class Lines(NamedTuple):
    """Lines of the tree as int64 columns, for what is different in each frame and so cannot be decoded once."""

    frame: Array
    at: Array
    size: Array
    slot: Array
    value: Array
    """The number itself, or the bits of a FLOAT. For other types, an index into `texts`; unused for PROTOCOL."""
    texts: Sequence[Any]


LINE_SOURCES: list[Callable[[Batch], Iterable[Lines]]] = []


def line_source(function: Callable[[Batch], Iterable[Lines]]) -> Callable[[Batch], Iterable[Lines]]:
    LINE_SOURCES.append(function)
    return function
