"""The type model (XTypes 1.3, section 7.2), whether a type came from IDL, a .msg file or the wire.

Aliases are resolved away. Types compare by identity, since they can be recursive; `comparison` compares their contents.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct as Record

#: How deep types and values may nest.
MAX_DEPTH = 64
#: The one byte that rosidl gives a message with no members. Decoded values leave it out.
FILLER = "structure_needs_at_least_one_member"

#: None where IDL does not say, since each vendor's compiler has its own default.
Extensibility: TypeAlias = Literal["final", "appendable", "mutable"] | None


class Primitive(Record, eq=False):
    name: str
    """The type's name, as IDL 4 spells it."""
    size: int
    code: str
    """The `struct` module's format character, or c for a character and g for a 128-bit float."""


BOOLEAN, OCTET = Primitive("boolean", 1, "?"), Primitive("octet", 1, "B")
CHAR, WCHAR = Primitive("char", 1, "c"), Primitive("wchar", 2, "c")
INT8, UINT8 = Primitive("int8", 1, "b"), Primitive("uint8", 1, "B")
INT16, UINT16 = Primitive("int16", 2, "h"), Primitive("uint16", 2, "H")
INT32, UINT32 = Primitive("int32", 4, "i"), Primitive("uint32", 4, "I")
INT64, UINT64 = Primitive("int64", 8, "q"), Primitive("uint64", 8, "Q")
FLOAT32, FLOAT64 = Primitive("float", 4, "f"), Primitive("double", 8, "d")
FLOAT128 = Primitive("long double", 16, "g")
INTEGERS = (INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64)
PRIMITIVES = {each.name: each for each in (BOOLEAN, OCTET, CHAR, WCHAR, *INTEGERS, FLOAT32, FLOAT64, FLOAT128)}


class String(Record, eq=False):
    bound: int = 0
    """0 if there is none, here and in the collections."""
    wide: bool = False


class Enum(Record, eq=False):
    name: str
    literals: dict[int, str]
    bit_bound: int = 32
    extensibility: Extensibility = None
    name_hashes: dict[int, bytes] | None = None
    """Set where only a minimal type object is known. The literals' names are then made up."""


class Bitmask(Record, eq=False):
    name: str
    flags: dict[int, str]
    """The names of the flags, by their bit positions."""
    bit_bound: int = 32


class Sequence(Record, eq=False):
    element: "Type"
    bound: int = 0


class Array(Record, eq=False):
    element: "Type"
    dimensions: tuple[int, ...]


class Map(Record, eq=False):
    key: "Type"
    element: "Type"
    bound: int = 0


class Member(Record, eq=False):
    name: str
    type: "Type"
    id: int = 0
    key: bool = False
    optional: bool = False
    labels: tuple[int, ...] = ()
    """In a union: the discriminator's values that select it."""
    is_default: bool = False
    name_hash: bytes | None = None
    """Set where only a minimal type object is known. The name is then made up from the id."""
    must_understand: bool = False


class Struct(Record, eq=False):
    name: str
    """The type's name with its modules, such as `plant::Pump`."""
    members: list[Member]
    """The type's own members, without those of its base."""
    extensibility: Extensibility = None
    base: "Struct | None" = None
    constants: tuple[str, ...] = ()
    """The lines of a ROS 2 message that define constants."""
    keylist: tuple[str, ...] = ()
    """Its keys in their own order, where a list names them, as in `#pragma keylist`. A nested one is `place.x`."""

    @property
    def all_members(self) -> list[Member]:
        return self.base.all_members + self.members if self.base else self.members


class Union(Record, eq=False):
    name: str
    discriminator: "Type"
    members: list[Member]
    extensibility: Extensibility = None
    keyed: bool = False


Type: TypeAlias = Primitive | String | Enum | Bitmask | Sequence | Array | Map | Struct | Union


class UnusableType(ValueError):
    """A description of a type is incomplete, inconsistent or past a limit."""


def unsigned_of(bits: int) -> Primitive:
    """Return the smallest unsigned integer that holds so many bits."""
    return next((each for each in (UINT8, UINT16, UINT32) if bits <= 8 * each.size), UINT64)


def parts(whole: Type) -> list[Type]:
    """Return the types that a type is directly made of."""
    if isinstance(whole, Struct):
        own = [member.type for member in whole.members]
        return [whole.base, *own] if whole.base else own
    if isinstance(whole, Union):
        return [whole.discriminator, *(member.type for member in whole.members)]
    if isinstance(whole, Map):
        return [whole.key, whole.element]
    return [whole.element] if isinstance(whole, (Sequence, Array)) else []


