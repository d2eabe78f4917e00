"""Layouts that only a person looks at: vendors' submessages and parameters, and the built-in writers' messages."""

from collections.abc import Callable
from functools import cache, lru_cache

from construct import (
    Bytes,
    Construct,
    Flag,
    FormatField,
    GreedyBytes,
    If,
    Int16ub,
    Int32ub,
    PrefixedArray,
    Struct,
    this,
)

from . import vendors
from .parameters import ParameterList, Pid, parameter_schema
from .primitives import EntityId, Guid, GuidPrefix, Order, Types, types
from .submessages import INLINE_QOS, Kind, kind_name, submessage_body

_Factory = Callable[[Types], Construct]

PARTICIPANT_MESSAGE_WRITERS = (0x000200C2, 0xFF0200C2)
GENERIC_MESSAGE_WRITERS = (0x000201C3, 0xFF0202C3)
#: What rmw_cyclonedds puts before a service's request or response.
CYCLONE_SERVICE_HEADER = 16

DATA_SESSION, ACKNACK_BATCH, DATA_BATCH, HEARTBEAT_BATCH, ACKNACK_SESSION, HEARTBEAT_SESSION = 0x14, *range(0x17, 0x1C)
APP_ACK, APP_ACK_CONF, HEARTBEAT_VIRTUAL = range(0x1C, 0x1F)


def _ids() -> list[Construct]:
    return ["reader_id" / EntityId, "writer_id" / EntityId]


def _data_head(t: Types) -> list[Construct]:
    return ["extra_flags" / t.u16, "octets_to_inline_qos" / t.u16, *_ids()]


def _inline_qos(t: Types) -> Construct:
    return "inline_qos" / If(this._params.flags & INLINE_QOS, ParameterList(t.order))


def _batch(t: Types) -> Struct:
    """The samples' descriptions come first, then one encapsulation header, then all their bytes."""
    info = Struct(
        "flags" / Int16ub,
        "octets_to_inline_qos" / t.u16,
        "size" / t.u32,
        "timestamp" / If(this.flags & 0x01, t.time),
        "offset_sn" / If(this.flags & 0x04, t.u32),
        "inline_qos" / If(this.flags & INLINE_QOS, ParameterList(t.order)),
    )
    return Struct(
        *_data_head(t),
        "sn" / t.sequence_number,
        "first_sample_sn" / t.sequence_number,
        "offset_to_last_sample_sn" / t.u32,
        "sample_count" / t.u32,
        _inline_qos(t),
        "octets_to_encapsulation" / t.u32,
        "sample_info" / info[this.sample_count],
        "encapsulation" / Bytes(4),
        "sample" / Bytes(lambda context: context.sample_info[context._index].size)[this.sample_count],
    )


def _numbers(t: Types, *names: str) -> list[Construct]:
    return [name / t.sequence_number for name in names]


#: Connext's, in the range that the spec leaves free. Wireshark reads them whoever sends them.
_CONNEXT: dict[int, tuple[str, _Factory]] = {
    DATA_SESSION: (
        "DATA_SESSION",
        lambda t: Struct(*_data_head(t), *_numbers(t, "sn", "virtual_sn"), _inline_qos(t), "payload" / GreedyBytes),
    ),
    ACKNACK_BATCH: ("ACKNACK_BATCH", lambda t: submessage_body(Kind.ACKNACK, t.order)),
    DATA_BATCH: ("DATA_BATCH", _batch),
    HEARTBEAT_BATCH: (
        "HEARTBEAT_BATCH",
        lambda t: Struct(*_ids(), *_numbers(t, "first_batch", "last_batch", "first_sn", "last_sn"), "count" / t.u32),
    ),
    ACKNACK_SESSION: ("ACKNACK_SESSION", lambda t: submessage_body(Kind.ACKNACK, t.order)),
    HEARTBEAT_SESSION: ("HEARTBEAT_SESSION", lambda t: submessage_body(Kind.HEARTBEAT, t.order)),
    APP_ACK: ("APP_ACK", lambda t: Struct(*_ids())),
    APP_ACK_CONF: ("APP_ACK_CONF", lambda t: Struct(*_ids())),
    HEARTBEAT_VIRTUAL: ("HEARTBEAT_VIRTUAL", lambda t: Struct(*_ids())),
}
CONNEXT_KINDS = {kind: name for kind, (name, _) in _CONNEXT.items()}


