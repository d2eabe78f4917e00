"""How two types differ, and whether that keeps one from being assignable to the other (XTypes 1.3, section 7.2.4)."""

from collections.abc import Iterator

from msgspec import Struct as Record
from msgspec.structs import replace

from ..wire.discovery import TypeConsistency
from ..wire.vendors import Matching
from . import types
from .types import Array, Bitmask, Enum, Map, Member, Primitive, Sequence, String, Struct, Type, Union, spelling

_BYTES = (types.OCTET, types.INT8, types.UINT8)


class Difference(Record, frozen=True):
    text: str
    breaks: bool
    """Whether this difference keeps the reader's type from being assignable from the writer's."""
    moves_bytes: bool = True
    """Whether samples of one type would be misread by the other.

    That is not the case for bounds, or for an extensibility that is not given.
    """


def _hash_of(member: Member) -> bytes:
    return member.name_hash or types.name_hash(member.name)


def _literal_hashes(enum: Enum) -> dict[int, bytes]:
    return enum.name_hashes or {value: types.name_hash(name) for value, name in enum.literals.items()}


def _differ(subject: str, written: object, read: object) -> str:
    return f"{subject} is {written} for the writer and {read} for the reader"


class _Comparison:
    def __init__(self, consistency: TypeConsistency, rules: Matching) -> None:
        self.consistency, self.rules = consistency, rules
        self.seen: set[tuple[Type, Type, bool]] = set()
        self.must_be_equal = False
        """The types in hand lie inside a final type that the reader could not pass over."""

    def undelimited(self, written: Type, read: Type, path: str, in_key: bool) -> Iterator[Difference]:
        """Compare an element, or a member that has no header. If it is final, then only an equal type is assignable."""
        inner = types.innermost(written)
        is_final = isinstance(inner, (Struct, Union)) and inner.extensibility == "final"
        if self.must_be_equal or not (is_final and self.rules.has_xtypes_1_2):
            yield from self.compare(written, read, path, in_key)
            return
        self.must_be_equal = True
        found = list(self.compare(written, read, path, in_key))
        self.must_be_equal = False
        for each in found:
            yield each if each.breaks else replace(each, text=f"{each.text}, inside a final type", breaks=True)

    def compare(self, written: Type, read: Type, path: str, in_key: bool = False) -> Iterator[Difference]:
        subject = f"member {path}" if path else "the type"
        retyped = _differ(subject, spelling(written), spelling(read))
        if isinstance(written, (Struct, Union)) and isinstance(read, type(written)):
            if (written, read, self.must_be_equal) not in self.seen:
                self.seen.add((written, read, self.must_be_equal))
                yield from self.aggregates(written, read, path, subject)
        elif isinstance(written, Enum) and isinstance(read, Enum):
            yield from self.enums(written, read, subject, in_key)
        elif isinstance(written, Array) and isinstance(read, Array) and written.dimensions == read.dimensions:
            yield from self.undelimited(written.element, read.element, f"{path}[]", in_key)
        elif isinstance(written, String) and isinstance(read, String) and written.wide == read.wide:
            if written.bound != read.bound:
                tolerated = self.consistency.ignores_string_bounds and not in_key
                yield Difference(retyped, _is_tighter(read.bound, written.bound) and not tolerated, False)
        elif isinstance(written, (Sequence, Map)) and isinstance(read, (Sequence, Map)) and type(written) is type(read):
            if written.bound != read.bound:
                tolerated = self.consistency.ignores_sequence_bounds and not in_key
                yield Difference(retyped, _is_tighter(read.bound, written.bound) and not tolerated, False)
            for ours, theirs in zip(types.parts(written), types.parts(read), strict=True):
                yield from self.undelimited(ours, theirs, f"{path}[]", in_key)
        elif _as_integer(written) is not _as_integer(read):
            yield Difference(retyped, True, not (written in _BYTES and read in _BYTES))
        elif isinstance(written, Bitmask) and isinstance(read, Bitmask) and written.bit_bound != read.bit_bound:
            yield Difference(_differ(subject, f"{written.bit_bound} bits", read.bit_bound), True, False)

    def enums(self, written: Enum, read: Enum, subject: str, in_key: bool) -> Iterator[Difference]:
        if written.bit_bound != read.bit_bound:
            yield Difference(_differ(subject, f"{written.bit_bound} bits", read.bit_bound), True)
        if written.extensibility and read.extensibility and written.extensibility != read.extensibility:
            yield Difference(_differ(f"the enum of {subject}", written.extensibility, read.extensibility), True, False)
        ours, theirs = _literal_hashes(written), _literal_hashes(read)
        for value in sorted(ours.keys() | theirs.keys()):
            if ours.get(value) != theirs.get(value):
                names = (side.literals.get(value, "undefined") for side in (written, read))
                clash = value in ours and value in theirs
                is_tested = self.rules.tests_highest_key_values or value < max(theirs, default=value)
                breaks = clash or written.extensibility == "final" or (in_key and value in ours and is_tested)
                yield Difference(_differ(f"the value {value} of {subject}", *names), breaks, clash)

    def aggregates(
        self, written: Struct | Union, read: Struct | Union, path: str, subject: str
    ) -> Iterator[Difference]:
        extensibility = written.extensibility or read.extensibility
        if written.extensibility and read.extensibility and written.extensibility != read.extensibility:
            yield Difference(_differ(subject, written.extensibility, read.extensibility), True)
        prefix = f"{path}." if path else ""
        if isinstance(written, Union) and isinstance(read, Union):
            yield from self.compare(written.discriminator, read.discriminator, f"{prefix}_d")
            if written.keyed != read.keyed:
                side = "writer" if written.keyed else "reader"
                yield Difference(f"the discriminator of {subject} is a key only for the {side}", True, False)
        is_in_order = isinstance(written, Struct) and extensibility != "mutable"
        ours, theirs = (_by_place(side, extensibility == "mutable") for side in (written, read))
        their_places = {_hash_of(member): place for place, member in theirs.items()}
        for place in {**ours, **theirs}:
            if place in ours and place in theirs:
                yield from self.members(ours[place], theirs[place], prefix, is_in_order)
                continue
            member, side = (ours[place], "writer") if place in ours else (theirs[place], "reader")
            is_required = member.key or (member.must_understand and not member.optional)
            kind = "key member" if member.key else "must-understand member" if is_required else "member"
            text = f"only the {side} has the {kind} {prefix}{member.name}"
            if side == "writer" and isinstance(written, Struct) and _hash_of(member) in their_places:
                text = f"member {prefix}{member.name} has another id for the reader"
                is_refused = self.rules.compares_ids_of_names and not self.consistency.ignores_member_names
                yield Difference(text, is_refused or is_required)
            else:
                widens = side == "reader" and self.consistency.prevents_widening and not member.optional
                yield Difference(text, extensibility == "final" or is_required or widens)
        if ours and theirs and not ours.keys() & theirs.keys():
            yield Difference(f"{subject} has no member in common", True)

    def members(self, written: Member, read: Member, prefix: str, is_in_order: bool) -> Iterator[Difference]:
        """`is_in_order` holds for the members of a struct that is not mutable, which are paired by their position."""
        path = prefix + (read.name if written.name_hash else written.name)
        if is_in_order and written.id != read.id:
            yield Difference(_differ(f"the id of member {path}", written.id, read.id), self.rules.has_xtypes_1_2, False)
        if _hash_of(written) != _hash_of(read):
            names = f"is {written.name} for the writer and {read.name} for the reader"
            hidden = written.name_hash or read.name_hash
            text = (
                f"member {path} has two names"
                if hidden
                else f"member {written.id} of {prefix[:-1] or 'the type'} {names}"
            )
            yield Difference(text, not self.consistency.ignores_member_names)
        if written.key != read.key:
            side = "writer" if written.key else "reader"
            yield Difference(f"member {path} is a key only for the {side}", self.rules.compares_keys, False)
        if written.optional != read.optional:
            side = "writer" if written.optional else "reader"
            yield Difference(f"member {path} is optional only for the {side}", is_in_order)
        yield from (self.undelimited if is_in_order else self.compare)(written.type, read.type, path, written.key)


