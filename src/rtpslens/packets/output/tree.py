"""The detail tree. Every field of some frames is found at once, and sorted by where it lies."""

from array import array
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..batch import Array, Batch, mapped, objects
from ..fields import field_types, lookup, scapy_layers  # noqa: F401 (they fill the registry)
from ..fields.items import GROUPS, Decoded
from ..fields.registry import PLACES, Field

#: How a value is put into words.
Style = Callable[[Field, Any], str]
#: Each kind of line that has been seen: its field and its depth. An outline refers to these by number.
SLOTS: list[tuple[Field, int]] = []


@cache
def _slot(field: Field, depth: int) -> int:
    SLOTS.append((field, depth))
    return len(SLOTS) - 1


class Outline(NamedTuple):
    """The lines of several frames' trees, in order."""

    frame: Array
    at: Array
    size: Array
    slot: Array
    text: Array


def _lines(decoded: Decoded, style: Style) -> tuple["array[int]", list[str]]:
    if style not in decoded.memo:
        places = array("q", [n for field, _, at, size, depth in decoded.items for n in (at, size, _slot(field, depth))])
        decoded.memo[style] = places, [style(item.field, item.value) for item in decoded.items]
    return decoded.memo[style]  # type: ignore[no-any-return]


def outline(batch: Batch, style: Style = Field.shown) -> Outline:
    parts = []
    for field, depth, finder in PLACES:
        column = finder(batch)
        if count := len(column.at):
            if field.form is field_types.PROTOCOL:
                texts = np.full(count, "", object)
            else:
                texts = mapped(partial(style, field), field.filled(batch, column).values)
            parts.append((column.frame, column.at, column.size, np.full(count, _slot(field, depth)), texts))
    for source in GROUPS:
        if pieces := source(batch):
            lines = [_lines(decoded, style) for _, _, decoded in pieces]
            places = np.frombuffer(b"".join([places for places, _ in lines]), np.int64).reshape(-1, 3)
            frame, start = np.repeat([piece[:2] for piece in pieces], [len(texts) for _, texts in lines], axis=0).T
            texts = objects([text for _, texts in lines for text in texts])
            parts.append((frame, start + places[:, 0], places[:, 1], places[:, 2], texts))
    if not parts:
        return Outline(*(np.zeros(0, np.int64),) * 5)
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    order = columns[1].argsort(kind="stable")
    return Outline(*(column[order] for column in columns))


class Node(NamedTuple):
    label: str
    text: str
    name: str
    """The field's, for a filter; empty if it has none."""
    source: int
    """An index into `Detail.sources`."""
    start: int
    size: int
    """0 for what was worked out rather than read."""
    children: list["Node"]


class Detail(NamedTuple):
    nodes: list[Node]
    sources: list[bytes]
    """The frame's bytes, then those of each datagram or TCP message that it completes."""


def detail(batch: Batch, row: int) -> Detail:
    """The tree of the frame in this row of `batch.all_frames`."""
    batch = batch.only(batch.mask([row]))
    spans, roots = batch.sources(row), list[Node]()
    path: list[tuple[int, list[Node]]] = [(-1, roots)]
    for _, at, size, slot, text in zip(*(column.tolist() for column in outline(batch)), strict=True):
        field, depth = SLOTS[slot]
        source = max(index for index, (start, _) in enumerate(spans) if start <= at)
        node = Node(field.label, text, field.name, source, min(at, spans[source][1]) - spans[source][0], size, [])
        while path[-1][0] >= depth:
            path.pop()
        path[-1][1].append(node)
        path.append((depth, node.children))
    return Detail(roots, [batch.data[start:end] for start, end in spans])
