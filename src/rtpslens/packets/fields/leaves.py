"""Walks a Construct schema over some bytes, to learn where each of its fields lies.

Construct has no public way to do that, so this module alone builds its contexts and calls `_parsereport`.
"""

from collections.abc import Iterator
from io import BytesIO
from typing import Any, NamedTuple

import construct
from construct import Construct, Container

from ...wire import ParameterList
from ...wire.parameters import Member

_PARSING = {"_parsing": True, "_building": False, "_sizing": False}
_MAX_DEPTH = 60


class Leaf(NamedTuple):
    path: tuple[str, ...]
    schema: Construct
    value: Any
    start: int
    end: int
    earlier: Any = None
    """The values of the fields that came before it in its struct."""


def leaves(schema: Construct, data: bytes, **parameters: object) -> Iterator[Leaf]:
    """Yield what a schema reads, field by field. Raises ConstructError where it must stop."""
    yield from _walk(schema, BytesIO(data), 0, Container(_params=Container(parameters), **_PARSING), ())


def _walk(schema: Construct, stream: BytesIO, origin: int, context: Container, path: tuple[str, ...]) -> Any:
    """Yield the leaves, and return the value, since later fields depend on earlier ones."""
    if len(path) > _MAX_DEPTH:
        raise construct.ConstructError("nested too deeply")
    while (chosen := _chosen(schema, context)) is not schema:
        schema = chosen
    if schema is construct.Pass:
        return None
    if isinstance(schema, Member):
        content = schema.content(stream)
        return (yield from _walk(schema.subcon, BytesIO(content), origin + stream.tell() - len(content), context, path))
    if isinstance(schema, (construct.Struct, construct.Sequence, construct.FocusedSeq)):
        inner = Container(_params=context._params, _index=context.get("_index"), _=context, **_PARSING)
        for index, member in enumerate(schema.subcons):
            name = member.name or str(index)
            is_elements = isinstance(schema, construct.FocusedSeq) and name == schema.parsebuildfrom
            inner[name] = yield from _walk(member, stream, origin, inner, path if is_elements else (*path, name))
        return inner[schema.parsebuildfrom] if isinstance(schema, construct.FocusedSeq) else inner
    if isinstance(schema, construct.Array) and schema.subcon is not construct.Int8ub:
        values = []
        for index in range(construct.evaluate(schema.count, context)):
            context["_index"] = index
            values.append((yield from _walk(schema.subcon, stream, origin, context, path)))
        return values
    start = origin + stream.tell()
    try:
        value = schema._parsereport(stream, context, "")
    except construct.ConstructError:
        if isinstance(schema, ParameterList):  # as much of it as there is
            yield Leaf(path, schema, None, start, origin + len(stream.getvalue()))
        raise
    yield Leaf(path, schema, value, start, origin + stream.tell(), context)
    return value


def _chosen(schema: Construct, context: Container) -> Construct:
    """Return the schema that this one stands for, or itself if it reads something."""
    if isinstance(schema, (construct.Renamed, construct.Default, construct.Rebuild)):
        return schema.subcon
    if isinstance(schema, construct.IfThenElse):
        return schema.thensubcon if construct.evaluate(schema.condfunc, context) else schema.elsesubcon
    if isinstance(schema, construct.Switch):
        return schema.cases.get(construct.evaluate(schema.keyfunc, context), schema.default)
    return schema.subconfunc() if isinstance(schema, construct.LazyBound) else schema
