"""The MD5 digests by which vendors name an instance whose key is too long to be its own hash."""

import hashlib
import struct
from collections.abc import Iterator
from typing import Any

from . import types
from .members import element_of
from .types import Array, Bitmask, Enum, Primitive, Sequence, String, Struct, Type

#: The largest alignment in a key's bytes: XCDR2's, XCDR1's, and none, as OpenSplice has it.
_ALIGNMENTS = (4, 8, 1)


def _packed(kind: Primitive, value: Any) -> tuple[int, bytes]:
    return kind.size, struct.pack(f">{kind.code}", value.encode("latin-1") if kind.code == "c" else value)


def _pieces(kind: Type, value: Any) -> Iterator[tuple[int, bytes]]:
    """Yield the big-endian bytes of each part of a value, with the alignment that they need."""
    if isinstance(kind, Primitive):
        yield _packed(kind, value)
    elif isinstance(kind, Enum):
        number = next(number for number, name in kind.literals.items() if name == value)
        yield _packed(types.unsigned_of(kind.bit_bound), number)
    elif isinstance(kind, Bitmask):
        yield _packed(types.unsigned_of(kind.bit_bound), value)
    elif isinstance(kind, String):
        text = value.encode() + b"\0"
        yield 4, struct.pack(">I", len(text)) + text
    elif isinstance(kind, Struct):
        for member in kind.all_members:
            yield from _pieces(member.type, value[member.name])
    elif isinstance(kind, (Sequence, Array)):
        if isinstance(kind, Sequence):
            yield _packed(types.UINT32, len(value))
        for element in value:
            yield from _pieces(element_of(kind), element)


def digests_of(key_type: Type, key: dict[str, Any]) -> set[bytes]:
    """Return the digests that a key may have, since vendors pad it differently.

    A digest that matches proves which key it is.
    """
    try:
        pieces = list(_pieces(key_type, key))
    except (struct.error, UnicodeError, TypeError, KeyError, AttributeError):  # a value that no key can have
        return set()
    found = set()
    for largest in _ALIGNMENTS:
        serialized = bytearray()
        for alignment, piece in pieces:
            serialized += bytes(-len(serialized) % min(alignment, largest)) + piece
        found.add(hashlib.md5(serialized, usedforsecurity=False).digest())
    return found
