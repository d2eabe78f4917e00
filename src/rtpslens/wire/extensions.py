"""Layouts that only a person looks at: vendors' submessages and parameters, and the built-in writers' messages."""

from collections.abc import Callable
from functools import cache, lru_cache

from construct import (
    Bytes,
    Computed,
    Construct,
    FormatField,
    GreedyBytes,
    If,
    IfThenElse,
    Int8ub,
    Int16ub,
    Int32ub,
    Optional,
    PrefixedArray,
    Struct,
    Switch,
    this,
)

from . import batches, vendors
from .batches import ACKNACK_BATCH as ACKNACK_BATCH
from .batches import DATA_BATCH as DATA_BATCH
from .batches import HEARTBEAT_BATCH as HEARTBEAT_BATCH
from .parameters import Member, ParameterList, Pid, parameter_schema
from .primitives import Aligned, EntityId, Guid, GuidPrefix, Order, Types, types
from .submessages import INLINE_QOS, Kind, kind_name, submessage_body

_Factory = Callable[[Types], Construct]

DATA_SESSION, ACKNACK_SESSION, HEARTBEAT_SESSION, APP_ACK, APP_ACK_CONF, HEARTBEAT_VIRTUAL = 0x14, *range(0x1A, 0x1F)
#: The flags of HEARTBEAT_VIRTUAL.
_SEVERAL_GUIDS, _SEVERAL_WRITERS, _NO_GUIDS = 0x02, 0x04, 0x08
#: The address in a locator of Connext's Real-Time WAN transport, and the flag that makes its IP and port public.
WanAddress = Struct("flags" / Int8ub, "uuid" / Bytes(9), "port" / Int16ub, "ip" / Int32ub)
WAN_PUBLIC = 0x02


def _ids() -> list[Construct]:
    return ["reader_id" / EntityId, "writer_id" / EntityId]


def _data_head(t: Types) -> list[Construct]:
    return ["extra_flags" / t.u16, "octets_to_inline_qos" / t.u16, *_ids()]


def _inline_qos(t: Types) -> Construct:
    return "inline_qos" / If(this._params.flags & INLINE_QOS, ParameterList(t.order))


def _batch(t: Types) -> Struct:
    sample = Struct(
        *batches.sample_head(t).subcons,
        "timestamp" / If(this.flags & batches.SAMPLE_TIMESTAMP, t.time),
        "offset_sn" / If(this.flags & batches.SAMPLE_OFFSET_SN, t.u32),
        "inline_qos" / If(this.flags & batches.SAMPLE_INLINE_QOS, ParameterList(t.order)),
    )
    return Struct(
        *batches.batch_head(t).subcons,
        _inline_qos(t),
        "octets_to_encapsulation" / t.u32,
        "sample" / sample[this.sample_count],
        "payload" / GreedyBytes,
    )


def _numbers(t: Types, *names: str) -> list[Construct]:
    return [name / t.sequence_number for name in names]


def _virtual_heartbeat(t: Types) -> Struct:
    """The samples that each writer of a group has, by the virtual writers that first wrote them."""
    flags = this._params.flags
    virtual_writer = Struct(
        "virtual_guid" / If(flags & _SEVERAL_GUIDS, Guid),
        *_numbers(t, "first_virtual_sn", "last_virtual_sn", "first_sn", "last_sn"),
    )
    writer = Struct(
        "writer_id" / IfThenElse(this._.writer_count == 1, Computed(this._.writer_id), EntityId),
        "guid_count" / If(flags & _NO_GUIDS == 0, t.u32),
        "virtual" / virtual_writer[lambda context: context.guid_count or 0],
    )
    return Struct(
        *_ids(),
        "virtual_guid" / If(flags & (_SEVERAL_GUIDS | _NO_GUIDS) == 0, Guid),
        "writer_count" / IfThenElse(flags & _SEVERAL_WRITERS, t.u32, Computed(1)),
        "writer" / writer[this.writer_count],
        "count" / t.u32,
    )


def _application_acknowledgement(t: Types) -> Struct:
    """The samples that a reader's application has dealt with, as intervals for each virtual writer."""
    interval = Struct(
        *_numbers(t, "first_virtual_sn", "last_virtual_sn"),
        "flags" / t.u16,
        "size" / t.u16,
        "response" / Bytes(this.size),
        "padding" / Bytes(-this.size % 4),
    )
    writer = Struct(
        "virtual_guid" / Guid,
        "interval_count" / t.u16,
        "octets_to_next_writer" / t.u16,
        "interval" / interval[this.interval_count],
        "count" / t.i32,
    )
    return Struct(*_ids(), "writer_count" / t.u32, "writer" / writer[this.writer_count])


def _confirmation(t: Types) -> Struct:
    writer = Struct("virtual_guid" / Guid, "count" / t.i32)
    return Struct(*_ids(), "writer_count" / t.u32, "writer" / writer[this.writer_count])