def _statistics(t: Types) -> Struct:
    u64 = FormatField(t.order, "Q")
    return Struct("destination" / t.locator, "time" / t.time, "messages" / u64, "bytes" / u64, "bytes_high" / t.u16)


_ADLINK_SUBMESSAGES: dict[int, tuple[str, _Factory]] = {
    0x80: ("INFO_CONTAINER", lambda t: Struct()),
    0x81: ("MSG_LEN", lambda t: Struct("message_length" / t.u32)),
    0x82: ("ENTITY_ID", lambda t: Struct("entity_id" / EntityId)),
}
_SUBMESSAGES: dict[bytes, dict[int, tuple[str, _Factory]]] = {
    vendors.FAST_DDS: {0x80: ("STATISTICS", _statistics)},
    vendors.CYCLONE: _ADLINK_SUBMESSAGES,
    vendors.OPENSPLICE: _ADLINK_SUBMESSAGES,
    vendors.CONNEXT: {
        0x80: ("RTI_CRC", lambda t: Struct("message_length" / t.u32, "checksum" / Bytes(4))),
        0x81: ("DATA_FRAG_SESSION", lambda t: Struct()),
        0x82: ("UDP_WAN_BINDING_PING", lambda t: Struct()),
    },
    vendors.OPENDDS: {0xB1: ("USER_TAG", lambda t: Struct("tag" / t.u32))},
}


@lru_cache(maxsize=1024)
def any_submessage(kind: int, order: Order, vendor: bytes) -> tuple[str, Struct]:
    """The name and the schema of a submessage of the spec's or of a vendor's."""
    if known := _CONNEXT.get(kind) or _SUBMESSAGES.get(vendor, {}).get(kind):
        return known[0], known[1](types(order))
    return kind_name(kind), submessage_body(kind, order)


def _named(first: int, names: str) -> dict[int, tuple[str, _Factory]]:
    """Parameters with consecutive ids, whose values stay bytes. A dash skips an id."""
    return {pid: (name, lambda t: GreedyBytes) for pid, name in enumerate(names.split(), first) if name != "-"}


def _identity(t: Types) -> Struct:
    return Struct("guid" / Guid, "sn" / t.sequence_number)


