"""The fields of the RTPS header, and of the common submessages, at the offsets that the schemas give."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from itertools import groupby

import numpy as np

from ...wire import Kind, extensions, primitives, submessages
from ..batch import HAS_FIELDS, Array, Batch, Coded, Column, Rows, column_of, mapped, objects, remembered
from . import labels
from .field_types import BOOLEAN, BYTES, NUMBER, PROTOCOL, SECOND, TEXT, UTC_DATE, hexadecimal
from .notes import note
from .registry import FIELDS, Field, Finder, OfKinds, RowsOf, define, derived, nameless, number, span
from .tree_order import begin_lines

begin_lines(__name__)

HEADER_SIZE: int = submessages.Header.sizeof()
VENDOR_AT = primitives.offset(submessages.Header, "vendor_id")
PREFIX_AT = primitives.offset(submessages.Header, "guid_prefix")
DATA_KINDS = (Kind.DATA, Kind.DATA_FRAG)
RELIABILITY_KINDS = (Kind.ACKNACK, Kind.HEARTBEAT, Kind.GAP, Kind.NACK_FRAG, Kind.HEARTBEAT_FRAG)
#: The submessages whose fields are read as columns. The others are rare, and are decoded one by one.
COMMON_KINDS = (*DATA_KINDS, *RELIABILITY_KINDS, Kind.INFO_TS, Kind.INFO_DST, Kind.INFO_SRC)


@cache
def at_of(kind: int, name: str) -> int:
    """Return where a field starts, counted from its submessage's header."""
    return 4 + primitives.offset(extensions.any_submessage(kind, "<", b"")[1], name)


def of_kinds(*kinds: int) -> RowsOf:
    return OfKinds(kinds)


def messages(batch: Batch) -> Rows:
    return batch.rows("messages")


def _all_submessages(batch: Batch) -> Rows:
    return batch.rows("submessages")


@remembered
def senders(batch: Batch) -> Rows:
    """Return the messages with a whole header, which leaves out pings."""
    return messages(batch).where(messages(batch).start + HEADER_SIZE <= messages(batch).end)


def _own(kind: int, name: str, size: int, signed: bool = False, beyond: int = 0, also: tuple[int, ...] = ()) -> Finder:
    return number(of_kinds(kind, *also), at_of(kind, name) + beyond, size, ordered=True, signed=signed)


