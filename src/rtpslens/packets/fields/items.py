"""Fields that are decoded one by one, through the schemas, with the bytes that each came from."""

from collections.abc import Callable, Iterator
from functools import cached_property
from io import BytesIO
from typing import Any, NamedTuple

import construct
import numpy as np
from construct import Construct, Container

from ...wire import ParameterList
from ..batch import Batch, Column, objects, placed, remembered
from .registry import Field, nameless


class Item(NamedTuple):
    field: Field
    value: Any
    at: int
    size: int
    depth: int


def unnamed(items: list[Item]) -> list[Item]:
    """For the tree alone: what Wireshark does not read must not show up under its field names."""
    return [
        item._replace(field=nameless(item.field.label), value=item.field.shown(item.value)) if item.field.name else item
        for item in items
    ]


class Decoded:
    """The items of some bytes, placed from their start. Equal bytes share one of these."""

    def __init__(self, items: list[Item]) -> None:
        self.items = items
        self.memo: dict[object, Any] = {}

    @cached_property
    def by_name(self) -> dict[str, list[Item]]:
        found: dict[str, list[Item]] = {}
        for item in self.items:
            found.setdefault(item.field.name, []).append(item)
        return found


#: For each piece of a batch that was decoded: its frame, its start, and what it holds.
Group = Callable[[Batch], list[tuple[int, int, Decoded]]]
GROUPS: list[Group] = []


def group(function: Callable[[Batch], Iterator[tuple[int, int, Decoded]]]) -> Group:
    GROUPS.append(remembered(lambda batch: list(function(batch))))
    return GROUPS[-1]


def found_in(source: Group, *fields: Field) -> None:
    for field in fields:

        def find(batch: Batch, field: Field = field) -> Column:
            name = field.name
            found = [(f, at, item) for f, at, decoded in source(batch) for item in decoded.by_name.get(name, ())]
            places = [(f, at + item.at, item.size) for f, at, item in found]
            values = [item.value for _, _, item in found]
            return placed(places, np.array(values, np.int64) if field.form.is_numeric else objects(values))

        field.decoders.append(find)


_PARSING = {"_parsing": True, "_building": False, "_sizing": False}


class Leaf(NamedTuple):
    path: tuple[str, ...]
    schema: Construct
    value: Any
    start: int
    end: int


def leaves(schema: Construct, data: bytes, **parameters: object) -> Iterator[Leaf]:
    """What a schema reads, field by field. Raises ConstructError where it must stop, after all that came before."""
    yield from _walk(schema, BytesIO(data), Container(_params=Container(parameters), **_PARSING), ())


def _walk(schema: Construct, stream: BytesIO, context: Container, path: tuple[str, ...]) -> Any:
    """A generator that also returns the value, since later fields depend on earlier ones."""
    if isinstance(schema, (construct.Renamed, construct.Default, construct.Rebuild)):
        return (yield from _walk(schema.subcon, stream, context, path))
    if isinstance(schema, construct.IfThenElse):
        return (yield from _walk(schema.thensubcon, stream, context, path)) if schema.condfunc(context) else None
    if isinstance(schema, (construct.Struct, construct.Sequence, construct.FocusedSeq)):
        inner = Container(_params=context._params, _index=context.get("_index"), **_PARSING)
        for index, member in enumerate(schema.subcons):
            name = member.name or str(index)
            is_elements = isinstance(schema, construct.FocusedSeq) and name == schema.parsebuildfrom
            inner[name] = yield from _walk(member, stream, inner, path if is_elements else (*path, name))
        return inner
    if isinstance(schema, construct.Array) and schema.subcon is not construct.Int8ub:
        values = []
        for index in range(construct.evaluate(schema.count, context)):
            context["_index"] = index
            values.append((yield from _walk(schema.subcon, stream, context, path)))
        return values
    start = stream.tell()
    try:
        value = schema._parsereport(stream, context, "")
    except construct.ConstructError:
        if isinstance(schema, ParameterList):  # as much of it as there is
            yield Leaf(path, schema, None, start, len(stream.getvalue()))
        raise
    yield Leaf(path, schema, value, start, stream.tell())
    return value
