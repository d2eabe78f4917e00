"""The keys of samples (XTypes 1.3, section 7.6.8)."""

import json
import math
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from ..wire.vendors import Encoding
from .cdr import Misfit
from .decoder import Decoder
from .encapsulation import representation_of
from .types import (
    MAX_DEPTH,
    Array,
    Bitmask,
    Enum,
    Member,
    Primitive,
    String,
    Struct,
    Type,
    Union,
    member_at,
    name_and_index,
    unsigned_of,
)

KEY_HASH_SIZE = 16
#: How many instances of one type are remembered by their hashes.
MAX_INSTANCES = 100_000
#: A key that is its own hash is big-endian XCDR2.
_HASH_HEADER = b"\0\x06\0\0"
_SIMPLE_VALUES = frozenset((int, str))
_AS_JSON = json.JSONEncoder(default=list, ensure_ascii=False, separators=(",", ":")).encode


def key_type(
    whole: Struct | Union, as_hash: bool = False, depth: int = 0, keylist: Iterable[str] = ()
) -> Struct | Union:
    """Return a type with the key members alone, as a dispose carries it. It has no members if the topic has no key.

    With `as_hash`, it is the type of a key hash that is not a digest: final, and in the order of the ids.
    `keylist` is the part of an outer type's keylist that leads into this one.
    """
    if isinstance(whole, Union):
        return whole if depth else Struct(whole.name, [Member("_d", whole.discriminator)] if whole.keyed else [])
    paths = [path.partition(".") for path in (keylist if depth else whole.keylist)]
    listed = [member for name in sorted({name for name, _, _ in paths}) if (member := member_at(whole, name))]
    order = [member.name for member in whole.all_members]
    keys = sorted(listed, key=lambda member: order.index(name_and_index(member.name)[0]))
    keys = keys or [member for member in whole.all_members if member.key] or (whole.all_members if depth else [])
    members = []
    for member in sorted(keys, key=lambda member: member.id) if as_hash else keys:
        is_nested = isinstance(member.type, Struct) and depth < MAX_DEPTH // 8
        inner = [rest for name, _, rest in paths if name == member.name and rest]
        kind = key_type(member.type, as_hash, depth + 1, inner) if is_nested else member.type  # type: ignore[arg-type]
        members.append(Member(member.name, kind, member.id, key=True))
    return Struct(whole.name, members, "final" if as_hash else whole.extensibility)


def key_of(value: dict[str, Any], key: Struct | Union) -> dict[str, Any]:
    """Return the members of a value that a key type has."""
    if isinstance(key, Union):
        return value
    found = {}
    for member in key.members:
        if member.name in value:
            part = value[member.name]
        else:  # the key is one element of an array
            name, index = name_and_index(member.name)
            part = value[name][index]
        found[member.name] = key_of(part, member.type) if isinstance(member.type, Struct) and part else part
    return found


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
            if size == 8 and end % 8:  # vendors differ on whether it is aligned to 4 bytes or to 8
                return False
            end += -end % size + size
        elif isinstance(kind, String) and kind.bound and not kind.wide:
            end += -end % 4 + 4 + kind.bound + 1
        else:
            return False
    return not waiting and end <= KEY_HASH_SIZE


