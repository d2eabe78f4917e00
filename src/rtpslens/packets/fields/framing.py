"""The fields of the RTPS header, and of the common submessages, at the offsets that the schemas give."""

from collections.abc import Callable
from functools import cache
from itertools import groupby

import numpy as np

from ...wire import Kind, extensions, primitives, submessages
from ..batch import HAS_FIELDS, Array, Batch, Column, Rows, column_of, objects, remembered
from . import labels
from .field_types import BOOLEAN, BYTES, NUMBER, PROTOCOL, SECOND, TEXT, UTC_DATE, hexadecimal
from .registry import FIELDS, Field, Finder, Parts, RowsOf, define, derived, nameless, number, span

HEADER_SIZE: int = submessages.Header.sizeof()
VENDOR_AT = primitives.offset(submessages.Header, "vendor_id")
PREFIX_AT = primitives.offset(submessages.Header, "guid_prefix")
DATA_KINDS = (Kind.DATA, Kind.DATA_FRAG)
RELIABILITY_KINDS = (Kind.ACKNACK, Kind.HEARTBEAT, Kind.GAP, Kind.NACK_FRAG, Kind.HEARTBEAT_FRAG)
#: The submessages whose fields are read as columns. The others are rare, and are decoded one by one.
COMMON_KINDS = (*DATA_KINDS, *RELIABILITY_KINDS, Kind.INFO_TS, Kind.INFO_DST, Kind.INFO_SRC)


@cache
def at_of(kind: int, name: str) -> int:
    """Where a field starts, counted from its submessage's header."""
    return 4 + primitives.offset(extensions.any_submessage(kind, "<", b"")[1], name)


def parts(*kinds: int) -> RowsOf:
    return Parts(kinds)


def messages(batch: Batch) -> Rows:
    return batch.rows("messages")


def _all_parts(batch: Batch) -> Rows:
    return batch.rows("submessages")


@remembered
def senders(batch: Batch) -> Rows:
    """The messages with a whole header, which leaves out pings."""
    return messages(batch).where(messages(batch).start + HEADER_SIZE <= messages(batch).end)


def _own(kind: int, name: str, size: int, signed: bool = False, beyond: int = 0, also: tuple[int, ...] = ()) -> Finder:
    return number(parts(kind, *also), at_of(kind, name) + beyond, size, ordered=True, signed=signed)


define("rtps", PROTOCOL, "Real-Time Publish-Subscribe Wire Protocol").place(0, span(messages))
define("rtps.magic", TEXT, "Magic").place(
    1, derived(number(messages, 0, 4), lambda values: np.full(len(values), "RTPS", object))
)
VERSION = define("rtps.version", hexadecimal(4), "Protocol version")
MAJOR, MINOR = define("rtps.version.major", NUMBER, "major"), define("rtps.version.minor", NUMBER, "minor")
VENDOR = define("rtps.vendorId", hexadecimal(4), "vendorId", names=labels.VENDORS)
SOURCE = define("rtps.guidPrefix.src", BYTES, "guidPrefix", about="Of the sender: in the header, or in INFO_SRC")
TARGET = define("rtps.guidPrefix.dst", BYTES, "guidPrefix", about="In INFO_DST")
_PREFIX = define("rtps.guidPrefix", BYTES, "guidPrefix", about="Of the sender or the destination")
PREFIX_WORDS = [
    define(f"rtps.{name}", hexadecimal(8), name.rpartition(".")[2])
    for name in ("hostId", "appId", "sm.guidPrefix.instanceId")
]


def _prefix(field: Field, rows_of: RowsOf, at: int, depth: int) -> None:
    _PREFIX.place(None, field.place(depth, span(rows_of, at, 12)).finders[-1])
    for index, word in enumerate(PREFIX_WORDS):
        word.place(depth + 1, number(rows_of, at + 4 * index, 4, whole=at + 12))


