"""The RTPS header and the standard submessages (RTPS 2.5, section 9.4; DDS Security 1.1, section 7.3.7)."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import cache
from typing import Any

from construct import (
    Bytes,
    ConstructError,
    Default,
    GreedyBytes,
    If,
    Int8ub,
    Int32ub,
    OneOf,
    Prefixed,
    Struct,
    this,
)
from msgspec import Struct as Record

from .parameters import ParameterList
from .primitives import ORDERS, EntityId, GuidPrefix, Order, Types, types

#: Connext repeats its announcement on domain 0 with the second, so that its tools can list the domains in use.
MAGICS = (b"RTPS", b"RTPX")
Header = Struct(
    "magic" / Default(OneOf(Bytes(4), MAGICS), MAGICS[0]),
    "version" / Default(Bytes(2), b"\x02\x03"),
    "vendor_id" / Bytes(2),
    "guid_prefix" / GuidPrefix,
)
#: Connext sends this in place of a prefix, with nothing after it, to test a locator.
PING = b"NDDSPING"


class Kind(IntEnum):
    PAD = 0x01
    ACKNACK = 0x06
    HEARTBEAT = 0x07
    GAP = 0x08
    INFO_TS = 0x09
    INFO_SRC = 0x0C
    INFO_REPLY_IP4 = 0x0D
    INFO_DST = 0x0E
    INFO_REPLY = 0x0F
    NACK_FRAG = 0x12
    HEARTBEAT_FRAG = 0x13
    DATA = 0x15
    DATA_FRAG = 0x16
    HEADER_EXTENSION = 0x00
    SEC_BODY = 0x30
    SEC_PREFIX = 0x31
    SEC_POSTFIX = 0x32
    SRTPS_PREFIX = 0x33
    SRTPS_POSTFIX = 0x34


_NAMES = {kind.value: kind.name for kind in Kind}

LITTLE_ENDIAN = 0x01
INLINE_QOS = FINAL = INVALIDATE = MULTICAST = 0x02  # one bit, named for the submessages that use it
HAS_DATA = 0x04  # of DATA
HAS_KEY = 0x08  # of DATA
FRAGMENT_IS_KEY = 0x04  # of DATA_FRAG


def kind_name(kind: int) -> str:
    """Return the spec's name for a kind of submessage. A vendor's or an unknown submessage goes by its number."""
    return _NAMES.get(kind) or f"{'VENDOR' if kind >= 0x80 else 'UNKNOWN'}_0x{kind:02x}"


@cache
def submessage_header(order: Order) -> Struct:
    return Struct("kind" / Int8ub, "flags" / Int8ub, "length" / types(order).u16)


def _flag(mask: int) -> Callable[[Any], bool]:
    return lambda context: bool(context._params.flags & mask)


def _data(t: Types, *fields: object) -> list[object]:
    """The fields of DATA and DATA_FRAG. `octets_to_inline_qos` lets later versions add fields before the QoS."""
    head = [*_ids(), "sn" / t.sequence_number, *fields]
    size = Struct(*head).sizeof()
    return [
        "extra_flags" / Default(t.u16, 0),
        "octets_to_inline_qos" / Default(t.u16, size),
        *head,
        "extension" / Default(Bytes(this.octets_to_inline_qos - size), b""),
        "inline_qos" / Default(If(_flag(INLINE_QOS), ParameterList(t.order)), None),
        "payload" / Default(GreedyBytes, b""),
    ]


def _ids() -> list[object]:
    return ["reader_id" / Default(EntityId, bytes(4)), "writer_id" / EntityId]


def _ip4(t: Types) -> Struct:
    return Struct("address" / t.u32, "port" / t.u32)


def _crypto_header(t: Types) -> list[object]:
    return ["transformation_kind" / Bytes(4), "key_id" / Bytes(4), "session_id" / Bytes(4), "iv_suffix" / Bytes(8)]


_BODIES: dict[int, Callable[[Types], list[object]]] = {
    Kind.PAD: lambda t: [],
    Kind.ACKNACK: lambda t: [*_ids(), "state" / t.sequence_set, "count" / t.i32],
    Kind.HEARTBEAT: lambda t: [*_ids(), "first_sn" / t.sequence_number, "last_sn" / t.sequence_number, "count" / t.i32],
    Kind.GAP: lambda t: [*_ids(), "gap_start" / t.sequence_number, "gap_list" / t.sequence_set],
    Kind.INFO_TS: lambda t: ["timestamp" / If(lambda context: not _flag(INVALIDATE)(context), t.time)],
    Kind.INFO_SRC: lambda t: [
        "unused" / Default(t.u32, 0),
        "version" / Bytes(2),
        "vendor_id" / Bytes(2),
        "guid_prefix" / GuidPrefix,
    ],
    Kind.INFO_REPLY_IP4: lambda t: ["unicast" / _ip4(t), "multicast" / If(_flag(MULTICAST), _ip4(t))],
    Kind.INFO_DST: lambda t: ["guid_prefix" / GuidPrefix],
    Kind.INFO_REPLY: lambda t: ["unicast" / t.locators, "multicast" / If(_flag(MULTICAST), t.locators)],
    Kind.NACK_FRAG: lambda t: [*_ids(), "sn" / t.sequence_number, "state" / t.fragment_set, "count" / t.i32],
    Kind.HEARTBEAT_FRAG: lambda t: [*_ids(), "sn" / t.sequence_number, "last_fragment" / t.u32, "count" / t.i32],
    Kind.DATA: _data,
    Kind.DATA_FRAG: lambda t: _data(
        t, "first_fragment" / t.u32, "fragments" / t.u16, "fragment_size" / t.u16, "sample_size" / t.u32
    ),
    Kind.HEADER_EXTENSION: lambda t: [
        "message_length" / If(_flag(0x02), t.u32),
        "timestamp" / If(_flag(0x04), t.time),
        "extension4" / If(_flag(0x08), Bytes(4)),
        "extension8" / If(_flag(0x10), Bytes(8)),
        "checksum" / Default(Bytes(lambda context: (0, 4, 8, 16)[context._params.flags >> 5 & 3]), b""),
        "parameters" / If(_flag(0x80), ParameterList(t.order)),
    ],
    # The layouts of the built-in cryptographic plug-in, which is big-endian whatever the flag says.
    Kind.SEC_BODY: lambda t: ["ciphertext" / Prefixed(Int32ub, GreedyBytes)],
    Kind.SEC_PREFIX: _crypto_header,
    Kind.SRTPS_PREFIX: _crypto_header,
    Kind.SEC_POSTFIX: lambda t: ["common_mac" / Bytes(16)],
    Kind.SRTPS_POSTFIX: lambda t: ["common_mac" / Bytes(16)],
}


@cache
def submessage_body(kind: int, order: Order) -> Struct:
    """The schema of what follows a submessage's header. Give it the header's flags: `.parse(body, flags=flags)`.

    Bytes that the schema does not know are kept in `rest`. For a vendor's submessage, that is all of them.
    """
    fields = _BODIES[kind](types(order)) if kind in _BODIES else []
    return Struct(*fields, "rest" / Default(GreedyBytes, b""))


class Submessage(Record):
    kind: int
    flags: int
    fields: dict[str, Any]
    offset: int = 0
    """Where its header starts in the message."""


class Message(Record):
    version: bytes
    vendor_id: bytes
    guid_prefix: bytes
    submessages: list[Submessage]
    malformed: str | None = None
    """Why decoding stopped early. The submessages before the fault are kept."""


def parse_message(data: bytes) -> Message:
    """Decode one RTPS message. Raises ValueError only if it has no RTPS header."""
    try:
        header = Header.parse(data)
    except ConstructError as error:
        raise ValueError("not an RTPS message: it must start with 'RTPS' and hold at least 20 bytes") from error
    message = Message(header.version, header.vendor_id, header.guid_prefix, [])
    at, size = Header.sizeof(), submessage_header("<").sizeof()
    while at < len(data):
        if at + size > len(data):
            message.malformed = "stray bytes follow the last submessage"
            break
        order = ORDERS[data[at + 1] & LITTLE_ENDIAN]
        head = submessage_header(order).parse(data[at : at + size])
        # Section 9.4.5.1.3: a length of 0 means "to the end of the message", but for these two.
        end = at + size + head.length if head.length or head.kind in (Kind.PAD, Kind.INFO_TS) else len(data)
        if end > len(data):
            message.malformed = f"{kind_name(head.kind)} runs past the end of the message"
            break
        try:
            fields = submessage_body(head.kind, order).parse(data[at + size : end], flags=head.flags)
        except ConstructError:
            message.malformed = f"{kind_name(head.kind)} is too short for its fields"
            break
        fields.pop("_io", None)
        message.submessages.append(Submessage(head.kind, head.flags, dict(fields), at))
        at = end
    return message


def build_message(guid_prefix: bytes, vendor_id: bytes, submessages: Iterable[Submessage]) -> bytes:
    parts = [Header.build({"vendor_id": vendor_id, "guid_prefix": guid_prefix})]
    for submessage in submessages:
        kind, flags, order = submessage.kind, submessage.flags, ORDERS[submessage.flags & LITTLE_ENDIAN]
        body = submessage_body(kind, order).build(submessage.fields, flags=flags)
        body += bytes(-len(body) % 4)
        parts += [submessage_header(order).build({"kind": kind, "flags": flags, "length": len(body)}), body]
    return b"".join(parts)