class Keys:
    """Finds the keys of one type's samples, and remembers them for disposes that carry only a hash."""

    def __init__(self, whole: Struct | Union, encoding: Encoding) -> None:
        self.type = key_type(whole)
        self.wanted = dict.fromkeys((name_and_index(member.name)[0] for member in self.type.members), True)
        """What the decoder must build of a sample for its key. Empty if the type has no key."""
        self._serialized, self._hashed = Decoder(self.type, encoding), Decoder(key_type(whole, as_hash=True), encoding)
        self._listed = Decoder(_as_listed(whole), encoding) if isinstance(whole, Struct) and whole.keylist else None
        self._whole = Decoder(whole, encoding)
        self._is_short = fits_in_hash(self._hashed.type)
        self._by_hash: dict[bytes, dict[str, Any]] = {}
        self._written: set[Hashable] = set()
        self._undigested: list[dict[str, Any]] = []
        """The keys that were written, and whose digests have not been computed yet."""

    def knows(self, key_hash: bytes | None) -> bool:
        return key_hash in self._by_hash

    def of_value(self, value: dict[str, Any], key_hash: bytes | None) -> dict[str, Any]:
        key = key_of(value, self.type)
        if not self.knows(key_hash) and len(self._written) < MAX_INSTANCES:
            if key_hash and len(self._by_hash) < MAX_INSTANCES:
                self._by_hash[key_hash] = key
            if (identity := identity_of(key)) not in self._written:
                self._written.add(identity)
                self._undigested.append(key)
        return key

    def of_change(self, payload: bytes, key_hash: bytes | None) -> dict[str, Any] | None:
        """Return the key of a dispose or an unregister. None if it has only the digest of a key that was not seen."""
        if readings := list(self._readings(payload)):
            return next((key for key in readings if identity_of(key) in self._written), readings[0])
        if key_hash is None:
            return None
        if not self.knows(key_hash) and not self._is_short:
            self._digest_written()
        if self.knows(key_hash):
            return self._by_hash[key_hash]
        # Fast DDS also sends a longer key as it is when it happens to fit, with stray bytes for padding.
        try:
            key = key_of(self._hashed.decode(_HASH_HEADER + key_hash, whole=False), self.type)
        except Misfit:
            return None
        return key if self._is_short or identity_of(key) in self._written else None

    def _readings(self, payload: bytes) -> Iterator[dict[str, Any]]:
        """Yield the keys that a payload can stand for, the likeliest first."""
        if self._listed:
            with suppress(Misfit):
                yield key_of(_nested(self._listed.decode(payload)), self.type)
        forms = [(self._serialized, payload), (self._whole, payload)]
        with suppress(Misfit):
            if representation_of(payload).xcdr2:  # Cyclone 0.10 sends a final key, under the header of the whole type
                forms.append((self._hashed, bytes([0, _HASH_HEADER[1] | payload[1] & 1]) + payload[2:]))
        for decoder, serialized in forms:
            with suppress(Misfit):
                yield key_of(decoder.decode(serialized), self.type)

    def _digest_written(self) -> None:
        from .key_digests import digests_of  # hashlib is slow to load, and seldom needed

        while self._undigested:
            key = self._undigested.pop()
            digests = digests_of(self._hashed.type, key)
            if self._listed and None not in key.values():
                listed = {member.name: _value_at(key, member.name) for member in self._listed.type.members}
                digests |= digests_of(self._listed.type, listed)
            self._by_hash.update(dict.fromkeys(digests, key))


def _as_listed(whole: Struct) -> Struct:
    """Return a key as the vendors with a keylist send it: the members that it names, in its order."""
    listed = ((path, member_at(whole, path)) for path in whole.keylist)
    return Struct(whole.name, [Member(path, member.type) for path, member in listed if member], "final")


def _nested(listed: dict[str, Any]) -> dict[str, Any]:
    """Turn `{"place.x": 1}` into `{"place": {"x": 1}}`."""
    key: dict[str, Any] = {}
    for path, value in listed.items():
        *outer, name = path.split(".")
        reduce(lambda members, step: members.setdefault(step, {}), outer, key)[name] = value
    return key


def _value_at(key: dict[str, Any], path: str) -> Any:
    return reduce(getitem, path.split("."), key)


def identity_of(key: dict[str, Any]) -> Hashable:
    """Return what is equal for equal keys. Most hold only integers and strings, which need not be written as JSON."""
    return tuple(key.items()) if _SIMPLE_VALUES.issuperset(map(type, key.values())) else canonical(key)


def canonical(key: dict[str, Any]) -> str:
    """Return a key as JSON, with octets as numbers."""
    return _AS_JSON(key)