#: Connext's, in the range that the spec leaves free. Wireshark reads them whoever sends them.
_CONNEXT: dict[int, tuple[str, _Factory]] = {
    DATA_SESSION: (
        "DATA_SESSION",
        lambda t: Struct(*_data_head(t), *_numbers(t, "sn", "virtual_sn"), _inline_qos(t), "payload" / GreedyBytes),
    ),
    ACKNACK_BATCH: ("ACKNACK_BATCH", lambda t: submessage_body(Kind.ACKNACK, t.order)),
    DATA_BATCH: ("DATA_BATCH", _batch),
    HEARTBEAT_BATCH: ("HEARTBEAT_BATCH", batches.heartbeat_batch),
    ACKNACK_SESSION: ("ACKNACK_SESSION", lambda t: submessage_body(Kind.ACKNACK, t.order)),
    HEARTBEAT_SESSION: ("HEARTBEAT_SESSION", batches.heartbeat_batch),
    APP_ACK: ("APP_ACK", _application_acknowledgement),
    APP_ACK_CONF: ("APP_ACK_CONF", _confirmation),
    HEARTBEAT_VIRTUAL: ("HEARTBEAT_VIRTUAL", _virtual_heartbeat),
}
CONNEXT_KINDS = {kind: name for kind, (name, _) in _CONNEXT.items()}
SUBMESSAGE_NAMES = {kind.name for kind in Kind} | {
    name for name, _ in (*_CONNEXT.values(), *vendors.of(vendors.CONNEXT).submessages.values())
}


@lru_cache(maxsize=1024)
def any_submessage(kind: int, order: Order, vendor: bytes) -> tuple[str, Struct]:
    """Return the name and the schema of a submessage of the spec's or of a vendor's."""
    if known := _CONNEXT.get(kind) or vendors.of(vendor).submessages.get(kind):
        name, layout = known
        return name, layout(types(order))
    return kind_name(kind), submessage_body(kind, order)


def _representation(t: Types) -> Construct:
    """Connext adds the methods of compression that the endpoint takes."""
    kinds = "kinds" / PrefixedArray(t.u32, t.u16)
    return Struct(kinds, "compression" / Optional(Aligned(4, t.u32)))


@lru_cache(maxsize=1024)
def any_parameter(pid: int, order: Order, vendor: bytes, inline: bool) -> tuple[str | None, Construct]:
    """Return a parameter's name, if it has one, and the schema of its value."""
    if inline and (known := vendors.of(vendor).inline_parameters.get(pid)):
        name, layout = known
        return name, layout(types(order))
    if pid == Pid.DATA_REPRESENTATION and vendor == vendors.CONNEXT:
        return Pid.DATA_REPRESENTATION.name, _representation(types(order))
    return parameter_schema(pid, order, vendor) or (Pid(pid).name if pid in set(Pid) else None, GreedyBytes)


def _participant_message(t: Types) -> Struct:
    """An assertion of liveliness (RTPS 2.5, section 9.6.3.1)."""
    return Struct("participant" / GuidPrefix, "kind" / Int32ub, "data" / t.octets)


@cache
def generic_message(order: Order) -> Struct:
    """A handshake or a key exchange (DDS Security 1.1, section 7.2.6)."""
    t = types(order)
    holder = Struct(
        "class_id" / t.string,
        "property" / PrefixedArray(t.length, Struct("name" / t.string, "value" / t.string)),
        "binary_property" / PrefixedArray(t.length, Struct("name" / t.string, "bytes" / t.octets)),
    )
    return Struct(
        "source_guid" / Guid,
        "sn" / FormatField(t.order, "q"),
        "related_guid" / Guid,
        "related_sn" / FormatField(t.order, "q"),
        "destination_participant_guid" / Guid,
        "destination_endpoint_guid" / Guid,
        "source_endpoint_guid" / Guid,
        "message_class_id" / t.string,
        "holder" / PrefixedArray(t.length, holder),
    )


def _service_request(t: Types) -> Struct:
    """Connext's request for a topic query, for a test of locators, or for the state of instances."""

    def member(schema: Construct) -> Member:
        return Member(t.order, schema)

    header = "encapsulation" / Int16ub, "options" / Int16ub
    selection = Struct(
        "filter_class" / member(Optional(t.string)),
        "expression" / member(t.string),
        "parameters" / member(Struct("argument_count" / t.u32, "arguments" / t.string[this.argument_count])),
    )
    query = Struct(
        *header,
        "selection" / member(selection),
        "sn" / member(t.sequence_number),
        "topic" / member(t.string),
        "reader_guid" / member(Guid),
    )
    numbers = [name / t.u32 for name in ("writer_group_oid", "reader_group_oid", "writer_session_id")]
    bodies = {
        1: query,
        2: Struct(*header, "locators" / member(t.locators)),
        3: Struct(*header, "sn" / t.sequence_number, "writer_guid" / Guid, *numbers),
    }
    body = Switch(this.service_id, bodies, Struct("bytes" / Bytes(this._.size)))
    return Struct("service_id" / t.i32, "instance_id" / Guid, "size" / t.u32, "body" / body)


_SERVICE_WRITER, _PING_WRITER = CONNEXT_MESSAGE_WRITERS = 0x00020082, 0x00020182
#: The writers of Connext's second form of participant discovery, whose payloads are parameter lists.
SPDP2_WRITERS = (0x00010082, 0x00010182, 0xFF010182)
CONNEXT_WRITERS = (*CONNEXT_MESSAGE_WRITERS, *SPDP2_WRITERS)
#: The built-in writers whose payloads are plain CDR.
MESSAGES: dict[int, tuple[str, _Factory]] = {
    **dict.fromkeys((0x000200C2, 0xFF0200C2), ("LIVELINESS_MESSAGE", _participant_message)),
    **dict.fromkeys((0x000201C3, 0xFF0202C3), ("GENERIC", lambda t: generic_message(t.order))),
    _SERVICE_WRITER: ("SERVICE", _service_request),
    _PING_WRITER: ("LOCATOR_PING", lambda t: Struct("source_guid" / Guid, "locator" / t.locator)),
}


@cache
def built_in_message(writer: int, order: Order) -> tuple[str, Struct]:
    """Return the name and the schema of what one of the writers in `MESSAGES` sends."""
    name, layout = MESSAGES[writer]
    return name, layout(types(order))
