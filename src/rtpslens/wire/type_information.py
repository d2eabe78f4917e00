"""The type ids in PID_TYPE_INFORMATION (XTypes 1.3, section 7.6.3.2.1), which is a mutable struct in XCDR2."""

from functools import cache, lru_cache

from construct import Bytes, ConstructError, Struct

from .primitives import Order, types

#: The built-in writers by which participants ask for types and answer, in plain and under DDS Security.
LOOKUP_REQUEST_WRITERS = (0x000300C3, 0xFF0300C3)
LOOKUP_REPLY_WRITERS = (0x000301C3, 0xFF0301C3)
_MINIMAL, _COMPLETE, _COMPONENT = 0xF1, 0xF2, 0xB0
_OWN_LENGTH = 4  # the length code of a member whose length is not its value's own header too


@cache
def _member(order: Order) -> Struct:
    return Struct("header" / types(order).u32, "length" / types(order).u32)


def is_broken(value: bytes, order: Order) -> bool:
    """Whether it does not start with its own length. Fast DDS 2 sends XCDR1, with an encapsulation header there."""
    left_over = len(value) - 4 - int.from_bytes(value[:4], "little" if order == "<" else "big")
    return left_over < 0 or (left_over > 3 and value[:4] in (b"\0\0\0\0", b"\0\1\0\0"))


@lru_cache(maxsize=1024)
def type_ids(value: bytes, order: Order) -> frozenset[bytes]:
    """The minimal and the complete hash of the type itself. Empty if neither can be read."""
    found, at = set(), 4
    try:
        while at < len(value):
            member = _member(order).parse(value[at : at + 8])
            if member.header >> 28 & 7 < _OWN_LENGTH:
                break
            # The id stands behind the headers of TypeIdentifierWithDependencies and TypeIdentifierWithSize.
            start = at + 12 + 4 * (member.header >> 28 & 7 == _OWN_LENGTH)
            if (identifier := Bytes(15).parse(value[start : start + 15]))[0] in (_MINIMAL, _COMPLETE):
                found.add(identifier)
            elif identifier[0] == _COMPONENT:  # a recursive type: a header, the hash of its group, a size, an index
                index = types(order).u32.parse(value[start + 28 : start + 32])
                found.add(identifier[:1] + value[start + 8 : start + 23] + index.to_bytes(4, "big"))
            at += 8 + member.length + -member.length % 4
    except ConstructError:
        pass  # an absent id is one byte long
    return frozenset(found)