_ADLINK: dict[int, tuple[str, _Factory]] = {
    **_named(0x8000, "VENDOR_BUILTIN_ENDPOINT_SET WRITER_INFO - - - SYNCHRONOUS_ENDPOINT"),
    **_named(0x800B, "SERVICE_TYPE - WATCHDOG_SCHEDULING LISTENER_SCHEDULING SUBSCRIPTION_KEYS READER_LIFESPAN SHARE"),
    **_named(0x8013, "LAN_ID ENDPOINT_GID GROUP_GID END_OF_TRANSACTION PARTICIPANT_CERT_NAME LAN_CERT_NAME"),
    0x8002: ("READER_DATA_LIFECYCLE", lambda t: Struct("no_writer_delay" / t.duration, "disposed_delay" / t.duration)),
    0x8003: ("WRITER_DATA_LIFECYCLE", lambda t: Flag),
    0x8004: ("ADLINK_ENDPOINT_GUID", lambda t: Guid),
    0x8008: ("NODE_NAME", lambda t: t.string),
    0x8009: ("EXECUTABLE", lambda t: t.string),
    0x800A: ("PROCESS_ID", lambda t: t.u32),
    0x800C: ("ENTITY_FACTORY", lambda t: Flag),
    0x8012: ("TYPE_DESCRIPTION", lambda t: t.string),
    0xC006: ("RELAXED_QOS_MATCHING", lambda t: GreedyBytes),
}
#: These add to what `parameter_schema` knows.
_PARAMETERS: dict[bytes, dict[int, tuple[str, _Factory]]] = {
    vendors.FAST_DDS: {
        **_named(0x8010, "ENDPOINT_QOS"),
        **_named(0x8100, "WRITER_DATA_LIFECYCLE PUBLISH_MODE RELIABLE_WRITER WRITER_RESOURCE_LIMITS"),
        **_named(0x8200, "READER_DATA_LIFECYCLE RELIABLE_READER READER_RESOURCE_LIMITS"),
        **_named(0x8300, "WIRE_PROTOCOL_CONFIG"),
        **_named(0x8400, "RPC_MORE_REPLIES"),
    },
    b"\x01\x15": _named(0x9000, "SAFE_DDS_SIGNATURE"),
    vendors.CYCLONE: {
        **_ADLINK,
        0x801A: ("OLD_TYPE_INFORMATION", lambda t: GreedyBytes),
        0x801B: ("TOPIC_GUID", lambda t: Guid),
        0x801C: ("REQUESTS_KEY_HASH", lambda t: Flag),
        0x801D: ("REDUNDANT_NETWORKING", lambda t: Flag),
    },
    vendors.OPENSPLICE: _ADLINK,
    vendors.CONNEXT: {
        **_named(0x8004, "TYPECODE - LOCATOR_FILTER_LIST UNICAST_LOCATOR_EX - EXPECTS_VIRTUAL_HEARTBEAT"),
        **_named(0x8010, "TRANSPORT_INFO_LIST DIRECT_COMMUNICATION - - TOPIC_QUERY_PUBLICATION"),
        **_named(0x8018, "ENDPOINT_SECURITY_ATTRIBUTES SAMPLE_SIGNATURE"),
        **_named(0x8021, "COMPRESSED_TYPE_OBJECT END_COHERENT_SET END_GROUP_COHERENT_SET COHERENT_SAMPLE_COUNT"),
        0x8001: ("PLUGIN_PROMISCUITY", lambda t: t.u32),
        0x8002: ("VIRTUAL_GUID", lambda t: Guid),
        0x8003: ("SERVICE_KIND", lambda t: t.u32),
        0x800A: ("ROLE_NAME", lambda t: t.string),
        0x800B: ("ACK_KIND", lambda t: t.u32),
        0x800E: ("PEER_HOST_EPOCH", lambda t: t.u32),
        0x800F: ("RTI_DOMAIN_ID", lambda t: t.u32),
        0x8015: ("PROPERTY_CHANGE_EPOCH", lambda t: t.sequence_number),
        0x8016: ("REACHABILITY_LEASE_DURATION", lambda t: t.duration),
        0x8017: ("VENDOR_BUILTIN_ENDPOINT_SET", lambda t: t.u32),
    },
    vendors.OPENDDS: {
        0xB001: ("OPENDDS_LOCATOR", lambda t: Struct("transport" / t.string, "data" / t.octets)),
        0xB002: ("ASSOCIATED_WRITER", lambda t: Guid),
        **_named(0xB003, "ICE_GENERAL ICE_CANDIDATE"),
        0xB005: ("PARTICIPANT_FLAGS", lambda t: t.u32),
        0xB006: ("RELAY_APPLICATION_PARTICIPANT", lambda t: Flag),
        0xB007: ("SPDP_USER_TAG", lambda t: t.u32),
    },
}
#: In inline QoS, Connext gives some ids another meaning.
_CONNEXT_INLINE: dict[int, tuple[str, _Factory]] = {
    0x800F: ("RELATED_SAMPLE_IDENTITY", _identity),
    0x8010: ("RELATED_READER_GUID", lambda t: Guid),
    0x8011: ("SOURCE_GUID", lambda t: Guid),
    0x8012: ("RELATED_SOURCE_GUID", lambda t: Guid),
    0x8013: ("TOPIC_QUERY_GUID", lambda t: Guid),
}


@lru_cache(maxsize=1024)
def any_parameter(pid: int, order: Order, vendor: bytes, inline: bool) -> tuple[str | None, Construct]:
    """A parameter's name, if it has one, and the schema of its value."""
    known = _CONNEXT_INLINE.get(pid) if inline and vendor == vendors.CONNEXT else None
    if known := known or _PARAMETERS.get(vendor, {}).get(pid):
        return known[0], known[1](types(order))
    return parameter_schema(pid, order, vendor) or (Pid(pid).name if pid in set(Pid) else None, GreedyBytes)


@cache
def participant_message(order: Order) -> Struct:
    """An assertion of liveliness (RTPS 2.5, section 9.6.3.1)."""
    return Struct("participant" / GuidPrefix, "kind" / Int32ub, "data" / types(order).octets)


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
        "sn" / FormatField(order, "q"),
        "related_guid" / Guid,
        "related_sn" / FormatField(order, "q"),
        "destination_participant_guid" / Guid,
        "destination_endpoint_guid" / Guid,
        "source_endpoint_guid" / Guid,
        "message_class_id" / t.string,
        "holder" / PrefixedArray(t.length, holder),
    )
