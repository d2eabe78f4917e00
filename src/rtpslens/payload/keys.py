"""The keys of samples (XTypes 1.3, section 7.6.8)."""

import math
from typing import Any

from .types import MAX_DEPTH, Array, Bitmask, Enum, Member, Primitive, String, Struct, Type, Union, unsigned_of

KEY_HASH_SIZE = 16


def key_type(whole: Struct | Union, as_hash: bool = False, depth: int = 0) -> Struct | Union:
    """Return a type with the key members alone, as a dispose carries it. It has no members if the topic has no key.

    With `as_hash`, it is the type of a key hash that is not a digest: final, and in the order of the ids.
    """
    if isinstance(whole, Union):
        return whole if depth else Struct(whole.name, [Member("_d", whole.discriminator)] if whole.keyed else [])
    keys = [member for member in whole.all_members if member.key] or (whole.all_members if depth else [])
    members = []
    for member in sorted(keys, key=lambda member: member.id) if as_hash else keys:
        is_nested = isinstance(member.type, Struct) and depth < MAX_DEPTH // 8
        kind = key_type(member.type, as_hash, depth + 1) if is_nested else member.type  # type: ignore[arg-type]
        members.append(Member(member.name, kind, member.id, key=True))
    return Struct(whole.name, members, "final" if as_hash else whole.extensibility)


def key_of(value: dict[str, Any], key: Struct | Union) -> dict[str, Any]:
    """Return the members of a value that a key type has."""
    if isinstance(key, Union):
        return value
    return {
        member.name: key_of(value[member.name], member.type)
        if isinstance(member.type, Struct) and value[member.name]
        else value[member.name]
        for member in key.members
    }


def fits_in_hash(key: Struct | Union) -> bool:
    """Return whether every value of a key is short enough to be its own hash. A longer key is hashed by MD5."""
    end, waiting = 0, list[Type]([key])
    for _ in range(MAX_DEPTH):
        if not waiting or end > KEY_HASH_SIZE:
            break
        kind = waiting.pop()
        if isinstance(kind, Struct):
            waiting += reversed([member.type for member in kind.all_members])
        elif isinstance(kind, Array):
            waiting += [kind.element] * min(math.prod(kind.dimensions), KEY_HASH_SIZE + 1)
        elif isinstance(kind, (Primitive, Enum, Bitmask)):
            size = (kind if isinstance(kind, Primitive) else unsigned_of(kind.bit_bound)).size
            end += -end % min(size, 4) + size
        elif isinstance(kind, String) and kind.bound and not kind.wide:
            end += -end % 4 + 4 + kind.bound + 1
        else:
            return False
    return not waiting and end <= KEY_HASH_SIZE