def _origin(rows_of: RowsOf, at: int, depth: int) -> None:
    """A version and a vendor, as the header and INFO_SRC have them."""
    VERSION.place(depth, number(rows_of, at, 2))
    MAJOR.place(depth + 1, number(rows_of, at, 1, whole=at + 2))
    MINOR.place(depth + 1, number(rows_of, at + 1, 1))
    VENDOR.place(depth, number(rows_of, at + 2, 2))


_origin(messages, primitives.offset(submessages.Header, "version"), 1)
_prefix(SOURCE, senders, PREFIX_AT, 1)


def _from_port(pick: Callable[[Array, Array, Array], tuple[Array, Array]]) -> Finder:
    """`pick` gets the domain, index and nature of each message's port, and returns values and which of them hold."""

    def find(batch: Batch) -> Column:
        rows, mapping = messages(batch), batch.context.mapping
        domain, rest = np.divmod(rows.port - mapping.base, mapping.domain_gain)
        is_user = (rest - mapping.d1) % mapping.participant_gain != 0
        index = np.trunc((rest - mapping.d1) / mapping.participant_gain).astype(np.int64)
        nature = np.select([rest == mapping.d0, rest == mapping.d2, is_user], [2, 1, 3])
        values, holds = pick(domain, index, nature)
        at = np.minimum(rows.start + PREFIX_AT, rows.end) - 1
        return column_of(rows.frame, at, 0, values).where(holds & (domain >= 0))

    return find


_BY_PORT = "What the destination port means under the port mapping"
define("rtps.domain_id", NUMBER, "Domain, by the port", about=f"{_BY_PORT}; see also `rtps.domain`").place(
    1, _from_port(lambda domain, index, nature: (domain, domain >= 0))
)
define("rtps.participant_idx", NUMBER, "Participant index, by the port", about=_BY_PORT).place(
    1, _from_port(lambda domain, index, nature: (index, (nature % 3 == 0) & (index >= 0)))
)
define("rtps.traffic_nature", NUMBER, "Traffic, by the port", names=labels.NATURES, about=_BY_PORT).place(
    1, _from_port(lambda domain, index, nature: (nature, domain >= 0))
)


def _kinds(batch: Batch) -> Column:
    rows = _all_parts(batch)
    return column_of(rows.frame, rows.start, rows.end - rows.start, rows.kind)


define("rtps.sm.id", hexadecimal(2), "submessageId", names=labels.KINDS).place(1, _kinds)
_known = parts(*labels.KINDS)
define("rtps.sm.flags", hexadecimal(2), "Flags").place(2, number(_known, 1, 1))
for _name, _label, _bit, _users in (
    ("data.serialized_key", "Serialized Key", submessages.HAS_KEY, (Kind.DATA,)),
    ("data_frag.serialized_key", "Serialized Key", submessages.FRAGMENT_IS_KEY, (Kind.DATA_FRAG,)),
    ("data_present", "Data present", submessages.HAS_DATA, (Kind.DATA,)),
    ("liveliness", "Liveliness flag", 0x04, (Kind.HEARTBEAT, extensions.HEARTBEAT_BATCH)),
    ("inline_qos", "Inline QoS", submessages.INLINE_QOS, (*DATA_KINDS, extensions.DATA_BATCH)),
    (
        "final",
        "Final flag",
        submessages.FINAL,
        (Kind.HEARTBEAT, Kind.ACKNACK, extensions.ACKNACK_BATCH, extensions.HEARTBEAT_BATCH),
    ),
    ("timestamp", "Invalidate flag", submessages.INVALIDATE, (Kind.INFO_TS,)),
    ("endianness", "Endianness bit", submessages.LITTLE_ENDIAN, tuple(labels.KINDS)),
):
    define(f"rtps.flag.{_name}", BOOLEAN, _label).place(3, number(parts(*_users), 1, 1, mask=_bit))
define("rtps.sm.octetsToNextHeader", NUMBER, "octetsToNextHeader").place(2, number(_known, 2, 2, ordered=True))

