"""The detail tree as Python objects. Every field of some frames is found at once, and sorted by where it lies."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..batch import Array, Batch, objects
from ..fields import field_types, lookup, scapy_layers  # noqa: F401 (they fill the registry)
from ..fields.items import GROUPS, HIDDEN, LINE_SOURCES, SLOTS, Lines, expanded, slot_of
from ..fields.registry import PLACES, Field

_LINES_AT_ONCE = 4096


class Line(NamedTuple):
    frame: int
    at: int
    size: int
    field: Field
    depth: int
    value: Any


def _value(lines: Lines, slot: int, value: int) -> Any:
    field, _ = SLOTS[slot]
    if field.type is field_types.FLOAT:
        return float(np.int64(value).view(np.float64))
    return value if field.type.is_numeric or field.type is field_types.PROTOCOL else lines.texts[value]


def outline(batch: Batch) -> Iterator[Line]:
    """Yield the lines of the trees of the batch's frames, in order."""
    parts: list[tuple[Array, ...]] = []
    for field, depth, finder, is_hidden in PLACES:
        if not is_hidden and (count := len((column := finder(batch)).at)):
            is_heading = field.type is field_types.PROTOCOL
            values = np.full(count, b"", object) if is_heading else field.filled(batch, column).values.astype(object)
            parts.append((column.frame, column.at, column.size, np.full(count, slot_of(field, depth)), values))
    for group in GROUPS:
        pieces = group(batch)
        column, items = expanded(pieces, [[i for i in each.items if i.depth != HIDDEN] for each in pieces.decoded])
        slots = np.array([slot_of(item.field, item.depth) for item in items], np.int64)[column.values]
        parts.append((column.frame, column.at, column.size, slots, objects([i.value for i in items])[column.values]))
    for lines in (lines for source in LINE_SOURCES for lines in source(batch)):
        pairs = zip(lines.slot.tolist(), lines.value.tolist(), strict=True)
        parts.append((lines.frame, lines.at, lines.size, lines.slot, objects([_value(lines, *pair) for pair in pairs])))
    frames, at, sizes, slots, values = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = at.argsort(kind="stable")
    fields, depths = objects([slot.field for slot in SLOTS]), np.array([slot.depth for slot in SLOTS])
    for some in np.array_split(order, len(order) // _LINES_AT_ONCE + 1):
        columns = frames[some], at[some], sizes[some], fields[slots[some]], depths[slots[some]], values[some]
        yield from map(Line, *(column.tolist() for column in columns))


class Node(NamedTuple):
    label: str
    text: str
    name: str
    """The field's name for a filter. Empty if it has none."""
    source: int
    """An index into `Detail.sources`."""
    start: int
    size: int
    """How many bytes the field covers. It is 0 for a value that was computed and not read."""
    children: list["Node"]


class Detail(NamedTuple):
    nodes: list[Node]
    sources: list[bytes]
    """The frame's bytes, then those of each datagram or TCP message that it completes."""


def detail(batch: Batch, row: int) -> Detail:
    """Return the tree of the frame in this row of `batch.all_frames`."""
    batch = batch.only(batch.mask([row]))
    spans, roots = batch.sources(row), list[Node]()
    depths, siblings = [-1], [roots]
    for _, at, size, field, depth, value in outline(batch):
        source = max(index for index, (start, _) in enumerate(spans) if start <= at)
        start, end = spans[source]
        node = Node(field.label, field.shown(value), field.name, source, min(at, end) - start, size, [])
        while depths[-1] >= depth:
            depths.pop()
            siblings.pop()
        siblings[-1].append(node)
        depths.append(depth)
        siblings.append(node.children)
    return Detail(roots, [batch.data[start:end] for start, end in spans])
