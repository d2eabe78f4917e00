"""Reads XCDR1 and XCDR2 (XTypes 1.3, section 7.4.3.5), and refuses bytes that do not fit the type.

A struct becomes a dict, a union a dict with `_d`, an enum its name, and a run of octets bytes.
`wanted` says which values to build: True for all, False for none, or a dict of the same by member name.
What is not wanted is still walked, so the whole sample is always checked.
"""

import array
import math
import struct
import sys
from typing import Any

import cython
from cython import longlong as i64
from cython import ulonglong as u64

from rtpslens.payload import types

if not cython.compiled:
    from .plan import (
        APPENDABLE,
        ARRAY,
        BOOLEAN,
        CHARACTER,
        ENUM,
        FINAL,
        FLOAT,
        MAP,
        MUTABLE,
        SEQUENCE,
        SIGNED,
        STRING,
        STRUCT,
        UNION,
        UNSIGNED,
        UNSPECIFIED,
        MemberPlan,
        Plan,
    )
    from .spans import SHOWN_ELEMENTS, MemberPath, Span

#: A sample may hold this many values for each of its bytes. Only empty structs can hold more than one.
VALUES_PER_BYTE = cython.declare(cython.const[i64], 8)
DEEPEST = cython.declare(i64, types.MAX_DEPTH)
PID_EXTENDED = cython.declare(cython.const[i64], 0x3F01)
PID_LIST_END = cython.declare(cython.const[i64], 0x3F02)
PID_IGNORE = cython.declare(cython.const[i64], 0x3F03)
NO_MORE_MEMBERS = cython.declare(cython.const[i64], -2)
MEMBER_ID_BITS = cython.declare(cython.const[i64], 0x0FFFFFFF)

_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


class Misfit(ValueError):
    """Raised if the bytes are not a value of the type."""


def _binary128(bits: int) -> float:
    exponent, fraction = bits >> 112 & 0x7FFF, bits & (1 << 112) - 1
    if exponent == 0x7FFF and fraction:
        return math.nan
    magnitude = math.inf if exponent > 16383 + 1022 else math.ldexp(1 + fraction / (1 << 112), exponent - 16383)
    return -magnitude if bits >> 127 else magnitude