_origin(parts(Kind.INFO_SRC), at_of(Kind.INFO_SRC, "version"), 2)
_prefix(SOURCE, parts(Kind.INFO_SRC), at_of(Kind.INFO_SRC, "guid_prefix"), 2)
_prefix(TARGET, parts(Kind.INFO_DST), at_of(Kind.INFO_DST, "guid_prefix"), 2)


def _stamped(batch: Batch) -> Rows:
    rows = batch.parts(Kind.INFO_TS)
    return rows.where(rows.flags & submessages.INVALIDATE == 0)


def nanoseconds(words: Array) -> Array:
    return (words >> 32 & 0xFFFFFFFF) * SECOND + ((words & 0xFFFFFFFF) * SECOND >> 32)  # type: ignore[no-any-return]


TIMESTAMP = define("rtps.info_ts.timestamp", UTC_DATE, "Timestamp")
TIMESTAMP.place(2, derived(number(_stamped, 4, 8, ordered=True), nanoseconds))

EXTRA_FLAGS = define("rtps.extra_flags", hexadecimal(4), "Extra flags").place(2, number(parts(*DATA_KINDS), 4, 2))
TO_INLINE_QOS = define("rtps.octets_to_inline_qos", NUMBER, "Octets to inline QoS")
TO_INLINE_QOS.place(2, _own(Kind.DATA, "octets_to_inline_qos", 2, also=(Kind.DATA_FRAG,)))


def entity_fields(name: str, role: str) -> list[Field]:
    return [
        define(name, hexadecimal(8), f"{role}Id", names=labels.ENTITIES),
        define(f"{name.removesuffix('.entityId')}.entityKey", hexadecimal(6), f"{role}Key"),
        define(
            f"{name.removesuffix('.entityId')}.entityKind", hexadecimal(2), f"{role}Kind", names=labels.ENTITY_KINDS
        ),
    ]


READER, WRITER = (
    entity_fields("rtps.sm.rdEntityId", "readerEntity"),
    entity_fields("rtps.sm.wrEntityId", "writerEntity"),
)
SEQUENCE_NUMBER = define("rtps.sm.seqNumber", NUMBER, "writerSeqNumber", about="Every sequence number of a submessage")
for _group in (DATA_KINDS, RELIABILITY_KINDS):
    for (_id, _key, _kind), _role in ((READER, "reader_id"), (WRITER, "writer_id")):
        _at = at_of(_group[0], _role)
        _id.place(2, number(parts(*_group), _at, 4))
        _key.place(3, number(parts(*_group), _at, 3, whole=_at + 4))
        _kind.place(3, number(parts(*_group), _at + 3, 1))


def _sequence_number(label: str, finder: Finder) -> None:
    SEQUENCE_NUMBER.place(None, finder)
    Field(SEQUENCE_NUMBER.name, NUMBER, label).place(2, finder)


_sequence_number("writerSeqNumber", _own(Kind.DATA, "sn", 8, True, also=(Kind.DATA_FRAG,)))
_sequence_number("writerSN", _own(Kind.NACK_FRAG, "sn", 8, True, also=(Kind.HEARTBEAT_FRAG,)))
_sequence_number("firstAvailableSeqNumber", _own(Kind.HEARTBEAT, "first_sn", 8, True))
_sequence_number("lastSeqNumber", _own(Kind.HEARTBEAT, "last_sn", 8, True))
_sequence_number("gapStart", _own(Kind.GAP, "gap_start", 8, True))
define("rtps.heartbeat_count", NUMBER, "count").place(2, _own(Kind.HEARTBEAT, "count", 4))
define("rtps.heartbeat_frag.number", NUMBER, "lastFragmentNum").place(2, _own(Kind.HEARTBEAT_FRAG, "last_fragment", 4))
define("rtps.heartbeat_frag.count", NUMBER, "Count").place(2, _own(Kind.HEARTBEAT_FRAG, "count", 4))
for _name, _label, _wire, _size in (
    ("number", "fragmentStartingNum", "first_fragment", 4),
    ("num_fragments", "fragmentsInSubmessage", "fragments", 2),
    ("size", "fragmentSize", "fragment_size", 2),
    ("sample_size", "sampleSize", "sample_size", 4),
):
    define(f"rtps.data_frag.{_name}", NUMBER, _label).place(2, _own(Kind.DATA_FRAG, _wire, _size))