def _by_place(aggregate: Struct | Union, is_mutable: bool) -> dict[object, Member]:
    """Return the members by what pairs them with another type's: their label, their id or their position."""
    if isinstance(aggregate, Union):
        return {label: member for member in aggregate.members for label in member.labels or ("default",)}
    return {member.id if is_mutable else index: member for index, member in enumerate(aggregate.all_members)}


def _is_tighter(bound: int, other: int) -> bool:
    return bound != 0 and (other == 0 or bound < other)


def _as_integer(kind: Type) -> Type:
    return types.unsigned_of(kind.bit_bound) if isinstance(kind, Bitmask) else kind


def differences(
    written: Type, read: Type, consistency: TypeConsistency | None = None, rules: Matching | None = None
) -> list[Difference]:
    """Return every difference but in the types' own names.

    `consistency` is what the reader asks, and `rules` are those of the vendor that judges. Both default to XTypes's.
    """
    found = _Comparison(consistency or TypeConsistency(), rules or Matching()).compare(written, read, "")
    return list(dict.fromkeys(found))


def digest(whole: Type) -> str:
    """Return a hash of a type's members at every depth: their names, ids, types and keys. Types' names do not count."""
    import hashlib  # slow to load, and seldom needed

    shapes: dict[Type, str] = {}

    def shape(part: Type) -> object:
        if isinstance(part, (Primitive, String)):
            return spelling(part)
        if isinstance(part, (Enum, Bitmask)):
            return part.bit_bound, sorted(part.literals.items() if isinstance(part, Enum) else part.flags.items())
        inner = [shapes.get(each, "recursive") for each in types.parts(part)]
        if isinstance(part, (Struct, Union)):
            members = [(each.name, each.id, each.key, each.optional, each.labels) for each in part.members]
            return part.extensibility, members, inner
        return part.dimensions if isinstance(part, Array) else part.bound, inner

    for part in types.walk(whole):
        shapes[part] = hashlib.sha256(repr(shape(part)).encode()).hexdigest()[:16]
    return shapes[whole]
