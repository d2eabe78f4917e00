"""Paths to members, as in `header.frame_id` or `track[-1].x`, and the values that they lead to."""

import re
import struct
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from . import types
from .types import FILLER, Array, Map, Sequence, Struct, Type, Union

_STEP = re.compile(r"\.(\w+)|\[(-?[0-9]{1,9})\]")
_FLOAT32 = struct.Struct("f")

#: A member's name, an index, or None for each element.
Step = str | int | None


def parse_path(text: str) -> tuple[str | int, ...]:
    return tuple(name or int(index) for name, index in _STEP.findall(f".{text}"))


def is_octets(kind: Type) -> bool:
    """Return whether the decoder gives a value of this type as bytes."""
    is_run = isinstance(kind, Sequence) or (isinstance(kind, Array) and len(kind.dimensions) == 1)
    return is_run and types.parts(kind)[0] in (types.OCTET, types.UINT8)


def value_kind(kind: Type) -> Literal["bool", "integer", "uint64", "float", "bytes", "text"]:
    """Return what a column of values of this type holds. A struct is text, as JSON."""
    if isinstance(kind, types.Bitmask):
        kind = types.unsigned_of(kind.bit_bound)
    if not isinstance(kind, types.Primitive) or kind.code == "c":
        return "bytes" if is_octets(kind) else "text"
    if kind.code in "?Q":
        return "bool" if kind is types.BOOLEAN else "uint64"
    return "float" if kind.code in "fdg" else "integer"


def element_of(collection: Sequence | Array) -> Type:
    """Return the type of what one index gives: a row, in an array of several dimensions."""
    if isinstance(collection, Array) and len(collection.dimensions) > 1:
        return Array(collection.element, collection.dimensions[1:])
    return collection.element


def member_types(aggregate: Type) -> dict[str, Type]:
    if not isinstance(aggregate, (Struct, Union)):
        return {}
    found = {"_d": aggregate.discriminator} if isinstance(aggregate, Union) else {}
    return found | {member.name: member.type for member in types.members_of(aggregate) if member.name != FILLER}


class Route(NamedTuple):
    """The way to a member in one type.

    A collection with no index stands for each of its elements, except that octets stay together as one value.
    """

    steps: tuple[Step, ...]
    leaf: Type
    wanted: Any
    """What the decoder must build for it."""

    def values(self, sample: dict[str, Any]) -> list[Any]:
        found: list[Any] = [sample]
        for step in self.steps:
            if step is None:
                found = [element for elements in found for element in elements]
            elif isinstance(step, int):
                found = [elements[step] for elements in found if -len(elements) <= step < len(elements)]
            else:
                found = [member for members in found if (member := members.get(step)) is not None]
        return found


def route(whole: Type, path: tuple[str | int, ...]) -> Route | None:
    """Return where a path leads in a type. None if the type has no such member."""
    kind, steps, names, in_map = whole, list[Step](), list[str](), False
    for step in (*path, None):
        while isinstance(kind, (Sequence, Array)) and not isinstance(step, int) and not is_octets(kind):
            kind = element_of(kind)
            steps.append(None)
        if step is None:
            break
        steps.append(step)
        if isinstance(step, int) and isinstance(kind, (Sequence, Array)):
            kind = element_of(kind)
        elif isinstance(step, str) and isinstance(kind, Map):
            kind, in_map = kind.element, True
        elif step in (members := member_types(kind)):
            kind = members[str(step)]
            names += [] if in_map else [str(step)]
        elif not (isinstance(step, int) and isinstance(kind, types.String)):
            return None
    wanted: Any = True
    for name in reversed(names):
        wanted = {name: wanted}
    return Route(tuple(steps), kind, wanted)


def all_paths(whole: Type, most: int = 2000) -> Iterator[str]:
    """Yield the paths of a type's members, the outer ones first."""
    waiting = [("", whole)]
    for prefix, kind in waiting:
        for name, member in member_types(types.innermost(kind)).items():
            if len(waiting) > most:
                return
            yield prefix + name
            waiting.append((f"{prefix}{name}.", member))


def shortest_float32(number: float) -> float:
    """Return the shortest decimal that is this 32-bit float: 0.1, where its exact value is 0.10000000149."""
    if number.is_integer() and abs(number) < 1e6:
        return number
    for form in ("%.6g", "%.7g", "%.8g"):
        shorter = float(form % number)
        if abs(shorter) < 3.4e38 and _FLOAT32.unpack(_FLOAT32.pack(shorter)) == (number,):
            return shorter
    return float(f"{number:.9g}")
