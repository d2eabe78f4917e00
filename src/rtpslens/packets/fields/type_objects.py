"""The tree's lines for decoded CDR: the members of a sample, and the descriptions of types."""

from collections.abc import Callable

from ...common.wording import counted
from ...payload import types
from ...payload.announced.descriptions import Description
from ...payload.cdr import SHOWN_ELEMENTS, Misfit, Span
from ...payload.members import shortest_float32
from ...payload.text import inline
from . import field_types
from .items import Item
from .registry import Field, nameless


def span_items(spans: list[Span], depth: int, field_at: Callable[[str], Field | None] | None = None) -> list[Item]:
    """Return a line for each span. `field_at` gives the field of a path of members, if they can be filtered on."""
    items, paths = [], [""]
    for index, span in enumerate(spans):
        del paths[span.depth + 1 :]
        parent, value = paths[-1], span.value
        paths.append(parent if isinstance(span.name, int) else f"{parent}.{span.name}" if parent else span.name)
        label = paths[-1].rpartition(".")[2]
        has_parts = index + 1 < len(spans) and spans[index + 1].depth > span.depth
        if isinstance(value, dict):
            field, value = nameless(label, field_types.PROTOCOL), b""
        elif isinstance(value, list) and has_parts:
            shown = f", the first {SHOWN_ELEMENTS} shown" if len(value) > SHOWN_ELEMENTS else ""
            field, value = nameless(label), counted(len(value), "element") + shown
        else:
            field = (field_at and field_at(paths[-1])) or nameless(label, field_types.ANY)
            if isinstance(value, list):
                value = inline(value, span.type)
            elif span.type is types.FLOAT32:
                value = shortest_float32(value)
        items.append(Item(field, value, span.start, span.end - span.start, depth + span.depth))
    return items


def description_items(description: Description, depth: int) -> list[Item]:
    """Return the lines of a TypeLookup message or a type's parameter, placed from the start of its bytes."""
    spans: list[Span] = []
    try:
        description.decode(spans)
    except Misfit as misfit:
        return [Item(nameless("Not decoded"), f"{description.form}: {misfit}", 0, 0, depth)]
    items, offset = span_items(spans, depth + 1), description.offset
    heading = Item(nameless(description.form, field_types.PROTOCOL), b"", 0, 0, depth)
    if offset is None:
        return [heading, *(item._replace(at=0, size=0) for item in items)]
    return [
        heading._replace(size=len(description.payload) + offset),
        *(each._replace(at=each.at + offset) for each in items),
    ]
