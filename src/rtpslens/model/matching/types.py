"""The types of endpoints: what the capture describes, and whether each vendor takes a writer's for a reader's."""

from typing import TYPE_CHECKING

from msgspec import Struct as Record

from ...payload import types
from ...payload.comparison import differences, digest
from ...payload.types import Definition
from ...wire import EndpointData, ros, vendors
from ...wire.vendors import Encoding
from ..basics.participants import Endpoint

if TYPE_CHECKING:
    from ...payload.library import TypeLibrary, WriterType

_MINIMAL = 0xF1


class TypeVerdict(Record, frozen=True):
    """Why one side's vendor refuses a pair for its types, or may refuse it."""

    obstacle: str | None
    """`type` for the names, `type-id` for the definitions. None if the capture cannot tell."""
    judge: Endpoint
    reason: str = ""
    is_flaw: bool = False
    """The fault is in how one type is described, and not in a difference between the two."""


def version_of(endpoint: Endpoint) -> tuple[int, ...]:
    """Return the version that an endpoint's participant announces, or `()`."""
    return endpoint.participant.data.version_numbers if endpoint.participant.data else ()


def definition_of(endpoint: Endpoint) -> Definition | None:
    """Return an endpoint's type, if the capture describes it."""
    return endpoint.participant.types.definition(endpoint.data) if endpoint.data else None


def writer_type(endpoint: Endpoint | None, library: "TypeLibrary") -> "WriterType | None":
    """Return what decodes an endpoint's samples, from the capture or from the library's files. None if unannounced."""
    if endpoint is None or endpoint.data is None:
        return None
    return library.type_of(endpoint.data, endpoint.participant.vendor_id, endpoint.participant.types)


def type_hash(endpoint: Endpoint) -> str | None:
    return ros.type_hash(endpoint.data.user_data) if endpoint.data else None


def type_digest(endpoint: Endpoint) -> str | None:
    """Return `kind:hex`, a digest that changes when the members of the endpoint's type change.

    Only digests of the same kind can be compared. The digest uses only the announcement, since a capture holds a
    type lookup reply only by chance.
    """
    if (data := endpoint.data) is None:
        return None
    if hashed := type_hash(endpoint):
        return f"rihs01:{hashed.removeprefix('RIHS01_')[:16]}"
    if data.type_parameter and (definition := definition_of(endpoint)):
        return f"members:{digest(definition.type)}"
    minimal = next((type_id for type_id in data.type_ids if _MINIMAL in type_id[:2]), None)
    stack = "-".join(endpoint.participant.stack.lower().split())  # versions hash one type differently
    return f"xtypes-{stack}:{minimal[1:9].hex()}" if minimal else None


def type_verdict(writer: Endpoint, reader: Endpoint) -> TypeVerdict | None:
    """Return why two types do not match. None if both vendors accept them."""
    verdicts = [verdict for judge in (reader, writer) if (verdict := _judged(writer, reader, judge))]
    return min(verdicts, key=lambda verdict: verdict.obstacle is None, default=None)


def _judged(writer: Endpoint, reader: Endpoint, judge: Endpoint) -> TypeVerdict | None:
    written, read = writer.data, reader.data
    assert written and read
    rules, asked = vendors.of(judge.participant.vendor_id).matching, read.type_consistency
    one_vendor = writer.participant.vendor_id == reader.participant.vendor_id
    reads_both = one_vendor or rules.reads_foreign_types
    by_id = reads_both and bool(written.type_ids and read.type_ids)
    by_object = one_vendor and rules.types == "assignable" and bool(written.type_parameter and read.type_parameter)
    if not (by_id or by_object):
        if asked.forces_validation and rules.forces_type_validation:
            return TypeVerdict("type-id", judge, "the reader forces type validation, and a side describes no type")
        if written.type != read.type:
            return TypeVerdict("type", judge)
        unreadable = any(side.has_type_information and not side.type_ids for side in (written, read))
        return TypeVerdict(None, judge) if unreadable and not one_vendor and reads_both else None
    if _are_equal(written, read):
        return None
    ours, theirs = definition_of(writer), definition_of(reader)
    peer, foreign = (writer, ours) if judge is reader else (reader, theirs)
    if foreign and foreign.flaw and rules.refuses_flawed_types(version_of(judge)):
        reason = f"in the {peer.kind}'s TypeObject {foreign.flaw}, and {judge.participant.stack} refuses that"
        # A setting turns the test off, and only a side that would answer shows whether it was on.
        return TypeVerdict("type-id" if judge is writer or reader.is_reliable else None, judge, reason, is_flaw=True)
    found = differences(ours.type, theirs.type, asked, rules) if ours and theirs else None
    if rules.types == "equal" or not asked.allows_coercion:
        if not by_id and not found:
            return None if found == [] else TypeVerdict(None, judge)
        demand = (
            f"{judge.participant.stack} demands equal types" if asked.allows_coercion else "the reader forbids coercion"
        )
        return TypeVerdict(
            "type-id", judge, f"{found[0].text}, and {demand}" if found else f"they differ, and {demand}"
        )
    if found is None:
        return TypeVerdict(None, judge)
    return next((TypeVerdict("type-id", judge, each.text) for each in found if each.breaks), None)