define("rtps", PROTOCOL, "Real-Time Publish-Subscribe Wire Protocol").place(0, span(messages))
define("rtps.magic", TEXT, "Magic").place(
    1, derived(number(messages, 0, 4), partial(mapped, lambda magic: magic.to_bytes(4, "big").decode()))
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
    _PREFIX.place(depth, span(rows_of, at, 12), hidden=True)
    field.place(depth, span(rows_of, at, 12))
    for index, word in enumerate(PREFIX_WORDS):
        word.place(depth + 1, number(rows_of, at + 4 * index, 4, whole=at + 12))


def _origin(rows_of: RowsOf, at: int, depth: int) -> None:
    """Define the fields of a version and a vendor, as the header and INFO_SRC have them."""
    VERSION.place(depth, number(rows_of, at, 2))
    MAJOR.place(depth + 1, number(rows_of, at, 1, whole=at + 2))
    MINOR.place(depth + 1, number(rows_of, at + 1, 1))
    VENDOR.place(depth, number(rows_of, at + 2, 2))


_origin(messages, primitives.offset(submessages.Header, "version"), 1)
_prefix(SOURCE, senders, PREFIX_AT, 1)


@remembered
def _port_meanings(batch: Batch) -> tuple[Array, Array, Array]:
    mapping = batch.context.mapping
    domain, rest = mapping.split(messages(batch).port)
    is_user = (rest - mapping.d1) % mapping.participant_gain != 0
    index = np.trunc((rest - mapping.d1) / mapping.participant_gain).astype(np.int64)
    return domain, index, np.select([rest == mapping.d0, rest == mapping.d2, is_user], [2, 1, 3])


def _from_port(pick: Callable[[Array, Array, Array], tuple[Array, Array]]) -> Finder:
    """`pick` gets the domain, index and nature of each message's port, and returns values and which of them hold."""

    def find(batch: Batch) -> Column:
        rows, (domain, index, nature) = messages(batch), _port_meanings(batch)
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
    rows = _all_submessages(batch)
    return column_of(rows.frame, rows.start, rows.end - rows.start, rows.kind)


define("rtps.sm.id", hexadecimal(2), "submessageId", names=labels.KINDS).place(1, _kinds)
NAME_LINE = nameless("Name")
_COMMON_NAMES = [extensions.CONNEXT_KINDS.get(kind) or submessages.kind_name(kind) for kind in range(0x80)]


def _vendors_name(key: int) -> str:
    vendor, kind = divmod(key, 256)
    name, _ = extensions.any_submessage(kind, "<", vendor.to_bytes(2, "big"))
    return name


def submessage_names(batch: Batch) -> Coded:
    """Return the name of each submessage. From 0x80 on, an id means something else to each vendor."""
    rows = _all_submessages(batch)
    names, own = Coded(rows.kind.copy(), _COMMON_NAMES), (rows.kind >= len(_COMMON_NAMES)).nonzero()[0]
    if len(own):
        names[own] = Coded.of(batch.numbers(rows.source[own] - 2, 2) << 8 | rows.kind[own], _vendors_name)
    return names


define("rtps.sm.name", TEXT, "Submessage name", shared=False, about="Vendors' own too, such as STATISTICS").place(
    None, lambda batch: _kinds(batch)._replace(values=submessage_names(batch).array())
)


def flag_field(name: str) -> Field:
    """Return the field `rtps.flag.NAME`, and define it if it is new. `-` stands for a reserved bit."""
    name = "reserved" if name == "-" else name
    if f"rtps.flag.{name}" not in FIELDS:
        label = labels.FLAG_LABELS.get(name) or name.rpartition(".")[2].replace("_", " ").title()
        define(f"rtps.flag.{name}", BOOLEAN, label)
    return FIELDS[f"rtps.flag.{name}"]


RESERVED = flag_field("-")
#: Wireshark reads the header of all but the three submessages that it has from Connext alone.
_with_header = of_kinds(*(kind for kind in range(256) if kind not in labels.CONNEXT_FLAGS))
define("rtps.sm.flags", hexadecimal(2), "Flags").place(2, number(_with_header, 1, 1))
for _bit in reversed(range(8)):
    _users: dict[str, list[int]] = {}
    for _kind, _names in labels.SUBMESSAGE_FLAGS.items():
        _users.setdefault(f"endianness {_names} - - - - - - -".split()[_bit], []).append(_kind)
    for _name, _kinds_with_it in _users.items():
        flag_field(_name).place(None if _name == "-" else 3, number(of_kinds(*_kinds_with_it), 1, 1, mask=1 << _bit))
LENGTH = define("rtps.sm.octetsToNextHeader", NUMBER, "octetsToNextHeader")
LENGTH.place(2, number(_with_header, 2, 2, ordered=True))

_LEAST_LENGTH, _IS_EXACT = np.zeros(256, np.int64), np.isin(range(256), (Kind.INFO_TS, Kind.INFO_SRC, Kind.INFO_DST))
_LEAST_LENGTH[list(labels.LEAST_LENGTHS)] = list(labels.LEAST_LENGTHS.values())


@remembered
def bad_lengths(batch: Batch) -> Column:
    rows = _all_submessages(batch)
    least, length = _LEAST_LENGTH[rows.kind], batch.numbers(rows.start + 2, 2, rows.flags)
    least[(rows.kind == Kind.INFO_TS) & (rows.flags & submessages.INVALIDATE > 0)] = 0
    is_bad = np.where(_IS_EXACT[rows.kind], length != least, length < least) & (
        (length > 0) | (rows.kind == Kind.INFO_TS)
    )
    rows, least = rows.where(is_bad), least[is_bad].tolist()
    signs = np.where(_IS_EXACT[rows.kind], "==", ">=")
    messages = [f"(Error: should be {sign} {size})" for sign, size in zip(signs, least, strict=True)]
    return column_of(rows.frame, rows.start + 3, 0, objects(messages))


note("rtps.sm.octetsToNextHeader.error", "Warning", "Protocol", "RTPS", "A submessage has a wrong length").place(
    3, bad_lengths
)

define("rtps.info_src.unused", hexadecimal(8), "Unused").place(2, _own(Kind.INFO_SRC, "unused", 4))
_origin(of_kinds(Kind.INFO_SRC), at_of(Kind.INFO_SRC, "version"), 2)
_prefix(SOURCE, of_kinds(Kind.INFO_SRC), at_of(Kind.INFO_SRC, "guid_prefix"), 2)
_prefix(TARGET, of_kinds(Kind.INFO_DST), at_of(Kind.INFO_DST, "guid_prefix"), 2)


def _stamped(batch: Batch) -> Rows:
    rows = batch.submessages(Kind.INFO_TS)
    return rows.where(rows.flags & submessages.INVALIDATE == 0)


def nanoseconds(words: Array) -> Array:
    return (words >> 32 & 0xFFFFFFFF) * SECOND + ((words & 0xFFFFFFFF) * SECOND >> 32)  # type: ignore[no-any-return]


TIMESTAMP = define("rtps.info_ts.timestamp", UTC_DATE, "Timestamp")
TIMESTAMP.place(2, derived(number(_stamped, 4, 8, ordered=True), nanoseconds))

define("rtps.extra_flags", hexadecimal(4), "Extra flags").place(2, number(of_kinds(*DATA_KINDS), 4, 2))
TO_INLINE_QOS = define("rtps.octets_to_inline_qos", NUMBER, "Octets to inline QoS")
TO_INLINE_QOS.place(2, _own(Kind.DATA, "octets_to_inline_qos", 2, also=(Kind.DATA_FRAG,)))


def entity_fields(name: str, role: str, stem: str = "") -> list[Field]:
    """Define an entity id, its key and its kind. The names of the last two start with `stem`, or else with `name`."""
    return [
        define(name, hexadecimal(8), f"{role}Id", names=labels.ENTITIES),
        define(f"{stem or name}.entityKey", hexadecimal(6), f"{role}Key"),
        define(f"{stem or name}.entityKind", hexadecimal(2), f"{role}Kind", names=labels.ENTITY_KINDS),
    ]


READER, WRITER = (
    entity_fields("rtps.sm.rdEntityId", "readerEntity"),
    entity_fields("rtps.sm.wrEntityId", "writerEntity"),
)
SEQUENCE_NUMBER = define("rtps.sm.seqNumber", NUMBER, "writerSeqNumber", about="Every sequence number of a submessage")
for _group in (DATA_KINDS, RELIABILITY_KINDS):
    for (_whole, _key, _kind_field), _role in ((READER, "reader_id"), (WRITER, "writer_id")):
        _at = at_of(_group[0], _role)
        _whole.place(2, number(of_kinds(*_group), _at, 4))
        _key.place(3, number(of_kinds(*_group), _at, 3, whole=_at + 4))
        _kind_field.place(3, number(of_kinds(*_group), _at + 3, 1))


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
    """Return numbers as runs, such as `3-5, 9`."""
    runs = ([member for _, member in run] for _, run in groupby(enumerate(members), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


BITS = define("rtps.bitmap.num_bits", NUMBER, "numBits")
BITMAP = define("rtps.bitmap", BYTES, "bitmap")
_FRAGMENT_BITS = define("rtps.fragment_number.num_bits", NUMBER, "numBits")
MISSING = define("rtps.missing", TEXT, "Asks for", shared=False, about="The numbers that an ACKNACK or NACK_FRAG lacks")


@lru_cache(maxsize=256)
def _members_text(content: bytes, little: int, base_size: int) -> str:
    t = primitives.types(primitives.ORDERS[little])
    return runs_text((t.sequence_set if base_size == 8 else t.fragment_set).parse(content).members)


def _number_set(kind: int, name: str, base_size: int, bits: Field, members: Field, count: Field | None) -> None:
    start = at_of(kind, name)
    bits.place(2, _own(kind, name, 4, beyond=base_size))

    @remembered
    def sets(batch: Batch) -> tuple[Rows, Array, Array]:
        """Return the submessages that hold a whole set, and the start and size of each one's bitmap."""
        rows = batch.submessages(kind).where(batch.submessages(kind).state & HAS_FIELDS > 0)
        at = rows.start + (start + base_size)
        return rows, at + 4, (batch.numbers(at, 4, rows.flags) + 31) // 32 * 4

    def bitmap(batch: Batch) -> Column:
        rows, at, size = sets(batch)
        return column_of(rows.frame, at, size).where(size > 0)

    def listed(batch: Batch) -> Column:
        rows, _, size = sets(batch)
        places = rows.where(size > 0).each("start", "end", "flags")
        texts = [
            _members_text(batch.data[at + start : end - (4 if count else 0)], flags & 1, base_size)
            for at, end, flags in places
        ]
        column = bitmap(batch)._replace(values=objects(texts))
        return column.where(column.values != "")

    def after(batch: Batch) -> Column:
        rows, at, size = sets(batch)
        return column_of(rows.frame, at + size, 4, batch.numbers(at + size, 4, rows.flags, signed=True))

    def as_wireshark(batch: Batch) -> Column:
        """Wireshark leaves out a NACK_FRAG's bitmap if that asks only for the first fragment."""
        rows, _, size = sets(batch)
        rows, column = rows.where(size > 0), bitmap(batch)
        is_first_only = (batch.numbers(column.at, 4, rows.flags) == 1 << 31) & (column.size == 4)
        return column.where(~is_first_only)

    BITMAP.place(2, as_wireshark if kind == Kind.NACK_FRAG else bitmap)
    members.place(3, listed)
    if count:
        count.place(2, after)


_sequence_number("bitmapBase", _own(Kind.ACKNACK, "state", 8, True))
_sequence_number("bitmapBase", _own(Kind.GAP, "gap_list", 8, True))
define("rtps.fragment_number.base32", NUMBER, "bitmapBase").place(2, _own(Kind.NACK_FRAG, "state", 4))
PREEMPTIVE, EXPECTING, LOST = 1, 2, 3
ANALYSIS = define(
    "rtps.sm.acknack_analysis", NUMBER, "Acknack Analysis", names=labels.ACKNACK_ANALYSES, shows_code=False
)


def _analysis(is_first: bool) -> Finder:
    """An ACKNACK with the base 0 that also has a bitmap gets two values."""

    def find(batch: Batch) -> Column:
        rows = batch.submessages(Kind.ACKNACK)
        rows = rows.where(rows.state & HAS_FIELDS > 0)
        at = rows.start + at_of(Kind.ACKNACK, "state")
        has_base, has_bits = batch.raw(at, "u8") > 0, batch.raw(at + 8, "u4") > 0
        if is_first:
            return column_of(rows.frame, at + 11, 0, np.where(has_base, EXPECTING, PREEMPTIVE)).where(
                ~has_base | ~has_bits
            )
        return column_of(rows.frame, at + 11, 0, np.full(len(at), LOST)).where(has_bits)

    return find


ANALYSIS.place(2, _analysis(True)).place(2, _analysis(False))
_number_set(Kind.ACKNACK, "state", 8, BITS, MISSING, define("rtps.acknack.count", NUMBER, "Count"))
_number_set(Kind.GAP, "gap_list", 8, BITS, nameless("Will not send"), None)
_number_set(Kind.NACK_FRAG, "state", 4, _FRAGMENT_BITS, MISSING, define("rtps.nack_frag.count", NUMBER, "Count"))


for _name in ("version", "vendorId", "domain_id", "participant_idx", "traffic_nature"):
    FIELDS[f"rtps.{_name}"].inherited = True
SOURCE.inherited = TARGET.inherited = TIMESTAMP.inherited = True
