"""Builds types from decoded TypeObjects of XTypes 1.2 and later, which refer to each other by hash."""

from collections.abc import Mapping
from typing import Any

from ..types import (
    Array,
    Bitmask,
    Enum,
    Extensibility,
    Map,
    Member,
    Sequence,
    String,
    Struct,
    Type,
    Union,
    UnusableType,
    unsigned_of,
)
from .layouts import Builder
from .xtypes_layouts import COMPONENT, PRIMITIVES

_EXTENSIBILITY: dict[int, Extensibility] = {1: "final", 2: "appendable", 4: "mutable"}
_TRY_CONSTRUCT, _OPTIONAL, _MUST_UNDERSTAND, _KEY, _DEFAULT = 0x03, 0x08, 0x10, 0x20, 0x40
_WIDE_STRINGS = (0x72, 0x73)

Decoded = dict[str, Any]


def selected(union: Decoded) -> tuple[str, Any]:
    """Return the name and the value of the member that a decoded union holds: `_d` itself if it holds none."""
    return next(reversed(union.items()))


def identifier_bytes(identifier: Decoded) -> bytes | None:
    """Return a hashed TypeIdentifier as `EndpointData.type_ids` has it. None for one that describes a type itself."""
    if component := identifier.get("component"):
        index: bytes = component["index"].to_bytes(4, "big", signed=True)
        return bytes([COMPONENT, component["kind"], *component["hash"]]) + index
    return bytes([identifier["_d"], *identifier["hash"]]) if "hash" in identifier else None


class TypeObjectBuilder(Builder):
    def __init__(self, objects: Mapping[bytes, Decoded]) -> None:
        super().__init__()
        self.objects = objects
        self.flaw: str | None = None

    def _check_flags(self, flags: int, subject: str) -> None:
        """The two try-construct bits may not both be 0 (XTypes 1.3, annex B)."""
        if not flags & _TRY_CONSTRUCT:
            self.flaw = self.flaw or f"{subject} has neither try-construct flag"

    def by_hash(self, hashed: bytes) -> Type:
        if hashed in self.built:
            return self.built[hashed]
        if hashed not in self.objects:
            raise UnusableType("the capture lacks the description of one of its parts")
        with self.nested(hashed):
            self.built[hashed] = built = self.described(self.objects[hashed], hashed)
        return built

    def identified(self, identifier: Decoded) -> Type:
        if identifier["_d"] in PRIMITIVES:
            return PRIMITIVES[identifier["_d"]]
        if hashed := identifier_bytes(identifier):
            return self.by_hash(hashed)
        form, plain = selected(identifier)
        if form.endswith("string"):
            return String(plain["bound"], wide=identifier["_d"] in _WIDE_STRINGS)
        if form == "_d":
            raise UnusableType(f"it has a part of the unknown kind {plain:#x}")
        self._check_flags(plain["element_flags"], "the element of a collection")
        with self.nested(form):
            return self._collection(form, plain["bound"], plain["element"], plain.get("key"))

    def _collection(self, form: str, bound: Any, element: Decoded, key: Decoded | None) -> Type:
        if form.endswith("array"):
            return Array(self.identified(element), tuple(bound))
        if key:
            return Map(self.identified(key), self.identified(element), bound)
        return Sequence(self.identified(element), bound)

    def described(self, type_object: Decoded, hashed: bytes) -> Type:
        level, body = selected(type_object)
        form, described = selected(body) if level != "_d" else (level, body)
        if form == "_d":
            raise UnusableType(f"it has a part of the unknown kind {described:#x}")
        header = described["header"]
        name = header.get("name") or f"Type_{hashed[-4:].hex()}"
        extensibility = _EXTENSIBILITY.get(described["flags"] & 7)
        if form == "alias":
            return self.identified(described["element"]["type"])
        if "element" in described:
            self._check_flags(described["element"]["flags"], "the element of a collection")
            key = described["key"]["type"] if "key" in described else None
            return self._collection(form, header["bound"], described["element"]["type"], key)
        members = described["members"]
        if form == "enum":
            by_value = {literal["common"]["value"]: literal for literal in members}
            names = {value: each.get("name") or f"{name}_{value % 2**32}" for value, each in by_value.items()}
            hashes = {value: each["name_hash"] for value, each in by_value.items()} if level == "minimal" else None
            return Enum(name, names, header["bit_bound"], extensibility, hashes)
        if form == "bitmask":
            flags = {flag["position"]: flag.get("name") or f"{name}_{flag['position']}" for flag in members}
            return Bitmask(name, flags, header["bit_bound"])
        if form == "bitset":
            return unsigned_of(max((field["position"] + field["bit_count"] for field in members), default=0))
        aggregate: Struct | Union
        if form == "union":
            switch = described["discriminator"]
            aggregate = Union(name, self.identified(switch["type"]), [], extensibility, bool(switch["flags"] & _KEY))
        else:
            aggregate = Struct(name, [], extensibility)
        self.built[hashed] = aggregate
        if isinstance(aggregate, Struct) and header["base"]["_d"]:
            self.inherit(aggregate, self.identified(header["base"]))
        aggregate.members += map(self._member, members)
        return aggregate

    def _member(self, member: Decoded) -> Member:
        flags, name = member["flags"], member.get("name") or f"id_{member['id']}"
        self._check_flags(flags, f"member {name}")
        return Member(
            name,
            self.identified(member["type"]),
            member["id"],
            key=bool(flags & _KEY),
            optional=bool(flags & _OPTIONAL),
            labels=tuple(member.get("labels", ())),
            is_default=bool(flags & _DEFAULT),
            name_hash=member.get("name_hash"),
            must_understand=bool(flags & _MUST_UNDERSTAND),
        )