def walk(whole: Type, seen: set[Type] | None = None) -> Iterator[Type]:
    """Yield a type and all that it is made of, each once, the parts before the whole."""
    seen = set() if seen is None else seen
    if whole not in seen:
        seen.add(whole)
        for part in parts(whole):
            yield from walk(part, seen)
        yield whole


def validated(whole: Type) -> Struct | Union:
    """Return a topic's type once it is certain that samples can be decoded by it."""
    for part in walk(whole):
        if isinstance(part, Array) and not (part.dimensions and all(0 < size < 1 << 31 for size in part.dimensions)):
            raise UnusableType(f"{spelling(part)} is not a valid array")
        if isinstance(part, Map) and not isinstance(part.key, (Primitive, Enum, String)):
            raise UnusableType(f"{spelling(part.key)} cannot be the key of a map")
        if isinstance(part, Union) and not isinstance(part.discriminator, (Primitive, Enum, Bitmask)):
            raise UnusableType(f"{spelling(part.discriminator)} cannot be the discriminator of {part.name}")
        if isinstance(part, (Struct, Union)):
            names = [member.name for member in members_of(part)]
            if len({*names, ""}) <= len(names) or (isinstance(part, Union) and "_d" in names):
                raise UnusableType(f"two members of {part.name} have one name, or one has none")
    if not isinstance(whole, (Struct, Union)):
        raise UnusableType(f"{spelling(whole)} is neither a struct nor a union")
    return whole


def member_at(struct: Struct, path: str) -> Member | None:
    """Return the member that a key's path leads to. An element of an array, as in `ids[0]`, counts as a member."""
    member = Member("", struct)
    for step in path.split(".", MAX_DEPTH):
        name, index = name_and_index(step)
        members = member.type.all_members if isinstance(member.type, Struct) else []
        if (inner := next((each for each in members if each.name == name), None)) is None:
            return None
        if index is None:
            member = inner
        elif isinstance(inner.type, Array) and len(inner.type.dimensions) == 1 and index < inner.type.dimensions[0]:
            member = Member(step, inner.type.element, inner.id)
        else:
            return None
    return member


def name_and_index(step: str) -> tuple[str, int | None]:
    """Split `ids[0]`, a step of a key's path. Most steps have no index."""
    name, _, index = step.removesuffix("]").partition("[")
    return (name, int(index)) if index.isdecimal() and len(index) < 10 else (step, None)


def add_keys(struct: Struct, paths: Iterable[str]) -> None:
    """Make keys of the members that a keylist names. A name that the type lacks is passed over."""
    struct.keylist = tuple(path for path in dict.fromkeys((*struct.keylist, *paths)) if member_at(struct, path))
    outermost = {name_and_index(path.partition(".")[0])[0] for path in struct.keylist}
    for member in struct.members:
        member.key |= member.name in outermost


def name_hash(name: str) -> bytes:
    """Return what a minimal type object has in place of a name (XTypes 1.3, section 7.3.1.2.1.1)."""
    import hashlib  # slow to load, and seldom needed

    return hashlib.md5(name.encode(), usedforsecurity=False).digest()[:4]


def members_of(aggregate: Struct | Union) -> list[Member]:
    return aggregate.all_members if isinstance(aggregate, Struct) else aggregate.members


def innermost(collection: Type) -> Type:
    """Return the elements' type under any number of sequences and arrays."""
    while isinstance(collection, (Sequence, Array)):
        collection = collection.element
    return collection


def spelling(kind: Type) -> str:
    """Return a type as a member's declaration would name it."""
    if isinstance(kind, String):
        name = "wstring" if kind.wide else "string"
        return f"{name}<{kind.bound}>" if kind.bound else name
    if isinstance(kind, Array):
        return spelling(kind.element) + "".join(f"[{length}]" for length in kind.dimensions)
    if isinstance(kind, (Sequence, Map)):
        arguments = [*map(spelling, parts(kind)), *([str(kind.bound)] if kind.bound else [])]
        return f"{'map' if isinstance(kind, Map) else 'sequence'}<{', '.join(arguments)}>"
    return kind.name


def hashed_id(name: str) -> int:
    """Return the member id that @hashid or @autoid(HASH) derives from a name."""
    return int.from_bytes(name_hash(name), "little") & 0x0FFFFFFF


class Definition(NamedTuple):
    type: Struct | Union
    source: str
    """Where it came from, in words."""
    flaw: str | None = None
    """What XTypes forbids in the TypeObject that described it, although it can be read."""

    @property
    def has_names(self) -> bool:
        return not any(member.name_hash for member in self.type.members)