def runs_text(members: tuple[int, ...]) -> str:
    """`3-5, 9`"""
    runs = ([member for _, member in run] for _, run in groupby(enumerate(members), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


BITS = define("rtps.bitmap.num_bits", NUMBER, "numBits")
BITMAP = nameless("bitmap", BYTES)
_FRAGMENT_BITS = define("rtps.fragment_number.num_bits", NUMBER, "numBits")
_MISSING = define(
    "rtps.missing", TEXT, "Asks for", shared=False, about="The numbers that an ACKNACK or NACK_FRAG lacks"
)


def _number_set(kind: int, name: str, base_size: int, bits: Field, members: Field, count: Field | None) -> None:
    start = at_of(kind, name)
    bits.place(2, _own(kind, name, 4, beyond=base_size))

    @remembered
    def sets(batch: Batch) -> tuple[Rows, Array, Array]:
        """The submessages that hold a whole set, and the start and size of each one's bitmap."""
        rows = batch.parts(kind).where(batch.parts(kind).state & HAS_FIELDS > 0)
        at = rows.start + (start + base_size)
        return rows, at + 4, (batch.numbers(at, 4, rows.flags) + 31) // 32 * 4

    def bitmap(batch: Batch) -> Column:
        rows, at, size = sets(batch)
        return column_of(rows.frame, at, size).where(size > 0)

    def listed(batch: Batch) -> Column:
        rows, _, size = sets(batch)
        texts = []
        for at, end, flags in rows.where(size > 0).each("start", "end", "flags"):
            t = primitives.types(primitives.ORDERS[flags & 1])
            schema = t.sequence_set if base_size == 8 else t.fragment_set
            texts.append(runs_text(schema.parse(batch.data[at + start : end]).members))
        column = bitmap(batch)._replace(values=objects(texts))
        return column.where(column.values != "")

    def after(batch: Batch) -> Column:
        rows, at, size = sets(batch)
        return column_of(rows.frame, at + size, 4, batch.numbers(at + size, 4, rows.flags, signed=True))

    BITMAP.place(2, bitmap)
    members.place(3, listed)
    if count:
        count.place(2, after)


_sequence_number("bitmapBase", _own(Kind.ACKNACK, "state", 8, True))
_sequence_number("bitmapBase", _own(Kind.GAP, "gap_list", 8, True))
define("rtps.fragment_number.base32", NUMBER, "bitmapBase").place(2, _own(Kind.NACK_FRAG, "state", 4))
_number_set(Kind.ACKNACK, "state", 8, BITS, _MISSING, define("rtps.acknack.count", NUMBER, "Count"))
_number_set(Kind.GAP, "gap_list", 8, BITS, nameless("Will not send"), None)
_number_set(Kind.NACK_FRAG, "state", 4, _FRAGMENT_BITS, _MISSING, define("rtps.nack_frag.count", NUMBER, "Count"))


def _faults(batch: Batch) -> Column:
    rows = batch.frames.where(batch.mask(list(batch.faults))[batch.frames.frame])
    ends = np.append(batch.all_frames.start[1:], len(batch.data))[rows.frame]
    return column_of(rows.frame, ends - 1, 0, objects([batch.faults[row] for row in rows.frame.tolist()]))


MALFORMED = define("rtps.malformed", TEXT, "Malformed Packet", shared=False, about="Why a message cannot be read")
MALFORMED.place(0, _faults)
for _name in ("version", "vendorId", "domain_id", "participant_idx", "traffic_nature"):
    FIELDS[f"rtps.{_name}"].inherited = True
SOURCE.inherited = TARGET.inherited = TIMESTAMP.inherited = True