@cython.final
@cython.cclass
class Reader:
    """Reads payloads of one type in one encoding. It holds its place while it reads, so only one thread may use it."""

    little: cython.bint
    xcdr2: cython.bint
    default_extensibility: i64
    delimits_collections: cython.bint
    enums_are_primitive: cython.bint
    restores_alignment: cython.bint
    wchar_size: i64
    wstring_counts_bytes: cython.bint
    lenient: cython.bint
    for_json: cython.bint
    unpack_float: Any
    unpack_double: Any

    data: bytes
    at: i64
    end: i64
    origin: i64
    depth: i64
    budget: i64
    member_size: i64
    member_name: str
    spans: Any
    unplaced: i64
    root: MemberPath
    path: MemberPath

    def __init__(
        self, encoding: Any, little: bool, xcdr2: bool, appendable: bool, lenient: bool = False, for_json: bool = False
    ) -> None:
        """`appendable` is for types that do not say. `lenient` passes over members that the type lacks.

        With `for_json`, octets come as lists, and floats that are not finite as the strings NaN and (-)Infinity.
        """
        self.little, self.xcdr2, self.lenient, self.for_json = little, xcdr2, lenient, for_json
        self.default_extensibility = APPENDABLE if appendable else FINAL
        self.delimits_collections = xcdr2 and encoding.delimits_collections
        self.enums_are_primitive = encoding.enums_are_primitive
        self.restores_alignment = encoding.restores_alignment
        self.wchar_size = 2 if xcdr2 else encoding.xcdr1_wchar_size
        self.wstring_counts_bytes = (
            encoding.xcdr2_wstring_counts_bytes if xcdr2 else encoding.xcdr1_wstring_counts_bytes
        )
        self.root = MemberPath()
        self.unpack_float = struct.Struct("<f" if little else ">f").unpack_from
        self.unpack_double = struct.Struct("<d" if little else ">d").unpack_from

    def read(
        self,
        plan: Plan,
        data: bytes,
        origin: i64,
        start: i64,
        wanted: Any = True,
        whole: bool = True,
        spans: Any = None,
    ) -> Any:
        """Read the value at `start`, with alignment counted from `origin`. With `whole`, only padding may follow it.

        Given a list as `spans`, append a `Span` for each value, a whole before its parts.
        """
        self.data, self.origin, self.at, self.end = data, origin, start, len(data)
        self.depth, self.budget, self.member_name = 0, VALUES_PER_BYTE * len(data) + 4096, ""
        self.spans, self.unplaced, self.path = spans, 0, self.root
        value = self.value(plan, wanted)
        if whole and self.end - self.at > 3:
            raise Misfit(f"{self.end - self.at} bytes are left over")
        return value

    @cython.cfunc
    def misfit(self, problem: str) -> Any:
        return Misfit(f"{problem}, at {self.member_name}" if self.member_name else problem)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def take(self, alignment: i64, size: i64) -> i64:
        """Move past padding and `size` bytes, and return where they start."""
        if alignment > 4:
            alignment = 4 if self.xcdr2 else 8
        start: i64 = self.at + ((self.origin - self.at) & (alignment - 1))
        if size > self.end - start:
            raise self.misfit("the bytes end too early")
        self.at = start + size
        while self.unplaced:
            span: Span = self.spans[len(self.spans) - self.unplaced]
            span.start = start
            self.unplaced -= 1
        return start

    @cython.cfunc
    @cython.exceptval(0xFFFFFFFF, check=True)
    def unsigned(self, size: i64) -> u64:
        start: i64 = self.take(size, size)
        number: u64 = 0
        i: i64
        for i in range(size):
            byte: u64 = self.data[start + size - 1 - i if self.little else start + i]
            number = number << 8 | byte
        return number

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def signed(self, size: i64) -> i64:
        number: u64 = self.unsigned(size)
        sign: u64 = cython.cast(u64, 1) << (8 * size - 1)
        magnitude: i64 = number & (sign - 1)
        return magnitude - cython.cast(i64, sign - 1) - 1 if number & sign else magnitude

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def enter(self, size: i64) -> i64:
        """Confine reading to the next `size` bytes, and return the old end for `leave`."""
        outer: i64 = self.end
        if size > outer - self.at:
            raise self.misfit("a length runs past the end")
        self.end = self.at + size
        return outer

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def leave(self, outer: i64) -> i64:
        padding: i64 = 3 if not self.xcdr2 or self.end == len(self.data) else 0
        if self.end - self.at > padding and not self.lenient:
            raise self.misfit(f"{self.end - self.at} bytes are left over")
        self.at, self.end = self.end, outer
        return 0

    @cython.cfunc
    def part(self, name: Any, plan: Plan, wanted: Any) -> Any:
        """Read a member or an element, and note its span if spans are kept."""
        spans = self.spans
        if spans is None:
            return self.value(plan, wanted)
        if isinstance(name, int) and name >= SHOWN_ELEMENTS:
            self.spans, self.unplaced = None, 0
            value = self.value(plan, wanted)
            self.spans = spans
            return value
        span: Span = Span.__new__(Span)
        outer: MemberPath = self.path
        span.name, span.path = name, outer.child(name, plan.type)
        self.path = span.path
        spans.append(span)
        self.unplaced += 1
        span.value = self.value(plan, wanted)
        self.take(1, 0)
        span.end, self.path = self.at, outer
        return span.value

    @cython.cfunc
    def value(self, plan: Plan, wanted: Any) -> Any:
        kind: i64 = plan.kind
        if kind <= FLOAT and wanted is False:
            self.take(plan.size, plan.size)
            return None
        if kind <= ENUM:
            return self.scalar(plan)
        if kind == STRING:
            return self.string(plan, wanted)
        if kind < SEQUENCE:
            return self.wstring(plan)
        self.depth += 1
        self.budget -= 1
        if self.depth > DEEPEST or self.budget < 0:
            raise self.misfit(f"it nests deeper than {DEEPEST}" if self.budget >= 0 else "it holds too many values")
        value = self.aggregate(plan, wanted) if kind >= STRUCT else self.collection(plan, wanted)
        self.depth -= 1
        return value

    @cython.cfunc
    def scalar(self, plan: Plan) -> Any:
        if plan.kind == UNSIGNED:
            return self.unsigned(plan.size)
        if plan.kind == SIGNED:
            return self.signed(plan.size)
        if plan.kind != FLOAT:
            return self.symbol(plan, self.ordinal(plan))
        start: i64 = self.take(plan.size, plan.size)
        if plan.size == 16:
            number = _binary128(int.from_bytes(self.data[start : self.at], "little" if self.little else "big"))
        else:
            number = (self.unpack_double if plan.size == 8 else self.unpack_float)(self.data, start)[0]
        return _NOT_FINITE[repr(number)] if self.for_json and number - number != 0 else number

    @cython.cfunc
    def ordinal(self, plan: Plan) -> Any:
        """Read what can be a union's discriminator, as a number."""
        if plan.kind == SIGNED or (plan.kind == ENUM and plan.size == 4):
            return self.signed(plan.size)
        return self.unsigned(self.wchar_size if plan.kind == CHARACTER and plan.size > 1 else plan.size)

    @cython.cfunc
    def symbol(self, plan: Plan, number: Any) -> Any:
        """Return the value that an ordinal stands for."""
        if plan.kind == BOOLEAN:
            if number > 1:
                raise self.misfit(f"{number} is not a boolean")
            return number == 1
        if plan.kind == CHARACTER:
            return "\ufffd" if 0xD800 <= number < 0xE000 or number > 0x10FFFF else chr(number)
        if plan.kind != ENUM:
            return number
        name = plan.literals.get(number)
        if name is None and (name := plan.literals.get(number - (1 << 8 * int(plan.size)))) is None:
            raise self.misfit(f"{number} is not a value of {plan.type.name}")
        return name

    @cython.cfunc
    def string(self, plan: Plan, wanted: Any) -> Any:
        size: i64 = self.unsigned(4)
        start: i64 = self.take(1, size)
        if size and self.data[start + size - 1] != 0:
            raise self.misfit("a string does not end with a NUL")
        if plan.bound and size > plan.bound + 1:
            raise self.misfit(f"a string is longer than its bound of {plan.bound}")
        return None if wanted is False else self.data[start : start + max(size - 1, 0)].decode("utf-8", "replace")

    @cython.cfunc
    def wstring(self, plan: Plan) -> Any:
        size: i64 = self.unsigned(4)
        if not self.wstring_counts_bytes:
            size *= self.wchar_size
        start: i64 = self.take(1, size)
        order = "le" if self.little else "be"
        try:
            text = self.data[start : self.at].decode(f"utf-{8 * self.wchar_size}-{order}", "surrogatepass")
        except UnicodeDecodeError:
            raise self.misfit("a wide string holds what is no character") from None
        text = text.removesuffix("\0")
        if "\0" in text or (plan.bound and len(text) > plan.bound):
            raise self.misfit("a wide string holds a NUL, or is longer than its bound")
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins the halves of pairs

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def needs_delimiter(self, element: Plan) -> cython.bint:
        return self.delimits_collections and not (element.is_primitive or (element.size and self.enums_are_primitive))

    @cython.cfunc
    def collection(self, plan: Plan, wanted: Any) -> Any:
        delimited: cython.bint = self.needs_delimiter(plan.element) or (
            plan.kind == MAP and self.needs_delimiter(plan.key)
        )
        outer: i64 = self.enter(self.unsigned(4)) if delimited else 0
        if plan.kind == ARRAY:
            value = self.rows(plan.element, plan.dimensions, wanted)
        else:
            count: i64 = self.unsigned(4)
            if plan.bound and count > plan.bound:
                raise self.misfit(f"{count} elements are more than the bound of {plan.bound}")
            if plan.kind == SEQUENCE:
                value = self.elements(plan.element, count, wanted)
            else:
                value = {}
                spans = self.spans
                for index in range(count):
                    self.spans = spans if index < SHOWN_ELEMENTS else None
                    key = self.part("key", plan.key, True)
                    value[key] = self.part("value", plan.element, wanted)
                self.spans = spans
        if delimited:
            self.leave(outer)
        return value

    @cython.cfunc
    def rows(self, element: Plan, dimensions: tuple[int, ...], wanted: Any) -> Any:
        if len(dimensions) == 1:
            return self.elements(element, dimensions[0], wanted)
        self.budget -= dimensions[0]
        if self.budget < 0:
            raise self.misfit("it holds too many values")
        return [self.rows(element, dimensions[1:], wanted) for _ in range(dimensions[0])]

    @cython.cfunc
    def elements(self, element: Plan, count: i64, wanted: Any) -> Any:
        if not element.code:
            if self.spans is None:
                return [self.value(element, wanted) for _ in range(count)]
            return [self.part(index, element, wanted) for index in range(count)]
        start: i64 = self.take(element.size if count else 1, count * element.size)
        if wanted is False:
            return None
        if element.code == "B" and not self.for_json:
            return self.data[start : self.at]
        numbers = array.array(element.code, self.data[start : self.at])
        if self.little != (sys.byteorder == "little"):
            numbers.byteswap()
        if self.for_json and element.kind == FLOAT and not math.isfinite(sum(numbers)):
            return [number if math.isfinite(number) else _NOT_FINITE[repr(number)] for number in numbers]
        return numbers.tolist()

    @cython.cfunc
    def aggregate(self, plan: Plan, wanted: Any) -> Any:
        extensibility: i64 = self.default_extensibility if plan.extensibility == UNSPECIFIED else plan.extensibility
        delimited: cython.bint = self.xcdr2 and extensibility != FINAL
        outer: i64 = self.enter(self.unsigned(4)) if delimited else 0
        if plan.kind == UNION:
            value = self.union(plan, wanted, extensibility == MUTABLE)
        elif extensibility == MUTABLE:
            value = self.mutable_struct(plan, wanted)
        else:
            value = self.ordered_struct(plan, wanted)
        if delimited:
            self.leave(outer)
        return value

    @cython.cfunc
    def ordered_struct(self, plan: Plan, wanted: Any) -> Any:
        members: Any = None if wanted is False else {}
        member: MemberPlan
        for member in plan.members:
            self.member_name = member.name
            chosen = wanted if wanted is True or wanted is False else wanted.get(member.name, False)
            if member.is_filler:
                value, chosen = self.value(member.plan, False), False
            elif not member.optional:
                value = self.part(member.name, member.plan, chosen)
            elif self.xcdr2:
                present: u64 = self.unsigned(1)
                if present > 1:
                    raise self.misfit(f"{present} is not a boolean")
                value = self.part(member.name, member.plan, chosen) if present else None
            elif plan.by_number.get(self.member_header()) is None and not self.lenient:
                raise self.misfit("an optional member has an unknown id")
            else:
                value = self.member_body(member, chosen)
            if chosen is not False:
                members[member.name] = value
        return members

    @cython.cfunc
    def mutable_struct(self, plan: Plan, wanted: Any) -> Any:
        found = {}
        while (number := self.member_header()) != NO_MORE_MEMBERS:
            known: Any = plan.by_number.get(number)
            if known is not None:
                member: MemberPlan = known
                chosen = wanted if wanted is True or wanted is False else wanted.get(member.name, False)
                found[member.name] = self.member_body(member, chosen)
            elif self.lenient or number == PID_IGNORE:
                self.take(1, self.member_size)
            else:
                raise Misfit(f"{plan.type.name} has no member with id {number}")
        members = {}
        for member in plan.members:
            if not (member.optional or member.name in found):
                raise Misfit(f"the member {member.name} is missing")
            if wanted is True or (wanted is not False and member.name in wanted):
                members[member.name] = found.get(member.name)
        return members

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def member_header(self) -> i64:
        """Read what precedes a mutable member, or an optional one in XCDR1. Return its id, and set `member_size`."""
        if self.xcdr2:
            if self.end - self.at < 4:
                self.at = self.end
                return NO_MORE_MEMBERS
            header: i64 = self.unsigned(4)
            code: i64 = header >> 28 & 7
            self.member_size = 1 << code if code < 4 else self.unsigned(4)
            if code > 4:  # the length is the value's own first word too, and counts units of 1, 4 or 8 bytes
                self.member_size = 4 + (self.member_size << (0 if code == 5 else code - 4))
                self.at -= 4
            return header & MEMBER_ID_BITS
        self.take(4, 0)
        number: i64 = self.unsigned(2) & 0x3FFF
        self.member_size = self.unsigned(2)
        if number == PID_EXTENDED:
            number = self.unsigned(4) & MEMBER_ID_BITS
            self.member_size = self.unsigned(4)
        elif number == PID_LIST_END:
            return NO_MORE_MEMBERS
        return number

    @cython.cfunc
    def member_body(self, member: MemberPlan, wanted: Any) -> Any:
        """Read the value that `member_header` announced. XCDR1 aligns it from its own start."""
        self.member_name = member.name
        origin: i64 = self.origin
        outer: i64 = self.enter(self.member_size)
        self.origin = self.at
        absent: cython.bint = member.optional and not self.member_size
        value = None if absent else self.part(member.name, member.plan, wanted)
        self.leave(outer)
        if self.restores_alignment:
            self.origin = origin
        return value

    @cython.cfunc
    def union(self, plan: Plan, wanted: Any, mutable: cython.bint) -> Any:
        outer: i64 = 0
        if mutable:
            if self.member_header() == NO_MORE_MEMBERS:
                raise self.misfit("a union has no discriminator")
            outer = self.enter(self.member_size)
            self.origin, origin = self.at, self.origin
        discriminator: Plan = plan.key
        start: i64 = self.take(discriminator.size, 0)
        label = self.ordinal(discriminator)
        self.at = start
        members = {"_d": self.part("_d", discriminator, True)}
        if mutable:
            self.leave(outer)
            if self.restores_alignment:
                self.origin = origin
        selected: Any = plan.by_number.get(label) or plan.by_number.get(None)
        if selected is not None:
            member: MemberPlan = selected
            chosen = wanted if wanted is True or wanted is False else wanted.get(member.name, False)
            if not mutable:
                self.member_name = member.name
                members[member.name] = self.part(member.name, member.plan, chosen)
            elif self.member_header() == NO_MORE_MEMBERS:
                raise Misfit(f"the member {member.name} is missing")
            else:
                members[member.name] = self.member_body(member, chosen)
        while mutable and self.member_header() != NO_MORE_MEMBERS:
            self.leave(self.enter(self.member_size))
        return members