def _are_equal(written: EndpointData, read: EndpointData) -> bool:
    same_object = written.type_parameter is not None and written.type_parameter == read.type_parameter
    return same_object or not written.type_ids.isdisjoint(read.type_ids)


class Dispute(Record, frozen=True):
    """What two vendors encode differently."""

    subject: str
    drops: bool
    """Whether the reader can decode no such sample at all. If false, it depends on the values."""


def misread(writer: Endpoint, reader: Endpoint) -> Dispute | None:
    """Return how the reader's vendor misreads what the writer's vendor makes of their type, if that is known."""
    if writer.participant.vendor_id == reader.participant.vendor_id:
        return None
    sent, expected = _encoding_of(writer), _encoding_of(reader)
    if not (sent and expected and sent != expected and writer.qos) or type_hash(writer):  # ROS 2 encodes by itself
        return None
    if not (definition := definition_of(writer) or definition_of(reader)):
        return None
    xcdr2 = writer.qos.representations[0] == "xcdr2"
    disputes: list[Dispute] = []
    for aggregate in reversed(list(types.walk(definition.type))):
        if isinstance(aggregate, (types.Struct, types.Union)):
            is_mutable = aggregate.extensibility == "mutable"
            if is_mutable and not xcdr2 and sent.pads_member_lengths and not expected.reads_padded_member_lengths:
                disputes += filter(None, map(_padding_dispute, aggregate.members))
            disputes += filter(None, (_dispute(member, sent, expected, xcdr2) for member in aggregate.members))
    return max(disputes, key=lambda dispute: dispute.drops, default=None)


def _encoding_of(endpoint: Endpoint) -> Encoding | None:
    vendor, data = vendors.of(endpoint.participant.vendor_id), endpoint.participant.data
    return vendor.encoding if data and vendor.encoding_known(data.version_numbers) else None


def _padding_dispute(member: types.Member) -> Dispute | None:
    """Only a member whose size is no multiple of four is followed by padding."""
    is_small = [isinstance(part, types.Primitive) and part.size < 4 for part in types.walk(member.type)]
    if not (any(is_small) or any(isinstance(part, types.String) for part in types.walk(member.type))):
        return None
    subject = f"whether XCDR1 counts padding in the length of member {member.name} ({types.spelling(member.type)})"
    return Dispute(subject, drops=is_small == [True] and not member.optional)


def _dispute(member: types.Member, sent: Encoding, expected: Encoding, xcdr2: bool) -> Dispute | None:
    def is_delimited(element: types.Type, encoding: Encoding) -> bool:
        enumerated = isinstance(element, (types.Enum, types.Bitmask)) and encoding.enums_are_primitive
        return encoding.delimits_collections and not (enumerated or isinstance(element, types.Primitive))

    def wide_string(encoding: Encoding) -> object:
        xcdr1 = encoding.xcdr1_wchar_size, encoding.xcdr1_wstring_counts_bytes
        return encoding.xcdr2_wstring_counts_bytes if xcdr2 else xcdr1

    kind, where = member.type, f"member {member.name} ({types.spelling(member.type)})"
    while isinstance(kind, (types.Sequence, types.Array, types.Map)):
        kind = kind.element
        if xcdr2 and is_delimited(kind, sent) != is_delimited(kind, expected):
            return Dispute(f"whether XCDR2 puts a length before {where}", drops=True)
    if isinstance(kind, types.String) and kind.wide and wide_string(sent) != wide_string(expected):
        return Dispute(f"the length and the characters of {where}", drops=False)
    return None
